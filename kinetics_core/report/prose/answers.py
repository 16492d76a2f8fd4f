"""The answers themselves, in sentences."""

from __future__ import annotations

import math

from ...text.wording import capitalised, listed, number, with_unit
from ..digest import Digest, QuantityAt, grouped_by

#: Up to this many conditions each get a sentence.
EACH = 4


def answer_sentences(digest: Digest) -> list[str]:
    """State the leading quantities in each of a few conditions, or their range over many."""
    if not digest.kinds:
        return []
    leading, *fitted = ([digest.headline(name) for name in names] for names in digest.headed)
    if len(digest.data.conditions) > 2:
        return _sentences(digest, leading)
    every = (e for name in digest.kinds[0] for e in digest.endpoints[name] if e.time != 0)
    places = grouped_by(every, digest.place)
    sets = (
        list(places.values())
        if 0 < len(places) < EACH and len(digest.data.conditions) == 1
        else [leading]
    )
    said = [text for endpoints in sets for text in _sentences(digest, endpoints)]
    return said + [text for own in fitted for text in _sentences(digest, own, "from the fits")]


def _sentences(digest: Digest, endpoints: list[QuantityAt], source: str = "") -> list[str]:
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
