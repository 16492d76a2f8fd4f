"""The changes table: the assay's quantities in every comparison that the design calls for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

import attrs

from ..answers import Change, Measurement, comparable
from ..inference.claims import doubt, estimates
from ..text.wording import listed, number
from .consensus import ModelPanel, by_retention, common_model, middle
from .effects import Effect, Endpoints, adjust, effects
from .endpoints import Endpoint, Key, Outcome, key_of
from .nesting import overall_rows
from .planning.comparisons import Comparison, Design
from .sources.fitted import Readings
from .sources.intervals import Stated
from .sources.measured import TIME_COURSE, Wells

if TYPE_CHECKING:
    from ..results import Entry, Results

#: Last harvests within this factor of each other count as one time.
_SAME_TIME = 1.05


class Comparer:
    """Tests a study's comparisons, under the models that suit the conditions and in wells."""

    def __init__(self, results: Results) -> None:
        self.results, self.study = results, results.study
        data = self.study.data
        self.design = Design(data, self.study.control, self.study.conditions)
        self.quantities = {quantity.name: quantity for quantity in data.assay.quantities(data)}
        self.model, self.reason = common_model(results)
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)
        for entry in results:
            self._entries[entry.model][entry.condition] = entry
        #: The common model's own parameters and derived figures.
        self.readings = Readings(results, self.model, self._entries[self.model])
        self._answers = attrs.evolve(self.readings, quantities=self.quantities)
        self._known: dict[str, Endpoints] = {}

    def _asked(self, model: str) -> Endpoints:
        """Return a model's values of the assay's quantities, and of the primary endpoint."""
        if model in self._known:
            return self._known[model]
        own, answers = self.readings, self._answers
        if model != self.model:
            own = Readings(self.results, model, self._entries[model])
            answers = attrs.evolve(own, quantities=self.quantities)
        wanted = {*self.quantities, self.study.primary} - {e.name for e in answers.endpoints}
        named = (e.name for entry in own.entries.values() for e in estimates(entry))
        found = [(answers, endpoint) for endpoint in answers.endpoints]
        if not wanted.isdisjoint(named):
            # A parameter that is derived again for each time would be compared twice.
            again = {e.name for e in own.endpoints if e.derived}
            kept = (e for e in own.endpoints if e.derived or e.name not in again)
            found += [(own, endpoint) for endpoint in kept if endpoint.name in wanted]
        self._known[model] = found
        return found

    @cached_property
    def fitted(self) -> list[tuple[Readings, Endpoint]]:
        """All of the model's own figures, and the assay's quantities that have other names."""
        own = [(self.readings, endpoint) for endpoint in self.readings.endpoints]
        taken = {name for name, _ in self.readings.keys}
        return own + [(self._answers, e) for e in self._answers.endpoints if e.name not in taken]

    @cached_property
    def _measurements(self) -> Sequence[Measurement]:
        return self.study.data.assay.measurements(self.study.data)

    @cached_property
    def _falling(self) -> Wells:
        names = {name for quantity in self.quantities.values() for name in quantity.halving_of}
        measurements = [m for m in self._measurements if m.quantity in names]
        return Wells(self.study.data, measurements, self.quantities)

    def _confirmed(self, effect: Effect) -> Effect:
        """Where a halving time is open-ended, ask the wells which cells are lost faster."""
        quantity, comparison = self.quantities.get(effect.endpoint.name), effect.comparison
        names = [n for n in quantity.halving_of if n in self.quantities] if quantity else []
        if not names or len(comparison.weights) != 2 or None not in effect.size:
            return effect
        if not (kept := self._falling.retention(comparison, names[0])):
            return effect
        longer, shorter = list(comparison.weights)[:: 1 if kept.value > 0 else -1]
        # Wells alone may mislead, as where the last generation pools many. A model must concur.
        for vote in effect.votes:
            source = next(s for s, e in self._asked(vote.model) if e == vote.endpoint)
            ours, theirs = (source.value(name, vote.endpoint) for name in (longer, shorter))
            if ours and theirs and ours.value > (theirs.best if theirs.open else theirs.value):
                return by_retention(effect, kept, self.quantities[names[0]].label)
        return effect

    @cached_property
    def _direct(self) -> Endpoints:
        """The measurements in wells, and any answers that neither they nor the model give."""
        data, primary = self.study.data, self.study.primary
        measurements = self._measurements
        covered = {_place(key_of(m)) for m in measurements} | {
            (e.name, e.at.get("time"), e.at.get("concentration"))
            for entry in self.readings.entries.values()
            for e in (*estimates(entry), *entry.answers)
        }
        answers = (comparable(answer, self.quantities) for answer in self.results.answers)
        others = [a for a in answers if _place(key_of(a)) not in covered]
        times = {m.time for m in measurements}
        if self.model and len(times) >= TIME_COURSE:  # The fits sum up the harvests.
            measurements = [m for m in measurements if m.quantity == primary]
        sources = Wells(data, measurements, self.quantities), Stated(others, self.quantities)
        return [(source, endpoint) for source in sources for endpoint in source.endpoints]

    @cached_property
    def _panel(self) -> ModelPanel:
        return ModelPanel(self.results)

    def _voted(self, comparisons: Sequence[Comparison]) -> list[Effect]:
        """Test the quantities under each model of the panel, and take the middle one."""
        heard: dict[str, list[Comparison]] = {self.model: list(comparisons)}
        for comparison in comparisons:
            for model in sorted({*self._panel.of(comparison)} - {self.model}):
                heard.setdefault(model, []).append(comparison)
        votes: dict[tuple[Comparison, Key], list[Effect]] = defaultdict(list)
        for model, own in heard.items():
            adjust(found := effects(own, self._asked(model)), self.family)
            for effect in found:
                if (
                    key := (effect.comparison, effect.endpoint.key)
                ) in votes or model == self.model:
                    votes[key].append(effect)
        return [self._at_one_time(self._confirmed(middle(own))) for own in votes.values()]

    def _at_one_time(self, effect: Effect) -> Effect:
        """Withhold the test of a value at the last harvest, if that came sooner on one side."""
        quantity = self.quantities.get(effect.endpoint.name)
        if not (quantity and quantity.at_last_harvest):
            return effect
        data = self.study.data
        ends = [
            fmean(data["time"][data.rows_of(n)].max() for names in members.values() for n in names)
            for _, members in effect.comparison.terms
        ]
        if max(ends) <= _SAME_TIME * min(ends):
            return effect
        times = listed(dict.fromkeys(map(number, sorted(ends))))
        outcome = Outcome(None, f"the last harvests differ, at {times} h", effect.outcome.means)
        return attrs.evolve(effect, outcome=outcome, p_value=None, p_adjusted=None, votes=())

    def family(self, effect: Effect) -> tuple[Any, ...]:
        """Tell apart the primary endpoint, the other quantities, parameters and derived figures.

        Each restates the others, so one family would count most questions several times. The
        primary endpoint has a family for each factor, as each is a question of its own.
        """
        name, derived = effect.endpoint.name, effect.endpoint.derived
        factor = effect.comparison.factor if name == self.study.primary else None
        return factor, derived, derived and name in self.quantities

    def tested(self, comparisons: Sequence[Comparison], everything: bool = False) -> list[Effect]:
        """Test the assay's quantities, or with `everything` the model's other figures too."""
        if not comparisons:
            return []
        found = self._voted(comparisons)
        if everything:  # The model's own figures keep their names, and stay its own.
            own = [(self.readings, endpoint) for endpoint in self.readings.endpoints]
            taken = self.readings.keys
            found = effects(comparisons, own) + [e for e in found if e.endpoint.key not in taken]
        found += effects(comparisons, self._direct)
        adjust(found, self.family)
        for e in found:
            pair = tuple(e.comparison.weights)
            if e.p_adjusted is not None and self._is_shaky(e) and pair in self.overall:
                e.p_adjusted = max(e.p_adjusted, self.overall[pair]["p_adjusted"])
        position = {comparison: i for i, comparison in enumerate(comparisons)}
        return sorted(found, key=lambda effect: position[effect.comparison])

    def _is_shaky(self, effect: Effect) -> bool:
        """Say whether a finding stands only if the conditions differ as a whole.

        The parameters of a model that lacks fit can leap between optima with no change in the data.
        """
        if not effect.model or effect.comparison.replicated:
            return False
        if self.assumes_noise:
            return True
        entries = self.readings.entries
        own = (entries[name] for name in effect.comparison.weights if name in entries)
        return not effect.votes and bool(doubt(own, "lack-of-fit"))

    @cached_property
    def assumes_noise(self) -> bool:
        """True if the intervals rest on a guess of the noise, so `overall` has to confirm them."""
        return bool(self.model) and self.study.estimator.inference().assumes_noise

    @cached_property
    def overall(self) -> dict[tuple[str, ...], dict[str, Any]]:
        """The test of any difference at all, by condition and control."""
        pairs = [(pair.level, pair.control) for pair in self.design.pairs]
        rows = overall_rows(self.study, self.readings.entries, pairs)
        return {(row["condition"], row["control"]): row for row in rows}


