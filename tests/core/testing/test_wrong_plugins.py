"""Each check passes a sound plugin, and fails one with the fault that the check is named for."""

from itertools import count
from threading import current_thread, main_thread
from time import sleep
from unittest import SkipTest

import attrs
import numpy as np
import pytest

from kinetics_core import (
    Criterion,
    Declined,
    Derived,
    Fit,
    InputError,
    Model,
    Parameter,
    Plan,
    Simulator,
)
from kinetics_core.testing import CheckFailed, checks_for
from kinetics_plugins.estimators.least_squares import LeastSquares
from kinetics_plugins.surrogates.linear import Linear

CALLS, SCRATCH = count(1), {}


def cargo():
    """A field that keeps its owner from being pickled."""
    return attrs.field(default=None, repr=False)


@attrs.frozen
class Decay(Model):
    """Cells die, half of those left being in each later generation; `fault` spoils it."""

    fault: str = ""
    extra: object = cargo()
    assay = "generation-counts"
    vectorised = True

    @property
    def parameters(self):
        both = (Parameter("founders", 100, 1, 1e6), Parameter("rate", 0.01, 1e-4, 1))
        return both + both[:1] * (self.fault == "declares-parameters")

    def predict(self, values, design):
        time, rate = design["time"], values["rate"]
        pooled = design["pooled"] & (self.fault != "pooled-generation")
        share = 0.5 ** (design["generation"] + 1) * (1 + pooled)
        match self.fault:
            case "finite-rows":
                share = np.where(time > 0, share, np.nan)
            case "deterministic":
                share = share * (1 + 1e-6 * next(CALLS))
            case "threads":
                SCRATCH["rate"] = rate
                sleep(0.002)
                rate = SCRATCH["rate"]
            case "leaves-inputs":
                time /= 24
            case "shuffled-rows":
                time = np.sort(time)
            case "repeated-rows":
                _, row, copies = np.unique(time, return_inverse=True, return_counts=True)
                share = share / copies[row]
            case "omitted-rows":
                time = time - time.min()
            case "vectorised":
                rate = np.mean(rate)
            case "refits":  # No search finds its way over so rough a surface.
                share = share * (1.1 + np.sin(1e6 * rate * time))
        return values["founders"] * share * np.exp(-rate * time)

    def bind(self, design):
        def evaluate(values, varied, accuracy):
            founders, rate = values.T[..., None]
            counts = self.predict({"founders": founders, "rate": rate}, design)
            counts = counts * (1.01 if self.fault == "bind-matches-predict" else 1)
            slope = -design["time"] * counts * (1.05 if self.fault == "jacobian" else 1)
            return np.stack([counts, counts / founders, slope], axis=1)

        return evaluate

    def guesses(self, data):
        return [{"rate": np.nan if self.fault == "guesses" else 0.02}]

    def canonical(self, values):
        return {**values, "rate": 0.5} if self.fault == "canonical" else values

    def derived(self, values, data):
        rate = np.max(values["rate"]) if self.fault == "derived" else values["rate"]
        return [Derived("half_life", np.log(2) / rate)]


@attrs.frozen
class Counter(Simulator):
    """Poisson counts; `fault` spoils them."""

    fault: str = ""
    extra: object = cargo()
    assay = "generation-counts"

    def simulate(self, model, values, design, rng):
        means = model.predict(values, design)
        match self.fault:
            case "finite-rows":
                means = means[1:]
            case "repeats":
                rng = np.random.default_rng(next(CALLS))
            case "varies":
                rng = np.random.default_rng(0)
            case "leaves-inputs":
                values["founders"] = round(values["founders"])
            case "averages-to-model":
                means = 1.02 * means
        return rng.poisson(np.maximum(means, 0))


@attrs.frozen
class Search(LeastSquares):
    """Least squares; `fault` spoils it."""

    fault: str = ""
    extra: object = cargo()

    def fit(self, problem, rng):
        match self.fault:
            case "returns-fit":
                return super().fit(problem, rng).x
            case "finds-curve":
                return Fit(problem, problem.guesses()[0], self)
            case "repeats":
                fit = super().fit(problem, rng)
                return attrs.evolve(fit, x=fit.x + 1e-6 * next(CALLS))
            case "leaves-inputs":
                problem.data.observed.round(out=problem.data.observed)
            case "respects-bounds" | "respects-fixed":
                problem = attrs.evolve(problem, settings={})
            case "nothing-free":
                problem.lower.min()
        return super().fit(problem, rng)

    def refit(self, problem, start, rng):
        return super().refit(problem, start, rng) if self.fault != "refits" else None


@attrs.frozen
class Misfit(Criterion):
    """The sum of squares with a charge for each parameter; `fault` spoils it."""

    fault: str = ""
    extra: object = cargo()

    def score(self, fit, rng):
        if fit.n_parameters is None and self.fault != "scores-or-declines":
            return Declined("it has no parameter count")
        score = fit.rss + fit.n_parameters
        match self.fault:
            case "finite-score":
                return np.nan
            case "repeats":
                return score + next(CALLS)
            case "leaves-inputs":
                fit.residuals.sort()
            case "lower-is-better":
                return -score
            case "charges-parameters":
                return fit.rss - 10 * fit.n_parameters
        return score


