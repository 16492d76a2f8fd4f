"""Comparing conditions: treatments, doses, combinations, groups, and tests of nested fits.

`tables` does the analysis, and `Results.treatments` keeps it. `summary` and `sections` only
present those tables, so saved results need no fit.
"""

from typing import TYPE_CHECKING

from ..lazy import lazy_exports

if TYPE_CHECKING:
    from .analysis import tables
    from .conditions import read_conditions
    from .page import sections
    from .sentences import summary

__all__ = ["read_conditions", "sections", "summary", "tables"]

__getattr__ = lazy_exports(
    __name__,
    {
        ".analysis": "tables",
        ".conditions": "read_conditions",
        ".page": "sections",
        ".sentences": "summary",
    },
)
