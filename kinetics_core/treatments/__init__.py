"""Comparing conditions: treatments, doses, combinations, groups, and tests of nested fits.

`tables` does the analysis, and `Results.treatments` keeps it, so saved results need no fit.
"""

import lazy_loader

# The exports are in __init__.pyi; each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
