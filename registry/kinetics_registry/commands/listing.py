"""`kinetics list`."""

import argparse
import json
from typing import Any

import attrs

from kinetics_core.command import Command, print_notes
from kinetics_core.options import option

from ..discovery import KINDS
from ..terminal import aligned


@attrs.frozen
class List(Command):
    """List every plugin: its kind, name, distribution and purpose."""

    compiles = False

    kind: str | None = option(None, "Only this kind.", choices=[*KINDS, "hook"], flag="KIND")
    json: bool = option(False, "Print JSON.")
    check: bool = option(False, "Import every plugin, to find the broken ones.")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        order = [*KINDS, "hook"]
        plugins = sorted(host.plugins(self.kind), key=lambda p: (order.index(p.kind), p.name))
        faults = [host.fault(plugin, self.check) for plugin in plugins]
        rows = [(p.kind, p.name, p.distribution, p.summary) for p in plugins]
        if self.json:
            keys = ("kind", "name", "distribution", "summary")
            marks = [{"broken": fault} if fault else {} for fault in faults]
            print(json.dumps([dict(zip(keys, r)) | m for r, m in zip(rows, marks)], indent=1))
        else:
            print(aligned([(*r[:3], f"BROKEN: {f}" if f else r[3]) for r, f in zip(rows, faults)]))
        print_notes(host.problems)
