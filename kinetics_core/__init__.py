"""The interfaces that plugins implement, and the numerics that they share."""


def __getattr__(name: str) -> object:
    """Import the exports that __init__.pyi lists, each on first use."""
    import lazy_loader  # Not at the top, since a saved surrogate needs NumPy alone.

    global __getattr__, __dir__, __all__
    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
    return __all__ if name == "__all__" else __getattr__(name)
