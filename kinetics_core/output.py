"""Writing tables and files so that nothing is lost or left half written."""

import csv
import errno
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
from .saving.files import Writable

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
    writer.writerows(zip(*(_cells(column) for _, column in columns.items())))
    return buffer.getvalue()


def _cells(column: Any) -> Iterable[Any]:
    """Long columns mostly repeat a few labels, or hold plain numbers."""
    values = column.tolist() if hasattr(column, "tolist") else column
    kind = column.dtype.kind if hasattr(column, "flat") else "O"
    if kind == "U":
        return map({text: guard_text(text) for text in set(values)}.get, values)
    return values if kind in "biuf" and not math.isnan(column.sum()) else map(_cell, values)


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
            raise InputError(
                f"Writing {path} would overwrite an input; choose another --out.",
                file=path.name,
                option="out",
            )
        if os.path.isdir(path):
            raise InputError(
                f"Cannot write {path}: it is a folder. Choose another --out.",
                file=path.name,
                option="out",
            )


def write_files(
    files: Mapping[Path, str | bytes | None] | Mapping[str, str | bytes | None],
    inputs: Iterable[str | Path] = (),
) -> None:
    """Write files, and remove those whose content is None: all of them, in order, or none.

    Each is written in full beside its target before any is moved into place, so even a kill leaves
    no file half written. No target may be one of `inputs`.
    """
    changes = [(Path(name), content) for name, content in files.items()]
    check_targets([path for path, _ in changes], inputs)
    drafts: dict[int, Path] = {}
    replaced: list[tuple[Path, bytes | None]] = []
    path, placing = Path(), False
    try:
        for i, (path, content) in enumerate(changes):
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                drafts[i] = _draft_of(path)
                drafts[i].write_bytes(content.encode() if isinstance(content, str) else content)
        placing = True
        for i, (path, _) in enumerate(changes):
            earlier = path.read_bytes() if path.is_file() else None
            if i in drafts:
                os.replace(drafts[i], path)
            else:
                path.unlink(missing_ok=True)
            replaced.append((path, earlier))
    except BaseException as error:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
        for done, earlier in reversed(replaced):
            with suppress(OSError):
                _restore(done, earlier)
        if isinstance(error, OSError):
            raise unwritable(path, error, placing) from error
        raise


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{uuid4().hex}.part")


def _restore(path: Path, content: bytes | None) -> None:
    if content is None:
        return path.unlink(missing_ok=True)
    (draft := _draft_of(path)).write_bytes(content)
    os.replace(draft, path)


def unwritable(target: str | Path, error: OSError, exists: bool = False) -> InputError:
    """Explain a failure to write. Windows denies access to a file that a program holds open."""
    advice = "Write somewhere else."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        advice = "Free some space, or write somewhere else."
    elif exists and (isinstance(error, PermissionError) or error.errno == errno.EBUSY):
        advice = "If it is open in another program, such as Excel, close it and try again."
    text = f"Cannot write {target}: {error.strerror or error}. {advice}"
    return InputError(text, file=target.name if isinstance(target, Path) else None)


def write_file(target: Writable, text: str, inputs: Iterable[str | Path] = ()) -> None:
    """Write to a path, whole or not at all, or to an open file, binary or text."""
    if isinstance(target, str | os.PathLike):
        return write_files({Path(target): text}, inputs)
    if not hasattr(target, "write"):
        raise InputError(f"Cannot write to a {type(target).__name__}; give a path or an open file.")
    try:
        try:
            target.write(text)
        except TypeError:
            target.write(text.encode())
        target.flush()
    except OSError as error:
        raise unwritable("the open file", error) from error
    except ValueError as error:
        raise InputError(f"Cannot write to the file: {error}") from error
