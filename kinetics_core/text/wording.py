"""Numbers and lists as a reader wants them."""

import math
import re
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

DASH = "–"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, digits: int = 3) -> str:
    """Round to significant digits, but keep every digit of a whole part below a million."""
    if not math.isfinite(value):
        return DASH if math.isnan(value) else "∞" if value > 0 else "−∞"
    if value and not 1e-4 <= abs(value) < 1e6:
        mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
        text = f"{float(mantissa):g}×10{raised(int(power))}".removeprefix("1×")
    else:
        rounded = float(f"{value:.{digits}g}")
        text = f"{value:,.0f}" if abs(rounded) >= 10**digits else f"{rounded + 0.0:g}"
    return text.replace("-", "−")


def raised(power: int) -> str:
    """Write a whole number as a superscript."""
    return str(power).translate(_RAISED)


def cell(value: Any) -> str:
    """Format any value for a table."""
    if value is None:
        return DASH
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return str(value)
    return number(float(value)) if isinstance(value, Real) else str(value)


def p_text(p_value: float) -> str:
    """Write a p-value within a sentence."""
    return "p < 0.0001" if p_value < 1e-4 else f"p = {number(p_value, 2)}"


def p_cell(p_value: float | None) -> str | None:
    """Write a p-value in a table."""
    return None if p_value is None else "< 0.0001" if p_value < 1e-4 else number(p_value, 2)


def capitalised(text: str) -> str:
    """Begin a sentence, and leave the other letters as they are."""
    return text[:1].upper() + text[1:]


def with_unit(text: str, unit: str) -> str:
    """Write "9 h" or "9%", or "9:1" if the unit is a ratio of two things, as in A:B."""
    if re.fullmatch(r"\w+:\w+", unit):
        return f"{text}:1"
    return f"{text}{'' if unit in ('', '%') else ' '}{unit}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """Join words as in a sentence, counting those beyond `most`."""
    words = list(items)
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """Write "1 model" or "3 models"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, width: int) -> str:
    """Fit text on one line of `width` characters, keeping both of its ends."""
    text, half = " ".join(text.split()), max(width - 1, 2) // 2
    return text if len(text) <= width else f"{text[:half]}…{text[-half:]}"


def criterion_title(name: str) -> str:
    """Write a criterion's name as a paper would."""
    return "AICc" if name == "aicc" else name.upper()


def summary(component: object) -> str:
    """Return the first line of a plugin's own docstring."""
    return (type(component).__doc__ or "").strip().partition("\n")[0]


def tick_label(value: float) -> str:
    """Label a tick briefly, as in 20k or 10⁻⁴."""
    size = abs(value)
    if 1e3 <= size < 1e9 and (size >= 1e4 or value % 100 == 0):
        return number(value / 1e6, 5) + "M" if size >= 1e6 else number(value / 1e3, 5) + "k"
    if 0 < value < 1e-3 and math.isclose(math.log10(value), round(math.log10(value))):
        return "10" + raised(round(math.log10(value)))
    return number(value, 6)
