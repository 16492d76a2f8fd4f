"""`kinetics peaks`."""

import argparse
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from kinetics_core.command import Command, Host, one_item, print_notes, print_table
from kinetics_core.files import File
from kinetics_core.options import InputFile, Name, Option, option, options_of
from kinetics_core.output import as_rows, csv_text

from .reader import SampleSheet

if TYPE_CHECKING:
    from kinetics_core import Dataset


@attrs.frozen
class Peaks(Command):
    """Turn cytometer files into counts by generation, and print them as CSV."""

    samples: InputFile = option(
        help="A sheet of file, condition, time, replicate, and total or beads_added.", flag="SHEET"
    )
    condition: tuple[Name, ...] = option(
        (), "Print only this condition; repeatable.", metavar="NAME", parse=one_item
    )
    out: str | None = option(None, "Write report.html and tables here.", metavar="DIR")

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        return {"gates and peaks": options_of(SampleSheet)}

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        from kinetics_core.saving.folder import check_folder

        if self.out is not None:
            check_folder(self.out, File.of(self.samples).paths)
        reader = SampleSheet(**arguments.options)
        data = host.read(self.samples, reader=reader, condition=self.condition)
        print_notes([*data.notes, *_index_notes(data)])
        print_table(data.assay.table(data))
        if self.out is not None:
            _save(data, self.out)
            print(f"Report: {Path(self.out) / 'report.html'}", file=sys.stderr)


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
