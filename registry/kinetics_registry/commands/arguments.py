"""Arguments that several commands share."""

import argparse
import json
from pathlib import Path
from typing import Any

from kinetics_core.command import assignments, names, number, numbers
from kinetics_core.errors import InputError

from ..model_files import ModelFile

COMPONENT_HELP = "a name, with any options as NAME:key=value,key=value"
MODEL_HELP = f"{COMPONENT_HELP}; or a file, as FILE.py or FILE.py:Class"


def component(text: str) -> str | dict[str, Any]:
    """Parse `name` or `name:key=value,key=value`. Values are JSON where they can be."""
    if "=" not in text:
        return text
    head, _, tail = text.partition("=")
    name, _, key = head.rpartition(":")
    if not name:
        raise InputError(f"{text!r} has options but no name; write NAME:key=value.")
    return {"use": name} | {k: _value(v) for k, v in assignments([f"{key}={tail}"]).items()}


def model(text: str) -> str | ModelFile | dict[str, Any]:
    """Parse a component whose name may also be `my.py` or `my.py:Class`."""
    spec = text if ModelFile.parse(text) and Path(text).exists() else component(text)
    if isinstance(spec, str):
        return ModelFile.parse(spec) or spec
    return spec | {"use": ModelFile.parse(spec["use"]) or spec["use"]}


def models(text: str) -> list[Any]:
    """Parse a list such as `cyton,my.py`."""
    return [model(item) for item in names(text)]


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def values(items: list[str]) -> dict[str, float]:
    """Parse items such as `cycle=9`."""
    return {name: number(text) for name, text in assignments(items).items()}


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a table, workbook, plate export or sample sheet")
    add = parser.add_argument_group("reading").add_argument
    add("--condition", action="append", metavar="NAME", help="keep only this one; repeatable")
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="RULE",
        help="leave out a condition (NAME), a harvest (time=100) or a well "
        "(condition=NAME,time=48,replicate=2); repeatable",
    )
    add("--reader", type=component, help=f"instead of recognising the layout: {COMPONENT_HELP}")
    add("--assay", metavar="KIND", help="refuse any other kind of data")
    add("--layout", metavar="MAP", help="the plate map of a plate export")
    add("--dye", metavar="CHANNEL", help="the division dye's channel, for a sample sheet")
    add("--log10", action="store_true", help="event files hold log10 values")
    add(
        "--first-generation",
        type=int,
        choices=(0, 1),
        help="in a table that starts at generation 1, how many times those cells have divided",
    )


def reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options of `Registry.read`."""
    keys = ["condition", "exclude", "reader", "assay", "layout", "dye", "log10", "first_generation"]
    return {key: getattr(arguments, key) for key in keys}


def add_plan(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=model, help=MODEL_HELP)
    add("--set", action="extend", nargs="+", default=[], metavar="NAME=VALUE", help="parameters")
    add("--times", type=numbers, required=True, metavar="0,24,48", help="harvest times")
    add("--last-generation", type=int, default=8, metavar="N", help="pools all later ones (8)")
    add("--concentrations", type=numbers, default=[], metavar="0,10", help="for cytotoxicity")
    add("--lifetime", type=component, metavar="FAMILY", help="the family of the waiting times")


def plan(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the fields of a `Plan`, but for its times."""
    return {key: getattr(arguments, key) for key in ("last_generation", "concentrations")}


def add_fitting(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("fitting").add_argument
    several: dict[str, Any] = {"action": "append", "default": []}
    add("--lifetime", type=component, metavar="FAMILY", help="the family of the waiting times")
    add("--noise", type=component, help=COMPONENT_HELP)
    add("--estimator", type=component, help=COMPONENT_HELP)
    add("--criteria", type=names, metavar="A,B", help="the first one ranks")
    add("--fix", **several, metavar="NAME=VALUE", help="hold a parameter; repeatable")
    add("--bound", **several, metavar="NAME=LOW:HIGH", help="either end may be empty; repeatable")
    add("--start", **several, metavar="NAME=VALUE", help="search near this value; repeatable")
    add("--tie", **several, metavar="NAME=FORMULA", help="as death_sd=0.5*death_mean; repeatable")
    add("--share", **several, metavar="NAME", help="fit jointly, with one value; repeatable")
    add("--control", metavar="NAME", help="test which parameters differ from this condition's")
    add("--conditions", metavar="TABLE", help="each condition's control, doses, group and donor")
    add("--bootstrap", type=int, metavar="N", help="intervals from N resampled experiments")
    add("--bootstrap-method", metavar="METHOD", help="parametric, wells or residuals")
    add("--no-intervals", action="store_true", help="estimates only")
    add("--seed", type=int, help="the same seed gives the same numbers (0)")


def fitting(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options of `Registry.study`."""
    keys = ["lifetime", "noise", "estimator", "criteria", "seed", "control", "conditions"]
    keys += ["bootstrap", "bootstrap_method"]
    return {key: getattr(arguments, key) for key in keys} | {
        "fix": values(arguments.fix),
        "start": values(arguments.start),
        "bounds": {name: _range(name, text) for name, text in assignments(arguments.bound).items()},
        "tie": dict(map(_formula, arguments.tie)),
        "share": [name for text in arguments.share for name in names(text)],
        "intervals": not arguments.no_intervals,
    }


def _formula(text: str) -> tuple[str, str]:
    name, equals, formula = text.partition("=")
    if not equals:
        raise InputError(f"{text!r} has no formula; write it as NAME=FORMULA.")
    return name.strip(), formula.strip()


def _range(name: str, text: str) -> tuple[float | None, float | None]:
    low, colon, high = text.partition(":")
    if not colon:
        raise InputError(f"The bounds of {name} are {text!r}; write them as LOW:HIGH.")
    return number(low) if low else None, number(high) if high else None
