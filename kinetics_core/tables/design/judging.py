"""The rules by which a column is a factor, a replicate, a run or none of these."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from ...arrays import Array
from ...errors import suggest
from ...factors import ColumnRole, condition_name
from ..columns import (
    DONOR,
    POSITION,
    REPLICATE,
    RUN,
    WELL,
    Column,
    codes_of,
    distinct,
    follows,
    spread,
    words,
)
from ..headers import is_concentration
from ..limits import MAX_NAME
from ..problems import some
from ..table import Table, occurrence
from .crossing import Crossing, cross
from .evidence import Evidence
from .sample_names import EXTENSION, split_names

#: The roles that `--column` may give in any table, besides the names of its standard columns.
ROLES = ("factor", "ignore", "donor", "dose", "replicate")
#: The chance below which readings shift too steadily for replicates, and plainly follow a column.
_STEADY, _PLAIN = 0.03, 0.001
#: The chance below which an orderly layout was planned; any other must pass `_PLAIN`.
_ORDERLY = 0.02
#: A measurement with more values than this does not pass for a code.
_FEW = 20


def _are_wells(column: Column) -> bool:
    return all(map(WELL.fullmatch, column.filled))


def joined_names(columns: Sequence[Column]) -> Array:
    first, which = np.unique(
        codes_of(*(c.codes for c in columns)), return_index=True, return_inverse=True
    )[1:]
    names = [" ".join(c.names[c.codes[row]] for c in columns).strip() for row in first.tolist()]
    return np.array(names, dtype=str)[which]


@attrs.define
class Judge:
    """Takes the columns one by one, the clearest first. Only `rows` decide."""

    table: Table
    rows: Array
    point: Array
    part: Array
    place: Array
    points: Sequence[Array]
    values: Array | None
    wants_runs: bool
    roles: dict[int, tuple[str, str]] = attrs.field(factory=dict)
    constants: dict[int, str] = attrs.field(factory=dict)
    open: list[Column] = attrs.field(factory=list)
    #: Each factor, with its kind if that is settled already.
    factors: dict[Column, str] = attrs.field(factory=dict)
    repeats: list[Column] = attrs.field(factory=list)
    ids: list[Column] = attrs.field(factory=list)
    runs: list[Column] = attrs.field(factory=list)
    hours: Array | None = None

    def standard(self, column: Column) -> str:
        """Return the role that the user, or a standard heading, gave a column."""
        named = (name for name, at in self.table.index.items() if at == column.position)
        return self.table.told.get(column.position or 0) or next(named, "")

    def note(self, column: Column, role: str, detail: str = "") -> None:
        if column.position is not None:
            self.roles[column.position] = role, detail

    def ask(self, column: Column, doubt: str, *roles: str) -> None:
        name = column.heading or self.table.sheet.letters(column.position or 0)
        choices = " or ".join(f'--column "{name}={role}"' for role in roles)
        place = self.table.heading_place(column.position)
        self.table.problems.add(place, f"{name!r} {doubt}. Give {choices}.", option="column")
        self.note(column, "ignore")

    def add(self, column: Column) -> None:
        role, at = self.standard(column), column.position or 0
        if role == "ignore":
            self.note(column, "ignore", "as asked")
        elif max(map(len, column.names), default=0) > MAX_NAME and not role:
            self.note(column, "ignore", "long text")
        elif role == "replicate":
            self.repeats.append(column)
            self.note(column, "replicate")
        elif role not in (*ROLES, "", "condition", "sample") and at in self.table.told:
            hint = suggest(role, dict.fromkeys([*ROLES, *self.table.wanted]))
            message = f"{column.heading!r} cannot be read as {role!r} in this table. {hint}"
            self.table.problems.add(self.table.heading_place(at), message, option="column")
        elif not column.filled:
            self.note(column, "ignore", "empty")
        elif len(names := column.take(self.rows).names) == 1:
            self.constants[at] = names[0]
            role = "condition" if role == "condition" or self.names_series(column) else "ignore"
            self.note(column, role, f"the same on every row: {names[0][:60]}")
        elif role in ("condition", "factor", "dose") or at in self.table.told.keys() - {
            self.table.index.get("sample")
        }:
            self.factors[column] = role if role in ("donor", "dose") else ""
        else:
            self.open.append(column)

    def names_series(self, column: Column) -> bool:
        """Say whether a lone sample's name is that of the whole series, and not of a well."""
        sample = self.standard(column) == "sample" and "condition" not in self.table
        return sample and distinct(self.point) > 1 and not (_are_wells(column) or column.serial)

    def key(self, *more: Column) -> Array:
        """Number the rows that nothing settled so far tells apart, replicates aside."""
        columns = (*self.factors, *self.runs, *more)
        return codes_of(self.point, self.part, self.place, *(c.codes[self.rows] for c in columns))

    def repeated(self, *more: Column) -> bool:
        """Say whether some rows are still alike, with the replicates and these columns too."""
        return distinct(self.key(*self.repeats, *more)) < len(self.rows)

    def take_spelled(self) -> None:
        """Take the columns whose levels make up each condition's name, as `read` prints them."""
        naming = next((c for c in self.factors if c.heading.casefold() == "condition"), None)
        if naming is None:
            return
        first = np.unique(naming.codes, return_index=True)[1].tolist()
        after = [
            c for c in (*self.factors, *self.open) if (c.position or 0) > (naming.position or 0)
        ]
        names = [""] * len(first)
        for n, column in enumerate(after := sorted(after, key=lambda c: c.position or 0), 1):
            names = [
                condition_name((a, column.names[column.codes[r]])) for a, r in zip(names, first)
            ]
            if names == naming.names:
                self.factors |= {c: self.factors.get(c, "") for c in after[:n]}
                self.open = [c for c in self.open if c not in after[:n]]
                return

    def settle(self) -> None:
        self.take_spelled()

        # Words before numbers, and coarse before fine: a column is judged within the factors.
        def order(c: Column) -> tuple[bool, bool, bool, int]:
            late = c.says(REPLICATE) or 2 * len(c.names) > len(self.rows)
            return (
                not c.says(REPLICATE),
                late,
                c.serial,
                len(c.names) + 10**7 * (c.numbers is not None),
            )

        for column in sorted(self.open, key=order):
            self.judge(column)

    def judge(self, column: Column) -> None:
        own, key = column.take(self.rows), self.key()
        covered = spread(own.codes, self.point)
        several = distinct(self.point) > 1
        if column.says(REPLICATE) or own.stem in ("r", "#", "sample", "tube"):
            self.as_replicate(column)
        elif POSITION.search(words(column.heading)):
            self.note(column, "ignore", "a place on the plate")
        elif distinct(self.part) > 1 and (spread(own.codes, self.part) == 1).mean() > 0.5:
            self.note(column, "ignore", "it varies within a well")
        elif several and follows(own.codes, self.point) and not self.names_wells(own, covered):
            self.judge_by_points(column, own, covered)
        elif self.is_page(column, own, key):
            self.note(column, "ignore", "one table goes on from another")
        elif "" in own.names and self.heads_blocks(own):
            empty = column.codes == column.names.index("")
            self.table.reject(empty, column.position or 0, "fill it in on every row")
        elif self.is_remark(own, covered):
            self.note(column, "ignore", "remarks on some rows")
        elif own.numbers is not None and not own.dated and not own.says(DONOR):
            self.judge_numbers(column, own)
        elif self.names_wells(own, covered):
            self.judge_names(column, own)
        elif own.wells or self.are_ids(column, own):
            self.as_replicate(column)
        elif own.dated or own.says(RUN):
            self.as_run(column, follows(own.codes, key))
        elif self.standard(column) == "donor" or own.says(DONOR):
            self.factors[column] = "donor"
        elif self.describes_replicates(own):
            self.note(column, "ignore", f"it follows from {self.repeats[0].heading!r}")
        else:
            self.judge_names(column, own, numbered=False)

    def is_page(self, column: Column, own: Column, key: Array) -> bool:
        """Say whether untitled tables only continue one another, as where a header is repeated."""
        if column.position not in self.table.sheet.made or not own.serial:
            return False
        return not self.repeated() or bool(np.mean(spread(key, own.codes) > 1) < 0.6)

    def heads_blocks(self, own: Column) -> bool:
        """Say whether names stand only on the first of their rows, as unmerged cells leave them."""
        starts = np.flatnonzero(own.codes != own.names.index(""))
        if len(starts) < 2 or starts[0] or own.numbers is not None or not self.repeated():
            return False
        return len(set(self.point[starts].tolist())) == 1 and np.diff(starts).min() > 1

    def are_ids(self, column: Column, own: Column) -> bool:
        """Say whether names such as `A1` and `B2` are wells that recur at each harvest."""
        if not _are_wells(own) or self.repeated(column):
            return False
        rows = {ord(name[0].upper()) for name in own.filled}
        adjacent = 1 < len(rows) == max(rows) - min(rows) + 1 and len(own.filled) > 3
        return adjacent or self.standard(column) == "sample"

    def names_wells(self, own: Column, covered: Array) -> bool:
        """Say whether each name belongs to a single well."""
        if own.numbers is not None and not own.says(DONOR):
            return False
        if all(map(EXTENSION.search, own.filled)):
            return True
        if distinct(self.point) > 1:
            alone = follows(own.codes, self.point) and distinct(own.codes, self.part) < len(
                own.codes
            )
            return bool((covered == 1).mean() > 0.8) and not alone
        return distinct(own.codes, self.part) == len(own.codes)

    def describes_replicates(self, own: Column) -> bool:
        """Say whether a column, such as the operator, only renames three or more replicates."""
        if not self.repeats or self.repeated() or len(own.names) < 3:
            return False
        codes = self.repeats[0].codes[self.rows]
        return follows(own.codes, codes) and follows(codes, own.codes)

    def is_remark(self, own: Column, covered: Array) -> bool:
        """Tell notes on some wells from a factor with a level that few wells have.

        Such a level adds wells to a time or dose, whereas a note marks those that are there anyway.
        """
        sizes = np.bincount(own.codes)
        usual = own.names.index("") if "" in own.names else int(sizes.argmax())
        if own.names[usual] and (sizes[usual] < 0.7 * sizes.sum() or own.numbers is not None):
            return False
        if self.repeats and distinct(self.key(*self.repeats), own.codes) > distinct(
            self.key(*self.repeats)
        ):
            return False
        if distinct(self.point) == 1:
            few = np.median(np.delete(sizes, usual)) < 2 * distinct(self.part)
            return bool(few and not own.names[usual])
        if np.median(np.delete(covered, usual)) >= max(2, 0.6 * distinct(self.point)):
            return False
        key = self.key()
        wells, marked = np.bincount(key), np.bincount(key, own.codes != usual) > 0
        return bool(marked.all() or np.median(wells[marked]) <= np.median(wells[~marked]))

    def judge_by_points(self, column: Column, own: Column, covered: Array) -> None:
        """Judge a column that never differs between wells of one time and concentration."""
        runs = 1 + np.count_nonzero(np.diff(own.codes[np.argsort(self.point, kind="stable")]))
        named = own.numbers is None and not own.dated and not own.says(RUN) and "" not in own.names
        stated = split_names(own.names[:50], numbered=False)
        if named and stated.hours and not stated.parts:
            self.note(column, "time")
        elif own.numbers is not None and covered.min() > 2 and runs > 2 * len(own.names):
            self.factors[column] = ""
        elif not named or covered.min() < 2 or follows(own.codes, *self.factor_codes()):
            self.note(column, "ignore", "it separates no wells")
        elif runs > len(own.names):
            self.factors[column] = ""
        else:
            doubt = f"({some(own.names)}) may name conditions, or only stretches of one series"
            self.ask(column, doubt, "factor", "ignore")

    def factor_codes(self) -> list[Array]:
        return [column.codes[self.rows] for column in self.factors]

    def judge_numbers(self, column: Column, own: Column) -> None:
        assert own.numbers is not None
        dosed = is_concentration(own.header.unit) and own.header.unit != "%"
        dosed |= own.header.key in ("dose", "concentration", "conc")
        whole = bool((own.numbers % 1 == 0).all())
        recurs, even = self.regularity(own)
        series = own.diluted and not own.serial and distinct(self.point) == 1
        shown = self.evidence(own)
        if dosed and (recurs or own.rounded):
            self.factors[column] = "dose"
        elif follows(own.codes, *self.factor_codes()):
            # It may be one of the factors that a `condition` column spells out.
            self.factors[column] = "spare"
        elif follows(own.codes, self.key()):
            self.note(column, "ignore", "it separates no wells")
        elif own.huddled and self.is_incidental(own, shown):
            self.note(column, "ignore", "numbers that vary by chance from well to well")
        elif not recurs and len(own.names) < 4 and whole and self.repeated() and not series:
            self.ask(column, "separates some wells", "factor", "ignore")
        elif not recurs and not (series and self.repeated() and len(own.names) < 13):
            numbering = whole and np.ptp(own.numbers) < 2 * len(own.names) and not self.repeats
            if numbering and distinct(own.codes, self.part) == len(own.codes):
                self.ids.append(column)
                self.note(column, "replicate", "it numbers the wells")
            else:
                self.note(column, "ignore", "numbers that are not part of the design")
        elif own.says(RUN):
            self.as_run(column, False)
        elif not self.repeated() and not (own.rounded and self.spans_replicates(own)):
            self.note(column, "ignore", "numbers that describe single replicates")
        elif not even and len(own.names) > 4:
            self.note(column, "ignore", "numbers that are not part of the design")
        elif not even:
            self.ask(column, "separates wells, but unevenly", "factor", "ignore")
        elif own.serial and not self.repeats and not self.repeated(column):
            self.judge_serial(column, own, shown)
        elif self.standard(column) == "sample" and not self.repeated(column):
            self.as_replicate(column)
        elif (own.rounded or whole) and self.is_code(column, own, shown):
            self.factors[column] = ""
        else:
            self.ask(column, "separates wells, but looks measured", "factor", "ignore")

    def is_incidental(self, own: Column, shown: Evidence) -> bool:
        """Say whether a few numbers recur in no pattern, and the readings do not follow them."""
        if len(own.names) > _FEW or distinct(own.codes, self.part) == len(own.codes):
            return False
        if self.repeats and self.repeated():
            return False
        return not shown.is_orderly and min(shown.chance_of_layout, shown.chance_of_shift) > _PLAIN

    def is_code(self, column: Column, own: Column, shown: Evidence) -> bool:
        """Say whether numbers recur as no measurement would. Those like 97 and 98 must prove it."""
        if len(own.names) > _FEW or (shown.is_orderly and (own.tagged or not own.huddled)):
            return True
        if shown.chance_of_layout < (_ORDERLY if shown.is_orderly else _PLAIN):
            return True
        if self.repeats and self.repeated() and not self.repeated(column):
            return True
        return (shown.is_orderly or not own.huddled) and shown.chance_of_shift < _PLAIN

    def regularity(self, own: Column) -> tuple[bool, bool]:
        """Say whether each number comes back over times and doses, and with as many wells at each.

        A code or a dose does both. A measurement that repeats by chance does neither.
        """
        group = codes_of(own.codes, *self.factor_codes())
        cells = codes_of(group, self.point)
        sizes = np.bincount(cells) / distinct(self.part)
        if (points := distinct(self.point)) == 1:
            recurs = np.median(sizes) > 1 or distinct(group) >= 2 * len(own.names)
            return bool(recurs), bool(sizes.max() < 2 * sizes.min())
        parent = spread(codes_of(np.zeros_like(group), *self.factor_codes()), self.point)
        recurs = np.median(spread(group, self.point)) >= max(
            0.75 * min(np.median(parent), points, 6), 1.5
        )
        owner = group[np.unique(cells, return_index=True)[1]]
        alike = codes_of(owner, sizes)
        usual = np.zeros(distinct(group))
        np.maximum.at(usual, owner, np.bincount(alike)[alike])
        full = len(sizes) >= 0.9 * distinct(group) * np.median(parent) and sizes.mean() > 1.8
        return bool(recurs), bool(full or usual.sum() >= 0.7 * len(sizes))

    def spans_replicates(self, own: Column) -> bool:
        within = codes_of(own.codes, *self.factor_codes())
        return bool(self.repeats) and spread(within, self.repeats[0].codes[self.rows]).min() > 1

    def judge_serial(self, column: Column, own: Column, shown: Evidence) -> None:
        """Judge numbers 1, 2, … that are all that tells some rows apart."""
        key = self.key()
        if (
            np.mean(np.bincount(key) > len(own.names) / 2) < 0.7
        ):  # Replicates would share their times and doses.
            self.factors[column] = "category"
        elif self.standard(column) == "sample" or (
            len(own.names) > 2 and shown.is_close and shown.chance_of_shift > _STEADY
        ):
            self.as_replicate(column)
        elif self.table.sheet.made.get(column.position or 0) and own.heading != "table":
            self.factors[column] = "category"
        else:
            doubt = f"({some(own.names)}) may number replicates, or stand for conditions"
            donors = ["donor"] * (bool(self.factors) and not self.wants_runs)
            self.ask(column, doubt, "replicate", "factor", *donors)

    def evidence(self, own: Column) -> Evidence:
        settled = (column.codes[self.rows] for column in (*self.factors, *self.runs))
        values = None if self.values is None else self.values[self.rows]
        return Evidence(own.codes, codes_of(self.place, *settled), self.point, self.part, values)

    def judge_names(self, column: Column, own: Column, numbered: bool = True) -> None:
        """Split names into levels. Those of single wells may be `numbered`."""
        first = self.rows[np.unique(own.codes, return_index=True)[1]]
        known = [p[first].tolist() for p in self.points if numbered and p.dtype.kind == "f"]
        found = split_names(own.names, known, numbered)
        where = {name: i for i, name in enumerate(own.names)}
        index = [where.get(name) for name in column.names]
        timed = found.hours is not None and (numbered or len(set(found.hours)) > 1)
        if found.hours and timed:
            self.hours = np.array([np.nan if i is None else found.hours[i] for i in index])
            self.hours = self.hours[column.codes]
        if not numbered and not timed and len(set(zip(*found.parts))) == len(own.names):
            self.factors[column] = ""
            return
        before, several = self.factor_codes(), distinct(self.point) > 1
        for n, part in enumerate(found.parts, 1):
            heading = column.heading if len(found.parts) == 1 else f"{column.heading} part {n}"
            level = column.renamed(["" if i is None else part[i] for i in index], heading)
            codes = level.codes[self.rows]
            if follows(codes, *before):
                continue
            if several:
                recurs = np.median(spread(codes, self.point)) > 1
            else:
                recurs = not before or not numbered or timed or 2 * len(set(part)) <= len(part)
            if recurs:
                self.factors[level] = ""
            elif not several and not own.coded and not own.says(DONOR) and self.repeated():
                doubt = f"({some(own.names)}) may name replicates, or conditions of one well each"
                self.ask(column, doubt, "replicate", "factor")
                return
        self.ids.append(column)
        self.note(column, "replicate", "it names the wells")

    def as_replicate(self, column: Column) -> None:
        if self.repeats and not self.repeated():
            self.note(column, "ignore", f"{self.repeats[0].heading!r} names the replicates already")
        else:
            (
                self.repeats if column.says(REPLICATE) and not _are_wells(column) else self.ids
            ).append(column)
            self.note(column, "replicate")

    def as_run(self, column: Column, idle: bool) -> None:
        if idle:
            self.note(column, "ignore", "it separates no wells")
        elif self.wants_runs:
            self.runs.append(column)
            self.note(column, "group", f"{len(column.filled)} runs, each with its own controls")
        elif self.repeated(column) or (self.repeats and self.repeated()):
            self.factors[column] = "donor"
        else:
            self.as_replicate(column)

    def crossed(self) -> Crossing:
        named = next((at for at, (role, _) in self.roles.items() if role == "condition"), None)
        for column in [c for c in self.factors if c.position in self.table.sheet.made and c.serial]:
            full = column.renamed(f"{column.heading} {name}" for name in column.names)
            self.factors[full] = self.factors.pop(column)
        fixed = {c for c in self.factors if self.standard(c) not in ("", "sample")}
        name = self.constants.get(-1 if named is None else named) or "all"
        crossing = cross(
            self.factors, fixed, self.rows, len(self.table.rows), name, not self.wants_runs
        )
        for column, (role, detail) in crossing.roles.items():
            earlier = self.roles.get(column.position or 0, ("", ""))
            if earlier[0] == "factor":
                detail = f"{earlier[1]}; {detail}"
            if role != "ignore" or not earlier[0]:
                self.note(column, role, detail)
        if not self.wants_runs:
            self.ask_about_units(crossing)
        return crossing

    def ask_about_units(self, crossing: Crossing) -> None:
        """Ask about numbered levels that each got every treatment, as donors and clones both do."""
        if len(crossing.factors) < 2 or any(f.kind == "donor" for f in crossing.factors):
            return
        for column, factor in zip(crossing.columns, crossing.factors):
            own = column.take(self.rows)
            judged = column in self.open and column.position not in self.table.sheet.made
            if judged and factor.kind == "category" and own.enumerated:
                doubt = f"({some(own.names)}) may number donors, or conditions to compare"
                self.ask(column, doubt, "donor", "factor")

    def replicates(self, group: Array, part: Array) -> Array:
        """Name each row's replicate as the table does, or else number them in order."""
        if self.repeats:
            return joined_names(self.repeats)
        for column in self.ids:
            if distinct(group, part, column.codes) == len(group):
                wells = codes_of(group, column.codes)
                first = np.unique(wells, return_index=True)[1]
                order = np.sort(first)
                numbers = occurrence(group[order])[np.searchsorted(order, first)]
                return numbers.astype(str)[wells]
        numbers = occurrence(group, part)
        return np.arange(numbers.max(initial=0) + 1).astype(f"U{len(str(len(group)))}")[numbers]

    def column_roles(self) -> tuple[ColumnRole, ...]:
        table, sheet = self.table, self.table.sheet
        roles = [
            ColumnRole(
                table.headers[at].text or sheet.letters(at),
                role,
                ", ".join(filter(None, [sheet.made.get(at), detail])),
                sheet.file,
                self.constants.get(at, ""),
            )
            for at, (role, detail) in sorted(self.roles.items())
            if not (role in table.folded.values() and role != "ignore")
        ]
        return (*roles, *(ColumnRole(h, role, "", sheet.file) for h, role in table.folded.items()))
