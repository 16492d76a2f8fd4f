"""Commands that only choose among plugins of another kind."""

from kinetics_core.command import CommandGroup


class Demo(CommandGroup):
    """Run the main job on a built-in simulated experiment."""

    subcommands = "demo"
    default_subcommand = "counts"


class Reproduce(CommandGroup):
    """Repeat a published simulation study, beside its published figures."""

    subcommands = "reproduction"
