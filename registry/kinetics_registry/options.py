"""The options of reading, fitting and running, apart from those that plugins declare."""

import math
import os
from collections.abc import Mapping
from typing import Any

import attrs

from kinetics_core import InputError, Setting, Study
from kinetics_core.command import one_item
from kinetics_core.component import Spec
from kinetics_core.inference.bootstrap import METHODS, Bootstrap
from kinetics_core.options import InputFile, Name, Option, checked, option, options_of

from . import parsing
from .catalog import Catalog
from .discovery import BUILT_IN
from .parsing import is_switch, spellings

#: The names that the commands and calls which read data use for their own arguments.
_ARGUMENTS = ("path", "data", "source", "model", "models", "json", "help", "progress", "cancel")


@attrs.frozen
class Input:
    """What is read. Python takes it by position."""

    data: tuple[InputFile, ...] = option(
        help="Tables, workbooks, plate exports or a sample sheet; several make one experiment.",
        flag="FILE",
    )


#: The same, under the name that a study file gives it.
DATA = attrs.evolve(options_of(Input)["data"], name="path", type=InputFile | tuple[InputFile, ...])


def column_roles(text: str) -> dict[str, str]:
    """Parse `HEADING=ROLE`. The heading may hold commas and equals signs of its own."""
    heading, _, role = text.rpartition("=")
    if not heading.strip() or not role.strip():
        raise InputError(f"{text!r} is not HEADING=ROLE; write it like 'day=replicate'.")
    return {heading.strip(): role.strip()}


@attrs.frozen
class Reading:
    """What may be said about any file."""

    condition: tuple[Name, ...] = option(
        (),
        "Keep only this condition, or those with a LEVEL or FACTOR=LEVEL; repeatable.",
        metavar="NAME",
        parse=one_item,
    )
    exclude: tuple[str | Mapping[str, Any], ...] = option(
        (),
        "Leave out a condition (NAME), a level (genotype=KO), a harvest (time=100) or a well "
        "(condition=NAME,time=48,replicate=2); repeatable.",
        metavar="RULE",
        parse=one_item,
    )
    column: Mapping[str, str] = option(
        {},
        "A column's role: a standard column's name, factor, donor, dose or ignore; repeatable.",
        metavar="HEADING=ROLE",
        parse=column_roles,
    )
    reader: Spec | None = option(
        None, "A reader to use, instead of the one that recognises the file.", kind="reader"
    )
    assay: Spec | None = option(None, "Refuse any other kind of data.", kind="assay")


@attrs.frozen
class Running:
    """Where the work is done and kept. None of this changes the numbers."""

    jobs: int | None = option(None, "Worker processes: 1 unless given, or -1 for every core.")
    scheduler: str | None = option(
        None, "Fit on a Dask cluster; needs the extra `cluster`.", metavar="ADDRESS"
    )
    out: str | os.PathLike[str] | None = option(
        None, "Write report.html, results.json and tables here.", metavar="DIR"
    )


