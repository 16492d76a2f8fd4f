"""What the demos share."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import attrs

from .command import Command
from .errors import InputError
from .output import write_files


@attrs.frozen
class Demo(Command):
    """A worked example on simulated data, which writes to the folder `--out`."""

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--out",
            type=Path,
            default="kinetics-demo",
            metavar="DIR",
            help="where to write (%(default)s)",
        )


def write_inputs(files: Mapping[Path, str]) -> None:
    """Write simulated data, unless a file of that name holds anything else."""
    for path, text in files.items():
        if path.is_file() and path.read_bytes() != text.encode():
            raise InputError(
                f"{path} holds other data, which the demo would replace; choose another --out."
            )
    write_files(files)
