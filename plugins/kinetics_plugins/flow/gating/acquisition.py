"""From an experiment's files to its gated cells, with one large file in memory at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.runtime.progress import report_progress
from kinetics_core.text.wording import listed

from ..events import EventFile, Events
from ..peaks.histograms import Bins, Histograms
from ..samples.controls import stocks
from ..samples.wells import Samples
from . import kinds as k
from .doubled import doublet_share, without_doublets
from .gates import Ranges
from .loading import Loaded, Storage
from .pictures import gate_pictures
from .strategy import Choices, Gating, find_gating, has_gate
from .unlabelled import find_unlabelled

#: Gates and bins are chosen from about this many events, drawn evenly from the wells.
_SAMPLED_EVENTS = 400_000
#: Files are read a second time only once this many bytes of events are held.
_CACHED_BYTES = 150e6
#: Past this many cells in all, evenly spaced quantiles stand for a well's dye values.
_KEPT_CELLS = 20_000_000


class Dyes(NamedTuple):
    """The dye values of a well's live or dead cells, in order; each stands for `weight` cells."""

    values: Array
    weight: float

    @classmethod
    def of(cls, values: Array, most: int) -> "Dyes":
        kept = _evenly(np.sort(values.astype(np.float32)), most)
        return cls(kept, len(values) / max(len(kept), 1))

    @property
    def cells(self) -> int:
        return round(len(self.values) * self.weight)

    @property
    def mean(self) -> float:
        return float(self.values.mean(dtype=float)) if len(self.values) else np.nan

    def above(self, threshold: float) -> "Dyes":
        return Dyes(self.values[np.searchsorted(self.values, threshold) :], self.weight)

    def histogram(self, bins: Bins) -> Array:
        return bins.count(self.values) * self.weight


def _evenly(values: Array, most: int) -> Array:
    places = (
        ((np.arange(most) + 0.5) * len(values) / most).astype(int) if len(values) > most else ...
    )
    return values[places]


@attrs.frozen(eq=False)
class Acquisition:
    """Events by (well, kind), each well's beads and its live and dead cells' dye, and the gates."""

    tally: Array
    beads: Array
    dyes: Sequence[Sequence[Dyes]]
    picture: dict[str, Any]
    has_dead: bool
    #: The wells that carry each of the flags that gating raises.
    flags: dict[str, Array]
    notes: Sequence[str]


