"""An output folder that holds one run's files, and never loses anyone else's.

A hidden list in the folder gives the checksum of each file that was written there. Only a file
that still matches it is ever replaced or removed.
"""

import hashlib
import json
import logging
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from unicodedata import normalize

from ..errors import InputError, concerning
from ..output import check_targets, is_among, unwritable, write_files

LISTING = ".kinetics-files.json"

_log = logging.getLogger(__name__)


@concerning(option="out")
def check_folder(
    folder: str | os.PathLike[str], inputs: Iterable[str | Path] = (), names: Iterable[str] = ()
) -> None:
    """Refuse, before any long work, a folder that is unwritable or where an input would be lost.

    `names` are the files that are known to be coming.
    """
    if not os.fspath(folder):
        raise InputError("The output folder has no name; give one, as in --out report.")
    folder = Path(folder)
    try:
        nearest = next(p for p in (folder, *folder.absolute().parents) if _is_there(p))
        if not nearest.is_dir():
            raise InputError(f"Cannot write in {folder}: {nearest} is not a folder. Name another.")
        tempfile.TemporaryFile(dir=nearest).close()
        check_targets([folder / name for name in names], inputs)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot write in {folder}: {reason}. Choose another --out.") from error


def write_folder(
    folder: str | os.PathLike[str],
    files: Mapping[str, str | bytes],
    inputs: Iterable[str | Path] = (),
) -> None:
    """Put files, by relative name, in the place of those that an earlier run wrote.

    A file that is in the way but was edited, or was never ours, is kept under another name.
    """
    inputs = list(inputs)
    check_folder(folder, inputs, files)
    folder = Path(folder)
    # An earlier output that now serves as an input is the user's from here on.
    earlier = {n: sums for n, sums in _listed(folder).items() if not is_among(folder / n, inputs)}
    contents = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    current = {name: [_checksum(content)] for name, content in contents.items()}
    # Until the new files are all in place, either version of each counts as ours.
    either = {name: earlier.get(name, []) + current.get(name, []) for name in earlier | current}
    kept = _others_files(folder, either)
    changes: dict[str, str | bytes | None] = {s: c for s, (_, c) in kept.items()}
    changes[LISTING] = _listing(either)
    # Removals come first: where letter case is ignored, an old name may also be a new one.
    changes |= {name: None for name in earlier if name not in current}
    changes |= contents
    # As text, since on Windows two `Path`s that differ only in case are one key.
    write_files({str(folder / name): content for name, content in changes.items()}, inputs)
    write_files({folder / LISTING: _listing(current)})
    for spare, (path, _) in kept.items():
        _log.info("%s was written or changed by someone else; it is now %s.", path, spare)


def _others_files(folder: Path, ours: Mapping[str, list[str]]) -> dict[str, tuple[Path, bytes]]:
    """Return the files in our way that we did not write, each under a spare name."""
    spellings: dict[str, list[str]] = {}
    for name in ours:
        spellings.setdefault(normalize("NFC", name).casefold(), []).append(name)
    kept = {}
    for names in spellings.values():
        checksums = {checksum for name in names for checksum in ours[name]}
        for i, name in enumerate(names):
            path = folder / name
            if path.is_file() and not is_among(path, [folder / seen for seen in names[:i]]):
                try:
                    content = path.read_bytes()
                except OSError as error:
                    raise unwritable(path, error, exists=True) from error
                if _checksum(content) not in checksums:
                    kept[_spare_name(folder, name)] = path, content
    return kept


def _spare_name(folder: Path, name: str) -> str:
    """Return a name like `ranking.kept-1.csv` that nothing in the folder has."""
    stem, suffix = os.path.splitext(name)
    names = (f"{stem}.kept-{number}{suffix}" for number in count(1))
    return next(n for n in names if not os.path.lexists(folder / n))


def _is_there(path: Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        return bool(path.lstat())
    return False


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _listing(files: Mapping[str, list[str]]) -> str:
    return json.dumps({"format": 1, "files": files})


def _listed(folder: Path) -> dict[str, list[str]]:
    """Return the checksums of the files that we wrote. A damaged list vouches for none."""
    try:
        files, root = json.loads((folder / LISTING).read_bytes())["files"], folder.resolve()
        return {
            name: list(checksums)
            for name, checksums in files.items()
            if (folder / name).resolve().is_relative_to(root) and (folder / name).is_file()
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError):
        return {}
