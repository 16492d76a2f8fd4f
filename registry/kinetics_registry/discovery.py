"""Finding installed plugins without importing them."""

import re
from collections.abc import Callable
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from kinetics_core.errors import PluginError

#: Each kind's entry-point group, and where its base class lives.
KINDS = {
    "model": ("kinetics_core.models", "kinetics_core.model:Model"),
    "simulator": ("kinetics_core.simulators", "kinetics_core.simulator:Simulator"),
    "surrogate": ("kinetics_core.surrogates", "kinetics_core.surrogate:Surrogate"),
    "estimator": ("kinetics_core.estimators", "kinetics_core.estimator:Estimator"),
    "criterion": ("kinetics_core.criteria", "kinetics_core.criterion:Criterion"),
    "noise": ("kinetics_core.noises", "kinetics_core.noise:Noise"),
    "lifetime": ("kinetics_core.lifetimes", "kinetics_core.lifetime:Lifetime"),
    "assay": ("kinetics_core.assays", "kinetics_core.assay:Assay"),
    "reader": ("kinetics_core.readers", "kinetics_core.reader:Reader"),
    "editor": ("kinetics_core.editors", "kinetics_core.editor:Editor"),
    "command": ("kinetics_core.commands", "kinetics_core.command:Command"),
    "demo": ("kinetics_core.demos", "kinetics_core.command:Command"),
    "reproduction": ("kinetics_core.reproductions", "kinetics_core.command:Command"),
}
HOOK_GROUP = "kinetics_core.hooks"

#: The distribution of the built-in plugins, and what stands for one where a host added the class.
BUILT_IN = "cell-kinetics"
HOST = "host"

_DOCSTRING = re.compile(
    r"(?:\A|^class (?P<name>\w+)[^:]*:[^\n]*\n)"
    r"""\s*r?(?P<quotes>"{3}|'{3})\s*(?P<line>.*?)(?:(?P=quotes)|$)""",
    re.MULTILINE,
)


class Plugin(NamedTuple):
    """A named class, or hook module, and the distribution that provides it.

    `target` is the class itself, or `module:Class` while it has not been imported.
    """

    kind: str
    name: str
    distribution: str
    version: str
    target: str | type

    @property
    def full_name(self) -> str:
        return f"{self.distribution}:{self.name}"

    def answers_to(self, name: str) -> bool:
        return name.strip().casefold() in (self.name.casefold(), self.full_name.casefold())

    def provides(self, cls: type) -> bool:
        return self.target in (cls, f"{cls.__module__}:{cls.__qualname__}")

    def blame(self, fault: str, cause: BaseException | None = None) -> PluginError:
        """Return an error that names the plugin and its distribution."""
        reason = f": {type(cause).__name__}: {cause}" if cause else ""
        return PluginError(
            f"The {self.kind} {self.name!r} of distribution {self.distribution!r} {fault}{reason}"
        )

    @property
    def summary(self) -> str:
        """The first line of the docstring, read from source if need be."""
        if isinstance(self.target, type):
            return (self.target.__doc__ or "").strip().partition("\n")[0]
        module, _, name = self.target.partition(":")
        found = (m for m in _DOCSTRING.finditer(_source(module)) if (m["name"] or "") == name)
        return next((match["line"].strip() for match in found), "")


def installed(record: Callable[[str], None]) -> list[Plugin]:
    """List the plugins that installed distributions declare, and `record` unreadable lists."""
    kinds = {group: kind for kind, (group, _) in KINDS.items()} | {HOOK_GROUP: "hook"}
    plugins, seen = [], set()
    for distribution in metadata.distributions():
        name = "unknown"
        try:
            if "[kinetics_core." not in (distribution.read_text("entry_points.txt") or ""):
                continue
            about = distribution.metadata
            name, version = about["Name"] or name, about["Version"] or ""
            if name not in seen:  # The first on the path shadows other copies.
                seen.add(name)
                plugins += [
                    Plugin(kinds[point.group], point.name, name, version, point.value)
                    for point in distribution.entry_points
                    if point.group in kinds
                ]
        except (TypeError, ValueError) as error:
            record(f"The entry points of distribution {name!r} cannot be read: {error}")
    return plugins


def source_file(module: str) -> str:
    """Find a module without running it or its packages; return nothing if it cannot be found."""
    top, *rest = module.split(".")
    try:
        spec = find_spec(top)
        for part in rest:
            folders = list(spec.submodule_search_locations or ()) if spec else []
            spec = PathFinder.find_spec(part, folders)
        return (spec and spec.origin) or ""
    except (OSError, ValueError, ImportError):
        return ""


def _source(module: str) -> str:
    try:
        return Path(source_file(module)).read_text(encoding="utf-8")
    except (OSError, ValueError):
        return ""
