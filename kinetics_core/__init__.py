"""The interfaces that plugins implement, and the numerics that they share."""


def __getattr__(name: str) -> object:
    """Import the exports that __init__.pyi lists, each on first use."""
    import lazy_loader  # Not at the top, since a saved surrogate needs NumPy alone.

    find, listing, names = lazy_loader.attach_stub(__name__, __file__)
    globals().update(__getattr__=find, __dir__=listing, __all__=names)
    return names if name == "__all__" else find(name)
