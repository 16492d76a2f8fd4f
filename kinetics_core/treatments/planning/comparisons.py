"""Which comparisons an experiment's factors call for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, permutations, product

import attrs

from ...dataset import Dataset
from ...factors import Factor, condition_name
from ...tables.design.controls import (
    NO_TREATMENT,
    control_conditions,
    control_levels,
    factors_of,
    folded,
)
from .layout import Layout

#: Conditions that had the same treatment, by donor.
Members = Mapping[str, Sequence[str]]
#: A level of each factor; it is empty where the factor does not apply.
Cell = tuple[str, ...]
#: A factor with no control has all its pairs of levels compared, up to this many levels.
_ALL_PAIRS = 8
#: Where no control is named, a factor's only level with such a name is taken for it.
_CONTROL_NAMES = {
    *NO_TREATMENT,
    *("pbs", "mock", "medium", "media", "wt", "wild type", "wild-type", "wildtype", "healthy"),
}


@attrs.frozen(eq=False)
class Comparison:
    """A weighted sum of groups of conditions: as a rule, one `level` less its `control`."""

    factor: str
    level: str
    control: str
    within: str
    terms: Sequence[tuple[float, Members]]
    #: For an interaction, the comparison of the second factor.
    across: Comparison | None = None

    @classmethod
    def of(cls, weights: Mapping[str, float], level: str, control: str = "") -> Comparison:
        """Compare single conditions."""
        return cls("condition", level, control, "", [(w, {c: [c]}) for c, w in weights.items()])

    @cached_property
    def replicated(self) -> bool:
        """True if donors are the unit, and false if it describes one experiment."""
        return any(len(members) > 1 for _, members in self.terms)

    @cached_property
    def weights(self) -> dict[str, float]:
        """Each condition's share in the sum."""
        weights: dict[str, float] = defaultdict(float)
        for weight, members in self.terms:
            for names in members.values():
                for name in names:
                    weights[name] += weight / len(members) / len(names)
        return dict(weights)


