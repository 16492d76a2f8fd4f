"""Everything that the framework raises on purpose."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class KineticsError(Exception):
    """Base class of this package's errors. The message is fit to show to a user."""


class InputError(KineticsError):
    """A file, name or option is wrong. The message gives the place, the value and the way out."""


class PluginError(KineticsError):
    """A plugin cannot be loaded, or needs an extra that is not installed."""


class FitError(KineticsError):
    """A model could not be fitted to data that are themselves valid."""


class Cancelled(KineticsError):
    """The caller asked for the work to stop."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists them."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in known}
    if near := get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean {folded[near[0]]!r}?"
    choices = list(folded.values())
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:30])}{', …' if len(choices) > 30 else ''}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PluginError(
            f"This needs the {extra!r} extra ({error}). "
            f'In the cell-kinetics folder, run: pip install ".[{extra}]"'
        ) from error
