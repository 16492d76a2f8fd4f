"""The plates in some exports, with one reading to show for each well."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kinetics_core import InputError
from kinetics_core.tables.grids import position
from kinetics_core.tables.source import Source

from ..plates.exports import Readings, plate_blocks, read_export
from ..plates.grids import find_blocks
from ..plates.joining import one_channel, one_moment
from ..plates.maps import read_map
from ..readers.plate import own_map

_SHAPES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24))
#: A larger file is not opened just to see whether it is a plate's.
_LARGEST = 50_000_000


class ShownPlate(NamedTuple):
    """A plate's `name` in its export, and each well's reading, which is NaN if it is unusable."""

    title: str
    name: str
    values: Mapping[str, float]

    @property
    def shape(self) -> tuple[int, int]:
        """The smallest standard plate that holds the wells; a part of one is taken to be of 96."""
        down, across = (max(places) + 1 for places in zip(*map(position, self.values)))
        fitting = (s for s in _SHAPES if s[0] >= max(down, 8) and s[1] >= across)
        return (down, across) if (down, across) in _SHAPES else next(fitting)


class Exports(NamedTuple):
    """The plates, the names of their reads, and whether each well was read again and again."""

    plates: list[ShownPlate]
    channels: list[str]
    kinetic: bool


def _readings(file: Path) -> Readings | None:
    return _parsed(file, file.stat().st_mtime_ns) if _is_small(file) else None


def _is_small(file: Path) -> bool:
    return file.is_file() and file.stat().st_size < _LARGEST and file.suffix.lower() != ".fcs"


@lru_cache(64)
def _parsed(file: Path, changed: int) -> Readings | None:
    with suppress(InputError):
        if blocks := plate_blocks(Source(file).sheets):
            return read_export(blocks, None)
    return None


def is_export(file: Any) -> bool:
    return _readings(Path(file)) is not None


def is_map(file: Any) -> bool:
    """Say whether a file describes wells, and holds no readings of them."""
    if not _is_small(Path(file)):
        return False
    with suppress(InputError):
        if not is_export(file):
            return bool(read_map(Source(Path(file))))
        # A map's grid of concentrations looks like readings, but no export names the controls.
        roles = read_map(Source(Path(file))).columns["role"]
        return bool((roles == "control").any()) and not _describes_itself(Path(file))
    return False


def _describes_itself(file: Path) -> bool:
    source = Source(file)
    grids = [block for sheet in source.sheets for block in find_blocks(sheet)]
    return own_map(source) is not None or not grids


def has_own_map(file: Any) -> bool:
    return own_map(Source(Path(file))) is not None


def exports(options: Mapping[str, Any]) -> Exports:
    """Take the read that the options choose, or the first, and of a course its last moment."""
    files = [Path(file) for file in options["data"]]
    plates, channels, kinetic = [], dict[str, None](), False
    for file in files:
        if (readings := _readings(file)) is None:
            continue
        channels |= dict.fromkeys(readings.channel.tolist())
        kinetic |= len(set(readings.clock.tolist())) > 1 and bool(np.isnan(readings.time).any())
        try:
            chosen = options.get("channel"), options.get("reference")
            readings = one_channel(readings, *chosen, file.name, [])
        except InputError:
            readings = readings.take(readings.channel == readings.channel[0])
        readings = one_moment(readings, options.get("kinetic") or "last", file.name)
        for name in dict.fromkeys(readings.plate.tolist()):
            own = readings.take(readings.plate == name)
            title = ", ".join(filter(None, (file.name * (len(files) > 1 or not name), name)))
            plates.append(ShownPlate(title, name, dict(zip(own.well.tolist(), own.value.tolist()))))
    return Exports(plates, list(channels), kinetic)
