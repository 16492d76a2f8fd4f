"""Each well's gates: the user's where given, and otherwise found from the events."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from kinetics_core.arrays import Array

from ..events import Events
from . import kinds as k
from .gates import Gate, Nothing, Ranges
from .scatter import Clumps, Plane, find_populations
from .singlets import find_singlets
from .viability import find_thresholds

#: The options that hold a gate. `cells` adds to the others, each of which replaces its own.
GATES = ("cells", "debris", "singlets", "beads", "dead", "unlabelled")


@attrs.frozen(eq=False)
class Choices:
    """What is settled before any event is seen. `gates` are those given for each well."""

    dye: str | None
    scatter: tuple[str, ...]
    #: The forward-scatter pulse's height or width, and whether it is the width.
    pulse: tuple[str, bool] | None
    viability: str | None
    gates: Sequence[Mapping[str, Gate]]

    @property
    def light(self) -> list[str]:
        """The channels of scattered light."""
        return [*self.scatter, *(self.pulse[:1] if self.pulse else ())]

    def channels(self, well: int) -> list[str]:
        gated = [name for gate in self.gates[well].values() for name in gate.channels]
        return list(dict.fromkeys(filter(None, [self.dye, *self.light, self.viability, *gated])))


@attrs.frozen(eq=False)
class Gating:
    """One well's gates, by their names in `GATES`."""

    gates: Mapping[str, Gate]
    clumps: Clumps | None = None
    #: The channels of scattered light. What a gate on these alone leaves out is not a cell.
    light: Sequence[str] = ()

    @property
    def keeps_all(self) -> bool:
        return self.gates.get("cells") == Ranges()

    def sort(self, events: Events) -> tuple[Array, int]:
        """Label each event with its kind, and count the beads, those in clumps included."""
        kind, gates = np.full(len(events[k.OFF_SCALE]), k.LIVE, dtype=np.int8), self.gates

        def mark(label: int, name: str, inside: bool = True) -> None:
            if name in gates:
                kind[gates[name].holds(events) == inside] = label

        # Each step overrules those before it.
        mark(k.DEAD, "dead")
        mark(k.UNLABELLED, "unlabelled")
        if k.IN_POPULATION in events:
            kind[~events[k.IN_POPULATION]] = k.OUTSIDE
        on_light = "cells" in gates and set(gates["cells"].channels) <= set(self.light)
        mark(k.DEBRIS if on_light else k.OUTSIDE, "cells", False)
        mark(k.DOUBLET, "singlets", False)
        mark(k.DEBRIS, "debris")
        if not self.keeps_all:
            kind[events[k.OFF_SCALE]] = k.SATURATED
        sizes = self.clumps.sizes(events) if self.clumps else np.zeros(len(kind), dtype=np.int8)
        kind[sizes > 0] = k.CLUMP
        mark(k.BEAD, "beads")
        return kind, int((kind == k.BEAD).sum() + sizes[kind == k.CLUMP].sum())

    def with_gate(self, name: str, gate: Gate | None) -> "Gating":
        """Add a gate that was found, unless the user has settled it."""
        settled = name in self.gates or (self.keeps_all and name not in ("beads", "dead"))
        return self if settled or not gate else attrs.evolve(self, gates={**self.gates, name: gate})


def pooled(glimpses: Sequence[Events]) -> Events:
    names = [name for name in glimpses[0] if all(name in g for g in glimpses)]
    return {name: np.concatenate([g[name] for g in glimpses]) for name in names}


def find_gating(
    choices: Choices, glimpses: Sequence[Events], time: Array, stained: Array, expect_beads: bool
) -> list[Gating]:
    """Settle the gates, all but that of unlabelled cells, from a sample of each well."""
    gatings = [Gating(own, light=choices.light) for own in choices.gates]
    if choices.scatter:
        events = pooled([g for g, used in zip(glimpses, stained) if used])
        when = np.repeat(time[stained], np.array([len(g[k.OFF_SCALE]) for g in glimpses])[stained])
        plane = Plane.covering(events, choices.scatter)
        viability = bool(choices.viability) or any("dead" in own for own in choices.gates)
        found = find_populations(plane, events, choices.dye, when, expect_beads, viability)
        for i, glimpse in enumerate(glimpses):
            own = gatings[i].with_gate("debris", found.debris)
            if "beads" not in own.gates:
                own = attrs.evolve(own.with_gate("beads", found.beads), clumps=found.clumps)
            if choices.pulse:
                cells = ~np.isin(own.sort(glimpse)[0], (k.DEBRIS, k.BEAD, k.CLUMP, k.SATURATED))
                seen = {name: values[cells] for name, values in glimpse.items()}
                pulse = choices.scatter[0], choices.pulse[0]
                singlets = find_singlets(seen, pulse, choices.pulse[1], choices.dye)
                gatings[i] = own.with_gate("singlets", singlets)
            else:
                gatings[i] = own.with_gate("singlets", found.singlets)
    if name := choices.viability:
        whole = (k.LIVE, k.DEAD, k.OUTSIDE)
        values = [g[name][np.isin(own.sort(g)[0], whole)] for g, own in zip(glimpses, gatings)]
        if (limits := find_thresholds(values, time)) is not None:
            gates = [Ranges(((name, limit, np.inf),)) for limit in limits.tolist()]
            gatings = [own.with_gate("dead", gate) for own, gate in zip(gatings, gates)]
    return gatings


def has_gate(gating: Gating, name: str) -> bool:
    return gating.gates.get(name, Nothing()) != Nothing()
