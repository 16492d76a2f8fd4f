"""Where a fit's samples came from."""

from enum import StrEnum


class Sampling(StrEnum):
    """How `Fit.samples` were drawn. Each value is the label that reports and saved results use."""

    NONE = ""
    POSTERIOR = "posterior"
    PARAMETRIC = "bootstrap (parametric)"
    WELLS = "bootstrap (wells)"
    RESIDUALS = "bootstrap (residuals)"

    @property
    def empirical(self) -> bool:
        """True if the samples vary as the wells did, and not as a model of the noise says."""
        return self in (Sampling.WELLS, Sampling.RESIDUALS)

    @property
    def resampled(self) -> bool:
        """True if the samples are a bootstrap's refits, and not an estimator's own draws."""
        return self not in (Sampling.NONE, Sampling.POSTERIOR)
