"""`kinetics gates`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from kinetics_core.command import Command, Host, print_notes, print_table
from kinetics_core.options import InputFile, Option, option, options_of

from ..reader import SampleSheet

if TYPE_CHECKING:
    from kinetics_core.report import Section
    from kinetics_core.saving.files import File

_NO_GATES = ("undivided", "last_generation", "layout", "keyword")


@attrs.frozen
class Gates(Command):
    """Count a FlowJo workspace's populations beside FlowJo's counts, or those of our own gates."""

    compiles = False

    files: tuple[InputFile, ...] = option(
        help="A workspace, and its FCS files or their folder; or such files alone.",
        flag="FILE",
    )
    out: str | None = option(None, "Write gates.csv and plots of the gates here.", metavar="DIR")

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        own = {name: o for name, o in options_of(SampleSheet).items() if name not in _NO_GATES}
        return {"automatic gates": own}

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        from kinetics_core.output import csv_text
        from kinetics_core.report import Section, Table, Text, page_files
        from kinetics_core.saving.files import File
        from kinetics_core.saving.folder import write_folder

        from ..pages.gate_plots import workspace_gates
        from .counting import count_populations, files_in, is_workspace

        given = [File.of(file) for file in self.files]
        sections: list[Section] = []
        if is_workspace(given[0]):
            drawings: dict[str, Any] | None = None if self.out is None else {}
            table, notes = count_populations(given[0], given[1:], drawings)
            charts = [c for file in (drawings or {}).items() for c in workspace_gates(*file)]
            sections = [Section("Gates", charts)]
        else:
            files = [file for item in given for file in files_in(item)]
            table, notes, sections = _automatic(SampleSheet(**arguments.options), files)
        print_notes(notes)
        print_table(table)
        if self.out is not None:
            counts = Section("Populations", [*map(Text, notes), Table(table)])
            page = page_files("Gates", [*sections, counts], given[0].name)
            inputs = [path for file in given for path in file.paths]
            write_folder(self.out, page | {"gates.csv": csv_text(table)}, inputs)
            print(f"Report: {Path(self.out) / 'report.html'}", file=sys.stderr)


def _automatic(
    reader: SampleSheet, files: Sequence[File]
) -> tuple[dict[str, Any], list[str], list[Section]]:
    from kinetics_core.output import as_columns
    from kinetics_core.report import Section
    from kinetics_core.tables.source import Source

    from ..gating.kinds import NAMES
    from ..pages.gate_plots import well_gates

    samples = reader.wells([Source(file) for file in files]).samples
    acquired, rows, charts = reader.gated(samples), [], []
    for i, well in enumerate(samples.wells):
        name = ", ".join(filter(None, (well.file.label, well.population)))
        counts = zip(NAMES, acquired.tally[i].tolist())
        rows += [{"file": name, "population": kind, "count": n} for kind, n in counts if n]
        charts += well_gates(acquired.picture, i, name, acquired.tally[i], reader.dye)
    return as_columns(rows), list(acquired.notes), [Section("Gates", charts)]
