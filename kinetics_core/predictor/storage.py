"""Formulas as plain data, and plain data as a versioned, checksummed JSON document."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .band import Band
from .formulas import Ensemble, Forest, Kriging, Network, Scaled, SupportVectors
from .scaling import Scaling

FORMAT = 1
MAX_BYTES = 1_000_000_000
_TYPE = "cell-kinetics surrogate"
_PARTS: tuple[Any, ...] = (
    Band,
    Ensemble,
    Forest,
    Kriging,
    Network,
    Scaled,
    Scaling,
    SupportVectors,
)
_KINDS = {cls.kind: cls for cls in _PARTS}
_NUMBERS = {name: np.dtype(name) for name in ("float64", "float32", "int64", "int32")}


def packed(part: Any) -> Any:
    """Turn a formula into dictionaries, tuples and arrays."""
    if type(part) in _PARTS:
        return {"kind": part.kind} | {f.name: packed(getattr(part, f.name)) for f in fields(part)}
    return part


def unpacked(plain: Any) -> Any:
    """Undo `packed`. Only the formulas of this package can be made, so a file can run no code."""
    if isinstance(plain, list | tuple):
        return tuple(map(unpacked, plain))
    if not isinstance(plain, Mapping):
        return plain
    if "shape" in plain:
        return np.array(plain["values"], _NUMBERS[plain["type"]]).reshape(plain["shape"])
    return _KINDS[plain["kind"]](**{k: unpacked(v) for k, v in plain.items() if k != "kind"})


def document(content: Mapping[str, Any]) -> str:
    """Write content as JSON, with its format and its checksum."""
    text = json.dumps(content, default=_listed, allow_nan=False, separators=(",", ":"))
    header = {"type": _TYPE, "format": FORMAT, "sha256": _checksum(json.loads(text))}
    return f"{json.dumps(header)[:-1]},\n{text[1:]}\n"


def read_document(path: Path) -> dict[str, Any]:
    """Return the content of a file that `document` wrote, if it is intact."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB, so it is not a surrogate.")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its name.") from error
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"it is not complete JSON: {error}") from error
    if not isinstance(content, dict) or content.pop("type", None) != _TYPE:
        raise InputError(f"{path} is not a surrogate. Give a file from `kinetics surrogate train`.")
    if (version := content.pop("format", None)) != FORMAT:
        raise InputError(
            f"{path} has format {version!r}, and this version reads format {FORMAT}. "
            "Upgrade cell-kinetics, or train the surrogate again."
        )
    if content.pop("sha256", None) != _checksum(content):
        raise damaged(path, "its content does not match its checksum")
    return content


def damaged(path: Path, why: str) -> InputError:
    return InputError(f"{path} is damaged ({why}). Copy it again, or train the surrogate again.")


def _listed(array: Any) -> dict[str, Any]:
    return {"type": array.dtype.name, "shape": array.shape, "values": array.ravel().tolist()}


def _checksum(content: Any) -> str:
    """Hash the values and not their spelling, so that a reformatted file still loads."""
    values = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
