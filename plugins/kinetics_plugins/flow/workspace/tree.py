"""Applying a sample's tree of gates to its file."""

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array

from ..events import EventFile
from ..files.channels import detector
from .axes import Axis, Linear
from .document import Population, Sample
from .shapes import inside

#: Our count agrees with FlowJo's if it is within this share of it, or within one event.
TOLERANCE = 0.005


class GateTree:
    """The populations of one file, each worked out when it is first asked for."""

    def __init__(self, sample: Sample, file: EventFile) -> None:
        self.sample, self.file = sample, file
        self._held: dict[str, Array | None] = {}
        self._columns: dict[str, Array] = {}

    def holds(self, path: str) -> Array:
        """Mark a population's events."""
        if path not in self._held:
            self._held[path] = None
            population = self.sample.populations[path]
            try:
                own = self._own(population)
            except InputError:
                del self._held[path]
                raise
            except (KeyError, ValueError) as error:
                del self._held[path]
                raise InputError(
                    f"{self.file.label}, {path}: {error}. Draw it again in FlowJo, as a polygon "
                    "on linear, logarithmic, biexponential, logicle or arcsinh axes.",
                    option="population",
                ) from error
            del self._held[path]
            self._held[path] = own & self.holds(population.parent) if population.parent else own
        if (held := self._held[path]) is None:
            raise ValueError("it is defined by itself")
        return held

    def difference(self, path: str) -> str | None:
        """Say how a population's count differs from FlowJo's, if it does."""
        ours, theirs = int(self.holds(path).sum()), self.sample.populations[path].count
        if theirs is None or abs(ours - theirs) <= max(1, TOLERANCE * theirs):
            return None
        text = f"{path} in {self.file.label} has {ours:,} events, but {theirs:,} in FlowJo"
        if self.sample.events not in (None, len(self.holds(path))):
            text += f", which saw another file, of {self.sample.events:,} events"
        return text

    def lineage(self, path: str) -> list[str]:
        """Return every population that one depends on, from the root down to itself."""
        own = self.sample.populations[path]
        above = [own.parent, *(self._operand(name, own) for name in own.operands)]
        return [*dict.fromkeys(p for step in above if step for p in self.lineage(step)), path]

    def _own(self, population: Population) -> Array:
        if population.operands:
            masks = [self.holds(self._operand(name, population)) for name in population.operands]
            held = np.all(masks, axis=0) if population.kind == "AndNode" else np.any(masks, axis=0)
        elif population.gate is None:
            raise ValueError("it has no gate")
        else:
            names = population.channels
            columns, axes = [self.column(n) for n in names], [self.axis(n) for n in names]
            held = inside(population.gate, columns, axes)
        return ~held if population.kind == "NotNode" else held

    def _operand(self, name: str, population: Population) -> str:
        sibling = f"{population.parent}/{name}"
        known = self.sample.populations
        return sibling if name not in known and sibling in known else self.sample.population(name)

    def axis(self, name: str) -> Axis | None:
        """Return a channel's axis. A compensated one that has none takes its detector's."""
        channel = self._channel(name)[0]
        for known in (name, channel.replace("/", "_")):
            if known in self.sample.axes:
                return self.sample.axes[known]
        stored = self.file.amplifier(channel)
        return Linear(0, stored.range) if stored else None

    def _channel(self, name: str) -> tuple[str, bool]:
        """Return the file's channel behind one of FlowJo's, and whether it is to be compensated."""
        channels, (prefix, suffix) = self.file.channels, self.sample.affixes
        plain = self.sample.detector(name)
        unmarked = bool(self.sample.spillover) and not (prefix or suffix)
        for written in (name, plain):
            if (place := detector(channels, written)) is not None:
                return channels[place].name, written != name or unmarked
        return channels[self.file.find(plain)].name, plain != name or unmarked

    def column(self, name: str) -> Array:
        """Return a channel in the units of FlowJo's gates."""
        if name not in self._columns:
            channel, compensated = self._channel(name)
            values = self.file.read([channel], compensated and (self.sample.spillover or True))
            self._columns[name] = values[channel] * self._unit(name, channel)
        return self._columns[name]

    def _unit(self, name: str, channel: str) -> float:
        """FlowJo shows time in seconds, and may leave an amplifier's gain in."""
        axis, stored = self.axis(name), self.file.amplifier(channel)
        if not stored or stored.decades:
            return 1.0
        if not isinstance(axis, Linear):
            return stored.gain
        if axis.gain != 1 and stored.gain == 1:  # As for time, whatever its channel is called.
            return axis.gain
        if channel.casefold() == "time":
            return float(self.file.keywords.get("$TIMESTEP", "").replace(",", ".") or 1)
        undone = abs(axis.high - stored.range / stored.gain) < abs(axis.high - stored.range)
        return 1.0 if undone else stored.gain
