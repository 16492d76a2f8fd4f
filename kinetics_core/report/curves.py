"""Curves and other arrays as the columns of one tidy table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..arrays import Array


def stacked(parts: Iterable[Mapping[str, Any]]) -> dict[str, Array]:
    """Join tables of the same columns. A single value stands for every row of its part."""
    columns: dict[str, list[Array]] = {}
    for part in parts:
        for name, column in zip(part, np.broadcast_arrays(*part.values())):
            columns.setdefault(name, []).append(column.ravel())
    return {name: np.concatenate(pieces) for name, pieces in columns.items()}
