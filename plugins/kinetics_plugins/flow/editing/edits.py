"""The changes to a study's options that each gesture stands for."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .survey import Survey

Options = Mapping[str, Any]


def _names(survey: Survey, well: int) -> list[str]:
    """The keys of `per_well` that reach a well, the last of which prevails."""
    file = survey.samples.wells[well].file
    return list(dict.fromkeys([file.file.name, file.label, survey.keys[well]]))


def own_options(options: Options, survey: Survey, well: int) -> dict[str, Any]:
    said = options.get("per_well", {})
    return {k: v for key in _names(survey, well) for k, v in said.get(key, {}).items()}


def _without(options: Options, name: str, keys: Sequence[str] | None) -> dict[str, dict[str, Any]]:
    left = {
        key: {k: v for k, v in own.items() if k != name or (keys is not None and key not in keys)}
        for key, own in options.get("per_well", {}).items()
    }
    return {key: own for key, own in left.items() if own}


def for_well(options: Options, survey: Survey, well: int, name: str, value: Any) -> Options:
    """Set a gate or the undivided position in one well. With None, it follows the others again."""
    key = survey.keys[well]
    per_well = _without(options, name, _names(survey, well) if value is None else [key])
    if value is not None:
        per_well[key] = {**per_well.get(key, {}), name: value}
    return {"per_well": per_well}


def for_all(options: Options, name: str, gate: Any) -> Options:
    """Set a gate in every well, also in those that had their own. With None, it is found anew."""
    return {name: gate, "per_well": _without(options, name, None)}


def for_harvest(options: Options, survey: Survey, well: int, place: float | None) -> Options:
    """Set the undivided position in all wells of one's harvest, since dye fades between them."""
    times, given = survey.samples.time, options.get("undivided")
    places = given if isinstance(given, Mapping) else {times.min(): given}
    places = {float(time): at for time, at in places.items()} | {float(times[well]): place}
    keys = [key for i in (times == times[well]).nonzero()[0] for key in _names(survey, i)]
    return {
        "undivided": {repr(t).removesuffix(".0"): at for t, at in places.items() if at is not None},
        "per_well": _without(options, "undivided", keys),
    }


def for_populations(options: Options, known: Iterable[str], chosen: Mapping[str, str]) -> Options:
    """Analyse the `chosen` names, which go by path. The others' own gates go with them."""
    gone = tuple(f", {path}" for path in known if path not in chosen)
    kept = {key: own for key, own in options.get("per_well", {}).items() if not key.endswith(gone)}
    return {"population": list(chosen.values()), "per_well": kept}


def on_files_scale(survey: Survey, brightness: float) -> float:
    steps = survey.viewer.steps
    return float(f"{steps * math.log10(brightness) if steps else brightness:.5g}")
