"""Constraint expressions, in lmfit's syntax: arithmetic that ties one parameter to others.

They may come from a study file, so they are interpreted here and can do nothing but arithmetic.
"""

import ast
from collections.abc import Collection
from functools import reduce
from typing import Any

import numpy as np

from ..arrays import Values
from ..errors import InputError, suggest

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS = {"abs": np.abs, "exp": np.exp, "log": np.log, "log10": np.log10, "sqrt": np.sqrt}
_EXTREMES = {"min": np.minimum, "max": np.maximum}
_LONGEST = 200


class Expression:
    """A formula in some named values; `reads` lists those that it uses."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        self.text = text
        try:
            self._tree = ast.parse(text.strip() if len(text) <= _LONGEST else "", mode="eval").body
        except (SyntaxError, ValueError):
            raise InputError(
                f"The constraint {text[:60]!r} is not a formula of up to {_LONGEST} characters; "
                "write it like 0.2 * death_mean.",
                option="tie",
            ) from None
        self(dict.fromkeys(names, 1.0))
        used = {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}
        self.reads = [name for name in names if name in used]

    def __call__(self, values: Values) -> Any:
        with np.errstate(all="ignore"):
            return self._value(self._tree, values)

    def _value(self, node: ast.expr, values: Values) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.Name(id=name) if name in values:
                return values[name]
            case ast.Name(id=name):
                raise InputError(
                    f"The constraint {self.text!r} names {name!r}, which is not a free or fixed "
                    f"parameter. {suggest(name, values)}",
                    option="tie",
                )
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(operand, values))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(left, values), self._value(right, values))
            case ast.Call(func=ast.Name(id=name), args=[one], keywords=[]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self._value(one, values))
            case ast.Call(func=ast.Name(id=name), args=[_, *_], keywords=[]) if name in _EXTREMES:
                return reduce(_EXTREMES[name], (self._value(item, values) for item in node.args))
        raise InputError(
            f"The constraint {self.text!r} may hold only numbers, parameters, + - * / ** and "
            f"{', '.join([*_FUNCTIONS, *_EXTREMES])}.",
            option="tie",
        )
