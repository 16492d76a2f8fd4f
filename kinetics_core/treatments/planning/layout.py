"""What each condition is: its control, drugs, group and donor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from ...factors import Factor
from ...text.wording import listed


@attrs.frozen(eq=False)
class Condition:
    """One record of `read_conditions`. A dose of 0 marks a drug's untreated condition."""

    condition: str
    control: str | None = None
    doses: Mapping[str, float] = attrs.field(factory=dict)
    units: Mapping[str, str] = attrs.field(factory=dict)
    group: str | None = None
    donor: str | None = None
    #: The table's headings that were not used.
    unused: Sequence[str] = ()

    @property
    def drugs(self) -> list[str]:
        return [drug for drug, dose in self.doses.items() if dose > 0]


@attrs.frozen(eq=False, slots=False)
class Layout:
    """The records of a study, the control of those that name none, and what was fitted."""

    records: Sequence[Mapping[str, Any]]
    control: str | None
    fitted: Sequence[str]

    @cached_property
    def described(self) -> dict[str, Condition]:
        return {record["condition"]: Condition(**record) for record in self.records}

    @cached_property
    def conditions(self) -> dict[str, Condition]:
        """The fitted conditions, in the table's order and then the data's."""
        fitted = set(self.fitted)
        names = [name for name in self.described if name in fitted] + list(self.fitted)
        return {name: self.described.get(name) or Condition(name) for name in names}

    @cached_property
    def wanted(self) -> dict[str, str]:
        """The control that each condition should be compared with, fitted or not."""
        named = {c.control for c in self.described.values()}
        wanted = {}
        for name, c in self.conditions.items():
            default = None if name in named else self.control or self._untreated(c)
            if (control := c.control or default) and control != name:
                wanted[name] = control
        return wanted

    @cached_property
    def controls(self) -> dict[str, str]:
        """Each treated condition's control."""
        return {
            name: control for name, control in self.wanted.items() if control in self.conditions
        }

    @cached_property
    def _alike(self) -> dict[tuple[Any, ...], list[Condition]]:
        """The described conditions, by their donor and doses."""
        found = defaultdict(list)
        for c in self.described.values():
            found[c.donor, *((drug, c.doses[drug]) for drug in c.drugs)].append(c)
        return found

    def _untreated(self, treated: Condition) -> str | None:
        """Find the one condition of the same donor in which the drugs have dose 0."""
        drugs = treated.drugs
        untreated = self._alike.get((treated.donor,), []) if drugs else []
        found = [c for c in untreated if all(drug in c.doses for drug in drugs)]
        if len(found) > 1:
            found = [c for c in found if c.group == treated.group]
        return found[0].condition if len(found) == 1 else None

    def singles(self, combination: str, drug: str) -> list[str]:
        """Find one drug of a combination alone at the same dose, if possible with its control."""
        whole = self.conditions[combination]
        same = self._alike.get((whole.donor, (drug, whole.doses[drug])), [])
        alone = [c.condition for c in same if c.condition in self.controls]
        beside = [name for name in alone if self.controls[name] == self.controls.get(combination)]
        return beside or [name for name in alone if self.conditions[name].group == whole.group]

    @cached_property
    def units(self) -> dict[str, str]:
        return {drug: unit for c in self.described.values() for drug, unit in c.units.items()}

    def dose_text(self, drug: str, dose: float) -> str:
        return f"{drug} {dose:g} {self.units.get(drug, '')}".strip()

    def treatment(self, name: str) -> str:
        """Describe a condition's drugs and doses; it is empty for an untreated one."""
        c = self.conditions[name]
        return " + ".join(self.dose_text(drug, c.doses[drug]) for drug in sorted(c.drugs))

    @cached_property
    def group(self) -> Factor | None:
        levels = {name: c.group for name, c in self.conditions.items() if c.group}
        return Factor("group", levels) if levels else None

    @cached_property
    def treatments(self) -> Factor | None:
        """The table's drugs and doses, as one factor."""
        controls = set(self.controls.values())
        levels = {
            name: self.treatment(name) or "untreated"
            for name, c in self.conditions.items()
            if c.drugs or name in controls or not controls
        }
        return Factor("treatment", levels) if self.units else None

    def factors(self) -> list[Factor]:
        donors = {name: c.donor for name, c in self.conditions.items() if c.donor}
        return [Factor("donor", donors, "donor"), *filter(None, [self.group, self.treatments])]

    def notes(self) -> list[str]:
        """Say which conditions are compared with nothing, where the user may expect them to be."""
        notes = [
            f"{listed(n for n, c in self.wanted.items() if c == control)} cannot be compared "
            f"with the control {control!r}, which was not fitted."
            for control in dict.fromkeys(self.wanted.values())
            if control not in self.conditions
        ]
        paired = {self.control, *self.wanted, *self.wanted.values()}
        if lost := [name for name, c in self.conditions.items() if c.drugs and name not in paired]:
            notes.append(
                f"There is no control for {listed(lost)}; add a control column to the "
                "conditions table, or give --control."
            )
        if self.described and (
            absent := [name for name in self.fitted if name not in self.described]
        ):
            notes.append(f"The conditions table does not list {listed(absent)}.")
        if extra := [name for name in self.described if name not in self.conditions]:
            notes.append(f"In the conditions table, but not among the fits: {listed(extra)}.")
        if unused := dict.fromkeys(name for c in self.described.values() for name in c.unused):
            notes.append(f"Columns of the conditions table that were not used: {listed(unused)}.")
        if self.control and len(self.fitted) == 1:
            notes.append("Only one condition was fitted, so nothing is compared with the control.")
        return notes
