"""Column names, whatever their case, spacing and unit."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import Any, NamedTuple

from .sheet import name_of
from .units import hours_per

# Not NFKC, which would also turn the 10³ of a unit into 103.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_BRACKETS = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]")
_SEPARATED = re.compile(r"(.+?)\s*(?:,|/|\sin\s)\s*(.+)")
_LAST_WORD = re.compile(r"(.+)[\s_.-]([^\s_.-]+)\.?")
_CONCENTRATION = re.compile(r"[fpnuµμm]m|(?:[fpnuµμm]?(?:g|mol)|i?u)/?[uµμm]?l", re.IGNORECASE)
_OTHER_DOSES = ("M", "%", "ppm", "Gy", "mg/kg")


class Header(NamedTuple):
    """A column's heading: `Time (d)` has the key `time` and the unit `d`."""

    text: str
    key: str
    unit: str


def is_concentration(unit: str) -> bool:
    return bool(_CONCENTRATION.fullmatch(unit.replace(" ", ""))) or unit in _OTHER_DOSES


def concentration_unit_in(heading: str) -> str:
    """Find a unit anywhere in a heading such as `µM staurosporine` or `log[drug], M`."""
    tokens = re.findall(r"[^\s,()\[\]_]+", heading)
    return next((t for t in tokens if t not in ("%", "mm", "um", "µm") and is_concentration(t)), "")


@lru_cache(4096)
def name_key(text: str) -> str:
    """Reduce a name to its letters and digits in lower case, for matching."""
    return re.sub(r"[\W_]+", "", text.casefold())


def split_header(cell: Any, known: Container[str] = ()) -> Header:
    """Split `time (d)`, `time [d]`, `time, d`, `time in d` or `time_d` into a key and a unit.

    A heading whose whole key is among `known` is not split.
    """
    text = name_of(cell)
    line = " ".join(text.translate(_FULL_WIDTH).split())
    if name_key(line) not in known and len(line) <= 200:
        last = _LAST_WORD.fullmatch(line)
        if last and not (hours_per(last[2]) or _CONCENTRATION.fullmatch(last[2])):
            last = None
        splits = [m for m in (_BRACKETS.fullmatch(line), _SEPARATED.fullmatch(line), last) if m]
        for match in sorted(splits, key=lambda match: name_key(match[1]) not in known):
            return Header(text, name_key(match[1]), match[2].strip())
    return Header(text, name_key(line), "")
