"""Numbers as people write them, with a decimal point or a decimal comma."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array

if TYPE_CHECKING:
    from .sheet import Sheet

#: What programs and people write for a missing number, in lower case.
MISSING = frozenset({"na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "nd", "n.d.", "-", "–"})
NOT_A_NUMBER = "that is not a number. Correct it"

_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_AMBIGUOUS = re.compile(_EITHER)


def _written_with(decimal: str, group: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’\u00a0\u202f\u2009]\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


_PATTERNS = {".": _written_with(".", ","), ",": _written_with(",", ".")}
_FORMS = {mark: re.compile(pattern) for mark, pattern in _PATTERNS.items()}
_PROOFS = {
    mark: re.compile(rf"^(?=.*[{mark}]\d)(?!{_EITHER}(?: ?%)?$){pattern}(?: ?%)?$", re.MULTILINE)
    for mark, pattern in _PATTERNS.items()
}
#: A mark that comes twice in a number groups its thousands, so the other is the decimal mark.
_GROUPED = {
    mark: (group, re.compile(rf"^[1-9]\d{{0,2}}(?:[{group}]\d{{3}}){{2,}}$", re.MULTILINE))
    for mark, group in (".,", ",.")
}


def is_number(cell: Any) -> bool:
    """Say whether a cell is a number under either convention."""
    if isinstance(cell, str):
        return any(form.fullmatch(cell) for form in _FORMS.values())
    return cell is not None


def decimal_marks(lines: str) -> set[str]:
    """Return the marks that some line, being a number, can only mean as its decimal mark."""
    marks = {mark for mark, proof in _PROOFS.items() if mark in lines and proof.search(lines)}
    return marks | {
        mark for mark, (group, proof) in _GROUPED.items() if group in lines and proof.search(lines)
    }


def parse_numbers(cells: Sequence[Any], sheet: Sheet) -> tuple[Array, dict[int, str]]:
    """Convert cells of a sheet to finite floats, with NaN for the empty and the unreadable.

    Also returns why each unreadable cell is so, by its index, as a clause for a message. Words
    such as `NA` count as empty. `1,234` and `1.234` follow the other numbers among these cells,
    or else in the sheet; if none settles it they are unreadable. So pass a whole column or grid.
    """
    text = "\n".join([cell for cell in cells if type(cell) is str])
    marks = decimal_marks(text)
    if not marks and ("." in text or "," in text):
        marks = sheet.decimal_marks
        if not marks and "," not in text and sheet.separator in ("", ","):
            marks = {"."}
    decimal = next(iter(marks)) if len(marks) == 1 else None

    # NumPy converts a plain column at once; it would also take `1_0` and `inf`.
    if "_" not in text and ("." not in text or decimal == "."):
        plain = cells
        if decimal == ",":
            plain = [c.replace(",", ".") if type(c) is str else c for c in cells]
        with suppress(ValueError, OverflowError):
            values = np.array(plain, dtype=float)
            if not np.isinf(values).any():
                return values, {}

    parsed = {cell: _number(cell, decimal) for cell in set(cells)}
    results = [parsed[cell] for cell in cells]
    unread = {i: result for i, result in enumerate(results) if isinstance(result, str)}
    return np.array([math.nan if isinstance(r, str) else r for r in results]), unread


def _number(cell: Any, decimal: str | None) -> float | str:
    """Return a cell's value, or why it has none."""
    if cell is None:
        return math.nan
    text = str(cell).replace("−", "-")
    if text.casefold() in MISSING:
        return math.nan
    marks = ".,"
    if isinstance(cell, str) and _AMBIGUOUS.fullmatch(text):
        if decimal is None:
            whole, part = re.split("[.,]", text)
            return (
                f"that could be {whole}{part} or a little over {whole}, and the file's other "
                f"numbers do not settle it. Write {whole}{part} or {whole}.{part}0"
            )
        marks = decimal
    for mark in marks:
        if _FORMS[mark].fullmatch(text):
            value = float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
            return value if math.isfinite(value) else "that is too large. Correct it"
    return NOT_A_NUMBER
