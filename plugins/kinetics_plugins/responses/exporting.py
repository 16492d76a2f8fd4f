"""From a trained surrogate to a predictor that can be saved."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from kinetics_core import Entry, InputError, Results, Trained
from kinetics_core.arrays import Array
from kinetics_core.component import plain
from kinetics_core.predictor import Predictor
from kinetics_core.predictor.band import Band
from kinetics_core.predictor.formulas import Kriging, Network, Scaled, Separate
from kinetics_core.predictor.scaling import Scaling
from kinetics_core.runtime.progress import report_progress
from kinetics_core.surrogate import Runs, predicted_at

from .designs import sobol, towards_zero
from .training import recorded

_LESSONS, _HIDDEN, _STEPS = 4096, (14, 12), 100
#: Beyond this share of a range, misses count by their sizes, so a switch cannot claim every unit.
_KNEE = 0.005
#: The hidden units and steps of one output's own network.
_EACH = (12, 8), 220
#: Such a network is as accurate as its teacher if it is within this share of the teacher's error.
#: Independent errors add in squares, so that raises the error by 5% at most.
_CLOSE = 1 / 3
#: The most outputs times the square of a network's weights: about twelve seconds of training.
_MOST_WORK = 1e6
#: The log midpoint and the exponent of a Hill curve that spans the decades below the top dose.
_BROAD = -3.5, 0.6
_CALIBRATION_RUNS = 1000


def export(
    trained: Results | Entry | Trained, *, distil: bool | None = None, seed: int = 0
) -> Predictor:
    """Return the best of some results, or one surrogate, with its ranges, errors and bands.

    A Gaussian process that wins among several is replaced by networks that imitate it, one for each
    output, if they are as accurate; `distil=False` keeps it. With `distil`, one network, which is
    faster still, takes any winner's place regardless. The stated errors include the networks' mean
    distance from it.
    """
    entry = trained.best() if isinstance(trained, Results) else trained
    fit: object = entry.fit if isinstance(entry, Entry) else entry
    if not isinstance(fit, Trained):
        raise InputError(
            "Only a trained surrogate can be exported; sample the model and train one."
        )
    held_out, spread = recorded(fit), recorded(fit, "spread")
    if held_out is None or spread is None or np.isnan(held_out).any():
        raise InputError(
            f"{fit.model.name} was not fully cross-validated, so its error is unknown. "
            "Train it on its own."
        )
    runs, rng = Runs.of(fit.data), np.random.default_rng(seed)
    misses = held_out - runs.y
    errors = np.abs(misses).mean(axis=0)
    about = {"model": fit.model, "runs": len(runs.x), "table": fit.data.origin.name}
    about |= {"table_sha256": fit.data.origin.checksum, "notes": fit.data.notes}
    some = np.sort(rng.spawn(1)[0].permutation(len(runs.x))[:_CALIBRATION_RUNS])
    band = Band.calibrated(runs.x[some], misses[some], spread[some])
    formula = fit.model.formula
    answer, teacher, student = partial(predicted_at, fit.model, runs), None, None
    contest = distil is None and isinstance(trained, Results) and len(trained) > 1
    if distil or formula is None:
        student = _distilled(runs, answer, rng)
    elif contest and isinstance(formula.core, Kriging):
        student = _matched(runs, formula, band, errors, rng)
    if student:
        teacher, (formula, gaps) = formula, student
        errors, about["distillation_gap"] = errors + gaps, dict(zip(runs.outputs, gaps))
        if teacher is None:  # The network must then answer for the bands too.
            misses = np.abs(misses) + np.abs(formula.batched(runs.x) - answer(runs.x))
            band = Band.calibrated(runs.x[some], misses[some], formula.spread(runs.x)[some])
    assert formula is not None
    return Predictor(
        dict(zip(runs.inputs, zip(runs.x.min(axis=0).tolist(), runs.x.max(axis=0).tolist()))),
        dict(zip(runs.outputs, errors.tolist())),
        formula,
        band,
        teacher,
        plain(about),
    )


def _distilled(
    runs: Runs, answer: Callable[[Array], Array], rng: Generator
) -> tuple[Scaled, Array]:
    """Return a network that imitates `answer`, and its mean distance from it at fresh inputs."""
    from ..surrogates.marquardt import train_network

    x, fresh = _lessons(runs.x, _LESSONS, rng), _lessons(runs.x, _LESSONS // 4, rng)
    before, after = Scaling.even(x[: 3 * _LESSONS // 4]), runs.output_scaling
    hidden = [max(size, len(runs.outputs) + 2) for size in _HIDDEN]
    u = before(x).astype(np.float32)
    layers = train_network(u, after(answer(x)), hidden, _STEPS, rng, _KNEE)
    student = Scaled(before, Network(layers), after)
    return student, np.abs(student(fresh) - answer(fresh)).mean(axis=0)


def _matched(
    runs: Runs, teacher: Scaled, band: Band, errors: Array, rng: Generator
) -> tuple[Scaled, Array] | None:
    """As `_distilled`, with a network for each output; None if they are too far off or too slow."""
    from ..surrogates.marquardt import train_network

    first, second = _EACH[0]
    if len(errors) * (first * (2 * len(runs.inputs) + 1 + second)) ** 2 > _MOST_WORK:
        return None
    x, fresh = (
        np.vstack([_lessons(runs.x, 2 * count // 3, rng), _traces(runs.x, count // 3, rng)])
        for count in (_LESSONS, _LESSONS // 2)
    )
    before, curves = _hill_units(teacher)
    after = teacher.after
    asked, wanted = before(fresh), after(teacher.batched(fresh))
    # Between the levels of a grid, the teacher errs by more than its held-out runs show.
    allowed = _CLOSE * np.maximum(errors, np.median(band.half_width(teacher, fresh), axis=0) / 2.5)
    logs, z = before(np.vstack([x, runs.x])), after(teacher.batched(x))
    members: list[tuple[int, tuple[Array, ...]]] = []
    gaps = np.zeros(len(errors))
    for j in np.argsort(allowed / after.span).tolist():  # The likeliest to fail comes first.
        report_progress("Distilling", len(members), len(errors))
        units = np.tanh(Network((curves[j],))(logs))
        low, span = units.min(axis=0), np.maximum(np.ptp(units, axis=0), 1e-3)
        u = (units[: len(x)] - low) / span
        entry, *rest = train_network(u, z[:, [j]], *_EACH, rng, _KNEE / 10)
        entry = np.vstack([entry[:-1] / span[:, None], entry[-1] - low / span @ entry[:-1]])
        members.append((j, layers := (curves[j], entry, *rest)))
        gaps[j] = np.abs(Network(layers)(asked)[:, 0] - wanted[:, j]).mean() * after.span[j]
        if not gaps[j] <= allowed[j] + 1e-6 * after.span[j]:
            return None
    stacked = tuple(map(np.stack, zip(*(layers for _, layers in sorted(members)))))
    return Scaled(before, Separate(Network(stacked)), after), gaps


def _hill_units(teacher: Scaled) -> tuple[Scaling, Array]:
    """Return log inputs, and each output's first layer: its process's Hill curves, and broad ones.

    A Hill curve is a tanh unit of the log input, and the process is smooth along its own.
    """
    process = teacher.core
    assert isinstance(process, Kriging)
    origin, span = teacher.before.origin, teacher.before.span
    shift = np.maximum(1e-20 * span, 1e-12 * np.abs(origin))
    logs = Scaling(origin - shift, shift / 2, np.log(span), np.ones(len(span)))
    # Far below its midpoint, a curve would be lost in the rounding of single precision.
    own = np.minimum(process.midpoints, 1.0), process.exponents
    midpoints, exponents = (np.hstack([a, np.full_like(a, b)]) for a, b in zip(own, _BROAD))
    slopes = np.tile(np.eye(len(span)), 2) * exponents[:, None] / 2
    layers = np.concatenate([slopes, -(midpoints * exponents)[:, None] / 2], axis=1)
    return logs, layers.astype(np.float32)


def _traces(x: Array, count: int, rng: Generator) -> Array:
    """Spread doses over the decades above zero, where switches lie."""
    points, low, high = sobol(x.shape[1], count, rng), x.min(axis=0), x.max(axis=0)
    return low + np.where(low == 0, 2000 ** (points - 1), points) * (high - low)


def _lessons(x: Array, count: int, rng: Generator) -> Array:
    """Spread inputs as the runs are spread, then towards low doses, and the last quarter evenly."""
    points = sobol(x.shape[1], count, rng)
    low, high = x.min(axis=0), x.max(axis=0)
    like, lows, even = np.split(points, [count // 2, 3 * count // 4])
    like = np.column_stack([np.quantile(column, share) for column, share in zip(x.T, like.T)])
    lows = np.where(low == 0, towards_zero(lows), lows)
    return np.vstack([like, low + np.vstack([lows, even]) * (high - low)])
