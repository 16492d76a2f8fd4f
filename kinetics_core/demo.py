"""What the demos share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from .command import Command
from .errors import InputError
from .options import option
from .output import write_files


@attrs.frozen
class Demo(Command):
    """A worked example on simulated data, which writes to the folder `--out`."""

    out: Path = option(Path("kinetics-demo"), "Where to write.", metavar="DIR")

    def experiment(self) -> Mapping[str, Any] | None:
        """Write its data, and return the keywords of `compare` that fit them, if any do.

        The app opens that study. Otherwise it runs the demo, and opens its results.
        """
        return None


def write_inputs(files: Mapping[Path, str]) -> None:
    """Write simulated data, unless a file of that name holds anything else."""
    for path, text in files.items():
        if path.is_file() and path.read_bytes() != text.encode():
            raise InputError(
                f"{path} holds other data, which the demo would replace; choose another --out.",
                option="out",
            )
    write_files(files)
