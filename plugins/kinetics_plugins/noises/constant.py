"""Plain least squares."""

import attrs

from kinetics_core import ScaleNoise


@attrs.frozen
class Constant(ScaleNoise):
    """Equal errors everywhere: plain, unweighted least squares."""
