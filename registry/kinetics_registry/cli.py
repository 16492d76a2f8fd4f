"""The `kinetics` program: it finds the command, and turns errors into exit codes."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

from kinetics_core.errors import InputError, KineticsError
from kinetics_core.runtime.progress import Step, monitored

from .registry import Registry
from .stdout import checked_stdout


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code: 2 for a mistake in the input.

    With no arguments it is the program itself, and tunes the process to suit.
    """
    if arguments is not None:
        return _run(list(arguments))
    # The matrices are small: threads would only spin, and `--jobs` uses the cores better.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8")
    # Searching the imported libraries for garbage, while they load and again at exit, would take
    # a fifth of a short run.
    gc.set_threshold(50_000)
    try:
        return _run(sys.argv[1:])
    finally:
        gc.freeze()


def _run(words: list[str]) -> int:
    registry, bar = Registry(), _ProgressBar()
    try:
        with monitored(bar), checked_stdout():
            dispatch(registry, words)
    except KineticsError as error:
        bar.close()
        for problem in registry.problems:  # A broken plugin may be the cause.
            print(f"note: {problem}", file=sys.stderr)
        print(f"error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt as error:
        bar.close()
        print("Interrupted.", *getattr(error, "__notes__", ()), file=sys.stderr)
        return 130
    except BrokenPipeError:  # As in `kinetics read FILE | head`.
        pass
    return 0


def dispatch(registry: Registry, words: list[str]) -> None:
    """Find the command that `words` name, parse the rest of them and run it."""
    kind, program, default = "command", "kinetics", None
    about = "Fit, rank and plot models of how fast cells divide and die."
    while True:
        if words[:1] == ["--version"]:
            return print(registry.find("command", registry.intended("command", "fit")).version)
        if (
            default
            and (not words or words[0].startswith("-"))
            and not {"-h", "--help"} & {*words[:1]}
        ):
            words = [default, *words]
        if not words or words[0] in ("-h", "--help"):
            return _print_choices(registry, kind, program, about)
        name, *words = words
        command = registry.create(kind, registry.intended(kind, name))
        program, about = f"{program} {name}", (command.__doc__ or "").strip()
        if not command.subcommands:
            break
        kind, default = command.subcommands, command.default_subcommand
    parser = _parser(program, about)
    command.configure(parser)
    arguments = parser.parse_args(words)
    with ExitStack() as stack:
        if command.compiles:
            from kinetics_core.runtime.jit import on_first_compilation

            stack.enter_context(on_first_compilation(_announce_compilation))
        command.run(arguments, registry)


@cache  # A command may run another, and both would speak.
def _announce_compilation() -> None:
    notice = "Compiling numerical code for its first use; later runs reuse it."
    print(notice, file=sys.stderr)


def _parser(program: str, about: str) -> Any:
    import argparse

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> Any:
            raise InputError(f"{message}. See `{self.prog} --help`.")

    return Parser(prog=program, description=about, allow_abbrev=False)


def _print_choices(registry: Registry, kind: str, program: str, about: str) -> None:
    print(f"usage: {program} {kind.upper()} [options]\n\n{about}\n")
    for name, plugin in zip(registry.names(kind), registry.plugins(kind)):
        print(f"  {name:<11} {plugin.summary}")
    print(f"\nFor its options: {program} {kind.upper()} --help")


class _ProgressBar:
    """Shows the outermost piece of work on standard error, once it has taken a while."""

    def __init__(self) -> None:
        self.bar: Any = None
        self.stage = ""

    def __call__(self, step: Step, done: int, total: int) -> None:
        if self.bar is None and done < total and total > 1:
            from tqdm import tqdm

            pause = 0.1 if sys.stderr.isatty() else 5.0
            self.bar = tqdm(desc=step, total=total, delay=1.5, mininterval=pause, leave=False)
            self.stage = step.stage
        if self.bar is not None and step.stage == self.stage:
            self.bar.set_description_str(step, refresh=False)
            self.bar.update(done - self.bar.n)
            if done == total:
                self.close()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None
