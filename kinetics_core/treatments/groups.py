"""Groups of donors, compared with the donor as the unit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import attrs

from .donors import between_donors
from .effects import Effect, adjusted
from .layout import Layout
from .readings import Quantity, Readings

#: The conditions of one group, by donor.
Members = Mapping[str, Sequence[str]]
#: With more groups than this and no control among them, each is compared with the first.
_ALL_PAIRS = 8


@attrs.frozen(eq=False)
class Cohort:
    """Groups that can be compared, because their conditions had the same `treatment`."""

    treatment: str
    groups: Mapping[str, Members]
    reference: str | None

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each group with the one that it is compared against."""
        if self.reference or len(self.groups) > _ALL_PAIRS:
            reference = self.reference or next(iter(self.groups))
            return [(group, reference) for group in self.groups if group != reference]
        return [(later, earlier) for earlier, later in combinations(self.groups, 2)]


def cohorts(layout: Layout) -> list[Cohort]:
    """Sort conditions into groups, keeping treatments apart unless they are what the groups are.

    A table with donors and doses but no groups has its treatments as groups.
    """
    conditions, controls = layout.conditions, layout.controls
    group_of = {name: c.group for name, c in conditions.items() if c.group}
    if not group_of and len({c.donor for c in conditions.values() if c.donor}) > 1:
        group_of = {
            name: layout.treatment(name) or "untreated"
            for name, c in conditions.items()
            if c.donor and (c.drugs or name in controls.values())
        }
    inner = {c for name, c in controls.items() if group_of.get(name) == group_of.get(c)}
    # A lone control, as from --control, is one more member of its group and no treatment arm.
    inner = inner if len({group_of.get(name) for name in inner}) > 1 else set()
    arms: dict[str, list[str]] = defaultdict(list)
    for name in group_of:
        arms[layout.treatment(name) or ("control" if name in inner else "")].append(name)
    kept = {arm: names for arm, names in arms.items() if len({group_of[n] for n in names}) > 1}
    found = []
    for arm, names in (kept or {"": list(group_of)}).items():
        groups: dict[str, dict[str, list[str]]] = {}
        for name in names:
            donor = conditions[name].donor or name
            groups.setdefault(group_of[name], {}).setdefault(donor, []).append(name)
        holders = {group_of[c] for c in controls.values() if c in names}
        if len(groups) > 1:
            found.append(Cohort(arm, groups, holders.pop() if len(holders) == 1 else None))
    return found


def donor_means(readings: Readings, members: Members, quantity: Quantity) -> dict[str, float]:
    """Average each donor's series on the quantity's scale, leaving out undetermined values."""
    values = {
        donor: [readings.total({n: 1.0}, quantity) for n in names if not readings.gap(n, quantity)]
        for donor, names in members.items()
    }
    return {donor: fmean(repeats) for donor, repeats in values.items() if repeats}


def donor_rows(readings: Readings, found: Sequence[Cohort]) -> list[dict[str, Any]]:
    """List the values that groups are compared by."""
    return [
        {"group": group, "treatment": cohort.treatment, "donor": donor}
        | quantity.columns
        | {"value": quantity.natural(mean)}
        for cohort in found
        for group, members in cohort.groups.items()
        for quantity in readings.quantities
        for donor, mean in donor_means(readings, members, quantity).items()
    ]


def group_effects(readings: Readings, found: Sequence[Cohort]) -> list[Effect]:
    """Compare the groups of each cohort."""
    return adjusted(
        [
            _compare(readings, cohort, group, reference, quantity)
            for cohort in found
            for group, reference in cohort.pairs
            for quantity in readings.quantities
        ]
    )


def _compare(
    readings: Readings, cohort: Cohort, group: str, reference: str, quantity: Quantity
) -> Effect:
    members = [cohort.groups[name] for name in (group, reference)]
    ours, theirs = sides = [donor_means(readings, side, quantity) for side in members]
    lost = sum(map(len, members)) - len(ours) - len(theirs)
    contrast, note = None, f"{lost} donor value(s) left out as undetermined" if lost else ""
    if min(map(len, members)) < 2:
        note = "a group needs at least two donors"
    # Values are undetermined when they are extreme, so the remaining few would mislead.
    elif any(len(side) < max(2, len(whole) / 2) for side, whole in zip(sides, members)):
        note = "determined in too few donors"
    elif not (contrast := between_donors(ours, theirs)).inner.error > 0:
        contrast, note = None, "the donors do not vary"
    means = [quantity.natural(fmean(side.values())) if side else None for side in sides]
    details = {
        "value": means[0],
        "reference_value": means[1],
        "donors": len(ours),
        "reference_donors": len(theirs),
        "paired_donors": len(ours.keys() & theirs.keys()),
    }
    about = {"group": group, "reference": reference, "treatment": cohort.treatment}
    return Effect(about, quantity, contrast, details, note)