@attrs.frozen
class Plane(Linear):
    """Linear regression; `fault` spoils it."""

    fault: str = ""
    extra: object = cargo()

    def trained(self, data, rng):
        match self.fault:
            case "trains-a-copy":
                object.__setattr__(self, "learnt", super().trained(data, rng).learnt)
                return self
            case "repeats":
                data = data.observing(data.observed + 1e-6 * next(CALLS))
            case "learns":
                data = data.observing(rng.permutation(data.observed))
        return super().trained(data, rng)

    def predict(self, values, design):
        found = super().predict(values, design)
        match self.fault:
            case "finite-rows":
                return found[:, None]
            case "threads":
                return found + (current_thread() is not main_thread())
            case "deterministic":
                return found + 1e-6 * next(CALLS)
            case "leaves-inputs":
                design["a"] += 1
            case "shuffled-rows":
                return np.sort(found)
            case "repeated-rows":
                return found[np.sort(np.unique(found, return_index=True)[1])]
            case "omitted-rows":
                return found - found.mean()
        return found


SOUND = (Decay, Counter, Search, Misfit, Plane)
EVERY = [(cls, check.name) for cls in SOUND for check in checks_for(cls())]


def check_named(component, name, *data, **options):
    (check,) = (c for c in checks_for(component, *data, **options) if c.name == name)
    return check


def spoilt(cls, name):
    if name == "describes-itself":
        return type("Undocumented", (cls,), {})()
    return cls(extra=lambda: None) if name in ("pickles", "saves") else cls(fault=name)


@pytest.mark.parametrize("cls", SOUND)
def test_a_sound_plugin_passes_with_nothing_skipped(cls):
    assert [o.reason for c in checks_for(cls()) if (o := c.outcome()).status != "passed"] == []


@pytest.mark.parametrize(("cls", "name"), EVERY)
def test_a_fault_fails_the_check_of_its_name(cls, name):
    with pytest.raises(CheckFailed, match=f":{name} failed"):
        check_named(spoilt(cls, name), name)()


def test_a_wrong_slope_is_reported_with_its_parameter_and_row():
    status, reason = check_named(Decay("jacobian"), "jacobian").outcome()
    assert status == "failed"
    assert "along rate" in reason and "time=" in reason


def test_a_skip_gives_its_reason(registry):
    with pytest.raises(SkipTest, match="it has no `canonical` of its own"):
        check_named(registry.create("model", "differentiation"), "canonical")()


@attrs.frozen
class Glow(Model):
    """A model of an assay that is not installed."""

    level: float = 1.0
    column: str = "time"
    assay = "glow"
    parameters = (Parameter("rate", 0.02, 1e-4, 1),)

    def predict(self, values, design):
        return self.level * np.exp(-values["rate"] * design[self.column])


@attrs.frozen
class Fussy(Criterion):
    """Declines what it is not meant for, and has its sign reversed."""

    needs: str

    def score(self, fit, rng):
        suits = fit.n_free and {"draws": fit.samples is not None}.get(self.needs)
        return -fit.rss if suits else Declined(f"it needs {self.needs}")


def test_no_plugin_passes_because_nothing_could_be_tried():
    def failures(plugin):
        return {
            c.name: o.reason for c in checks_for(plugin) if (o := c.outcome()).status == "failed"
        }

    assert not failures(Glow())
    assert "nan at time=0" in failures(Glow(np.nan))["finite-rows"]
    assert "Give checks_for a dataset" in failures(Glow(column="depth"))["finite-rows"]
    assert list(failures(Fussy("draws"))) == ["lower-is-better"]
    assert "declines all fits" in failures(Fussy("another assay"))["lower-is-better"]


def test_the_callers_plan_model_and_values_are_used(registry):
    # The fault shows at time 0 alone.
    assert check_named(Decay("finite-rows"), "finite-rows", Plan([24, 48])).outcome() == (
        "passed",
        "",
    )
    # A bias of 2% is lost in the noise of a few cells.
    biased, model = Counter("averages-to-model"), Decay()
    for founders, status in ((300, "passed"), (1e5, "failed")):
        check = check_named(biased, "averages-to-model", model=model, values={"founders": founders})
        assert check.outcome().status == status


def test_a_dataset_is_cut_down_to_what_the_model_predicts(registry):
    table = registry.simulate("birth-death", times=[0, 24, 48, 72], seed=1)
    data = registry.read(table)
    assert "dead" in data["status"]
    assert {check.outcome().status for check in checks_for(Decay(), data)} == {"passed"}


@pytest.mark.parametrize(("thing", "advice"), [(Decay, r"Decay\(\)"), ("cyton", "none of these")])
def test_what_cannot_be_checked_is_refused(thing, advice):
    with pytest.raises(InputError, match=advice):
        checks_for(thing)
