"""Names for the array shapes that the interfaces exchange, and rows grouped by a label."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: Columns of equal length that say where to predict, such as `time` and `generation`.
Design: TypeAlias = Mapping[str, Array]

#: Parameter values by name: numbers, or arrays that broadcast together.
Values: TypeAlias = Mapping[str, Any]

#: A batch of vectors with their derivatives, shaped (batch, 1 + parameters, length).
#: `[:, 0]` holds the values and `[:, 1 + i]` their slopes along parameter `i`.
WithJacobian: TypeAlias = NDArray[Any]


def label_rows(*columns: Array) -> tuple[Array, Array]:
    """Number the distinct rows of some columns in sorted order.

    Returns the first row with each number, and every row's number.
    """
    order = np.lexsort(columns[::-1])
    fresh = np.zeros(len(order), dtype=bool)
    fresh[:1] = True
    for column in columns:
        ordered = column[order]
        fresh[1:] |= ordered[1:] != ordered[:-1]
    labels = np.empty(len(order), dtype=np.intp)
    labels[order] = np.cumsum(fresh) - 1
    return order[fresh], labels


def rows_by_label(labels: Array) -> list[Array]:
    """Return the rows that have each of the labels 0, 1, …"""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def runs_of(labels: Array) -> list[slice]:
    """Return each run of neighbouring rows that have one label."""
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return list(map(slice, edges, edges[1:]))


def sums_by_label(labels: Array, rows: Array) -> Array:
    """Return the sum of the rows that have each of the labels 0, 1, …"""
    count, width = labels.max(initial=0) + 1, rows.shape[-1]
    cells = labels[..., None] * width + np.arange(width)
    return np.bincount(cells.ravel(), rows.ravel(), count * width).reshape(count, width)


def means_among(labels: Array, values: Array, among: Array) -> Array:
    """Return each label's mean over the rows `among` that have a value; NaN if there are none."""
    among = among & ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(labels, np.where(among, values, 0)) / np.bincount(labels, among)


def texts(items: Iterable[str]) -> tuple[str, ...]:
    """Convert an attrs field to a tuple of text."""
    return tuple(items)


def design_size(design: Design) -> int:
    """Return the number of rows in a design."""
    return len(next(iter(design.values())))
