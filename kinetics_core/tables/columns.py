"""A column as the groups into which it sorts a table's rows, and what its cells look like."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..arrays import Array
from .headers import Header, is_concentration, split_header
from .numbers import MISSING, parse_numbers
from .sheet import Sheet, name_of
from .units import dose_in

_AMOUNT = re.compile(r"([\d.,]+(?:[eE][-+]?\d+)?)\s*(\S*)")
_DATE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])(?:\d\d?|[^\W\d]{3,9})\2\d{2,4}|20\d\d[01]\d[0-3]\d)"
    r"(?:[ T][\d:.]+)?"
)
_NUMBERED = re.compile(r"(\D*?)[\s_#.-]*(\d{1,9})")
WELL = re.compile(r"[a-p](?:0?[1-9]|1\d|2[0-4])", re.IGNORECASE)
DONOR = re.compile(
    r"\b(?:donors?|mouse|mice|patients?|subjects?|animals?|rats?|individuals?|participants?|"
    r"volunteers?|spender|maus|tier|proband|donneur|souris|donante|rat[oó]n|paciente|donatore)\b"
)
RUN = re.compile(r"\b(?:exp|expt|experiments?|runs?|batch|plates?|versuch|platte|plaque|placa)\b")
REPLICATE = re.compile(r"\b(?:r[eé]p|r[eé]pli\w+|repeats?|r[eé]p[eé]ti\w+|wdh|wiederholung|well)\b")
POSITION = re.compile(r"^(?:row|col|column|zeile|spalte|ligne|colonne|fila|columna)$")


def words(text: str) -> str:
    """Return the letters of a name as lower-case words: `MouseID_2` is `mouse id`."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def codes_of(*columns: Array) -> Array:
    """Number the distinct rows of some columns from 0."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        own = column if column.dtype.kind == "i" else np.unique(column, return_inverse=True)[1]
        own = own - own.min(initial=0)
        codes = codes * (int(own.max(initial=0)) + 1) + own
        if codes.max(initial=0) < 4 * len(codes):  # Counting is quicker than sorting.
            codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        else:
            codes = np.unique(codes, return_inverse=True)[1]
    return codes


def distinct(*columns: Array) -> int:
    return int(codes_of(*columns).max(initial=-1)) + 1


def follows(column: Array, *others: Array) -> bool:
    """Say whether rows that agree in the other columns always agree in this one."""
    return distinct(column, *others) == (distinct(*others) if others else 1)


def spread(column: Array, over: Array) -> Array:
    """Count the distinct values of `over` that each value of a column meets."""
    first = np.unique(codes_of(column, over), return_index=True)[1]
    return np.bincount(codes_of(column)[first])


@attrs.frozen(eq=False, slots=False)
class Column:
    """`names[codes]` is each row's cell as text. Names are in order of appearance."""

    header: Header
    names: list[str]
    codes: Array
    sheet: Sheet
    #: Where it stands in its table; None if it was made from something else, such as file names.
    position: int | None = None

    @classmethod
    def of(
        cls, header: Header | str, cells: Sequence[Any], sheet: Sheet, position: int | None = None
    ) -> Column:
        names: dict[str, int] = {}
        code = {c: names.setdefault(name_of(c), len(names)) for c in dict.fromkeys(cells)}
        codes = np.fromiter(map(code.__getitem__, cells), np.int64, len(cells))
        header = split_header(header) if isinstance(header, str) else header
        return cls(header, list(names), codes, sheet, position)

    def renamed(self, names: Iterable[str], heading: str | None = None) -> Column:
        """Give each name another, merging those that become alike."""
        new = Column.of(heading or self.header, list(names), self.sheet, self.position)
        return attrs.evolve(new, codes=new.codes[self.codes])

    def take(self, rows: Array) -> Column:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return attrs.evolve(self, names=[self.names[i] for i in used.tolist()], codes=codes)

    @property
    def heading(self) -> str:
        return self.header.text

    @property
    def text(self) -> Array:
        return np.array(self.names, dtype=str)[self.codes]

    @cached_property
    def filled(self) -> list[str]:
        return [name for name in self.names if name]

    @cached_property
    def numbers(self) -> Array | None:
        """Each name's number, NaN where it is missing; None unless nine in ten are numbers."""
        if not any(char.isdigit() for name in self.filled[:50] for char in name):
            return None
        values, unread = parse_numbers([n.rstrip("% ") or None for n in self.names], self.sheet)
        return values if 9 * len(unread) <= np.isfinite(values).sum() > 0 else None

    @cached_property
    def amounts(self) -> tuple[dict[str, float], str] | None:
        """Each name's dose and their unit, if names are doses: `10 nM`, or `10` under `X (nM)`."""
        unit = self.header.unit if is_concentration(self.header.unit) else ""
        found = {name: m for name in self.filled[:1000] if (m := _AMOUNT.fullmatch(name))}
        unit = unit or next((m[2] for m in found.values() if is_concentration(m[2])), "")
        # One word may stand among doses, for the untreated wells.
        others = [name for name in self.names if name not in found]
        if len(found) < 2 or len([n for n in others if n.casefold() not in {"", *MISSING}]) > 1:
            return None
        values = parse_numbers([m[1] for m in found.values()], self.sheet)[0]
        doses = {n: dose_in(v, m[2], unit) for (n, m), v in zip(found.items(), values.tolist())}
        if not np.isfinite(list(doses.values())).all() or (others and 0 in doses.values()):
            return None
        return doses | dict.fromkeys(filter(None, others), 0.0), unit

    @cached_property
    def stem(self) -> str | None:
        """What comes before the number, if all names are one word and a number, as `M1` is."""
        found = [_NUMBERED.fullmatch(name) for name in self.filled[:2000]]
        stems = {match[1].casefold() if match else None for match in found}
        return stems.pop() if len(stems) == 1 else None

    @property
    def serial(self) -> bool:
        """Whether the names are 1, 2, 3, …."""
        numbers = self.numbers
        return numbers is not None and set(numbers.tolist()) == set(range(1, len(numbers) + 1))

    @property
    def enumerated(self) -> bool:
        """Whether three or more names count up after one stem, as `Line 2` to `Line 4` do.

        `IL-2`, `IL-7` and `IL-15` do not, and nor do `Th0`, `Th1` and `Th2`.
        """
        if self.stem is None or len(self.filled) < 3:
            return False
        digits = [found[2] for name in self.filled if (found := _NUMBERED.fullmatch(name))]
        least, most = min(map(int, digits)), max(map(int, digits))
        padded = any(text.startswith("0") for text in digits)
        # Bare numbers such as 6, 7, 8 are more likely amounts.
        counted = least > 0 and bool(self.stem or least == 1 or least > 100)
        long = bool(self.stem) and least > max(1000, 0.9 * most)
        return counted and (padded or long or most - least < 1.5 * len(digits))

    @property
    def tagged(self) -> bool:
        """Whether the names are enumerated as donors' are: `D1`, `HD07` or `101`."""
        short = len(self.stem or "") < 3 and " " not in "".join(self.filled)
        return self.enumerated and short and not self.serial

    @property
    def huddled(self) -> bool:
        """Whether the numbers lie close together and far from zero, as viabilities do."""
        known = [] if self.numbers is None else self.numbers[np.isfinite(self.numbers)].tolist()
        return bool(known) and min(known) > max(4, 0.6 * max(known))

    @property
    def rounded(self) -> bool:
        """Whether the numbers look chosen, not measured: three digits hold most of them."""
        values = [] if self.numbers is None else self.numbers[:200].tolist()
        return 4 * sum(float(f"{v:.3g}") == v for v in values) >= 3 * len(values) > 0

    @property
    def diluted(self) -> bool:
        """Whether the numbers are a series such as 0, 1, 3, 10."""
        levels = np.sort([] if self.numbers is None else self.numbers[self.numbers > 0])
        short = all(float(f"{level:.2g}") == level for level in levels[:20])
        return len(levels) > 1 and short and (levels[1:] / levels[:-1]).min() >= 2

    @property
    def dated(self) -> bool:
        return all(map(_DATE.fullmatch, self.filled))

    @property
    def coded(self) -> bool:
        """Whether every name holds a digit, as the names of mice and tubes do."""
        return all(any(map(str.isdigit, name)) for name in self.filled)

    @property
    def wells(self) -> bool:
        """Whether the names are wells of a plate, and could hardly be `D1`, `D2` or `B6`."""
        if not all(map(WELL.fullmatch, self.filled)):
            return False
        return len({n[0] for n in self.filled}) > 2 or any(n[1] == "0" for n in self.filled)

    def says(self, pattern: re.Pattern[str]) -> bool:
        """Say whether the heading has such a word, or the cells all do, as `Donor 1` does."""
        own = words(self.heading)
        return bool(
            (pattern.search(own) and not _qualified(own, pattern))
            or pattern.search(self.stem or "")
        )


def _qualified(heading: str, pattern: re.Pattern[str]) -> bool:
    """Tell `mouse strain` and `patient group`, which describe donors, from `mouse id`."""
    after = pattern.split(heading)[-1].split()
    return bool(set(after) - {"id", "no", "nr", "num", "number", "nummer", "code", "name", "n"})
