"""What the reproductions share: their arguments, their fits and their output."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from kinetics_core import Candidate, Command, Dataset, InputError, Study, option
from kinetics_core.command import Host
from kinetics_core.fitting.recovery import check_size
from kinetics_core.output import csv_text
from kinetics_core.report import Section, Table, Text
from kinetics_core.saving.folder import check_folder, write_folder
from kinetics_core.text.table import text_table


@attrs.frozen
class Reproduction(Command):
    """A published study, repeated on many simulated data sets."""

    #: How many data sets it has at its full size, and at its quick one.
    sizes: ClassVar[tuple[int, int]]

    datasets: int | None = option(None, "How many to simulate, if not the study's full number.")
    quick: bool = option(False, "Simulate only a few data sets.")
    seed: int = option(0, "The same seed gives the same numbers.", minimum=0)
    jobs: int = option(1, "Worker processes; -1 for every core.")
    out: Path | None = option(None, "Write report.html and CSV tables here.", metavar="DIR")

    def checked_size(self) -> int:
        """Count the data sets. Refuse now what would fail only after the long work."""
        if self.quick and self.datasets is not None:
            raise InputError("Give --quick or --datasets, not both.", option="quick")
        count = self.sizes[self.quick] if self.datasets is None else self.datasets
        check_size(count, self.seed)
        if self.out:
            check_folder(self.out)
        return count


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
