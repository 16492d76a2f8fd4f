"""Comparing conditions: treatments, doses, combinations, groups, and tests of nested fits.

`tables` does the analysis, and `Results.treatments` keeps it, so saved results need no fit.
"""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .analysis import tables
    from .conditions import read_conditions

__all__ = ["read_conditions", "tables"]

__getattr__ = lazy_exports(
    __name__,
    {
        ".analysis": "tables",
        ".conditions": "read_conditions",
    },
)
