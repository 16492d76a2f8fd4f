"""The answers themselves, in sentences."""

from __future__ import annotations

import math

from ...wording import capitalised, listed, number, with_unit
from ..digest import Digest, QuantityAt

#: Up to this many conditions each get a sentence.
EACH = 4


def answer_sentences(digest: Digest) -> list[str]:
    """State the leading quantities in each of a few conditions, or their range over many."""
    said = [text for names in digest.kinds[:1] for text in _sentences(digest, names)]
    if len(digest.data.conditions) == 1 and len(digest.headed) > 1:
        said += _sentences(digest, digest.kinds[1], "from the fits")
    return said


def _sentences(digest: Digest, names: list[str], source: str = "") -> list[str]:
    endpoints = list(map(digest.headline, names))
    conditions = digest.data.conditions
    if len(conditions) > EACH:
        return [text for e in endpoints if (text := _range(digest, e))]
    said = []
    for condition in conditions:
        answers = {e: a for e in endpoints if (a := digest.answers[e].get(condition))}
        answers = {e: a for e, a in answers.items() if not math.isnan(digest.point(a)[0])}
        places = {digest.place(endpoint) for endpoint in answers}
        common = places.pop() if len(places) == 1 else ""
        clauses = [
            f"{digest.quantity(e.quantity).label if common else digest.name(e)} is "
            + digest.value(answer, unit=True)
            for e, answer in answers.items()
        ]
        setting = " ".join(
            filter(None, [source, f"in {condition}" * (len(conditions) > 1), common])
        )
        if clauses:
            said.append(capitalised(f"{setting}, " * bool(setting) + listed(clauses)) + ".")
    return said


def _range(digest: Digest, endpoint: QuantityAt) -> str:
    answers = digest.answers[endpoint].values()
    values = {a.condition: a.value or 0.0 for a in answers if digest.is_determined(a)}
    if not values:
        return ""
    unit, total = digest.unit(endpoint.quantity), len(digest.data.conditions)
    ends = (min(values, key=values.__getitem__), max(values, key=values.__getitem__))
    least, most = (f"{with_unit(number(values[name]), unit)} in {name}" for name in ends)
    text = f"runs from {least} to {most}" if ends[0] != ends[1] else f"is {least}"
    known = f"; it has a value in {len(values):,} of {total:,} conditions" * (len(values) < total)
    return f"{capitalised(digest.name(endpoint))} {text}{known}."
