"""What a study found, in terms that do not depend on a model: its answers and changes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from .arrays import Array, texts


@attrs.frozen
class Quantity:
    """Something that an assay's users want to know, defined alike for every model.

    `label` names it in a sentence, and `definition` explains it. `verbs` say that a treatment
    lowers and raises it. It is compared by `ratio`, or else by difference. `comparatives`, such as
    "more potent" and "less potent", word a lower and a higher ratio in place of the verbs.
    """

    name: str
    label: str
    definition: str = ""
    unit: str = ""
    ratio: bool = True
    verbs: tuple[str, str] = ("lowers", "raises")
    comparatives: tuple[str, str] | None = None
    #: The least and the greatest value that it can have, which no measured limit passes.
    limits: tuple[float, float] = (-math.inf, math.inf)
    #: Whether each condition has it at one concentration, its own. Its answers state that, its
    #: measurements do not, and conditions are compared whatever theirs is.
    own_concentration: bool = False
    #: For the time that something takes to halve, the measured quantities that show it falling,
    #: best first. Where that time is open-ended, the verdict may rest on how fast they fall.
    halving_of: tuple[str, ...] = ()
    #: Whether models give it at each condition's last harvest, so that those must match.
    at_last_harvest: bool = False


@attrs.frozen(eq=False)
class Measurement:
    """A quantity in single wells, worked out with no model.

    Each value has its condition, and its well's number in `Dataset.unit`.
    """

    quantity: str
    conditions: Array
    wells: Array
    values: Array
    time: float | None = None
    concentration: float | None = None


@attrs.frozen
class Answer:
    """A quantity in one condition, with 95% limits; None is an open end.

    `models` are those whose intervals it takes in, and none if it was measured directly.
    """

    condition: str
    quantity: str
    time: float | None = None
    concentration: float | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    unit: str = ""
    models: tuple[str, ...] = attrs.field(default=(), converter=texts)
    note: str = ""


@attrs.frozen
class Change:
    """A quantity at one level of a factor, against another level, with 95% limits.

    `condition` and `control` are the two levels, and `within` joins the other factors' levels.
    `models` are those under which it was tested, and `agreeing` those that give this verdict.
    The figures are the first model's. If only one end is open, `effect` is itself a limit. `test`
    names the test and its unit.
    """

    condition: str
    control: str
    within: str
    quantity: str
    time: float | None = None
    concentration: float | None = None
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    verdict: Literal["higher", "lower", "not detected", "none"] = "none"
    factor: str = ""
    measure: Literal["ratio", "difference"] = "ratio"
    models: tuple[str, ...] = attrs.field(default=(), converter=texts)
    agreeing: tuple[str, ...] = attrs.field(default=(), converter=texts)
    note: str = ""
    test: str = ""


def comparable(answer: Answer, quantities: Mapping[str, Quantity]) -> Answer:
    """Return an answer without a concentration that is merely its condition's."""
    own = answer.quantity in quantities and quantities[answer.quantity].own_concentration
    return attrs.evolve(answer, concentration=None) if own else answer


def record_columns(kind: type, records: Sequence[Any]) -> dict[str, list[Any]]:
    """Lay out answers or changes as a table, which has its headings even if it has no rows."""
    rows = [attrs.astuple(record, recurse=False) for record in records]
    return {
        name: ["; ".join(row[i]) if isinstance(row[i], tuple) else row[i] for row in rows]
        for i, name in enumerate(attrs.fields_dict(kind))
    }
