"""Cases that go the whole way from files to a report."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pandas as pd

import kinetics_registry as kinetics

from .case import Case


def written(path: Path, table: Mapping[str, Any] | pd.DataFrame) -> Path:
    pd.DataFrame(table).to_csv(path, index=False)
    return path


def analysis(name: str, files: Path | Sequence[Path], folder: Path, **options: Any) -> Case:
    """Return `compare` with its report, in Python and as a command."""
    options["out"] = mkdtemp(dir=folder)
    flags = [
        f"--{key.replace('_', '-')}={','.join(value) if isinstance(value, list) else value}"
        for key, value in options.items()
    ]
    paths = files if isinstance(files, Sequence) else [files]
    return Case(name, partial(kinetics.compare, files, **options), ["compare", *paths, *flags])
