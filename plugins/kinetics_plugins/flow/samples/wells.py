"""An experiment's wells, before any event is seen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.factors import ColumnRole, Factor, condition_name
from kinetics_core.text.wording import listed

from ..events import EventFile
from ..workspace.document import Sample, Workspace
from .words import POPULATION, UNSTAINED, UNSTIMULATED


class Well(NamedTuple):
    """A file, or one population of it in a workspace's sample."""

    file: EventFile
    sample: Sample | None = None
    population: str = ""


@attrs.frozen(eq=False)
class Samples:
    """One entry per well. `total`, `beads_added` and `ratio` are NaN where none is given."""

    wells: Sequence[Well]
    condition: Array
    time: Array
    replicate: Array
    total: Array
    beads_added: Array
    role: Array
    #: Suppressors per responder.
    ratio: Array
    #: The place on the plate, such as A1, or nothing.
    position: Array
    factors: tuple[Factor, ...] = ()
    roles: tuple[ColumnRole, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def file(self) -> Array:
        return np.array([well.file.label for well in self.wells], dtype=str)

    @property
    def unstained(self) -> Array:
        return self.role == UNSTAINED

    @property
    def undivided(self) -> Array:
        """Marks the wells that are unstimulated, or were harvested at the start of a course."""
        start = (self.time == 0) & (np.ptp(self.time[~self.unstained]) > 0)
        return ((self.role == UNSTIMULATED) | start) & ~self.unstained

    def take(self, rows: Array) -> "Samples":
        fields = attrs.asdict(self, recurse=False).items()
        taken: dict[str, Any] = {
            name: value[rows] for name, value in fields if isinstance(value, np.ndarray)
        }
        return attrs.evolve(self, wells=[self.wells[i] for i in rows], **taken)

    def split(self, heading: str, levels: Sequence[str], unsaid: str = "") -> "Samples":
        """Add a factor, given each well's level. The level `unsaid` adds nothing to a name."""
        factors, before = self.factors, self.condition.tolist()
        if not factors and len(set(before)) > 1:
            factors = (Factor("condition", {name: name for name in before}),)
        stems = before if factors or unsaid else [""] * len(before)
        names = [condition_name([s, v * (v != unsaid)]) for s, v in zip(stems, levels)]
        factors = tuple(
            attrs.evolve(f, levels={n: f.levels[b] for n, b in zip(names, before) if b in f.levels})
            for f in factors
        )
        added = Factor(heading, dict(zip(names, levels)))
        return attrs.evolve(self, condition=np.array(names), factors=(*factors, added))


def with_populations(
    samples: Samples, workspace: Workspace, names: Sequence[str], dye: str | None
) -> Samples:
    """Make a well of each population in each file. Several populations are a factor."""
    found = [workspace.sample_of(well.file) for well in samples.wells]
    gated = np.array([bool(sample and sample.populations) for sample in found])
    if not gated[~samples.unstained].all():
        lacking = listed(samples.file[~gated & ~samples.unstained].tolist(), 4)
        raise InputError(
            f"{workspace.file.name} has no gates for {lacking}. Gate them in FlowJo, or give them "
            "the role ignore on a sample sheet.",
            option="workspace",
        )
    first = int(np.argmax(~samples.unstained))
    names = list(dict.fromkeys(names)) or [
        _only_population(found[first], samples.wells[first], dye)
    ]
    # An unstained well has no markers, so it cannot be gated by them.
    rows = np.repeat(np.arange(len(found)), np.where(samples.unstained, 1, len(names)))
    wells, levels = [], list[str]()
    for well, sample, blank in zip(samples.wells, found, samples.unstained):
        if blank or not sample:
            wells.append(well)
        else:
            wells += [Well(well.file, sample, sample.population(name)) for name in names]
        levels += names[:1] if blank else names
    samples = attrs.evolve(samples.take(rows), wells=wells)
    return samples.split(POPULATION, levels) if len(names) > 1 else samples


def _only_population(sample: Sample | None, well: Well, dye: str | None) -> str:
    """Return the end of a tree that does not branch, leaving aside gates on the dye alone."""
    assert sample
    own = well.file.channels[well.file.find(dye)].name.replace("/", "_") if dye else ""
    kept: dict[str, str] = {}
    for path, population in sample.populations.items():
        on_dye = set(map(sample.detector, population.channels))
        if own not in on_dye and (not population.parent or population.parent in kept):
            kept[path] = population.parent
    ends = [path for path in kept if path not in kept.values()]
    if len(ends) != 1:
        raise InputError(
            "Say which of the workspace's populations to analyse, with --population NAME for each: "
            f"{listed(sample.populations, 30)}.",
            option="population",
        )
    return ends[0]
