"""`kinetics read` and `kinetics predict`."""

import argparse
from collections.abc import Mapping
from typing import Any

import attrs

from kinetics_core.command import Command, Host, print_notes, print_table
from kinetics_core.factors import roles_in_words
from kinetics_core.options import Option, option, options_of

from .. import parsing
from ..options import Input, Reading, plugin_options
from ..planning import Prediction, planned, predicted_table

MODEL_HELP = "A model's name, with any options as NAME:key=value; or FILE.py or FILE.py:Class."


@attrs.frozen
class Read(Command):
    """Print a file's table as it was understood, as CSV."""

    compiles = False

    @classmethod
    def shared_options(cls, host: Any) -> Mapping[str, Mapping[str, Option]]:
        reading = options_of(Input) | options_of(Reading)
        return {"reading": reading, "some kinds of file": plugin_options(host)}

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        data = host.read(arguments.options.pop("data"), **arguments.options)
        print_notes([*roles_in_words(data.roles), *data.notes, *data.excluded, *host.problems])
        print_table(data.table())


@attrs.frozen
class Predict(Command):
    """Print what a model expects for given parameters, as CSV."""

    model: Any = option(help=MODEL_HELP, flag="MODEL", kind="model", parse=parsing.model)
    values: Mapping[str, float] = option(
        {}, "The parameters' values.", flag="--set", metavar="NAME=VALUE", many=True
    )

    @classmethod
    def shared_options(cls, host: Host) -> Mapping[str, Mapping[str, Option]]:
        return {"the experiment": options_of(Prediction)}

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        asked = Prediction(**arguments.options)
        model, values, data = planned(host, self.model, self.values, asked)
        print_notes(self.typical(values))
        print_table(predicted_table(model, values, data))

    def typical(self, values: Mapping[str, float]) -> list[str]:
        """Return a note of the values that were not set, if there are any."""
        unset = [f"{name}={value:g}" for name, value in values.items() if name not in self.values]
        return [f"Typical values stand in for those not set: {', '.join(unset)}."] if unset else []
