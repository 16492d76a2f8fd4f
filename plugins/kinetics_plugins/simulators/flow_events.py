"""What a cytometer would record from a culture."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from kinetics_core import Model, Plan, Simulator, option
from kinetics_core.arrays import Array, Design, Values, label_rows
from kinetics_core.output import as_columns, csv_text, file_stem, write_files

from ..counts.assay import GenerationCounts
from ..flow.files.channels import Channel
from ..flow.files.fcs import fcs_bytes

CHANNELS = (
    Channel("FSC-A"),
    Channel("SSC-A"),
    Channel("V450-A", "CTV"),
    Channel("R780-A", "Viability"),
)


@attrs.frozen
class FlowEvents(Simulator):
    """Cytometer events of a model's expected cells: scatter, beads, debris, viability and dye."""

    assay = "generation-counts"

    sampled: float = option(
        0.3, "The share of each well's cells and beads that is recorded.", above=0, maximum=1
    )
    beads_added: int = option(10_000, "The beads in each well.", minimum=0, maximum=10**9)
    debris: float = option(0.15, "Events of debris per cell.", minimum=0)
    brightness: float = option(60_000.0, "The dye signal of undivided cells at time 0.", above=0)
    first_day_loss: float = option(
        0.27, "The share of dye lost in 24 h; ever less is lost later.", minimum=0, maximum=0.99
    )
    dye_cv: float = option(0.15, "The spread of staining.", minimum=0)
    division_cv: float = option(0.03, "The spread that each division adds.", minimum=0)
    background: float = option(100.0, "The mean autofluorescence.", minimum=0)
    noise: float = option(50.0, "The standard deviation that the detector adds.", minimum=0)
    spillover: float = option(
        0.02,
        "The viability dye's spillover into the division dye's channel, which the files state.",
        minimum=0,
        maximum=0.9,
    )
    well_cv: float = option(0.05, "The spread of a factor on each whole well.", minimum=0)
    doublets: float = option(
        0.0, "Pairs recorded as one event, per cell. With any, files have FSC-H too.", minimum=0
    )
    unlabelled: float = option(
        0.0, "The share of cells that have no dye, on top of the model's.", minimum=0, maximum=0.95
    )

    def simulate(self, model: Model, values: Values, design: Design, rng: Generator) -> Array:
        """Return the counts that perfect gates and the beads would give."""
        expected = model.predict(values, design)
        first, well = label_rows(design["time"], design.get("replicate", design["time"]))
        seen = rng.binomial(self._cells(expected, well, rng), self.sampled)
        if not self.beads_added:
            return seen / self.sampled
        beads = np.maximum(rng.binomial(self.beads_added, self.sampled, len(first)), 1)
        return seen * self.beads_added / beads[well]

    def _cells(self, expected: Array, well: Array, rng: Generator) -> Array:
        factor = rng.lognormal(-(self.well_cv**2) / 2, self.well_cv, well.max() + 1)
        return rng.poisson(np.maximum(expected, 0) * factor[well])

    def events(self, live: Array, dead: Array, time: float, rng: Generator) -> dict[Channel, Array]:
        """Return a well's events, given the cells of each generation that are recorded."""
        counts = np.concatenate([live, dead]).astype(int)
        generation = np.repeat(np.r_[: len(live), : len(dead)], counts)
        cells, died = len(generation), np.arange(len(generation)) >= np.sum(live)
        if others := round(cells * self.unlabelled / (1 - self.unlabelled)):
            generation, died = np.pad(generation, (0, others)), np.pad(died, (0, others))
        labelled, cells = np.arange(cells + others) < cells, cells + others
        beads = rng.binomial(self.beads_added, self.sampled)
        debris = rng.poisson(self.debris * cells)

        def around(median: Any, spread: Any, size: int = cells) -> Array:
            return median * np.exp(spread * rng.standard_normal(size))

        # Dividing cells are blasts. Dead ones shrink, grow granular and leak some of their dye.
        size = around(np.where(generation > 0, 1.5, 1.0), 0.12)
        kept = (1 - self.first_day_loss) ** (np.log1p(time / 12) / np.log(3))
        spread = np.sqrt(self.dye_cv**2 + generation * self.division_cv**2 + died * 0.01)
        dye = around(self.brightness * kept * 0.5**generation * (1 - 0.1 * died), spread)
        forward = [
            around(60e3 * size * (1 - 0.35 * died), 0.08),
            around(35e3, 0.03, beads),
            around(9e3, 0.4, debris),
        ]
        side = [
            around(20e3 * size * (1 + 0.4 * died), 0.18),
            around(150e3, 0.04, beads),
            around(5e3, 0.5, debris),
        ]
        dyes = [
            dye * labelled + around(self.background / 1.046, 0.3),
            around(2e4, 0.05, beads),
            around(self.background / 2, 1, debris),
        ]
        stain = [
            around(np.where(died, 2e4, 200), 0.45),
            around(3e4, 0.05, beads),
            around(300, 1, debris),
        ]
        columns = np.array([np.concatenate(parts) for parts in (forward, side, dyes, stain)])
        if self.doublets:
            columns = self._with_doublets(columns, cells, rng)
        columns[2:4] += np.array([[self.noise], [80]]) * rng.standard_normal(columns[2:4].shape)
        columns[2] += self.spillover * columns[3]
        return dict(zip((*CHANNELS, Channel("FSC-H")), rng.permutation(columns, axis=1)))

    def _with_doublets(self, columns: Array, cells: int, rng: Generator) -> Array:
        """Add the pulse's height, which grows more slowly than its area, and pairs of cells."""
        height = 50e3 * (columns[0] / 60e3) ** 0.85 * rng.lognormal(0, 0.03, columns.shape[1])
        pairs = rng.integers(max(cells, 1), size=(2, rng.poisson(self.doublets * cells)))
        overlap = rng.uniform(1, 1.3, pairs.shape[1])
        doubled = np.vstack([columns[:, pairs].sum(axis=1), height[pairs].max(axis=0) * overlap])
        return np.hstack([np.vstack([columns, height]), doubled])

    def files(
        self, model: Model, conditions: Mapping[str, Values], plan: Plan, rng: Generator
    ) -> dict[str, str | bytes]:
        """Return FCS files, their samples.csv, and truth.csv: the cells that each well held."""
        layout = GenerationCounts().planned(attrs.evolve(plan, last_generation=14), model.statuses)
        spillover = {"spillover": f"2,V450-A,R780-A,1,0,{self.spillover!r},1"}
        files: dict[str, str | bytes] = {}
        sheet: list[dict[str, Any]] = []
        truth = []
        for condition, values in conditions.items():
            own = model.with_parameters(values)
            expected = own.predict(own.complete(values), layout.design)
            held = self._cells(expected, layout.unit, rng)
            seen = rng.binomial(held, self.sampled)
            table = layout.assay.table(attrs.evolve(layout, observed=held.astype(float)))
            truth.append({**table, "condition": np.full(len(table["time"]), condition)})
            for unit in np.unique(layout.unit):
                rows = np.flatnonzero(layout.unit == unit)
                time, replicate = layout["time"][rows[0]], layout["replicate"][rows[0]]
                name = f"{len(sheet) + 1:02}-{file_stem(f'{condition} {time:g}h {replicate}')}.fcs"
                live, dead = (seen[rows][layout["status"][rows] == s] for s in ("live", "dead"))
                files[name] = fcs_bytes(self.events(live, dead, time, rng), spillover)
                place = {"condition": condition, "time": time.item(), "replicate": str(replicate)}
                sheet.append({"file": name, **place, "beads_added": self.beads_added or None})
        files["samples.csv"] = csv_text(as_columns(sheet))
        files["truth.csv"] = csv_text({n: np.concatenate([t[n] for t in truth]) for n in truth[0]})
        return files

    def write(
        self,
        folder: str | Path,
        model: Model,
        conditions: Mapping[str, Values],
        plan: Plan,
        rng: Generator,
    ) -> Path:
        """Write `files` to a folder, and return the sample sheet's path."""
        files = self.files(model, conditions, plan, rng)
        write_files({Path(folder) / name: content for name, content in files.items()})
        return Path(folder) / "samples.csv"
