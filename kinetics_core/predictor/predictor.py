"""A trained surrogate, ready to be called from a simulation."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import log
from operator import le
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError, suggest
from ..output import write_file
from ..saving.files import File, Readable, Writable
from .band import Band
from .formulas import Network, Scaled, Separate
from .storage import SEAL, listed, packed, unpacked


class OutsideRange(UserWarning):
    """A surrogate was asked about inputs beyond those that it was trained on."""


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """Predicts a model's settled outputs from its inputs.

    `ranges` holds each input's lowest and highest training value, and `errors` each output's
    cross-validated mean absolute error, in its own units. A distilled predictor keeps the
    `teacher` that it imitates, for its bands. `about` records how it was made.

    Inputs are one row, an array (rows, inputs) in the order of `inputs`, or a mapping or DataFrame
    of columns by name. Results are arrays whose last axis follows `outputs`.
    """

    ranges: Mapping[str, tuple[float, float]]
    errors: Mapping[str, float]
    formula: Scaled
    calibration: Band
    teacher: Scaled | None = None
    about: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<surrogate: {', '.join(self.inputs)} → {', '.join(self.outputs)}>"

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self.errors)

    def predict(self, x: Any, warn: bool = True) -> Array:
        """Return the outputs. Inputs outside `ranges` are extrapolated, with an `OutsideRange`."""
        if self._shortcut and (answer := self._shortcut(x)) is not None:
            return answer
        rows, shape = self._rows(x)
        result, outside = np.empty((len(rows), len(self.errors))), False
        for batch in self.formula.batches(len(rows)):
            part = np.asfortranarray(rows[batch], dtype=float)
            outside |= bool(self._outside(part, batch.start).any())
            result[batch] = self.formula(part)
        if outside and warn:
            ranges = ", ".join(f"{n} {a:g} to {b:g}" for n, (a, b) in self.ranges.items())
            text = f"Inputs lie outside the trained ranges ({ranges}); `outside` marks the rows."
            warnings.warn(text, OutsideRange, stacklevel=2)
        return result.reshape(shape)

    __call__ = predict

    def band(self, x: Any) -> tuple[Array, Array]:
        """Return 95% limits of the true outputs. They are calibrated within `ranges` only."""
        rows, shape = self._rows(x)
        low = self.predict(rows, warn=False)
        high, source = low.copy(), self.teacher or self.formula
        for batch in source.batches(len(rows)):
            part = rows[batch].astype(float)
            reach = self.calibration.half_width(source, part)
            centre = source(part) if self.teacher else low[batch].copy()
            low[batch] = np.minimum(low[batch], centre - reach)
            high[batch] = np.maximum(high[batch], centre + reach)
        return low.reshape(shape), high.reshape(shape)

    def outside(self, x: Any) -> Array:
        """Mark the rows in which any input lies outside `ranges`."""
        rows, shape = self._rows(x)
        return self._outside(rows, 0).reshape(shape[:-1])

    def to_json(self) -> str:
        content = {
            "inputs": [{"name": n, "low": a, "high": b} for n, (a, b) in self.ranges.items()],
            "outputs": [{"name": n, "cross_validated_error": e} for n, e in self.errors.items()],
            "about": self.about,
        }
        parts = {name: packed(getattr(self, name)) for name in _PACKED}
        return SEAL.sealed(content | parts, listed) + "\n"

    def save(self, path: Writable, inputs: Iterable[str | Path] = ()) -> None:
        """Write JSON to an open file, or to a path that is none of `inputs`."""
        write_file(path, self.to_json(), inputs)

    @classmethod
    def load(cls, path: Readable) -> Predictor:
        """Read what `save` wrote. A damaged file raises `InputError`."""
        with SEAL.opened(File.of(path, "surrogate")) as content:
            loaded = cls(
                {item["name"]: (item["low"], item["high"]) for item in content["inputs"]},
                {item["name"]: item["cross_validated_error"] for item in content["outputs"]},
                about=content["about"],
                **{name: unpacked(content[name]) for name in _PACKED},
            )
            loaded.predict(loaded._limits)
        return loaded

    @cached_property
    def _limits(self) -> Array:
        """The ranges, with room for the rounding of a number that was written as text."""
        limits = np.array(list(self.ranges.values()), dtype=float).T
        return limits + np.array([[-1e-9], [1e-9]]) * np.abs(limits)

    @cached_property
    def _shortcut(self) -> Callable[[Any], Array | None] | None:
        core = self.formula.core
        if isinstance(core, Separate) and len(self.errors) <= 20:
            core = core.merged()
        return _OneRow(self.formula, core, self._limits).call if type(core) is Network else None

    def _rows(self, x: Any) -> tuple[Array, tuple[int, ...]]:
        """Return inputs as (rows, inputs), and the shape that their outputs should have."""
        try:
            if hasattr(x, "keys"):
                for name in (name for name in self.ranges if name not in x):
                    hint = suggest(name, map(str, x.keys()))
                    raise InputError(f"The input {name!r} is missing. {hint}")
                x = np.stack(np.broadcast_arrays(*(x[name] for name in self.ranges)), axis=-1)
            x = np.asarray(x)
            x = x if x.dtype.kind in "fiu" else x.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Inputs must be numbers, in columns of one length: {error}"
            ) from error
        if x.shape[-1:] != (len(self.ranges),):
            raise InputError(
                f"The inputs are shaped {x.shape}; give {len(self.ranges)} in each row: "
                f"{', '.join(self.ranges)}."
            )
        return x.reshape(-1, x.shape[-1]), (*x.shape[:-1], len(self.errors))

    def _outside(self, rows: Array, first: int) -> Array:
        inside = np.ones(len(rows), dtype=bool)
        for column, low, high in zip(rows.T, *self._limits):
            inside &= (column >= low) & (column <= high)
        if not inside.all():
            for i, j in np.argwhere(~np.isfinite(rows))[:1]:
                raise InputError(
                    f"Row {first + i}: {self.inputs[j]} is {rows[i, j]}; give a finite number."
                )
        return ~inside


_PACKED = ("formula", "calibration", "teacher")
_PLAIN = (float, int)


class _OneRow:
    """A network with its scalings and biases folded into its matrices.

    For one row, the cost is the number of calls into NumPy; this makes two for each layer.
    """

    def __init__(self, formula: Scaled, network: Network, limits: Array) -> None:
        before, after = formula.before, formula.after
        self.low, self.high = limits.tolist()
        self.scales = list(zip(before.origin.tolist(), (before.floor > 0).tolist()))
        layers = [layer.astype(float) for layer in network.layers]
        layers[0][:-1] /= before.span[:, None]
        layers[0][-1] -= before.start @ layers[0][:-1]
        layers[-1] *= after.span
        layers[-1][-1] += after.origin
        self.last = layers[-1].T.copy()
        # An extra unit that is always saturated supplies the next layer's constant 1.
        self.hidden = [np.vstack([w.T, 40 * np.eye(len(w))[-1]]) for w in layers[:-1]]

    def call(self, x: Any) -> Array | None:
        """Answer for a plain row within range; leave anything else to the general path."""
        kind = type(x)
        row: Sequence[float] = x
        if kind is np.ndarray and x.ndim == 1:
            row = x.tolist()
        elif kind is not list and kind is not tuple:
            return None
        if len(row) != len(self.low) or not isinstance(row[0], _PLAIN):
            return None
        try:
            if not (all(map(le, self.low, row)) and all(map(le, row, self.high))):
                return None
        except (TypeError, ValueError):
            return None
        signal: Any = [log(v - o) if logged else v - o for v, (o, logged) in zip(row, self.scales)]
        signal.append(1.0)
        for layer in self.hidden:
            signal = np.tanh(layer.dot(signal))
        return self.last.dot(signal)
