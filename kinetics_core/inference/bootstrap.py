"""Refitting resampled data."""

import attrs


@attrs.frozen
class Bootstrap:
    """How many times to resample, and how: "parametric", "wells" or "residuals"."""

    replicates: int = attrs.field(validator=[attrs.validators.ge(20), attrs.validators.le(100_000)])
    method: str = attrs.field(
        default="parametric", validator=attrs.validators.in_(("parametric", "wells", "residuals"))
    )
