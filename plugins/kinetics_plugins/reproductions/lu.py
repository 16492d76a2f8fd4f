"""`kinetics reproduce lu`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from kinetics_core import option
from kinetics_core.command import Command, Host, print_notes
from kinetics_core.component import plain
from kinetics_core.errors import InputError
from kinetics_core.output import as_columns, csv_text
from kinetics_core.saving.folder import check_folder, write_folder

if TYPE_CHECKING:
    from kinetics_core.report import Section

    from .lu_protocol import Protocol

_CAPTIONS = {
    "accuracy": "Mean absolute error on 525 grid rows, after training on the other 100",
    "cross-validation": "Ten-fold cross-validation on the 625 rows",
    "directions": "Directions seen in vitro, beside the equations and the surrogates",
    "timings": "Processor time, and the first split's error",
    "searches": "The paper's searches, by held-out error within 100 training rows",
}


@attrs.frozen
class Lu(Command):
    """Lu et al. (2015): four learners in place of a CD4+ T cell model, and our default.

    It needs the sbml extra and the model's file, BIOMD0000000451 from BioModels.
    """

    compiles = False

    file: Path = option(help="BIOMD0000000451, from BioModels.", flag="MODEL.xml")
    splits: int = option(5, "Random 100/525 splits to average.", minimum=1, maximum=1000)
    trees: int = option(1000, "Trees in each forest.")
    seed: int = option(0, "The same seed gives the same numbers.", minimum=0)
    jobs: int = option(1, "Processes that solve the grid.")
    out: Path = option(Path("kinetics-lu"), "Where to write.", metavar="DIR")
    json: bool = option(False, "Print the tables as JSON.")

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        from kinetics_core.report import page_files

        from .lu_protocol import Protocol

        file, folder = self.file, self.out
        host.create("surrogate", "random-forest", trees=self.trees)
        check_folder(folder, [file])
        study = Protocol(host, file, self.splits, self.trees, self.seed, self.jobs)
        try:
            print_notes(study.sampled.notes)
        except InputError as error:
            raise InputError(f"{error}\nThis study needs the model BIOMD0000000451.") from error
        steps = (study.accuracy, study.cross_validation, study.directions, study.timings)
        tables = {name: step() for name, step in zip(_CAPTIONS, (*steps, study.searches))}
        document = json.dumps(plain({"format": 1, "splits": study.splits, **tables}))
        files = {f"{name}.csv": csv_text(as_columns(plain(rows))) for name, rows in tables.items()}
        files["grid.csv"] = csv_text(study.sampled.assay.table(study.sampled))
        files["reproduction.json"] = document
        files |= page_files("Lu et al. (2015), repeated", _sections(study, tables), file.name)
        write_folder(folder, files, [file])
        print(document if self.json else "\n\n".join(map(_text, tables.items())))
        print_notes([f"The report is {folder / 'report.html'}"])


def _text(item: tuple[str, list[dict[str, Any]]]) -> str:
    from kinetics_core.text.table import text_table

    name, rows = item
    return f"{_CAPTIONS[name]}:\n{text_table(as_columns(rows))}"


def _sections(study: Protocol, tables: dict[str, list[dict[str, Any]]]) -> list[Section]:
    from kinetics_core.report import Section, Table, Text
    from kinetics_core.surrogate import Runs
    from kinetics_core.text.wording import counted

    from ..responses import report

    shown = {name: Table(as_columns(rows), f"{_CAPTIONS[name]}.") for name, rows in tables.items()}
    first, errors = study.clean[0], study.errors_by_output()
    seen = Runs.of(first.training)
    predicted = {name: first.trials[name].predicted for name in ("default", "ann", "random-forest")}
    along = (report.slice_rows(study.predictor, seen, i, 17) for i in range(len(seen.inputs)))
    headline = (
        f"Over {counted(study.splits, 'split')}, the default's error is "
        f"{errors['default'].mean():.2g} and "
        f"that of the paper's network {errors['ann'].mean():.2g}; the paper reports 0.0379."
    )
    scale = (
        "Outputs are scaled to 0–1 by the grid's extremes. Noise is uniform, and is added to "
        "training and test rows alike; it, the plots and the directions use the first split."
    )
    accuracy = [
        Text(headline, "finding"),
        Text(scale),
        *(Text(note, "warning") for note in study.sampled.notes),
        shown["accuracy"],
        report.against_truth(first.test, predicted, "that were not trained on"),
        *report.errors_by_output(seen.outputs, errors),
        report.slices(study.predictor, seen, [study.solved(x) for x in along]),
    ]
    others = (Section(name.capitalize(), [shown[name]]) for name in list(shown)[1:])
    return [Section("Accuracy", accuracy), *others]
