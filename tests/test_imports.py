"""Wherever in a module its imports stand, they form no circle and name only listed libraries."""

import ast
import configparser
import re
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["kinetics_core", "plugins/kinetics_plugins", "registry/kinetics_registry"]


def executed(node):
    """Yield the import statements that can run, those inside functions included."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    typing_only = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if typing_only else ast.iter_child_nodes(node):
        yield from executed(child)


def imported(path, package):
    """Return a file's imports as dotted names, such as `package.module.function`."""
    names = []
    for node in executed(ast.parse(path.read_bytes())):
        start = ""
        if isinstance(node, ast.ImportFrom):
            start = resolve_name("." * node.level + (node.module or ""), package) + "."
        names += [start + alias.name for alias in node.names]
    return names


def import_graph(folders):
    """Map each module to those that it imports; a lazy export leads to the module that has it."""
    imports, lazy = {}, {}
    for folder in folders:
        for path in folder.rglob("*.py*"):
            package = ".".join(path.parent.relative_to(folder.parent).parts)
            module = package if path.stem == "__init__" else f"{package}.{path.stem}"
            if path.suffix == ".py":
                imports[module] = imported(path, package)
            elif path.suffix == ".pyi":
                lazy |= {f"{package}.{n.split('.')[-1]}": n for n in imported(path, package)}

    def home(name):
        while name in lazy and name not in imports:
            name = lazy[name]
        return name if name in imports else name.rpartition(".")[0]

    return {module: set(map(home, names)) - {module} for module, names in imports.items()}


def circle(folders):
    try:
        TopologicalSorter(import_graph(folders)).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def test_no_module_imports_itself_through_others():
    found = circle([ROOT / package for package in PACKAGES])
    assert not found, " -> ".join(found)


def test_every_library_that_is_imported_is_listed():
    (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg", "utf-8")
    listed = f"{setup['options']['install_requires']}\n{setup['options.extras_require']['app']}"
    listed = listed.replace("scikit-learn", "sklearn").replace("-", "_")
    known = {*re.findall(r"^(\w+)>=", listed, re.MULTILINE), *sys.stdlib_module_names}
    known |= {Path(package).name for package in PACKAGES}
    for folder in (ROOT / package for package in PACKAGES):
        for path in folder.rglob("*.py"):
            names = imported(path, ".".join(path.parent.relative_to(folder.parent).parts))
            unlisted = {name.split(".")[0] for name in names} - known
            assert not unlisted, path


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("from . import first", True),
        ("def late():\n    import box.first", True),
        ("def late():\n    from box import Exported", True),
        ("if TYPE_CHECKING:\n    from .first import Exported", False),
    ],
)
def test_hidden_circles_are_found(tmp_path, text, found):
    (box := tmp_path / "box").mkdir()
    (box / "__init__.py").write_text("")
    (box / "__init__.pyi").write_text("from .first import Exported as Exported")
    (box / "first.py").write_text("from .second import late")
    (box / "second.py").write_text(text)
    assert bool(circle([box])) is found
