"""Commands that only choose among plugins of another kind."""

import argparse

from kinetics_core.command import Command, Host


class _Group(Command):
    def run(self, arguments: argparse.Namespace, host: Host) -> None:
        raise NotImplementedError("The chosen subcommand runs in its place.")


class Demo(_Group):
    """Run the main job on a built-in simulated experiment."""

    subcommands = "demo"
    default_subcommand = "counts"


class Reproduce(_Group):
    """Repeat a published simulation study, beside its published figures."""

    subcommands = "reproduction"
