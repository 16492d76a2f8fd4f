"""`kinetics peaks`."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from kinetics_core.command import (
    Command,
    Host,
    assignments,
    names,
    number,
    print_notes,
    print_table,
)
from kinetics_core.output import as_rows, csv_text

if TYPE_CHECKING:
    from kinetics_core import Dataset

_GATE = 'thresholds, as "FSC-A > 20000 & SSC-A < 90000"; found automatically by default'
_OPTIONS = (
    "viability",
    "scatter",
    "cells",
    "beads",
    "dead",
    "undivided",
    "last_generation",
    "per_decade",
)


@attrs.frozen
class Peaks(Command):
    """Turn cytometer files into counts by generation, and print them as CSV."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("samples", help="a sheet of file, condition, time, replicate; total or beads_added")
        add("--dye", metavar="CHANNEL", help="the division dye's channel or stain")
        add("--log10", action="store_true", help="the files hold log10 of the fluorescence")
        add("--per-decade", type=number, metavar="N", help="or hold N channel numbers to a decade")
        add("--no-compensation", action="store_true", help="ignore the files' spillover matrix")
        add("--condition", action="append", metavar="NAME", help="print only this one; repeatable")
        add("--out", metavar="DIR", help="write report.html and tables here")
        add = parser.add_argument_group("gates").add_argument
        add("--scatter", type=names, metavar="FSC,SSC", help="the scatter channels")
        add("--viability", metavar="CHANNEL", help="the viability dye's channel, or none")
        add("--cells", metavar="GATE", help=f"all, or {_GATE}")
        add("--beads", metavar="GATE", help=_GATE)
        add("--dead", metavar="GATE", help=_GATE)
        add = parser.add_argument_group("peaks").add_argument
        add(
            "--undivided",
            type=lambda text: assignments([text]) if "=" in text else number(text),
            metavar="VALUE",
            help="where the undivided peak is at the first harvest, or TIME=VALUE,TIME=VALUE",
        )
        add("--last-generation", type=int, metavar="N", help="pool from here on")

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        from kinetics_core.saving.folder import check_folder

        from .reader import SampleSheet

        if arguments.out is not None:
            check_folder(arguments.out, [arguments.samples])
        given = {
            name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None
        }
        data = host.read(
            arguments.samples,
            reader=SampleSheet(**given, compensate=not arguments.no_compensation),
            condition=arguments.condition,
            dye=arguments.dye,
            log10=arguments.log10,
        )
        print_notes([*data.notes, *_index_notes(data)])
        print_table(data.assay.table(data))
        if arguments.out is not None:
            _save(data, arguments.out)
            print(f"Report: {Path(arguments.out) / 'report.html'}", file=sys.stderr)


def _index_notes(data: "Dataset") -> list[str]:
    """With a single harvest there are no kinetics to fit, and the indices are the result."""
    if len(set(data["time"].tolist()) - {0}) > 1:
        return []
    from .report import INDICES, indices

    notes = []
    for row in as_rows(indices(data)):
        found = [f"{n.replace('_', ' ')} {row[n]:.4g}" for n in INDICES if math.isfinite(row[n])]
        bound = " (bounds only, since many cells are pooled)" * row["bound_only"]
        if found:
            notes.append(f"{row['condition']}, {row['replicate']}: {', '.join(found)}{bound}.")
    return notes


def _save(data: "Dataset", folder: str) -> None:
    from kinetics_core.report import Section, Text, page_files
    from kinetics_core.saving.folder import write_folder

    from .report import peak_sections, well_tables

    notes = Section("Notes", [Text(note) for note in data.notes])
    files = page_files(
        "Generations from dye peaks", [*peak_sections(data), notes], data.origin.name
    )
    files |= {f"{name}.csv": csv_text(table) for name, table in well_tables(data).items()}
    write_folder(folder, files, data.origin.paths)
