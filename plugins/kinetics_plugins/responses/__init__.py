"""Surrogates from Python: sample a model, train on its runs, and export a predictor."""

from typing import TYPE_CHECKING

from kinetics_core.lazy import lazy_exports

if TYPE_CHECKING:
    from .choosing import choose
    from .exporting import export
    from .reading import read_runs
    from .sampling import sample

__all__ = ["choose", "export", "read_runs", "sample"]

__getattr__ = lazy_exports(
    __name__,
    {".choosing": "choose", ".exporting": "export", ".reading": "read_runs", ".sampling": "sample"},
)
