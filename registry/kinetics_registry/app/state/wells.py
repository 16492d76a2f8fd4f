"""Which wells a mark stands for, and which are left out."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import Dataset, InputError
from kinetics_core.arrays import Array
from kinetics_core.report import Selection
from kinetics_core.tables.exclusion import Rule, exclude
from kinetics_core.text.wording import cell


class Wells:
    """A whole dataset under some `exclude` rules."""

    def __init__(self, data: Dataset, rules: Sequence[Rule]) -> None:
        self.data, self.rules = data, list(rules)
        self._masks = [self._mask(rule) for rule in rules]
        self.left_out: Array = np.any([np.zeros(len(data), bool), *self._masks], axis=0)

    def _mask(self, rule: Rule) -> Array:
        mask = np.ones(len(self.data), bool)
        numbered = attrs.evolve(self.data, unit=np.arange(len(self.data)))
        try:
            mask[exclude(numbered, rule).unit] = False
        except InputError:  # The study's own error says why.
            return ~mask
        return mask

    def rule_for(self, selection: Selection) -> dict[str, Any] | None:
        """Return the rule that leaves out a mark's wells, unless they are a condition's several.

        A control that conditions share is left out of them all.
        """
        data = self.data
        if not selection.where.keys() & data.columns.keys():
            return None
        if not len(rows := selection.rows(data)):
            return None
        units = np.unique(data.unit[rows])
        theirs, rule = np.isin(data.unit, units), selection.wells(data)
        if len(units) > 1 and theirs[data.rows_of(data["condition"][rows[0]])].all():
            return None
        if not (rule and theirs[Selection(rule).rows(data)].all()):  # It would take other wells.
            rule |= {k: v for k, v in selection.where.items() if k == "condition"}
        return {name: value for name, value in rule.items() if (data[name] != value).any()} or None

    def covering(self, selection: Selection) -> list[Rule]:
        """Return the rules that leave out a mark, if all of its rows are left out."""
        rows = selection.rows(self.data)
        if not selection.where.keys() & self.data.columns.keys() or not self.left_out[rows].all():
            return []
        return [rule for rule, mask in zip(self.rules, self._masks) if mask[rows].any()]

    def count(self, rule: Mapping[str, Any]) -> int:
        return len(np.unique(self.data.unit[Selection(rule).rows(self.data)]))

    def words(self, rule: Rule) -> str:
        """Say which wells a rule means, as in "drug at 48 h, replicate 2"."""
        if isinstance(rule, str):
            return rule
        rest = dict(rule)
        name = rest.pop("condition", "") if len(self.data.conditions) > 1 else ""
        at = {k: rest.pop(k) for k in ("time", "concentration") if type(rest.get(k)) is float}
        rest.pop("condition", None)
        if "well" in rest and rest.get("replicate") == rest["well"]:
            del rest["replicate"]
        place = f"{name} {self.data.assay.presentation().place(self.data, at)}".strip()
        others = [f"{k} {cell(v)}" for k, v in rest.items() if v != "" and type(v) is not bool]
        return ", ".join(filter(None, [place, *others]))
