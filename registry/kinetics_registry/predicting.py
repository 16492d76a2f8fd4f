"""Predictions from a model's name and values, or from saved results."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from kinetics_core import InputError, Results
from kinetics_core.options import Option, checked, option, options_of
from kinetics_core.prediction.asking import Asked

from .catalog import Catalog
from .planning import Prediction, planned, predicted_table
from .running import load_results


@attrs.frozen
class _Saved(Asked):
    times: tuple[float, ...] = option(
        (), "The harvest times; from results, by default their own.", metavar="0,24,48", minimum=0
    )
    out: Path | None = option(None, "Draw the prediction over the data here.", metavar="DIR")


def predicting_options() -> dict[str, dict[str, Option]]:
    saved = options_of(_Saved)
    experiment = options_of(Prediction) | {"times": saved["times"]}
    return {
        "the experiment": experiment,
        "from saved results": {name: o for name, o in saved.items() if name not in experiment},
    }


def is_saved(subject: Any) -> bool:
    """Tell results, their file or their folder from a model."""
    if isinstance(subject, str | os.PathLike):
        return os.fspath(subject).lower().endswith(".json") or os.path.isfile(
            os.path.join(subject, "results.json")
        )
    return isinstance(subject, Results | bytes | io.IOBase)


def from_model(
    catalog: Catalog, model: Any, values: Mapping[str, float] | None, given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, float]]:
    """Return a model's expectations, and all the values that they come from."""
    given = {"times": (), **given}
    asked = Prediction(**checked(given, options_of(Prediction), "Predicting from a model has"))
    model, full, data = planned(catalog, model, values, asked)
    return predicted_table(model, full, data), full


def from_results(
    catalog: Catalog, saved: Any, values: Mapping[str, float] | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return what saved fits expect, with 95% limits; with `out`, draw it too."""
    from kinetics_core.report.curves import stacked

    if values:
        raise InputError("Saved results have their own values; set none.", option="values")
    known = options_of(_Saved) | {"concentrations": options_of(Prediction)["concentrations"]}
    given = dict(checked(given, known, "Predicting from results has"))
    concentrations = given.pop("concentrations", ())
    asked = _Saved(**given)
    results = saved if isinstance(saved, Results) else load_results(catalog, saved, ())
    forecasts = asked.forecasts(results)
    table = stacked(
        f.table(f.planned(time=asked.times, concentration=concentrations)) for f in forecasts
    )
    if asked.out is not None:
        from kinetics_core.report.sections.predictions import save_predictions

        save_predictions(asked.out, results, forecasts, asked.times, table)
    return table
