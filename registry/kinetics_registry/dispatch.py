"""From the words of a command line to the command that they name."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, cast

from kinetics_core.errors import InputError, suggest
from kinetics_core.runtime.jit import on_first_compilation

from .catalog import Catalog

if TYPE_CHECKING:
    from kinetics_core.command import Command, Host

_HELP = (["-h"], ["--help"])


def dispatch(catalog: Catalog, words: list[str]) -> None:
    """Find the command that `words` name, parse the rest of them and run it.

    The catalog is its host, so it must be a whole registry.
    """
    kind, program, default = "command", "kinetics", None
    about = "Fit, rank and plot models of how fast cells divide and die."
    steps: Mapping[str, type[Command]] = {}
    while True:
        if words[:1] == ["--version"]:
            return print(catalog.find("command", catalog.intended("command", "fit")).version)
        if default and (not words or words[0].startswith("-")) and words[:1] not in _HELP:
            words = [default, *words]
        if not words or words[:1] in _HELP:
            return _print_choices(catalog, kind, steps, program, about)
        name, *words = words
        if steps and name not in steps:
            raise InputError(f"`{program}` has no step named {name!r}. {suggest(name, steps)}")
        cls = steps[name] if steps else catalog.load(kind, catalog.intended(kind, name))
        program, about = f"{program} {name}", (cls.__doc__ or "").strip()
        if not cls.subcommands and not cls.steps:
            return _run(catalog, cls, words, program, about)
        kind, steps, default = cls.subcommands or "step", cls.steps, cls.default_subcommand


def _run(catalog: Catalog, cls: type[Command], words: list[str], program: str, about: str) -> None:
    import argparse

    from kinetics_core.command import Command
    from kinetics_core.options import options_of

    from .flags import add_flags, given

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise InputError(f"{message}. See `{self.prog} --help`.")

    host = cast("Host", catalog)
    parser = Parser(program, description=about, allow_abbrev=False)
    by_hand, groups = cls.configure is not Command.configure, cls.shared_options(host)
    # A command that adds arguments by hand may hold plain fields that are not meant as flags.
    own = {key: o for key, o in options_of(cls).items() if o.help or not by_hand}
    for title, options in [("", own), *groups.items()]:
        add_flags(parser.add_argument_group(title) if title else parser, options)
    if by_hand:
        catalog.create("command", cls).configure(parser)
    arguments = parser.parse_args(words)
    command: Any = catalog.create("command", cls, **given(arguments, own))
    shared = {
        key: value for group in groups.values() for key, value in given(arguments, group).items()
    }
    vars(arguments).update({key: getattr(command, key) for key in own})
    vars(arguments).setdefault("options", shared)
    with on_first_compilation(_announce_compilation) if cls.compiles else nullcontext():
        command.run(arguments, host)


@cache  # A command may run another, and both would speak.
def _announce_compilation() -> None:
    notice = "Compiling numerical code for its first use; later runs reuse it."
    print(notice, file=sys.stderr)


def _print_choices(
    catalog: Catalog, kind: str, steps: Mapping[str, type], program: str, about: str
) -> None:
    print(f"usage: {program} {kind.upper()} [options]\n\n{about}\n")
    lines = {name: cls.__doc__ for name, cls in steps.items()}
    lines |= {name: p.summary for name, p in zip(catalog.names(kind), catalog.plugins(kind))}
    for name, line in lines.items():
        print(f"  {name:<11} {line}")
    print(f"\nFor its options: {program} {kind.upper()} --help")