def _place(key: Key) -> tuple[Any, ...]:
    return key[0], *map(dict(key[1]).get, ("time", "concentration"))


def change_of(effect: Effect) -> Change:
    """Record an effect, with the models that give the same verdict."""
    c, endpoint, verdict = effect.comparison, effect.endpoint, effect.verdict
    rivals = [e for e in effect.votes if e.model != effect.model and e.p_value is not None]
    tested = {e.model: e for e in (effect, *rivals) if e.model and not effect.sized}
    dissent = [e.model for e in rivals if e.verdict in ("higher", "lower") and e.verdict != verdict]
    notes = [effect.outcome.note, f"the verdict differs under {listed(dissent)}" * bool(dissent)]
    at, (size, low, high) = dict(endpoint.key[1]), effect.size
    return Change(
        c.level,
        c.control,
        c.within,
        endpoint.name,
        at.get("time"),
        at.get("concentration"),
        size,
        low,
        high,
        effect.p_value,
        effect.p_adjusted,
        "none" if verdict == "no verdict" else verdict,  # type: ignore[arg-type]
        c.factor,
        "ratio" if endpoint.ratio else "difference",
        list(tested),
        [model for model, other in tested.items() if other.verdict == verdict],
        "; ".join(filter(None, notes)),
        effect.outcome.test,
    )
