"""Self-contained HTML reports."""

import lazy_loader

# The exports are in __init__.pyi; each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
