"""The size of a change, with its sign."""

from ...text.wording import DASH, number, with_unit


def percentage(percent: float, digits: int = 2) -> str:
    """Round a percentage, but never a near-complete loss to 100."""
    return number(round(percent, 1), 3 if 98 < abs(percent) < 100 else digits)


def with_sign(value: float, ratio: bool) -> str:
    """Write a ratio as a percentage change, and a difference with its sign."""
    if ratio and value > 10:
        return f"×{number(value, 2)}"
    text = percentage(100 * (value - 1)) + "%" if ratio else number(value, 2)
    return text if text.startswith("−") else f"+{text}"


def with_limits(
    effect: float | None, low: float | None, high: float | None, ratio: bool, unit: str
) -> str:
    """Write a change with its 95% interval; or its one limit, if the other end is open."""
    unit = "" if ratio else unit
    if low is not None and high is not None:
        limits = f"{with_sign(low, ratio)} to {with_sign(high, ratio)}"
        if effect is None:
            return with_unit(limits, unit)
        limits = limits if "×" in limits else limits.replace("%", "")
        return f"{with_unit(with_sign(effect, ratio), unit)} ({limits})"
    for limit, side in ((low, "above"), (high, "below")):
        if limit is not None:
            return f"{with_unit(with_sign(limit, ratio), unit)} or {side}"
    return DASH if effect is None else with_unit(with_sign(effect, ratio), unit)
