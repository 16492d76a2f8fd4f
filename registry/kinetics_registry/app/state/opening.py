"""What to make of some files: data, a study, saved results or a downloaded folder."""

import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from kinetics_core import Editor, InputError
from kinetics_core.saving.files import File

from ...catalog import Catalog
from .options import Options, changed, from_file, paths_in, with_paths
from .reading import Library
from .workspace import MAX_FILES, MAX_UPLOAD, UPLOAD_LIMIT, plain_name

#: Among so few files, that cannot be read together, each is tried as the table of conditions.
_TRIED = 4


def having(paths: Sequence[Path], suffix: str) -> list[Path]:
    return [path for path in paths if path.suffix.lower() == suffix]


def unpacked(paths: Sequence[Path], folder: Path) -> list[Path]:
    """Put the content of any .zip into the folder, and list it in the archive's place."""
    if scripts := having(paths, ".py"):
        raise InputError(
            f"{scripts[0].name} is a program, and the app runs none. To use a model of your own, "
            "install it as a plugin."
        )
    archives = having(paths, ".zip")
    inner = [path for archive in archives for path in _unzipped(archive, folder)]
    return [*(path for path in paths if path not in archives), *inner]


def _unzipped(path: Path, folder: Path) -> list[Path]:
    written = []
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > 5 * MAX_FILES or sum(m.file_size for m in members) > MAX_UPLOAD:
                raise InputError(f"{path.name} is too large once unpacked. {UPLOAD_LIMIT}")
            for member in members:
                parts = PurePosixPath(member.filename).parts
                if any(part.startswith((".", "__MACOSX")) for part in parts):
                    continue
                written.append(target := folder.joinpath(*map(plain_name, parts)))
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)  # An earlier step may share it.
                with archive.open(member) as source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"{path.name} cannot be unpacked: {error}. Unpack it first.") from error
    if path.is_relative_to(folder):
        path.unlink()
    return written


def study_options(catalog: Catalog, path: Path, folder: Path) -> dict[str, Any]:
    """Read a study file. An uploaded one can name only files that are uploaded too."""
    options = from_file(catalog, File.of(path))
    if not path.is_relative_to(folder):
        return options

    def uploaded(named: Path) -> Path:
        # A browser drops files without their folders.
        return named if named.is_relative_to(folder) and named.exists() else folder / named.name

    return dict(with_paths(options, uploaded))


def model_endings(catalog: Catalog) -> set[str]:
    return {suffix for cls in catalog.load_all("model").values() for suffix in cls.suffixes}


def arranged(
    library: Library, editors: Sequence[Editor], options: Options, paths: Sequence[Path]
) -> dict[str, Any]:
    """Give new files their places: as data, unless they are models or an editor knows better."""
    catalog, named = library.catalog, paths_in(options)
    new = [path for path in paths if path not in named]
    options = changed(options, {"data": [*options["data"], *new]})
    endings = model_endings(catalog)
    data = [path for path in options["data"] if path.suffix.lower() not in endings]
    for editor in editors:
        options = changed(options, editor.arrange(options))
    if data and (models := [path for path in options["data"] if path not in data]):
        options = changed(options, {"data": _without(options["data"], models), "models": models})
    files = options["data"]
    if "conditions" in options or not 1 < len(files) <= _TRIED or library.reading(options).study:
        return options
    for path in (path for path in files[::-1] if path in new):
        trial = changed(options, {"data": _without(files, [path]), "conditions": path})
        if library.reading(trial).study:
            return trial
    return options


def _without(paths: Sequence[Path], others: Sequence[Path]) -> list[Path]:
    return [path for path in paths if path not in others]
