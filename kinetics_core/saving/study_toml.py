"""Writing a study's request as a study file."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..component import Component
from ..errors import InputError
from .files import File
from .storage import Provider, class_key

FORMAT = 1


def study_toml(
    request: Mapping[str, Any], providers: Mapping[str, Provider], folder: str | os.PathLike[str]
) -> str:
    """Return the file's text, with components by name and paths relative to `folder`."""
    import tomli_w

    def name(cls: Any) -> str:
        provider = providers.get(class_key(cls))
        if provider is None:
            return str(cls.name)
        contested = any(p[:2] == provider[:2] and p != provider for p in providers.values())
        return f"{provider.distribution}:{provider.name}" if contested else provider.name

    def written(value: Any, place: str) -> Any:
        match value:
            case np.generic() | np.ndarray():
                return written(value.tolist(), place)
            case str() | int() | float():
                return value
            case File(path=Path() as path):
                return _relative(path, folder)
            case os.PathLike():
                return _relative(Path(value), folder)
            case type():
                return name(value)
            case Component():
                changed = written(value.changed_options(), place)
                return {"use": name(type(value)), **changed} if changed else name(type(value))
            case Mapping():
                table = {str(k): written(v, f"{place}.{k}".lstrip(".")) for k, v in value.items()}
                # What it uses may be an object, with options of its own.
                return table.pop("use") | table if isinstance(table.get("use"), dict) else table
            case list() | tuple():
                return [written(item, place) for item in value]
        raise InputError(
            f"A study file cannot hold {place}, which is a {type(value).__name__}. Save what is in "
            "memory to a file and give its path; leave out an option that is None.",
            option=place,
        )

    return tomli_w.dumps({"format": FORMAT, **written(request, "")})


def _relative(path: Path, folder: str | os.PathLike[str]) -> str:
    with suppress(ValueError):  # It may be on another drive.
        path = Path(os.path.relpath(path.parent.resolve(), Path(folder).resolve()), path.name)
    return path.as_posix()
