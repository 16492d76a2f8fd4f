"""`kinetics describe`."""

import argparse
import inspect
import json
from typing import Any

import attrs

from kinetics_core.command import Command, print_notes
from kinetics_core.component import Component, plain
from kinetics_core.errors import InputError, PluginError, suggest

from ..model_files import ModelFile
from ..terminal import aligned


class Describe(Command):
    """Show a plugin's options and, for a model, its parameters, units and bounds."""

    compiles = False

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", help="a plugin's name, or a model's file as FILE.py")
        parser.add_argument("--lifetime", help="the family of a model's waiting times")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        file = ModelFile.parse(arguments.name)
        found = [p for p in host.plugins() if p.kind != "hook" and p.answers_to(arguments.name)]
        found = [host.find("model", file)] if file else found
        if not found:
            hint = suggest(arguments.name, (plugin.name for plugin in host.plugins()))
            raise InputError(f"No plugin is named {arguments.name!r}. {hint}")
        for plugin in found:
            try:
                cls = host.load(plugin.kind, file or plugin.full_name)
            except PluginError as error:
                if len(found) == 1:
                    raise
                print_notes([str(error)])
                continue
            print(f"{plugin.name}: a {plugin.kind} from {plugin.distribution}\n")
            print(inspect.getdoc(cls), end="\n\n")
            fields = [field for field in attrs.fields(cls) if field.init and field.repr]
            if fields:
                print(aligned([("option", "default"), *((f.alias, _default(f)) for f in fields)]))
            if plugin.kind == "model" and all(f.default is not attrs.NOTHING for f in fields):
                family = {"lifetime": arguments.lifetime} if arguments.lifetime else {}
                print(f"\nDescribes {cls.assay} data.\n")
                print(_parameters(host.create("model", cls, **family)))


def _default(field: Any) -> str:
    if field.default is attrs.NOTHING:
        return "(required)"
    value = field.default.factory() if hasattr(field.default, "factory") else field.default
    return value.name if isinstance(value, Component) else json.dumps(plain(value))


def _parameters(model: Any) -> str:
    rows = [
        (p.name, f"{p.value:g}", f"{p.lower:g}", f"{p.upper:g}", p.unit, p.description)
        for p in model.parameters
    ]
    return aligned([("parameter", "typical", "lower", "upper", "unit", "meaning"), *rows])
