"""`kinetics describe`."""

import argparse
import inspect
import json
from typing import Any

import attrs

from kinetics_core.command import Command
from kinetics_core.component import plain
from kinetics_core.errors import InputError, suggest

from ..terminal import aligned


class Describe(Command):
    """Show a plugin's options and, for a model, its parameters, units and bounds."""

    compiles = False

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--lifetime", help="the family of a model's waiting times")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        wanted = arguments.name.casefold()
        found = [
            p
            for p in host.plugins()
            if p.kind != "hook" and wanted in (p.name, f"{p.distribution}:{p.name}".casefold())
        ]
        if not found:
            hint = suggest(arguments.name, (plugin.name for plugin in host.plugins()))
            raise InputError(f"No plugin is named {arguments.name!r}. {hint}")
        for plugin in found:
            cls = host.load(plugin.kind, arguments.name)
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
    return value.name if field.metadata.get("kind") and value else json.dumps(plain(value))


def _parameters(model: Any) -> str:
    rows = [
        (p.name, f"{p.value:g}", f"{p.lower:g}", f"{p.upper:g}", p.unit, p.description)
        for p in model.parameters
    ]
    return aligned([("parameter", "typical", "lower", "upper", "unit", "meaning"), *rows])
