"""Which level of which factor a user means by the control."""

from collections import defaultdict

from ...dataset import Dataset
from ...errors import InputError, suggest
from ...factors import Factor
from ...text.wording import listed

#: What people call the absence of a drug.
NO_TREATMENT = ("control", "ctrl", "untreated", "no drug", "none", "vehicle", "dmso")


def factors_of(data: Dataset) -> tuple[Factor, ...]:
    return data.factors or (Factor("condition", {name: name for name in data.conditions}),)


def control_levels(data: Dataset, control: str) -> dict[str, str]:
    """Read LEVEL, FACTOR=LEVEL, or several with commas, as a level by heading.

    A condition's whole name gives no level.
    """
    if control.strip() in data.columns.condition_rows:
        return {}
    known: dict[str, dict[str, str]] = defaultdict(dict)
    for factor in factors_of(data):
        for level in dict.fromkeys(factor.levels.values()):
            for text in (level, f"{factor.heading}={level}"):
                known[text][factor.heading] = level
                known[folded(text)].setdefault(factor.heading, level)
    found: dict[str, str] = {}
    for part in [control] if folded(control) in known else control.split(","):
        levels = known.get(part.strip()) or known.get(folded(part))
        if not levels:
            names = [level for factor in data.factors for level in factor.levels.values()]
            raise InputError(
                f"{data.origin.name} has no condition named {part.strip()!r}"
                f"{', and no such level of a factor' * (len(data.factors) > 1)}. "
                f"{suggest(part.strip(), dict.fromkeys([*names, *data.conditions]))}",
                option="control",
            )
        if len(levels) > 1:
            ways = listed(f"{heading}={level}" for heading, level in levels.items())
            raise InputError(
                f"{part.strip()!r} is a level of several factors; write one of {ways}.",
                option="control",
            )
        found |= levels
    return found


def folded(text: str) -> str:
    return "=".join(" ".join(side.casefold().split()) for side in text.split("="))


def control_conditions(data: Dataset, control: str) -> list[str]:
    """Return the conditions that a control names."""
    if not (levels := control_levels(data, control)):
        return [control.strip()]
    named = [factor for factor in factors_of(data) if factor.heading in levels]
    return [c for c in data.conditions if all(f.levels.get(c) == levels[f.heading] for f in named)]
