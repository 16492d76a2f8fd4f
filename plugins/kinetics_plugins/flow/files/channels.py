"""Finding a channel by its name or its stain."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kinetics_core import InputError

_COMPENSATED = re.compile(r"^(fj)?comp[-_ ]", re.IGNORECASE)
_SCATTER = (r"\d*(fsc?|forwardscatter)", r"\d*(ssc?|bsc|(side|back)scatter)")
#: What follows, best first. Before the pulse's area may come a filter or a laser's colour.
_ENDINGS = (
    r"\d?(a|area)(lin)?",
    r"\d*(|lin|log|int|intlin)",
    r"(\d+|[bv]|violet|blue|imaging)(a|area)",
    r"\d*(h|height|hlin)",
)
_VIABILITY = re.compile(
    r"viab|live|dead|\bl/?d\b|to-?pro|7-?aad|\bpi\b|propidium|zombie|sytox|ghost|\bfv[sd]|draq7",
    re.IGNORECASE,
)

#: Colours that mean a viability dye where they are a whole stain, and so on no antibody.
_BARE_DYE = re.compile(r"(ef(luor)?(450|455uv|506|520|660|780)|aqua|n(ear)?ir|dapi)a?")


class Channel(NamedTuple):
    """A detector's name, and the stain that it was set up for, if the file says."""

    name: str
    stain: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.stain})" if self.stain not in ("", self.name) else self.name


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "", _COMPENSATED.sub("", text.strip())).casefold()


def _best(channels: Sequence[Channel], found: list[int]) -> list[int]:
    """Of one detector's several columns, prefer the compensated one, and the pulse's area."""
    for wanted in (_COMPENSATED, re.compile(r"[-_ .]A(rea)?\W*$")):
        found = [i for i in found if wanted.search(channels[i].name)] or found
    return found


def find_channel(channels: Sequence[Channel], wanted: str, file: str) -> int:
    """Return the place of the channel that a user means, by its name or stain or a word of one."""
    key = _key(wanted)
    tests = (
        lambda c: c.name == wanted,
        lambda c: wanted in (c.stain, f"{c.name} :: {c.stain}"),
        lambda c: key in (_key(c.name), _key(c.stain)),
        lambda c: key + "a" in (_key(c.name), _key(c.stain)),
        lambda c: key in map(_key, re.split(r"[\s:_/()-]+", f"{c.name} {c.stain}")),
    )
    for test in tests if key else ():
        found = _best(channels, [i for i, channel in enumerate(channels) if test(channel)])
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(str(channels[i]) for i in found)
            raise InputError(
                f"{file}: {wanted!r} could be any of {names}. Give one's full name.", file=file
            )
    raise InputError(f"{file} has no channel named {wanted!r}. {present(channels)}", file=file)


def present(channels: Sequence[Channel]) -> str:
    return f"Its channels are: {', '.join(map(str, channels))}."


def scatter_channels(channels: Sequence[Channel]) -> tuple[str, ...]:
    """Return the names of forward and side scatter, or nothing if either is missing."""
    names = []
    for stem in _SCATTER:
        for ending in _ENDINGS:
            if found := [c.name for c in channels if re.fullmatch(stem + ending, _key(c.name))]:
                names.append(found[0])
                break
    return tuple(names) if len(names) == 2 else ()


def pulse_channel(channels: Sequence[Channel], area: str) -> tuple[str, bool] | None:
    """Return the height of the pulse whose area is given, or else its width and True."""
    stem = re.sub("(a|area|int)(lin)?$", "", _key(area))
    for ending, is_width in (("(h|height|peak)(lin)?", False), ("(w|width|tof)(lin)?", True)):
        for channel in channels:
            if channel.name != area and re.fullmatch(stem + ending, _key(channel.name)):
                return channel.name, is_width
    return None


def detector(channels: Sequence[Channel], name: str) -> int | None:
    """Return the place of the channel of exactly this name. FlowJo writes "/" as "_"."""
    names = [channel.name.replace("/", "_").casefold() for channel in channels]
    key = name.strip().replace("/", "_").casefold()
    return names.index(key) if key in names else None


def viability_channel(channels: Sequence[Channel], dye: str | None) -> str | None:
    """Return the one channel whose name or stain is that of a viability dye, if there is one."""
    found = [i for i, c in enumerate(channels) if c.name != dye and _VIABILITY.search(" ".join(c))]
    stained = [(i, c) for i, c in enumerate(channels) if c.name not in (dye, c.stain)]
    found = _best(channels, found or [i for i, c in stained if _BARE_DYE.fullmatch(_key(c.stain))])
    return channels[found[0]].name if len(found) == 1 else None
