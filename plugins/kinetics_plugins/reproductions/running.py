"""What the reproductions share: their arguments, their fits and their output."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kinetics_core import Candidate, Dataset, Study
from kinetics_core.command import Host
from kinetics_core.fitting.recovery import check_size
from kinetics_core.output import csv_text
from kinetics_core.report import Section, Table, Text
from kinetics_core.report.text_table import text_table
from kinetics_core.saving.folder import check_folder, write_folder


def add_arguments(parser: argparse.ArgumentParser, datasets: int, quick: int) -> None:
    """Declare the arguments of a reproduction with so many data sets at its full and quick size."""
    size, add = parser.add_mutually_exclusive_group(), parser.add_argument
    size.add_argument("--datasets", type=int, default=datasets, metavar="N", help=f"({datasets})")
    size.add_argument(
        "--quick",
        dest="datasets",
        action="store_const",
        const=quick,
        default=datasets,
        help=f"the same as --datasets {quick}",
    )
    add("--seed", type=int, default=0, help="the same seed gives the same numbers (0)")
    add("--jobs", type=int, default=1, metavar="N", help="processes; -1 for every core (1)")
    add("--out", type=Path, metavar="DIR", help="write report.html, with figures, and CSV tables")


def check_arguments(arguments: argparse.Namespace) -> None:
    """Refuse a size, a seed or a folder that would fail only after the long work."""
    check_size(arguments.datasets, arguments.seed)
    if arguments.out:
        check_folder(arguments.out)


def default_study(host: Host, data: Dataset, model: Any, noise: Any = None) -> Study:
    """Return the fit that `kinetics fit` would make of such data, without intervals."""
    defaults, created = data.assay.defaults(data), host.create("model", model)
    return Study(
        data,
        (Candidate(created.name, created),),
        host.create("noise", noise or defaults["noise"]),
        host.create("estimator", defaults["estimator"]),
        (host.create("criterion", defaults["criteria"][0]),),
        intervals=False,
    )


def present(
    title: str, sections: Sequence[Section], tables: Mapping[str, Any], folder: Path | None
) -> None:
    """Print the sections' text and tables; with a folder, write the page and tidy tables too."""
    print(title)
    for section in (section for section in sections if not section.folded):
        print(f"\n== {section.title}")
        for part in section.parts:
            if isinstance(part, Text):
                print(f"\n{part.text}")
            elif isinstance(part, Table):
                print(f"\n{part.caption}\n{text_table(part.columns)}")
    if folder:
        from kinetics_core.report import page_files

        files = page_files(title, sections) | {n: csv_text(t) for n, t in tables.items()}
        write_folder(folder, files)
