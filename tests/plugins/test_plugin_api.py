"""The built-in plugins import only what the manual offers to outside ones."""

import ast
import re
from importlib import import_module
from pathlib import Path

import kinetics_core

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")
ROWS = re.findall(r"\| `([\w.]+)` \| (.*) \|", MANUAL.partition("## What a plugin may import")[2])
LISTED = {(module, name) for module, names in ROWS for name in re.findall(r"`(\w+)`", names)}


def imported(source):
    """Yield what a file takes from the core, with `*` for a whole module."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and not node.level:
            found = [(node.module, alias.name) for alias in node.names]
        else:
            found = [(a.name, "*") for a in node.names] if isinstance(node, ast.Import) else []
        yield from (pair for pair in found if pair[0].partition(".")[0] == "kinetics_core")


def test_built_in_and_example_plugins_import_only_what_is_listed():
    files = [*ROOT.glob("plugins/**/*.py"), *ROOT.glob("examples/*/*.py")]
    used = {pair for file in files for pair in imported(file.read_text(encoding="utf-8"))}
    assert ("kinetics_core", "Model") in used
    assert not used - LISTED, "List these in docs/python-api.md, or do without them."


def test_everything_listed_exists_and_every_interface_is_listed():
    assert not [pair for pair in LISTED if not hasattr(import_module(pair[0]), pair[1])]
    assert {("kinetics_core", name) for name in kinetics_core.__all__} <= LISTED
