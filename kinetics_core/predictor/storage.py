"""Formulas as plain data, for a sealed JSON document."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ..saving import format_1
from ..saving.sealed import Seal
from .band import Band
from .formulas import Ensemble, Forest, Kriging, Network, Scaled, Separate, SupportVectors
from .scaling import Scaling

SEAL = Seal(
    "cell-kinetics surrogate",
    "it is not a surrogate. Give a file from `kinetics surrogate train`.",
    "Copy it again, or train the surrogate again.",
    format_1.surrogate,
    unordered=True,
)
_PARTS: tuple[Any, ...] = (
    Band,
    Ensemble,
    Forest,
    Kriging,
    Network,
    Scaled,
    Scaling,
    Separate,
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


def listed(array: Any) -> dict[str, Any]:
    """Spell out an array, so that any language can read it."""
    return {"type": array.dtype.name, "shape": array.shape, "values": array.ravel().tolist()}
