"""The manual's tables of options: `python -m kinetics_registry.reference docs/reference.md`."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from kinetics_core.command import Command
from kinetics_core.options import Option, options_of

from .catalog import Catalog
from .discovery import BUILT_IN, KINDS
from .flags import explanation, placeholder
from .parsing import spellings
from .schemas import option_groups

#: Everything below this line of the page is written from the declarations.
MARK = (
    "<!-- Generated from here on, by: python -m kinetics_registry.reference docs/reference.md -->"
)


def updated(page: str) -> str:
    """Return the page with current tables, for the built-in plugins."""
    catalog = Catalog(discover=False)
    for plugin in sorted(Catalog().plugins(), key=lambda p: p[:2]):
        if plugin.distribution == BUILT_IN:
            catalog.add_plugin(plugin)
    parts = [page.partition(MARK)[0] + MARK, "## Options of the commands", *_commands(catalog)]
    parts += ["## Options of the components", *_components(catalog)]
    return "\n\n".join(parts) + "\n"


def _commands(catalog: Catalog) -> Iterator[str]:
    first_use: dict[tuple[str, ...], str] = {}
    for name, cls in _runnable(catalog, catalog.load_all("command"), "kinetics"):
        rows, same = [], defaultdict(list)
        for title, options in option_groups(catalog, cls).items():
            owner = first_use.setdefault(
                (title, *options, *map(explanation, options.values())), name
            )
            if title and owner != name:
                same[owner].append(title)
                continue
            rows += [(f"`{_usage(o)}`", f"`{o.name}`", explanation(o)) for o in options.values()]
        yield f"### `{name}`"
        for owner, titles in same.items():
            yield f"It has the options of `{owner}` for {', '.join(titles)}."
        if rows:
            yield _table(("Flag", "Name", "Meaning"), rows)


def _runnable(
    catalog: Catalog, commands: Mapping[str, type[Command]], program: str
) -> Iterator[tuple[str, type]]:
    for name, cls in commands.items():
        if inner := catalog.load_all(cls.subcommands) if cls.subcommands else cls.steps:
            yield from _runnable(catalog, inner, f"{program} {name}")
        else:
            yield f"{program} {name}", cls


def _components(catalog: Catalog) -> Iterator[str]:
    for kind in KINDS:
        holders: dict[tuple[str, str], list[str]] = {}
        for name, cls in catalog.load_all(kind).items():
            for option in () if issubclass(cls, Command) else options_of(cls).values():
                meaning = explanation(option, as_flag=False)
                holders.setdefault((f"`{option.name}`", meaning), []).append(f"`{name}`")
        if holders:
            rows = [(", ".join(names), *key) for key, names in holders.items()]
            yield _table((kind.capitalize(), "Option", "Meaning"), rows)


def _usage(option: Option) -> str:
    flags = ", ".join(spellings(option))
    return f"{flags} {placeholder(option)}".strip() if flags.startswith("-") else flags


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [headings, ("---",) * len(headings), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
