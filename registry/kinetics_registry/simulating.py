"""Simulated experiments and recovery studies, with components given by name or as objects."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from kinetics_core import InputError, Model, Simulator, TreeSimulator
from kinetics_core.component import Spec
from kinetics_core.fitting.recovery import Experiment, Trial, check_size, recovery, run_trials
from kinetics_core.options import Option, option, options_of
from kinetics_core.output import as_columns
from kinetics_core.runtime.streams import stream
from kinetics_core.simulator import check_suited

from .catalog import Catalog
from .composition import compose
from .planning import Prediction, planned

if TYPE_CHECKING:
    import pandas as pd

#: Tried before any others, in this order, when no simulator is named.
_PREFERRED = ("agents", "poisson")
#: The measurement that a recovery study assumes, where the simulator has it and none is given.
_TYPICAL = {"well_noise": 0.07, "events": 5000}


@attrs.frozen
class Simulation(Prediction):
    """An experiment to simulate."""

    replicates: int = option(1, "Wells at each time and dose.")
    simulator: Spec | None = option(
        None, "The simulator, such as agents:well_noise=0.07,events=5000.", kind="simulator"
    )
    dead: bool = option(True, "Count dead cells, if the model has them.")


@attrs.frozen
class Recovery(Simulation):
    """An experiment to simulate and fit many times."""

    replicates: int = option(3, "Wells at each time and dose.")
    dead: bool = option(False, "Count dead cells too.")


def experiment(
    catalog: Catalog, model: Any, values: Mapping[str, float] | None, **options: Any
) -> Experiment:
    """Set up an experiment. `options` are the fields of a `Simulation`, and the simulator's."""
    asked = Simulation(
        **{key: options.pop(key) for key in options_of(Simulation) if key in options}
    )
    model, full, layout = planned(catalog, model, values, asked)
    if not asked.dead and "status" in layout.columns:
        layout = layout.take(layout["status"] != "dead")
    return Experiment(model, full, layout, _simulator(catalog, asked.simulator, model, options))


def _simulator(catalog: Catalog, spec: Any, model: Model, options: dict[str, Any]) -> Simulator:
    if spec is None:
        spec = _first_suited(catalog, model)
    simulator: Simulator = catalog.create("simulator", spec, **options)
    check_suited(simulator, model)
    return simulator


def _first_suited(catalog: Catalog, model: Model) -> Simulator:
    names = catalog.names("simulator")
    for name in dict.fromkeys([*(name for name in _PREFERRED if name in names), *names]):
        try:
            simulator: Simulator = catalog.create("simulator", name)
        except Exception as error:  # A broken plugin must not stand in the way of the others.
            catalog.record(str(error))
            continue
        if not simulator.unsuited(model):
            return simulator
    raise InputError(
        f"No installed simulator can run {model.name!r}; `kinetics predict` gives its expectation."
    )


def simulated_table(setup: Experiment, seed: int = 0, trees: bool = False) -> Mapping[str, Any]:
    """Return the columns that `kinetics simulate` prints, or those of the same cells' trees."""
    check_size(1, seed)
    rng = stream(seed, "simulate")
    if not trees:
        return setup.layout.assay.table(setup.simulated(rng))
    if not isinstance(setup.simulator, TreeSimulator):
        raise InputError(
            f"Simulator {setup.simulator.name!r} follows no single cells, so it has no family "
            "trees. They need a model that declares its fates and lifetimes."
        )
    return setup.simulator.trees(setup.model, setup.values, setup.design, rng)


def experiments(
    catalog: Catalog,
    model: Any,
    values: Mapping[str, float] | None,
    plans: Mapping[str, Mapping[str, Any]] | None = None,
    **base: Any,
) -> dict[str, Experiment]:
    """Set up the plans of a recovery study: `base`, and each of `plans` as changes to it."""
    setups, usual = {}, {k: o.default for k, o in options_of(Recovery).items() if not o.required}
    for name, changes in {"base": {}, **(plans or {})}.items():
        given = {**usual, **base, **changes}
        setup = experiment(catalog, model, values, **given)
        if given["dead"] and "dead" not in setup.model.statuses:
            raise InputError(f"Plan {name!r} counts dead cells, but {setup.model.name!r} has none.")
        spec, simulator = given.get("simulator"), setup.simulator
        if not isinstance(spec, Simulator):
            stated = {*given, *(spec if isinstance(spec, Mapping) else ())}
            typical = (_TYPICAL.keys() & attrs.fields_dict(type(simulator))) - stated
            simulator = catalog.create("simulator", simulator, **{k: _TYPICAL[k] for k in typical})
        # A fit to dead cells allows for their disintegration, so the truth needs a value for it.
        adapted = setup.model.adapted(setup.layout) if given["dead"] else setup.model
        setups[name] = Experiment(adapted, adapted.complete(values or {}), setup.layout, simulator)
    return setups


def recovery_table(
    catalog: Catalog,
    setups: Mapping[str, Experiment],
    datasets: int = 100,
    seed: int = 0,
    jobs: int = 1,
    fitting: Mapping[str, Any] | None = None,
) -> dict[str, list[Any]]:
    """Run a recovery study. `fitting` holds the options of `fit`, and perhaps another `model`."""
    check_size(datasets, seed)
    options = dict(fitting or {})
    fitted = options.pop("model", None)
    trials, truths = [], []
    for name, setup in setups.items():
        example = setup.simulated(stream(seed, "example"))
        study = compose(catalog, example, [fitted or setup.model], {"seed": seed, **options})
        study.problem(study.candidates[0], study.data)  # Refuse too small a plan now.
        truths.append(setup.truth(study.data))
        trials += [Trial(setup, {name: study}, seed, str(i)) for i in range(datasets)]
    found, rows = run_trials(trials, jobs), []
    for name, truth in zip(setups, truths):
        outcomes = [outcome[name] for outcome in found if name in outcome]
        rows += [{"plan": name, **row} for row in recovery(truth, outcomes, study.intervals)]
    if not rows:
        raise InputError("The fitted model has no free parameter with a true value to recover.")
    return as_columns(rows)


def simulate(
    catalog: Catalog, model: Any, values: Any, seed: int = 0, trees: bool = False, **plan: Any
) -> pd.DataFrame:
    """Do the work of `Registry.simulate`."""
    import pandas as pd

    trees = Option(name="trees", type=bool).checked(trees)
    setup = experiment(catalog, model, values, **plan)
    return pd.DataFrame(dict(simulated_table(setup, seed, trees)), copy=False)


def recover(
    catalog: Catalog,
    model: Any,
    values: Any,
    plans: Mapping[str, Mapping[str, Any]] | None = None,
    datasets: int = 100,
    seed: int = 0,
    jobs: int = 1,
    fit: Mapping[str, Any] | None = None,
    **base: Any,
) -> pd.DataFrame:
    """Do the work of `Registry.recover`."""
    import pandas as pd

    setups = experiments(catalog, model, values, plans, **base)
    return pd.DataFrame(recovery_table(catalog, setups, datasets, seed, jobs, fit))
