"""The changes table: the assay's quantities in every comparison that the design calls for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs

from ..answers import Change
from ..inference.claims import NO_DIVISION, estimates
from ..wording import criterion_title
from .design import Comparison, Design
from .effects import Effect, Endpoints, effects
from .endpoints import Endpoint, Key, key_of
from .intervals import Stated
from .nesting import overall_rows
from .readings import Readings
from .wells import Wells

if TYPE_CHECKING:
    from ..results import Entry, Results

#: From this many harvests, what the fits say takes the place of a test at each harvest.
TIME_COURSE = 4


class Comparer:
    """Tests a study's comparisons, under the model that suits all conditions best and in wells."""

    def __init__(self, results: Results) -> None:
        self.results, self.study = results, results.study
        data = self.study.data
        self.design = Design(data, self.study.control, self.study.conditions)
        self.quantities = {quantity.name: quantity for quantity in data.assay.quantities(data)}
        self.model, self.reason = common_model(results)
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)
        for entry in results:
            self._entries[entry.model][entry.condition] = entry
        #: The model's own parameters and derived figures.
        self.readings = Readings(results, self.model, self._entries[self.model])
        self._answers = Readings(results, self.model, self._entries[self.model], self.quantities)

    def _asked(self, own: Readings, answers: Readings) -> Endpoints:
        """Return a model's values of the assay's quantities, and of the primary endpoint."""
        wanted = {*self.quantities, self.study.primary} - {e.name for e in answers.endpoints}
        named = (e.name for entry in own.entries.values() for e in estimates(entry))
        found = [(answers, endpoint) for endpoint in answers.endpoints]
        if not wanted.isdisjoint(named):
            found += [(own, endpoint) for endpoint in own.endpoints if endpoint.name in wanted]
        return found

    @cached_property
    def fitted(self) -> list[tuple[Readings, Endpoint]]:
        """All of the model's own figures, and the assay's quantities that have other names."""
        own = [(self.readings, endpoint) for endpoint in self.readings.endpoints]
        taken = {name for name, _ in self.readings.keys}
        return own + [(self._answers, e) for e in self._answers.endpoints if e.name not in taken]

    @cached_property
    def _direct(self) -> Endpoints:
        """The measurements in wells, and any answers that neither they nor the model give."""
        data, primary = self.study.data, self.study.primary
        measurements = data.assay.measurements(data)
        covered = {_place(key_of(m)) for m in measurements} | {
            (e.name, e.at.get("time"), e.at.get("concentration"))
            for entry in self.readings.entries.values()
            for e in (*estimates(entry), *entry.answers)
        }
        others = [a for a in self.results.answers if _place(key_of(a)) not in covered]
        times = {m.time for m in measurements}
        if self.model and len(times) >= TIME_COURSE:
            measurements = [m for m in measurements if m.quantity == primary]
        if len(times) > 1:  # Nothing has acted yet at time 0.
            measurements = [m for m in measurements if m.time != 0]
        sources = Wells(data, measurements, self.quantities), Stated(others, self.quantities)
        return [(source, endpoint) for source in sources for endpoint in source.endpoints]

    @cached_property
    def _rivals(self) -> list[Endpoints]:
        """The quantities under each of the other models that the answers take in."""
        names = {model for answer in self.results.answers for model in answer.models}
        return [
            self._asked(
                own := Readings(self.results, model, entries),
                attrs.evolve(own, quantities=self.quantities),
            )
            for model, entries in self._entries.items()
            if model in names - {self.model}
        ]

    def family(self, endpoint: Endpoint) -> tuple[bool, ...]:
        """Tell apart the primary endpoint, the other quantities, parameters and derived figures.

        Each restates the others, so one family would count most questions several times.
        """
        name, derived = endpoint.name, endpoint.derived
        return name == self.study.primary, derived, derived and name in self.quantities

    def tested(self, comparisons: Sequence[Comparison], everything: bool = False) -> list[Effect]:
        """Test the assay's quantities, or with `everything` the model's other figures too."""
        if not comparisons:
            return []
        fitted = self.fitted if everything else self._asked(self.readings, self._answers)
        found = effects(comparisons, [*fitted, *self._direct], self.family)
        for e in found if self.assumes_noise else ():
            pair = tuple(e.comparison.weights)
            if e.model and e.p_adjusted is not None and pair in self.overall:
                e.p_adjusted = max(e.p_adjusted, self.overall[pair]["p_adjusted"])
        return found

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

    def changes(self, comparisons: Sequence[Comparison]) -> list[tuple[Comparison, Change]]:
        """Test comparisons, and say which of the rival models give the same verdicts."""
        if not (found := self.tested(comparisons)):
            return []
        verdicts: dict[Any, dict[str, Effect]] = defaultdict(dict)
        for rival in self._rivals:
            for other in effects(comparisons, rival, self.family):
                if other.p_value is not None:
                    verdicts[other.comparison, other.endpoint.key][other.model] = other
        return [(e.comparison, _change(e, verdicts[e.comparison, e.endpoint.key])) for e in found]


def _place(key: Key) -> tuple[Any, ...]:
    return key[0], *map(dict(key[1]).get, ("time", "concentration"))


def _change(effect: Effect, rivals: Mapping[str, Effect]) -> Change:
    c, endpoint, verdict = effect.comparison, effect.endpoint, effect.verdict
    tested = {effect.model: effect, **rivals} if effect.model else {}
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
        effect.outcome.note,
        effect.outcome.test,
    )


def common_model(results: Results) -> tuple[str, str]:
    """Choose the one model under which conditions are compared, and say why if there was a choice.

    It has the best summed criterion over the conditions that divide, among the models that could
    be fitted to most of them.
    """
    still = resting(results)
    still = still if len(still) < len(results.by_condition) else set()
    criterion = results.study.criteria[0].name
    scores: dict[str, list[float]] = {entry.model: [] for entry in results}
    for entry in results:
        if entry.condition not in still and (score := entry.criteria[criterion]) is not None:
            scores[entry.model].append(score)
    model = min(scores, key=lambda name: (-len(scores[name]), sum(scores[name])), default="")
    if len(scores) < 2:
        return model, ""
    over = " over the conditions that divide" if still else ""
    reason = f"the best summed {criterion_title(criterion)}{over}"
    return model, f"Conditions are compared under {model}, which has {reason}."


def resting(results: Results) -> set[str]:
    """Name the conditions whose cells hardly divide."""
    return {e.condition for e in results if any(d.code == NO_DIVISION for d in e.doubts)}
