"""The changes table: the assay's quantities in every comparison that the design calls for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..answers import Change
from ..inference.claims import NO_DIVISION
from ..wording import criterion_title
from .design import Comparison, Design
from .effects import Effect, adjust, effects
from .endpoints import Endpoint, Key, Source, key_of
from .intervals import Stated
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
        self.readings = self._readings(self.model)

    def _readings(self, model: str) -> Readings:
        return Readings(self.results, model, self._entries[model])

    @cached_property
    def _direct(self) -> list[Source]:
        """The measurements in wells, and any answers that neither they nor the model give."""
        data, primary = self.study.data, self.study.primary
        measurements = data.assay.measurements(data)
        covered = set(map(_place, self.readings.keys))
        covered |= {_place(key_of(m)) for m in measurements}
        others = [a for a in self.results.answers if _place(key_of(a)) not in covered]
        if self.model and len({m.time for m in measurements}) >= TIME_COURSE:
            measurements = [m for m in measurements if m.quantity == primary]
        return [Wells(data, measurements, self.quantities), Stated(others, self.quantities)]

    @cached_property
    def _rivals(self) -> list[Readings]:
        """The other models that the answers take in."""
        names = {model for answer in self.results.answers for model in answer.models}
        return [self._readings(m) for m in list(self._entries) if m in names - {self.model}]

    def _is_asked(self, endpoint: Endpoint) -> bool:
        named = endpoint.name == self.study.primary
        return named or (endpoint.derived and endpoint.name in self.quantities)

    def _asked(self, source: Source) -> list[Endpoint]:
        return [endpoint for endpoint in source.endpoints if self._is_asked(endpoint)]

    def family(self, endpoint: Endpoint) -> tuple[bool, bool, bool]:
        """Tell apart the primary endpoint, the other quantities, parameters and derived figures.

        Each restates the others, so one family would count most questions several times.
        """
        return endpoint.name == self.study.primary, self._is_asked(endpoint), endpoint.derived

    def tested(self, comparisons: Sequence[Comparison], everything: bool = False) -> list[Effect]:
        """Test the assay's quantities, or with `everything` the model's other figures too."""
        if not comparisons:
            return []
        fitted = self.readings.endpoints if everything else self._asked(self.readings)
        found = effects(self.readings, comparisons, fitted)
        for source in self._direct:
            found += effects(source, comparisons, source.endpoints)
        adjust(found, self.family)
        position = {comparison: i for i, comparison in enumerate(comparisons)}
        return sorted(found, key=lambda effect: position[effect.comparison])

    def changes(self, comparisons: Sequence[Comparison]) -> list[tuple[Comparison, Change]]:
        """Test comparisons, and say which of the rival models give the same verdicts."""
        if not (found := self.tested(comparisons)):
            return []
        verdicts: dict[Any, dict[str, Effect]] = defaultdict(dict)
        for rival in self._rivals:
            adjust(others := effects(rival, comparisons, self._asked(rival)), self.family)
            for other in others:
                if other.p_value is not None:
                    verdicts[other.comparison, other.endpoint.key][rival.model] = other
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