class Design:
    """The factors that are compared, the unit of replication, and the comparisons that follow."""

    def __init__(
        self, data: Dataset, control: str | None, records: Sequence[Mapping[str, object]]
    ) -> None:
        self.conditions = data.conditions
        self._untreated = data.assay.untreated(data)
        self._named = control_levels(data, control) if control else {}
        controls = control_conditions(data, control) if control else []
        #: What the conditions table says, and the control if that is one whole condition.
        self.layout = Layout(records, controls[0] if len(controls) == 1 else None, self.conditions)
        given = [*factors_of(data), *self.layout.factors()]
        given = [f for i, f in enumerate(given) if self._count(f) > 1 and f not in given[:i]]
        self.donor = next((factor for factor in given if factor.kind == "donor"), None)
        self.factors = self._crossed([factor for factor in given if factor.kind != "donor"])
        self.cells = self._cells()
        if self._mixes_controls():
            controls = list(self.layout.controls.values())
            arms = dict.fromkeys(self.conditions, "treated") | dict.fromkeys(controls, "control")
            self.factors.append(Factor("treatment", arms))
            self.cells = self._cells()

    def _count(self, *factors: Factor) -> int:
        """Count the combinations of levels that occur."""
        return len({tuple(f.levels.get(name) for f in factors) for name in self.conditions})

    def _settles(self, finer: Factor, other: Factor) -> bool:
        return self._count(finer, other) == self._count(finer)

    def _crossed(self, factors: list[Factor]) -> list[Factor]:
        """Drop the factors that restate others: names of samples, and attributes of a level."""
        if dosed := self.layout.treatments:
            factors = [f for f in factors if f.kind != "dose" or not self._settles(dosed, f)]
        for finer in list(factors):
            parts = [f for f in factors if f is not finer and self._settles(finer, f)]
            if self._names_samples(finer, [f for f in parts if not self._settles(f, finer)]):
                factors.remove(finer)
        factors.sort(key=lambda factor: factor.kind == "dose")
        for finer, other in permutations(list(factors), 2):
            if finer in factors and other in factors and self._settles(finer, other):
                if self._settles(other, finer):
                    factors.remove(finer if other.heading in self._named else other)
                elif finer.kind != "dose" and other.heading not in self._named:
                    factors.remove(other)
        return factors

    def _names_samples(self, factor: Factor, coarser: Sequence[Factor]) -> bool:
        """Say whether a factor only names replicates, or combinations of the coarser factors."""
        layout = self.layout
        if factor.kind == "dose":
            return False
        if self.donor and self._settles(factor, self.donor):
            return True
        if layout.group and any(other.levels == layout.group.levels for other in coarser):
            return True
        if not coarser or factor.heading in self._named or (layout.units and not self.donor):
            return False
        if self._count(*coarser) == self._count(factor):
            return True
        described = bool(layout.described) and not layout.controls
        asked = [other for other in coarser if described or other.heading in self._named]
        return any(self._is_repeated(other, factor) for other in asked)

    def _is_repeated(self, factor: Factor, by: Factor) -> bool:
        """True if every level of a factor has several levels of another."""
        pairs = {(factor.levels.get(name), by.levels.get(name)) for name in self.conditions}
        return min(Counter(level for level, _ in pairs).values()) > 1

    def _cells(self) -> dict[Cell, dict[str, list[str]]]:
        cells: dict[Cell, dict[str, list[str]]] = {}
        donors = self.donor.levels if self.donor else {}
        for name in self.conditions:
            cells.setdefault(self._cell(name), {}).setdefault(donors.get(name, name), []).append(
                name
            )
        return cells

    def _cell(self, condition: str) -> Cell:
        return tuple(factor.levels.get(condition, "") for factor in self.factors)

    def within(self, condition: str) -> str:
        """Join a condition's levels of the factors that the table's doses do not settle."""
        return condition_name(f.levels.get(condition, "") for f in self._undosed)

    @cached_property
    def _undosed(self) -> list[Factor]:
        dosed = self.layout.treatments
        return [f for f in self.factors if not (dosed and self._settles(dosed, f))]

    def _mixes_controls(self) -> bool:
        """True if only the table's `control` column tells treated conditions from the others."""
        pairs = self.layout.controls.items()
        return len({c for n, c in pairs if self._cell(n) == self._cell(c)}) > 1

    def _reference(self, factor: Factor, levels: Sequence[str]) -> str | None:
        if factor.heading in self._named:
            return self._named[factor.heading]
        held = {factor.levels.get(control, "") for control in self.layout.controls.values()}
        if len(held) == 1 and "" not in held:
            return held.pop()
        if factor.kind == "dose":
            return levels[0]
        if self._untreated in levels:
            return self._untreated
        usual = [level for level in levels if folded(level.partition(" (")[0]) in _CONTROL_NAMES]
        if len(usual) == 1:
            return usual[0]
        replicated = len(self.cells) < len(self.conditions)
        return levels[0] if replicated and len(levels) > _ALL_PAIRS else None

    @cached_property
    def _levels(self) -> list[list[str]]:
        """Each factor's levels: doses in order, and others as they appear."""
        return [
            sorted(dict.fromkeys(filter(None, column)), key=lambda x: factor.doses.get(x, 0.0))
            for factor, column in zip(self.factors, zip(*self.cells))
        ]

    @cached_property
    def _references(self) -> list[str | None]:
        return list(map(self._reference, self.factors, self._levels))

    def _strata(self, i: int) -> dict[Cell, dict[str, Cell]]:
        """Group the cells by the other factors' levels.

        A control that the others do not apply to, such as a vehicle with no dose, joins every
        group that lacks one.
        """
        strata: dict[Cell, dict[str, Cell]] = defaultdict(dict)
        for cell in self.cells:
            if cell[i]:
                strata[_with(cell, {i: ""})][cell[i]] = cell
        reference = self._references[i]
        controls = [cell for cell in self.cells if cell[i] == reference]
        own = {
            j: column[0]
            for j, column in enumerate(zip(*controls))
            if len(set(column)) == 1
            and not (column[0] and any(c[j] == column[0] and c[i] != reference for c in self.cells))
        }
        for others, stratum in strata.items():
            if reference and (shared := _with(others, own)) in self.cells:
                stratum.setdefault(reference, shared)
        return strata

    @cached_property
    def _steps(self) -> dict[tuple[Cell, Cell], int]:
        """Each pair of cells to compare, with its factor; the named control's factor is first."""
        steps: dict[tuple[Cell, Cell], int] = {}
        order = sorted(enumerate(self.factors), key=lambda f: f[1].heading not in self._named)
        for i, _ in order:
            reference, levels = self._references[i], self._levels[i]
            for stratum in self._strata(i).values():
                pairs: Iterable[tuple[str, str]] = ()
                if reference in stratum:
                    pairs = ((str(reference), level) for level in stratum if level != reference)
                elif reference is None and len(levels) <= _ALL_PAIRS:
                    pairs = combinations([level for level in levels if level in stratum], 2)
                for control, level in pairs:
                    steps.setdefault((stratum[level], stratum[control]), i)
        return steps

    def _comparison(self, cell: Cell, control: Cell, i: int) -> Comparison:
        terms = [(1.0, self.cells[cell]), (-1.0, self.cells[control])]
        within = condition_name(_with(cell, {i: ""}))
        return Comparison(self.factors[i].heading, cell[i], control[i], within, terms)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each factor's levels, within each combination of the others."""
        found = [self._comparison(*pair, i) for pair, i in self._steps.items()]
        if len(self.factors) > 1 or not self.layout.controls:
            return found
        grouped = [comparison for comparison in found if comparison.replicated]
        if grouped:
            return grouped
        if not self.layout.described and self.factors:
            return found
        return self.pairs

    @cached_property
    def pairs(self) -> list[Comparison]:
        """Each condition against its own control, within one experiment."""
        pairs = list(self.layout.controls.items())
        for cells in () if pairs else self._steps:
            ours, theirs = (self.cells[cell] for cell in cells)
            if len(ours) == len(theirs) == 1:
                (names,), (controls,) = ours.values(), theirs.values()
                pairs += product(names, controls)
        return [Comparison.of({name: 1.0, control: -1.0}, name, control) for name, control in pairs]

    @cached_property
    def interactions(self) -> list[Comparison]:
        """Whether a comparison comes out differently at two levels of a second factor."""
        controls: dict[Cell, list[tuple[Cell, int]]] = defaultdict(list)
        for (cell, control), i in self._steps.items():
            controls[cell].append((control, i))
        found = []
        for cell, steps in controls.items():
            for (first, i), (second, j) in combinations(steps, 2):
                corner = _with(cell, {i: first[i], j: second[j]})
                if self._steps.get((first, corner)) == j and (second, corner) in self._steps:
                    signs = {cell: 1.0, first: -1.0, second: -1.0, corner: 1.0}
                    found.append(
                        attrs.evolve(
                            self._comparison(cell, first, i),
                            within=condition_name(_with(cell, {i: "", j: ""})),
                            terms=[(sign, self.cells[c]) for c, sign in signs.items()],
                            across=self._comparison(cell, second, j),
                        )
                    )
        return found

    def dose_series(self) -> Iterator[tuple[Factor, str, dict[float, Members]]]:
        """Yield each factor of doses within each combination of the others, lowest dose first."""
        for i, factor in enumerate(self.factors):
            undosed = {cell: control for cell, control in self._steps if not control[i]}
            for others, stratum in self._strata(i).items() if factor.kind == "dose" else ():
                bare = [undosed[cell] for cell in stratum.values() if cell in undosed]
                cells = {0.0: bare[0]} if bare else {}
                cells |= {factor.doses[x]: c for x, c in stratum.items() if x in factor.doses}
                if len(cells) > 1:
                    by_dose = {dose: self.cells[cells[dose]] for dose in sorted(cells)}
                    yield factor, condition_name(others), dict(by_dose)

    @cached_property
    def dosing(self) -> Layout:
        """Each condition's drugs and doses, from the table or else from factors of doses."""
        drugs = [factor for factor in self.factors if factor.kind == "dose"]
        if self.layout.units or len(drugs) < 2:
            return self.layout
        others = [f for f in (*self.factors, self.donor) if f and f.kind != "dose"]
        records = [
            {
                "condition": name,
                "doses": {f.heading: f.doses.get(f.levels.get(name, ""), 0.0) for f in drugs},
                "units": {f.heading: f.unit for f in drugs},
                "donor": condition_name(f.levels.get(name, "") for f in others),
            }
            for name in self.conditions
        ]
        return Layout(records, None, self.conditions)

    def notes(self) -> list[str]:
        """Say what is not compared, where the user may expect it to be."""
        notes = self.layout.notes()
        if self.layout.group and not self.donor and any(c.replicated for c in self.comparisons):
            notes.append("The conditions table names no donors, so each condition counts as one.")
        elif self.layout.group and self._count(self.layout.group) == 1:
            notes.append("The fitted conditions are all in one group, so no groups are compared.")
        return notes + [
            f"The {len(levels)} levels of {factor.heading} are not compared with each other; name "
            "one as the control."
            for factor, levels, reference in zip(self.factors, self._levels, self._references)
            if reference is None and len(levels) > _ALL_PAIRS and not self.layout.controls
        ]


def _with(cell: Cell, levels: Mapping[int, str]) -> Cell:
    return tuple(levels.get(i, level) for i, level in enumerate(cell))
