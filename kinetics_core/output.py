"""Writing tables and files so that nothing is lost or left half written."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from .errors import InputError

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_text(text: str) -> str:
    """Undo `guard_text`, so that our own tables read back unchanged."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text(columns: Mapping[str, Any]) -> str:
    """Format columns as CSV at full precision. Missing values are empty, and text stays text."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(guard_text(str(name)) for name in columns)
    lists = (
        column.tolist() if hasattr(column, "tolist") else column for _, column in columns.items()
    )
    writer.writerows(zip(*(map(_cell, column) for column in lists)))
    return buffer.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guard_text(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def as_columns(rows: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Turn rows into columns, with None where a row lacks one."""
    rows = list(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Turn columns into rows."""
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def file_stem(text: str) -> str:
    """Reduce any text to something safe in a file name. Different texts may give the same."""
    return re.sub(r"[^\w]+", "-", text).strip("-")[:60] or "unnamed"


def is_among(path: Path, others: Iterable[str | Path]) -> bool:
    """Say whether a path is one of some existing files, under whatever name."""
    return os.path.exists(path) and any(os.path.exists(p) and path.samefile(p) for p in others)


def check_targets(paths: Iterable[Path], inputs: Iterable[str | Path] = ()) -> None:
    """Refuse to write over an input or a folder."""
    inputs = list(inputs)
    for path in paths:
        if is_among(path, inputs):
            raise InputError(f"Writing {path} would overwrite an input; choose another --out.")
        if os.path.isdir(path):
            raise InputError(f"Cannot write {path}: it is a folder. Choose another --out.")


def write_files(files: Mapping[Path, str | bytes], inputs: Iterable[str | Path] = ()) -> None:
    """Write files in full beside their targets, and only then move them all into place.

    A kill or a full disk therefore leaves earlier files whole. No target may be one of `inputs`.
    """
    check_targets(files, inputs)
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{uuid4().hex}.part")
            staged[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in staged.items():
            os.replace(draft, path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another --out."
        ) from error
    finally:
        for draft in staged.values():
            with suppress(OSError):
                draft.unlink()
