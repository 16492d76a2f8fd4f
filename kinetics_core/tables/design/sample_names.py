"""What the names of samples and files say, as in `drug_48h_1.fcs`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..columns import WELL, codes_of, distinct
from ..units import hours_per

EXTENSION = re.compile(r"(?:\.(?:fcs|lmd|csv|tsv|txt|xlsx?|xlsm|ods|pzfx|gz))+$", re.IGNORECASE)
_EDGE, _END = r"(?<![^\s_,;-])", r"(?![^\s_,;-])"
_NUMBER = r"(\d+(?:\.\d+)?)"
_TIME = re.compile(
    rf"{_EDGE}(?:t?{_NUMBER} ?(h|hrs?|hours?|d|days?|min)|((?i:day)|d)[ _]?{_NUMBER}|"
    rf"{_NUMBER} ?(H|Hours?|Days?)){_END}"
)
_REPEAT = re.compile(rf"{_EDGE}(?:rep(?:licate)?[ _.-]?|well[ _]?|r|#)\d+{_END}", re.IGNORECASE)
_TOKEN = re.compile(r"[^\s_,;]+")
_LAST_NUMBER = re.compile(r"(.*?)-*(?<![\d.])(\d{1,4})")


class Names(NamedTuple):
    """`parts` has a list for each thing that the names tell apart, with each name's level."""

    parts: list[list[str]]
    #: Each name's time in hours, if all state one.
    hours: list[float] | None


def split_names(
    names: Sequence[str], known: Sequence[Sequence[float]] = (), numbered: bool = True
) -> Names:
    """Take times, wells and replicates' numbers out of names, and split what is left.

    `known` are numbers that other columns give for each name, such as its time. Unless `numbered`,
    a bare number at the end is part of the level.
    """
    texts = [EXTENSION.sub("", name) for name in names]
    times = [_TIME.search(text) for text in texts]
    hours = [_hours(match) for match in times if match]
    texts = [_REPEAT.sub("", _TIME.sub("", text, count=1)) for text in texts]
    tokens = [[t for part in _TOKEN.findall(text) if (t := part.strip("-"))] for text in texts]
    for values in known:
        tokens = _without_values(tokens, values)
    if numbered:
        tokens = _without_numbering(tokens)
    return Names(_parts(tokens), hours if len(hours) == len(names) else None)


def _hours(match: re.Match[str]) -> float:
    number, unit = match[1] or match[4] or match[5], match[2] or match[3] or match[6]
    return round(float(number) * (hours_per(unit) or 1.0), 10)


def _without_values(tokens: list[list[str]], values: Sequence[float]) -> list[list[str]]:
    """Drop the token that repeats another column, as `48`, `T48` or `D2` does, if all have one."""
    for size in (1, 24):
        found = [
            next((i for i, t in enumerate(own) if _number_in(t) == value / size), None)
            for own, value in zip(tokens, values)
        ]
        if None not in found and len(set(values)) > 1:
            return [[t for i, t in enumerate(own) if i != at] for own, at in zip(tokens, found)]
    return tokens


def _number_in(token: str) -> float | None:
    match = re.fullmatch(r"[tTdD]?(\d+(?:\.\d+)?)[^\d]*", token)
    return float(match[1]) if match else None


def _without_numbering(tokens: list[list[str]]) -> list[list[str]]:
    """Drop wells and running numbers from the end of the names, and a counter from their start."""
    led = all(len(own) > 1 and own[0].isdecimal() for own in tokens) and _unique(tokens, 0)
    if led and _counts([int(own[0]) for own in tokens]):
        tokens = [own[1:] for own in tokens]
    counted = False
    while all(tokens):
        last = [own[-1] for own in tokens]
        numbers = [_LAST_NUMBER.fullmatch(token) for token in last]
        shorter = [own[:-1] for own in tokens]
        if (all(map(WELL.fullmatch, last)) and len({token[0] for token in last}) > 2) or (
            all(map(WELL.fullmatch, last)) and _unique(tokens, -1) and all(shorter)
        ):
            tokens = shorter
        elif counted:
            break
        elif all(numbers) and _counts([int(match[2]) for match in numbers if match]):
            stems = [match[1] for match in numbers if match]
            counted = any(stems) or not _unique(tokens, -1) or not last[0].startswith("0")
            tokens = [[*own, stem] if stem else own for own, stem in zip(shorter, stems)]
        elif all(shorter) and {token.casefold() for token in last} in map(set, ("abc", "abcd")):
            tokens, counted = shorter, True
        else:
            break
    return tokens


def _unique(tokens: list[list[str]], at: int) -> bool:
    return len({own[at] for own in tokens}) == len(tokens) > 2


def _counts(numbers: list[int]) -> bool:
    """Say whether numbers run on with few gaps, unlike doses or the 2 and 15 of interleukins."""
    seen = set(numbers)
    span = max(seen) - min(seen) + 1
    return min(seen) > 0 and len(seen) >= 0.8 * span and (min(seen) == 1 or len(seen) > 3)


def _parts(tokens: list[list[str]]) -> list[list[str]]:
    if len({tuple(own) for own in tokens}) < 2:
        return []
    for end in (0, -1):  # What every name starts or ends with says nothing.
        while all(len(own) > 1 for own in tokens) and len({own[end] for own in tokens}) == 1:
            if any(len(own) == 2 and len(own[end + 1]) == 1 for own in tokens):
                break  # `Drug A` reads better than `A`.
            tokens = [own[1:] if end == 0 else own[:-1] for own in tokens]
    if len({len(own) for own in tokens}) == 1:
        parts = [list(part) for part in zip(*tokens) if len(set(part)) > 1]
        codes = [codes_of(np.array(part)) for part in parts]
        if len(parts) > 1 and distinct(*codes) == np.prod([distinct(c) for c in codes]):
            return parts
    return [[" ".join(own) for own in tokens]]
