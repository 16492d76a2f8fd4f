"""`kinetics peaks`."""

import argparse
import math
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

from kinetics_core.command import Command, Host, assignments, one_item, print_notes, print_table
from kinetics_core.options import InputFile, Name, Option, option, options_of

from .reader import SampleSheet

if TYPE_CHECKING:
    from kinetics_core import Dataset

#: With more wells than this, their indices are left to the tables.
_SPOKEN = 24


@attrs.frozen
class Peaks(Command):
    """Turn cytometer files into counts by generation, and print them as CSV."""

    samples: tuple[InputFile, ...] = option(
        help="FCS files, their folder, or a sheet of file, condition, time and replicate.",
        flag="FILE",
    )
    condition: tuple[Name, ...] = option(
        (), "Print only this condition; repeatable.", metavar="NAME", parse=one_item
    )
    out: str | None = option(None, "Write report.html and tables here.", metavar="DIR")
    control: Name | None = option(None, "The level that others are compared with.", metavar="LEVEL")
    column: Mapping[str, str] = option(
        {},
        "A column's role on the sheet; repeatable.",
        metavar="HEADING=ROLE",
        parse=lambda text: assignments([text]),
    )
    exclude: tuple[str, ...] = option(
        (), "Leave out a condition, harvest or well; repeatable.", metavar="RULE", parse=one_item
    )

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        from .assay import DyeHistograms

        index = {"suppression_of": options_of(DyeHistograms)["suppression_of"]}
        return {"gates and peaks": options_of(SampleSheet) | index}

    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        from kinetics_core.saving.files import File
        from kinetics_core.saving.folder import check_folder

        if self.out is not None:
            check_folder(self.out, [path for file in self.samples for path in File.of(file).paths])
        options = {"column": self.column, "exclude": self.exclude, "indices_only": True}
        if "suppression_of" in arguments.options:
            options["suppression_of"] = arguments.options.pop("suppression_of")
        whole = host.read(self.samples, reader=SampleSheet(**arguments.options), **options)
        data = host.read(whole, condition=self.condition)
        print_notes([*data.notes, *data.excluded, *_index_notes(data)])
        print_table(data.table())
        if self.out is not None:
            results = host.compare(whole, condition=self.condition, control=self.control)
            print(f"Report: {host.save(results, self.out)}", file=sys.stderr)


def _index_notes(data: "Dataset") -> list[str]:
    """With a single harvest there are no kinetics to fit, and the indices are the result."""
    if len(set(data["time"].tolist()) - {0}) > 1:
        return []
    from kinetics_core.output import as_rows

    from .indices import INDICES
    from .pages.tables import index_table

    rows, notes = as_rows(index_table(data)), []
    names = ("suppression", *INDICES, "stimulation_index")
    for row in rows[:_SPOKEN]:
        shown = (*names, "mean_divisions") if math.isnan(row["division_index"]) else names
        known = [name for name in shown if math.isfinite(row.get(name, math.nan))]
        if found := [f"{name.replace('_', ' ')} {round(row[name], 3):.4g}" for name in known]:
            by_mean = ", from the dye's mean" * (known[-1] == "mean_divisions")
            notes.append(f"{row['condition']}, {row['replicate']}: {', '.join(found)}{by_mean}.")
    if len(rows) > _SPOKEN:
        notes.append(f"--out writes the indices of all {len(rows)} wells.")
    return [*notes, *data.assay.caveats(data)[:1]]
