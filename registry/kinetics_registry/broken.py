"""Which installed plugins have failed to load, so that `list` need import no others."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from .discovery import Plugin, source_file


def _mark(plugin: Plugin) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    place = source_file(str(plugin.target).partition(":")[0])
    return cache / "cell-kinetics" / f"broken-{zlib.crc32(f'{plugin} {place}'.encode()):08x}"


def suspect(plugin: Plugin) -> None:
    """Leave an empty file in the user's cache, if it can be written."""
    with suppress(OSError):
        _mark(plugin).parent.mkdir(parents=True, exist_ok=True)
        _mark(plugin).touch()


def acquit(plugin: Plugin) -> None:
    with suppress(OSError):
        _mark(plugin).unlink()


def is_suspect(plugin: Plugin) -> bool:
    """Say whether it once failed to load, or its module cannot be found."""
    return os.path.exists(_mark(plugin)) or not source_file(str(plugin.target).partition(":")[0])