def acquire(samples: Samples, choices: Choices, storage: Storage) -> Acquisition:
    """Glimpse every file to settle the gates, and then sort all of its events."""
    wells, size = samples.wells, len(samples.wells)
    for i, well in enumerate(wells):  # So that a missing channel is found before the slow part.
        for name in choices.channels(i):
            well.file.find(name)
    share = max(_SAMPLED_EVENTS // size, 2000)
    kept, glimpses, held = dict[int, Loaded](), list[Events](), 0
    for i, well in enumerate(wells):
        loaded = storage.load(well, choices, i)
        glimpses.append({name: _evenly(v, share).copy() for name, v in loaded.events.items()})
        if (held := held + sum(v.nbytes for v in loaded.events.values())) < _CACHED_BYTES:
            kept[i] = loaded
        report_progress("Reading events", i + 1, 2 * size)
    if choices.dye and wells[0].file.is_text and not storage.per_decade:
        dye = np.concatenate([glimpse[choices.dye] for glimpse in glimpses])
        _refuse_channel_numbers(dye, wells[0].file.label)
    counted = ~np.isnan(samples.beads_added)
    gatings = find_gating(choices, glimpses, samples.time, ~samples.unstained, bool(counted.any()))

    drawings: list[Sequence[Any]] = [()] * size
    tally, beads = np.zeros((size, len(k.NAMES)), dtype=int), np.zeros(size, dtype=int)
    dyes, too_bright, differences = list[list[Dyes]](), np.zeros(size), list[str | None]()
    for i, well in enumerate(wells):
        loaded = kept.pop(i) if i in kept else storage.load(well, choices, i)
        events, too_bright[i], difference, drawings[i] = loaded
        kind, beads[i] = gatings[i].sort(events)
        tally[i] = np.bincount(kind, minlength=len(k.NAMES))
        if counted[i] and np.isnan(samples.total[i]) and not samples.unstained[i]:
            _check_beads(well.file, gatings[i], beads[i], samples.beads_added[i])
        if choices.dye:
            values = (events[choices.dye][kind == status] for status in (k.LIVE, k.DEAD))
            dyes.append([Dyes.of(own, _KEPT_CELLS // size) for own in values])
        differences.append(difference)
        report_progress("Reading events", size + i + 1, 2 * size)

    flags = {"off-scale": too_bright > 0.03, "workspace": np.array([bool(d) for d in differences])}
    if choices.dye:
        flags["unlabelled"] = _part_unlabelled(samples, choices.dye, gatings, dyes, tally)
        if not choices.pulse:
            _part_doublets(samples, choices, gatings, glimpses, dyes, tally)
    notes = [f"Counts differ from the workspace's: {d}." for d in differences if d][:5]
    for note in dict.fromkeys(note for well in wells for note in well.file.notes):
        notes.append(
            f"In {listed({w.file.label: 0 for w in wells if note in w.file.notes}, 3)}, {note}."
        )
    picture = gate_pictures(choices, gatings, glimpses)
    for own, drawn in zip(picture["wells"], drawings):
        own |= {"workspace": drawn} if drawn else {}
    has_dead = _keeps_dead(gatings, glimpses)
    return Acquisition(tally, beads, dyes, picture, has_dead, flags, notes)


def _keeps_dead(gatings: Sequence[Gating], glimpses: Sequence[Events]) -> bool:
    """Say whether dead cells can be counted. A user's gate on live cells leaves too few."""
    pairs = [pair for pair in zip(gatings, glimpses) if has_gate(pair[0], "dead")]
    if not pairs:
        return False
    if not any(k.IN_POPULATION in events or "cells" in gating.gates for gating, events in pairs):
        return True
    kind = np.concatenate([gating.sort(events)[0] for gating, events in pairs])
    dead = np.concatenate([gating.gates["dead"].holds(events) for gating, events in pairs])
    inside, whole = np.isin(kind, (k.LIVE, k.DEAD)), np.isin(kind, (k.LIVE, k.DEAD, k.OUTSIDE))
    return bool(dead[inside].sum() * whole.sum() >= 0.25 * dead[whole].sum() * inside.sum())


def _part_unlabelled(
    samples: Samples, dye: str, gatings: list[Gating], dyes: list[list[Dyes]], tally: Array
) -> Array:
    """Move the unlabelled cells out of `dyes`, `tally` and `gatings`; mark the doubtful wells."""
    doubtful = np.zeros(len(dyes), dtype=bool)
    populations = np.array([well.population for well in samples.wells])
    for population in np.unique(populations):
        own = np.flatnonzero(populations == population)
        seen = [_evenly(dyes[i][0].values, 20_000).astype(float) for i in own]
        known = samples.undivided[own], samples.ratio[own] > 0, samples.unstained[own]
        for i, threshold, doubt in zip(own, *find_unlabelled(seen, *known)):
            gating = gatings[i].with_gate("unlabelled", Ranges(((dye, -np.inf, float(threshold)),)))
            doubtful[i] = doubt and gating is not gatings[i]
            if gating is not gatings[i] and not np.isnan(threshold):
                gatings[i], dyes[i] = gating, [cells.above(threshold) for cells in dyes[i]]
                left = [cells.cells for cells in dyes[i]]
                tally[i, k.UNLABELLED] = tally[i, [k.LIVE, k.DEAD]].sum() - sum(left)
                tally[i, [k.LIVE, k.DEAD]] = left
    return doubtful


def _part_doublets(
    samples: Samples,
    choices: Choices,
    gatings: list[Gating],
    glimpses: list[Events],
    dyes: list[list[Dyes]],
    tally: Array,
) -> None:
    """Take the doublets that their dye shows out of `dyes` and `tally`."""
    own = [i for i, given in enumerate(choices.gates) if "singlets" not in given]
    own = [i for i in own if not (gatings[i].keeps_all or samples.unstained[i])]
    cells = {i: gatings[i].sort(glimpses[i])[0] == k.LIVE for i in own}
    dye = [glimpses[i][str(choices.dye)][cells[i]] for i in own]
    size = [
        glimpses[i][choices.scatter[0]][cells[i]] if choices.scatter else np.ones(cells[i].sum())
        for i in own
    ]
    share = doublet_share(dye, size, samples.undivided[own])
    for i in own if share else ():
        live = dyes[i][0] = Dyes(without_doublets(dyes[i][0].values, share), dyes[i][0].weight)
        tally[i, k.DOUBLET] += tally[i, k.LIVE] - live.cells
        tally[i, k.LIVE] = live.cells


def dye_histograms(samples: Samples, acquired: Acquisition, used: Array, dye: str) -> Histograms:
    """Count the cells of the wells that are `used`. Unstained wells give the background."""
    first = samples.wells[used[0]].file
    for i in used:
        if not acquired.tally[i, [k.LIVE, k.DEAD]].any():
            raise _empty_gate(samples.wells[i].file, acquired.tally[i].sum())
    if not acquired.tally[used, k.LIVE].any():
        raise InputError(
            f"{first.label}: no cell is live, in it or any file. Check the dead gate.",
            file=first.label,
            option="dead",
        )
    share = max(_SAMPLED_EVENTS // len(used), 2000)
    seen = [_evenly(np.concatenate([d.values for d in own]), share) for own in acquired.dyes]
    if max(seen[i].max() for i in used) <= 0:
        raise InputError(
            f"{first.label}: {dye} is never above 0. Name the dye's channel.",
            file=first.label,
            option="dye",
        )
    bins, background = Bins.covering([seen[i].astype(float) for i in used]), None
    blank = np.concatenate([[], *(seen[i] for i in np.flatnonzero(samples.unstained))])
    if len(blank) >= 20:
        low, middle, high = np.quantile(blank, [0.16, 0.5, 0.84]).tolist()
        background = middle, (high - low) / 2
    live, dead = (np.array([acquired.dyes[i][s].histogram(bins) for i in used]) for s in (0, 1))
    places = samples.condition[used], samples.time[used], samples.replicate[used]
    resting = samples.role[used] == "unstimulated"
    counts = live, dead if acquired.has_dead else None
    return Histograms(bins, *places, *counts, resting, background, stocks(samples.take(used)))


def check_voltages(samples: Samples, choices: Choices, allowed: bool) -> list[str]:
    """Refuse files whose dye was recorded at different voltages. Note any other that differs."""
    notes = []
    for name in filter(None, [choices.dye, *choices.scatter, choices.viability]):
        found = {well.file.voltage(name): well.file.label for well in reversed(samples.wells)}
        volts = sorted(v for v in found if v)
        if volts and volts[-1] > 1.002 * volts[0]:
            where = listed([f"{v:g} in {found[v]}" for v in volts], 4)
            text = f"The voltage or gain ($PnV) of {name} differs between files: {where}"
            if name == choices.dye and not allowed:
                raise InputError(
                    f"{text}. That moves the peaks, and could pass for division. Analyse each "
                    "setting's files apart, or add --ignore-voltages if the settings were "
                    "calibrated to give the same brightness.",
                    option="ignore_voltages",
                )
            notes.append(f"{text}. Look at each well's gates and peaks.")
    return notes


def _refuse_channel_numbers(dye: Array, label: str) -> None:
    if dye.min() >= 0 and dye.max() < 1024 and not (dye % 1).any():
        raise InputError(
            f"{label}: the dye's values are whole numbers below 1,024, so they seem to be channel "
            "numbers. Export scale values, or, for a logarithmic amplifier, say how many channels "
            "make a decade, as in --per-decade 256.",
            file=label,
            option="per_decade",
        )


def _empty_gate(file: EventFile, events: int) -> InputError:
    return InputError(
        f"{file.label}: the cells gate is empty; none of {events:,} events is in it. Change the "
        "gate, or leave the file out.",
        file=file.label,
        option="cells",
    )


def _check_beads(file: EventFile, gating: Gating, seen: int, added: float) -> None:
    if not has_gate(gating, "beads"):
        raise InputError(
            f"{file.label}: no beads were found on forward and side scatter, in it or in any other "
            "file, though the sheet gives beads_added. Give a gate with --beads, or give each "
            "well's total instead.",
            file=file.label,
            option="beads",
        )
    # The tail of the cells may put a stray event or two in the gate.
    if added > 0 and seen < 10:
        raise InputError(
            f"{file.label}: {'no beads' if not seen else f'almost no beads ({seen})'} are in the "
            f"beads gate, though {added:g} were added. Change the gate, give the well's total, or "
            "leave its beads_added empty.",
            file=file.label,
            option="beads",
        )
    if seen > 1.2 * added:
        raise InputError(
            f"{file.label}: {seen:,} events are in the beads gate, but only {added:g} beads were "
            "added. Correct beads_added, or change the gate.",
            file=file.label,
            option="beads",
        )
