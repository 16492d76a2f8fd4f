"""From an experiment's files to its gated histograms, with one large file in memory at a time."""

import hashlib
from typing import Any

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.runtime.progress import report_progress

from .events import EventFile, Events
from .gating import BEAD, DEAD, LIVE, Choices, find_gating
from .histograms import Bins, Histograms
from .sheet import Samples

#: Gates and bins are chosen from about this many events, drawn evenly from the wells.
_SAMPLED_EVENTS = 400_000
#: Files are read a second time only once this many bytes of events are held.
_CACHED_BYTES = 150e6


@attrs.frozen(eq=False)
class Acquisition:
    """Histograms, with events by (well, kind), the gates' picture, and a checksum of the files."""

    histograms: Histograms
    tally: Array
    picture: dict[str, Any]
    checksum: str


@attrs.frozen
class Storage:
    """How the files hold fluorescence. Exported text may have `per_decade` steps to a decade."""

    per_decade: float | None = None
    compensate: bool = True

    def load(self, file: EventFile, choices: Choices) -> Events:
        """Return the chosen channels on the linear scale."""
        events = file.read(choices.channels, self.compensate)
        dye, place = events[choices.dye], f"{file.label}: {choices.dye}"
        if not len(dye):
            raise InputError(
                f"{file.label} holds no events. Take it off the sample sheet.", file=file.label
            )
        if self.per_decade:
            scatter = {file.find(name) for name in choices.scatter}
            for name in [name for name in events if file.find(name) not in scatter]:
                if events[name].max() > 12 * self.per_decade:
                    raise InputError(
                        f"{file.label}: {name} reaches {events[name].max():g}, so it is not stored "
                        "as a logarithm. Leave out --log10.",
                        file=file.label,
                        option="log10",
                    )
                events[name] = 10 ** (events[name] / self.per_decade)
        elif file.is_text and len(dye) >= 100 and dye.min() > -3 and 0 < dye.max() < 8:
            raise InputError(
                f"{place} runs from {dye.min():.3g} to {dye.max():.3g}, so it seems to be stored "
                "as log10. Add --log10.",
                file=file.label,
                option="log10",
            )
        return events


def acquire(samples: Samples, choices: Choices, storage: Storage) -> Acquisition:
    """Glimpse every file to settle the gates and bins, and then count all of its events."""
    files = [EventFile(path, str(label)) for path, label in zip(samples.path, samples.file)]
    for file in files:  # So that a missing channel is found before the slow part.
        for name in choices.channels:
            file.find(name)
    kept, glimpses, held, digest = dict[int, Events](), [], 0, hashlib.sha256()
    for i, file in enumerate(files):
        events = storage.load(file, choices)
        stride = -(-len(events[choices.dye]) // max(_SAMPLED_EVENTS // len(files), 2000))
        glimpses.append({name: values[::stride].copy() for name, values in events.items()})
        if (held := held + sum(values.nbytes for values in events.values())) < _CACHED_BYTES:
            kept[i] = events
        with file.file.open() as stream:
            checksum = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
        digest.update(file.label.encode() + checksum.digest())
        report_progress("Reading events", i + 1, 2 * len(files))
    if files[0].is_text and not storage.per_decade:
        _refuse_channel_numbers(np.concatenate([g[choices.dye] for g in glimpses]), files[0].label)

    gating, picture = find_gating(choices, samples, glimpses)
    seen = [g[choices.dye][gating.sort(g, i) >= LIVE] for i, g in enumerate(glimpses)]
    if not (seen := [values for values in seen if len(values)]):
        raise _empty_gate(files[0], len(glimpses[0][choices.dye]))
    if max(values.max() for values in seen) <= 0:
        raise InputError(
            f"{files[0].label}: {choices.dye} is never above 0. Name the dye's channel.",
            file=files[0].label,
            option="dye",
        )
    bins = Bins.covering(seen)

    tally, counts = np.zeros((len(files), 4), dtype=int), np.zeros((2, len(files), bins.size))
    for i, file in enumerate(files):
        events = kept.pop(i) if i in kept else storage.load(file, choices)
        kind = gating.sort(events, i)
        tally[i] = np.bincount(kind, minlength=4)
        if not tally[i, LIVE:].any():
            raise _empty_gate(file, len(kind))
        if np.isnan(samples.total[i]):
            _check_beads(file, tally[i, BEAD], samples.beads_added[i])
        counts[:, i] = [bins.count(events[choices.dye][kind == which]) for which in (LIVE, DEAD)]
        report_progress("Reading events", len(files) + i + 1, 2 * len(files))
    if not counts[0].any():
        raise InputError(
            f"{files[0].label}: no cell is live, in it or any file. Check the dead gate.",
            file=files[0].label,
            option="dead",
        )
    dead = counts[1] if gating.dead else None
    histograms = Histograms(
        bins, samples.condition, samples.time, samples.replicate, counts[0], dead
    )
    return Acquisition(histograms, tally, picture, digest.hexdigest())


def _refuse_channel_numbers(dye: Array, label: str) -> None:
    if dye.min() >= 0 and dye.max() < 1024 and not (dye % 1).any():
        raise InputError(
            f"{label}: the dye's values are whole numbers below 1,024, so they seem to be channel "
            "numbers. Export scale values, or, for a logarithmic amplifier, say how many channels "
            "make a decade, as in --per-decade 256.",
            file=label,
        )


def _empty_gate(file: EventFile, events: int) -> InputError:
    return InputError(
        f"{file.label}: the cells gate is empty; none of {events:,} events is in it. Change the "
        "gate, or take the file off the sample sheet.",
        file=file.label,
        option="cells",
    )


def _check_beads(file: EventFile, seen: int, added: float) -> None:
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
