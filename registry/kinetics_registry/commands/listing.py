"""`kinetics list`."""

import argparse
import json
from typing import Any

from kinetics_core.command import Command, print_notes

from ..discovery import KINDS
from ..terminal import aligned


class List(Command):
    """List every plugin: its kind, name, distribution and purpose."""

    compiles = False

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("kind", nargs="?", choices=[*KINDS, "hook"], help="only this kind")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def run(self, arguments: argparse.Namespace, host: Any) -> None:
        order = [*KINDS, "hook"]
        plugins = sorted(host.plugins(arguments.kind), key=lambda p: (order.index(p.kind), p.name))
        rows = [(p.kind, p.name, p.distribution, p.summary) for p in plugins]
        if arguments.json:
            keys = ("kind", "name", "distribution", "summary")
            print(json.dumps([dict(zip(keys, row)) for row in rows], indent=1))
        else:
            print(aligned(rows))
        print_notes(host.problems)
