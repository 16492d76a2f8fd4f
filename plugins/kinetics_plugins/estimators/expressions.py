"""Arithmetic that ties one parameter to others, checked so that it can do nothing else."""

import ast
from collections.abc import Iterable

from kinetics_core import InputError
from kinetics_core.errors import suggest

FUNCTIONS = ("abs", "exp", "log", "log10", "max", "min", "sqrt")
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub, ast.UAdd)
_STRUCTURE = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Load)
_LONGEST = 500


def checked(expression: str, names: Iterable[str]) -> str:
    """Return an expression of numbers, `names`, arithmetic and `FUNCTIONS`; refuse any other."""
    known = [*names, *FUNCTIONS]
    try:
        tree = ast.parse(expression.strip() if len(expression) <= _LONGEST else "", mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"The constraint {expression[:60]!r} is not a formula of up to {_LONGEST} characters; "
            "write it like 0.2 * death_mean."
        ) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            if node.id not in known:
                hint = suggest(node.id, known)
                raise InputError(f"The constraint {expression!r} names {node.id!r}. {hint}")
        elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            node.value = float(str(node.value * 1))  # Powers of whole numbers could grow unbounded.
        elif not isinstance(node, (*_ARITHMETIC, *_STRUCTURE)) and not _is_function(node):
            raise InputError(
                f"The constraint {expression!r} may hold only numbers, parameters, + - * / ** "
                f"and {', '.join(FUNCTIONS)}."
            )
    return ast.unparse(tree)


def _is_function(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in FUNCTIONS