@attrs.frozen
class Fitting:
    """The options that are resolved before a `Study` is made. It declares the others itself."""

    lifetime: Spec | None = option(
        None, "The family of the waiting times, in every model that has them.", kind="lifetime"
    )
    noise: Spec | None = option(None, "How observations scatter about a model.", kind="noise")
    estimator: Spec | None = option(None, "How to search for the best fit.", kind="estimator")
    criteria: tuple[Spec, ...] = option(
        (), "How to judge the fits; the first one ranks.", kind="criterion", metavar="A,B"
    )
    estimate: tuple[str, ...] = option(
        (), "Fit only these parameters, or these quantities of an SBML model.", metavar="A,B"
    )
    fix: Mapping[str, float] = option(
        {}, "Hold a parameter at a value; repeatable.", metavar="NAME=VALUE"
    )
    bounds: Mapping[str, tuple[float | None, float | None] | Mapping[str, float]] = option(
        {},
        "Limit a parameter; either end may be left open; repeatable.",
        flag="--bound",
        metavar="NAME=LOW:HIGH",
        parse=parsing.ranges,
    )
    start: Mapping[str, float] = option(
        {}, "Search near this value; repeatable.", metavar="NAME=VALUE"
    )
    tie: Mapping[str, str] = option(
        {},
        "Tie a parameter to others, as in death_sd=0.5*death_mean; repeatable.",
        metavar="NAME=FORMULA",
        parse=parsing.formulas,
    )
    conditions: InputFile | None = option(
        None, "A table of each condition's control, doses, group, donor and other factors."
    )
    bootstrap: int | Mapping[str, Any] | Bootstrap | None = option(
        None,
        "Take intervals from so many resampled experiments; 0 turns off an assay's own.",
        metavar="N",
    )
    bootstrap_method: str | None = option(None, "How to resample.", choices=METHODS)

    def ends(self, name: str) -> dict[str, float]:
        """Return those of a parameter's `lower` and `upper` bounds that were given."""
        pair = self.bounds.get(name, {})
        ends = dict(pair if isinstance(pair, Mapping) else zip(("lower", "upper"), pair))
        if not ends.keys() <= {"lower", "upper"}:
            raise InputError(
                f"bounds.{name} is {pair}; give lower, upper or both.", option="bounds"
            )
        return {end: value for end, value in ends.items() if value is not None}

    def settings(self, base: Mapping[str, Setting]) -> dict[str, Setting]:
        """Add what was fixed, bounded, started or tied to an estimator's own settings."""
        settings = dict(base)
        for name in (*self.fix, *self.bounds, *self.start, *self.tie):
            asked = {"fixed": self.fix, "start": self.start, "expr": self.tie}
            given: dict[str, Any] = {key: v[name] for key, v in asked.items() if name in v}
            settings[name] = attrs.evolve(base.get(name, Setting()), **given, **self.ends(name))
            _check_setting(name, settings[name])
        return settings

    def option_for(self, parameter: str) -> str | None:
        """Name the first option that sets a parameter."""
        tables = {"fix": self.fix, "bounds": self.bounds, "start": self.start, "tie": self.tie}
        others = "estimate" if parameter in self.estimate else None
        return next((key for key, table in tables.items() if parameter in table), others)

    def resampling(self, default: Any, intervals: bool) -> Bootstrap | None:
        """Return the bootstrap asked for, or else the assay's own; 0 replicates means none."""
        fields = _bootstrap_fields(default if intervals else None)
        fields |= _bootstrap_fields(self.bootstrap)
        if self.bootstrap_method is not None:
            fields["method"] = self.bootstrap_method
        if not fields or (fields.get("replicates") == 0 and type(fields["replicates"]) is int):
            return None
        fields = checked(fields, options_of(Bootstrap), "The bootstrap has")
        if not intervals:
            raise InputError(
                "A bootstrap gives intervals, which are turned off; drop one option.",
                option="bootstrap",
            )
        if "replicates" not in fields:
            raise InputError(
                "The bootstrap needs a number of replicates, as in --bootstrap 1000.",
                option="bootstrap",
            )
        return Bootstrap(**fields)


def describing_options() -> dict[str, Option]:
    """Return the options of fitting that `read` takes too, since they add factors."""
    return {"conditions": options_of(Fitting)["conditions"]}


def fitting_options() -> dict[str, Option]:
    """Return the options of `fit` and `compare`, apart from those of reading."""
    return options_of(Fitting) | {key: o for key, o in options_of(Study).items() if o.help}


def plugin_options(catalog: Catalog) -> dict[str, Option]:
    """Return the options of every reader and assay.

    One whose name or flag is already in use can be given only with its component, after `use`.
    """
    return dict(catalog.kept(plugin_options, lambda: _plugin_options(catalog)))


def _plugin_options(catalog: Catalog) -> dict[str, Option]:
    common = options_of(Reading) | fitting_options() | options_of(Running)
    flags = {flag for declared in common.values() for flag in spellings(declared)}
    flags |= {f"--{name}" for name in _ARGUMENTS}
    kind_of = {c: kind for kind in ("reader", "assay") for c in catalog.load_all(kind).values()}
    found: dict[str, Option] = {}
    for cls in sorted(
        kind_of, key=lambda c: catalog.plugin_of(kind_of[c], c).distribution != BUILT_IN
    ):
        for key, declared in options_of(cls).items():
            if first := found.get(key):
                if _allows(first) != _allows(declared) and not (
                    is_switch(first) or first.names_files
                ):
                    found[key] = attrs.evolve(first, type=Any, choices=())  # Each will check it.
            elif key not in (*common, *_ARGUMENTS) and flags.isdisjoint(spellings(declared)):
                found[key] = attrs.evolve(declared, default=None) if declared.required else declared
                flags.update(spellings(declared))
    return found


def reading_options(catalog: Catalog) -> dict[str, Option]:
    """Return the options of `read`."""
    return options_of(Reading) | plugin_options(catalog)


def _allows(declared: Option) -> tuple[Any, ...]:
    return declared.type, declared.minimum, declared.maximum, declared.above, declared.choices


def _check_setting(name: str, setting: Setting) -> None:
    if setting.start is not None and not math.isfinite(setting.start):
        raise InputError(
            f"{name} is to start at {setting.start:g}; give a finite number.", option="start"
        )
    lower = -math.inf if setting.lower is None else setting.lower
    upper = math.inf if setting.upper is None else setting.upper
    if setting.fixed is not None and (setting.fixed < lower or setting.fixed > upper):
        raise InputError(
            f"{name} is fixed at {setting.fixed:g}, outside the bounds asked for, {lower:g} to "
            f"{upper:g}; drop one.",
            option="fix",
        )


def _bootstrap_fields(spec: Any) -> dict[str, Any]:
    if isinstance(spec, Bootstrap):
        return attrs.asdict(spec)
    return {} if spec is None else dict(spec) if isinstance(spec, Mapping) else {"replicates": spec}
