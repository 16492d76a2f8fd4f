"""A model's values for one treatment, with their precision, and what they predict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

from ..arrays import Array, label_rows
from ..dataset import Dataset
from ..errors import InputError, suggest
from ..fitting.levels import at_levels
from ..inference.plausible import best_overall
from ..model import Accuracy, Model, WrappedModel
from .dosing import Recipe

if TYPE_CHECKING:
    from ..results import Entry, Results

#: How far a drug typically moves a parameter, in search coordinates: about 30%. An effect that the
#: data leave less sure than this is shrunk, or parameters that trade off would be added as noise.
_TYPICAL_EFFECT = 0.3
MOST_ROWS = 1_000_000


@attrs.frozen(eq=False)
class Forecast:
    """Coordinates `x`, like those of `entry`, that describe the treatment `name`."""

    name: str
    entry: Entry
    x: Array
    covariance: Array
    #: False for a condition's own fit, and true if it was put together from other conditions.
    blended: bool = False

    def model_and_data(self, data: Dataset | None = None) -> tuple[Model, Dataset]:
        """Return the model inside any wrappers, with data as it knows them."""
        model, data = self.entry.fit.model, self.entry.fit.data if data is None else data
        while isinstance(model, WrappedModel):
            data = model.inner_data(data)
            model = model.inner
        return model, data

    def planned(self, **axes: Sequence[float]) -> Dataset:
        """Lay out the fitted experiment, one well a point, at other times or concentrations."""
        data = self.model_and_data()[1]
        design = dict(data.points[0])
        for axis, values in axes.items():
            if not len(values):
                continue
            if axis not in design:
                raise InputError(f"These data have no {axis} to predict at.", option=f"{axis}s")
            rest = [column for name, column in design.items() if name != axis]
            first = label_rows(*rest)[0] if rest else np.zeros(1, int)
            if len(first) * len(values) > MOST_ROWS:
                raise InputError(f"Predict at most {MOST_ROWS:,} rows at once.", option=f"{axis}s")
            design = {name: np.tile(column[first], len(values)) for name, column in design.items()}
            design[axis] = np.repeat(np.asarray(values, dtype=float), len(first))
        unit = label_rows(*(design[n] for n in ("time", "concentration") if n in design))[1]
        named = {"condition": np.full(len(unit), self.name), "replicate": np.full(len(unit), "1")}
        empty = np.full(len(unit), np.nan)
        return Dataset(data.assay, named | design, empty, unit, data.design_columns, data.meta)

    def linearised(self, planned: Dataset) -> tuple[Array, Array]:
        """Return the expectations, and their slopes (rows, k) along k independent errors."""
        problem, model = self.entry.whole.problem, self.model_and_data()[0]
        own = np.array([problem.names.index(p.name) for p in model.parameters], dtype=int)
        values, chain = problem.coordinates.decode(self.x[None])
        values = np.ascontiguousarray(values[:, own])
        evaluate = at_levels(model, self.entry.fit.data).bind(planned.design)
        with np.errstate(all="ignore"):
            expected = evaluate(values, None, Accuracy.EXACT)[0, 0]
            found = evaluate(values, problem.coordinates.varied[own], Accuracy.FIT)[0, 1:]
        if not np.isfinite(expected).all():
            raise InputError(f"{self.entry.model} has no finite prediction that far from its data.")
        slopes = chain[0, 1:, 1 + own].T @ np.nan_to_num(found)
        variances, directions = np.linalg.eigh(self.covariance)
        return expected, slopes.T @ directions * np.sqrt(np.maximum(variances, 0))

    def table(self, planned: Dataset) -> dict[str, Array]:
        """Return the assay's own table of expectations, with their pointwise 95% limits."""
        expected, errors = self.linearised(planned)
        entry = self.entry
        if self.blended or entry.fit.model.unwrapped is not entry.fit.model:
            half_width = 1.96 * np.linalg.norm(errors, axis=1)
            low = np.maximum(expected - half_width, 0 if expected.min() >= 0 else -np.inf)
            high = expected + half_width
        else:
            low, high = entry.whole.uncertainty.band(planned.design, entry.condition)
        empty, table, lows, highs = (
            dict(planned.assay.table(planned.observing(values)))
            for values in (planned.observed, expected, low, high)
        )
        filled = [n for n, c in empty.items() if c.dtype.kind == "f" and np.isnan(c).all()]
        for name in filled:
            prefix = "" if name == filled[0] else f"{name}_"
            table |= {f"{prefix}low": lows[name], f"{prefix}high": highs[name]}
        table.pop("replicate", None)
        names = table.pop("condition")
        return {"condition": names, "model": np.full(len(names), entry.model), **table}


def fitted_forecast(results: Results, condition: str, model: str | None = None) -> Forecast:
    """Predict a condition from its own fit: by default, the best one."""
    fits = {entry.model: entry for entry in results.fits_to(condition)}
    if model is not None and model not in fits:
        raise InputError(f"{model!r} was not fitted. {suggest(model, fits)}", option="use")
    entry = fits[model] if model else results.best(condition)
    return Forecast(condition, entry, *_estimate(entry))


def blended_forecast(results: Results, recipe: Recipe, model: str | None = None) -> Forecast:
    """Add drugs' effects on each parameter, on scales where ratios multiply."""
    entries = _common_fits(results, [*recipe.untreated, *recipe.effects], model)
    points, covariances = zip(*(_estimate(entries[name]) for name in recipe.untreated))
    base, unsure = np.mean(points, axis=0), np.sum(covariances, axis=0) / len(points) ** 2
    x, identity = base.copy(), np.eye(len(base))
    kept, covariance = identity.copy(), np.zeros_like(identity)

    def shrinkage(spread: Array) -> Array:
        return np.linalg.inv(identity + spread / _TYPICAL_EFFECT**2)

    for name, share in recipe.effects.items():
        point, own = _estimate(entries[name])
        weight = share * shrinkage(own + unsure)
        x += weight @ (point - base)
        kept -= weight
        covariance += weight @ own @ weight.T
    covariance += kept @ unsure @ shrinkage(unsure) @ kept.T
    entry = entries[recipe.untreated[0]]
    box = entry.whole.problem.coordinates
    return Forecast(recipe.name, entry, np.clip(x, box.lower, box.upper), covariance, blended=True)


def _estimate(entry: Entry) -> tuple[Array, Array]:
    """Return one condition's coordinates in its fit, and their covariance."""
    fit = entry.whole
    if not entry.parameters:
        raise InputError(
            "These results hold no fitted parameters; use `kinetics surrogate predict`."
        )
    index = fit.problem.index[fit.position(entry.condition)]
    if not len(index):
        return fit.x, np.zeros((0, 0))
    return fit.x[index], fit.uncertainty.covariance[np.ix_(index, index)]


def _common_fits(results: Results, names: Sequence[str], model: str | None) -> Mapping[str, Entry]:
    """Choose the model with the best summed score among those that fit all with the same names."""
    by_model: dict[str, dict[str, Entry]] = {}
    for name in names:
        for entry in results.fits_to(name):
            by_model.setdefault(entry.model, {})[name] = entry
    usable = {
        label: fits
        for label, fits in by_model.items()
        if len(fits) == len(set(names)) and len({e.whole.problem.names for e in fits.values()}) == 1
    }
    if not usable or (model is not None and model not in usable):
        raise InputError(
            f"{model or 'No model'} was {'not ' * bool(model)}fitted with the same parameters to "
            f"all of {', '.join(names)}. {suggest(model or '', usable)}",
            option="use",
        )
    return usable[model or best_overall(results, (e for m in usable.values() for e in m.values()))]
