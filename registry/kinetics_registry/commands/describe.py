"""`kinetics describe`."""

import argparse
import inspect
import json
from typing import Any

import attrs

from kinetics_core.command import Command, print_notes
from kinetics_core.component import Spec
from kinetics_core.errors import InputError, PluginError, suggest
from kinetics_core.options import option, options_of

from ..discovery import Plugin
from ..flags import explanation
from ..model_files import ModelFile
from ..schemas import DIALECT, option_groups, plugin_schema
from ..terminal import aligned


@attrs.frozen
class Describe(Command):
    """Show a plugin's options and, for a model, its parameters, units and bounds."""

    compiles = False

    plugin: str = option(help="A plugin's name, or a model's file as FILE.py.", flag="NAME")
    lifetime: Spec | None = option(None, "The family of a model's waiting times.", kind="lifetime")
    json: bool = option(False, "Print the options as JSON Schema.")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        found = self._found(host)
        if self.json:
            schemas = [
                plugin_schema(host, cls, plugin.name) | {"x-kind": plugin.kind}
                for plugin, cls in found
            ]
            whole = schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
            return print(json.dumps({"$schema": DIALECT, **whole}, indent=1))
        for plugin, cls in found:
            print(f"{plugin.name}: a {plugin.kind} from {plugin.distribution}\n")
            print(inspect.getdoc(cls), end="\n\n")
            options = [o for group in option_groups(host, cls).values() for o in group.values()]
            if options:
                rows = [(o.name, explanation(o, as_flag=False)) for o in options]
                print(aligned([("option", "meaning"), *rows]))
            if plugin.kind == "model" and not any(o.required for o in options_of(cls).values()):
                family = {"lifetime": self.lifetime} if self.lifetime else {}
                print(f"\nDescribes {cls.assay} data.\n")
                print(_parameters(host.create("model", cls, **family)))

    def _found(self, host: Any) -> list[tuple[Plugin, Any]]:
        """Load every plugin of the name. One that is broken hides no other."""
        file = ModelFile.parse(self.plugin)
        named = [p for p in host.plugins() if p.kind != "hook" and p.answers_to(self.plugin)]
        named, found = [host.find("model", file)] if file else named, []
        if not named:
            hint = suggest(self.plugin, (plugin.name for plugin in host.plugins()))
            raise InputError(f"No plugin is named {self.plugin!r}. {hint}")
        for plugin in named:
            try:
                found.append((plugin, host.load(plugin.kind, file or plugin.full_name)))
            except PluginError as error:
                if len(named) == 1:
                    raise
                print_notes([str(error)])
        return found


def _parameters(model: Any) -> str:
    rows = [
        (p.name, f"{p.value:g}", f"{p.lower:g}", f"{p.upper:g}", p.unit, p.description)
        for p in model.parameters
    ]
    return aligned([("parameter", "typical", "lower", "upper", "unit", "meaning"), *rows])
