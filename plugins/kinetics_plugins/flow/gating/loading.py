"""One well's events as gating needs them: linear, compensated, and marked where off scale."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array

from ..events import EventFile, Events
from ..files.spillover import Spillover
from ..samples.wells import Well
from ..workspace.drawing import gate_drawings
from ..workspace.tree import GateTree
from . import kinds as k
from .strategy import Choices

#: So many events at a channel's very highest value are piled up against its limit.
_PILE = 3
#: The events drawn behind each of a workspace's gates, in all wells together.
_DRAWN = 12_000


class Loaded(NamedTuple):
    events: Events
    #: The share of the events that are labelled cells too bright for the dye's detector.
    too_bright: float
    #: How the population's count differs from FlowJo's, if it does.
    difference: str | None
    #: Those of the workspace's gates that lead to the population.
    drawings: Sequence[Any] = ()


@attrs.frozen
class Storage:
    """How the files hold fluorescence. Exported text may have `per_decade` steps to a decade."""

    per_decade: float | None = None
    compensate: bool | Spillover = True

    def load(self, well: Well, choices: Choices, index: int) -> Loaded:
        file, compensate = well.file, self.compensate
        if compensate is True and well.sample and well.sample.spillover:
            compensate = well.sample.spillover
        events = file.read(choices.channels(index) or [file.channels[0].name], compensate)
        if not (size := len(next(iter(events.values())))):
            raise InputError(f"{file.label} holds no events. Leave it out.", file=file.label)
        self._make_linear(events, file, choices)
        piles = [_piled(events[name], file, name) for name in choices.scatter]
        forward, side = piles or np.zeros((2, size), dtype=bool)
        off_scale, too_bright = forward | side, 0.0
        if dye := choices.dye:
            raw = events[dye] if file.is_text else file.read([dye], False)[dye]
            # Cells that run up to the limit are the undivided ones, and must stay.
            if (pile := _piled(raw, file, dye) & ~off_scale).any():
                if (raw > raw.max() / 1.5).sum() > 1.5 * pile.sum() or pile.mean() > 0.2:
                    too_bright = float(pile.mean())
                else:
                    off_scale |= pile
        events |= {k.OFF_SCALE: off_scale, k.FORWARD_OFF_SCALE: forward}
        if well.sample and well.population:
            tree = GateTree(well.sample, file)
            events[k.IN_POPULATION] = tree.holds(well.population)
            shown = int(np.clip(_DRAWN // len(choices.gates), 150, 1200))
            drawings = list(gate_drawings(tree, tree.lineage(well.population), shown))
            return Loaded(events, too_bright, tree.difference(well.population), drawings)
        return Loaded(events, too_bright, None)

    def _make_linear(self, events: Events, file: EventFile, choices: Choices) -> None:
        if self.per_decade:
            scatter = {file.find(name) for name in choices.light}
            for name in [name for name in events if file.find(name) not in scatter]:
                if events[name].max() > 12 * self.per_decade:
                    raise InputError(
                        f"{file.label}: {name} reaches {events[name].max():g}, so it is not stored "
                        "as a logarithm. Leave out --log10.",
                        file=file.label,
                        option="log10",
                    )
                events[name] = 10 ** (events[name] / self.per_decade)
        elif file.is_text and choices.dye:
            dye, place = events[choices.dye], f"{file.label}: {choices.dye}"
            if len(dye) < 100 or dye.min() <= -3 or not 0 < dye.max() < 8:
                return
            raise InputError(
                f"{place} runs from {dye.min():.3g} to {dye.max():.3g}, so it seems to be stored "
                "as log10. Add --log10.",
                file=file.label,
                option="log10",
            )


def _piled(values: Array, file: EventFile, name: str) -> Array:
    """Mark the events at the top of a channel's range, which text files do not state."""
    top, stored = values.max(), file.amplifier(name)
    pile = values == top
    if stored and not stored.decades and abs(top * stored.gain - stored.range + 0.5) <= 0.51:
        return pile
    return pile & (_PILE <= pile.sum() < len(values))
