"""SBML files, for the assays that solve them: what a file declares, and its solver."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

SUFFIXES = (".xml", ".sbml")


def sbml_files(given: Iterable[Any]) -> list[Path]:
    """Pick the SBML files from among data or models, by their endings."""
    named = (item.get("use") if isinstance(item, Mapping) else item for item in given)
    paths = (Path(item) for item in named if isinstance(item, str | os.PathLike))
    return [path for path in paths if path.suffix.lower() in SUFFIXES]
