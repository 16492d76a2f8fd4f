"""Reading counts in each layout."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl

import kinetics_registry as kinetics
from kinetics_core.output import csv_text

from ..case import Case

TIMES = np.repeat(np.arange(0.0, 192, 24), 3).tolist()
GENERATIONS = 9


def cases(folder: Path, scale: int) -> Iterator[Case]:
    """Make 50 × `scale` conditions of 8 harvests in triplicate: 10,800 × `scale` counts."""
    counts = np.random.default_rng(1).gamma(1, 3000, (50 * scale, len(TIMES), GENERATIONS))
    names = [f"donor {i}" for i in range(len(counts))]
    wells = {"condition": np.repeat(names, len(TIMES)), "time": np.tile(TIMES, len(names))}
    wells["replicate"] = np.resize([1, 2, 3], len(wells["time"]))
    tidy = {name: np.repeat(column, GENERATIONS) for name, column in wells.items()}
    tidy |= {"generation": np.resize(range(GENERATIONS), counts.size), "count": counts.ravel()}
    wide = wells | {f"Gen {g}": counts[..., g].ravel() for g in range(GENERATIONS)}
    texts = {
        "tidy CSV": csv_text(tidy),
        "tidy CSV, decimal commas": csv_text(tidy).replace(",", ";").replace(".", ","),
        "wide CSV": csv_text(wide),
    }
    blocks = [
        row
        for name, block in zip(names, counts)
        for row in [[name, *TIMES], *([None, *cells] for cells in block.T.tolist()), []]
    ]
    cohort = [[None, "HL-SEP-2016", None, "time, hrs"]] + [
        [None, None, None, time, name, 5000, None, *counts[c, w].tolist()]
        for w, time in enumerate(TIMES)
        for c, name in enumerate(names)
    ]
    cohort[3][1], cohort[6][1], cohort[7][1] = GENERATIONS - 1, 10_000, 1
    for row, name in zip(cohort[11:], names):
        row[0] = name
    books = {
        "Cyton blocks": ("Input for CytonSolver", [["Counts"], *blocks]),
        "Cyton fitter": ("live", [row for row in blocks if row]),
        "cohort template": ("Sheet1", cohort),
    }
    for i, layout in enumerate([*texts, *books]):
        path = folder / f"counts-{i}.{'csv' if layout in texts else 'xlsx'}"
        if layout in texts:
            path.write_text(texts[layout])
        else:
            book = openpyxl.Workbook(write_only=True)
            sheet = book.create_sheet(books[layout][0])
            for row in books[layout][1]:
                sheet.append(row)
            book.save(path)
        yield Case(f"read {layout}", partial(kinetics.read, path), ["read", path])
