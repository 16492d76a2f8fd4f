"""A folder that holds a study, its data and its results, and repeats anywhere."""

import os
import zipfile
from collections.abc import Sequence
from pathlib import Path

from kinetics_core import Results, Study

from ...catalog import Catalog
from ...running import save
from .options import Options, paths_in, to_text, with_paths


def write_archive(
    catalog: Catalog, options: Options, study: Study, results: Results | None, target: Path
) -> None:
    """Write a .zip of one folder, named as it is. Its own folder is used for scratch."""
    scratch, root = target.parent, target.stem
    named = paths_in(options)
    inside = [file for path in named if path.is_dir() for file in path.glob("[!.]*")]
    inputs = [*named, *inside, *map(Path, study.data.origin.paths)]
    places = _places(list(dict.fromkeys(inputs)), named)
    text = to_text(catalog, with_paths(options, lambda path: scratch / places[path]), scratch)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(f"{root}/study.toml", f"# To repeat it: kinetics run study.toml\n{text}")
        for place, path in {place: path for path, place in places.items()}.items():
            if path.is_file():
                archive.write(path, Path(root, place), compresslevel=1)
        if results is not None:
            folder = save(catalog, results, scratch / "results").parent
            for path in sorted(folder.rglob("[!.]*")):
                archive.write(path, Path(root, path.relative_to(scratch)))


def _places(inputs: Sequence[Path], named: Sequence[Path]) -> dict[Path, Path]:
    """Keep files that find each other, as a sample sheet does its wells', side by side.

    The folders above them are left behind, since their names are the user's own business.
    """
    homes = list(dict.fromkeys(path.parent.resolve() for path in named))
    found = {path: path.parent.resolve() / path.name for path in inputs}
    for path in found.values():
        if not any(map(path.is_relative_to, homes)):
            shared = [_shared(home, path) for home in homes]
            homes.append(max(shared, key=lambda folder: len(folder.parts)))
    tops = [h for h in homes if not any(h != other and h.is_relative_to(other) for other in homes)]
    names = {top: "data" + f"-{i}" * (i > 1) for i, top in enumerate(dict.fromkeys(tops), 1)}
    return {
        given: next(
            Path(n, path.relative_to(t)) for t, n in names.items() if path.is_relative_to(t)
        )
        for given, path in found.items()
    }


def _shared(home: Path, path: Path) -> Path:
    return Path(os.path.commonpath([home, path])) if home.anchor == path.anchor else path.parent
