"""`kinetics read` and `kinetics predict`."""

import argparse
from collections.abc import Mapping
from typing import Any

import attrs

from kinetics_core.command import Command, Host, print_notes, print_table
from kinetics_core.factors import roles_in_words
from kinetics_core.options import Option, option, options_of

from .. import parsing
from ..options import Input, Reading, describing_options, plugin_options
from ..predicting import from_model, from_results, is_saved, predicting_options

MODEL_HELP = "A model's name, with any options as NAME:key=value; or FILE.py or FILE.py:Class."


def reading_groups(host: Any) -> dict[str, dict[str, Option]]:
    reading = options_of(Input) | options_of(Reading)
    return {"reading": reading, "some kinds of file": dict(plugin_options(host))}


@attrs.frozen
class Read(Command):
    """Print a file's table as it was understood, as CSV."""

    compiles = False

    @classmethod
    def shared_options(cls, host: Any) -> Mapping[str, Mapping[str, Option]]:
        groups = reading_groups(host)
        return groups | {"reading": groups["reading"] | describing_options()}

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        data = host.read(arguments.options.pop("data"), **arguments.options)
        print_notes([*roles_in_words(data.roles), *data.notes, *data.excluded, *host.problems])
        print_table(data.table())


def _values() -> Any:
    return option({}, "The parameters' values.", flag="--set", metavar="NAME=VALUE", many=True)


def _subject(text: str) -> Any:
    return text if is_saved(text) else parsing.model(text)


@attrs.frozen
class ModelCommand(Command):
    """A command about one model at given values."""

    model: Any = option(help=MODEL_HELP, flag="MODEL", kind="model", parse=parsing.model)
    values: Mapping[str, float] = _values()

    def typical(self, values: Mapping[str, float]) -> list[str]:
        """Return a note of the values that were not set, if there are any."""
        unset = [f"{name}={value:g}" for name, value in values.items() if name not in self.values]
        return [f"Typical values stand in for those not set: {', '.join(unset)}."] if unset else []


@attrs.frozen
class Predict(ModelCommand):
    """Print what a model expects, for given parameters or from saved results, as CSV."""

    model: Any = option(
        help=f"{MODEL_HELP} Or a results.json.", flag="MODEL", kind="model", parse=_subject
    )
    values: Mapping[str, float] = _values()

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        return predicting_options()

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        if is_saved(self.model):
            print_table(from_results(host, self.model, self.values, arguments.options))
            return
        table, values = from_model(host, self.model, self.values, arguments.options)
        print_notes(self.typical(values))
        print_table(table)
