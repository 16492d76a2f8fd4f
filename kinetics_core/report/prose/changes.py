"""What each treatment changed, in one sentence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...answers import Change
from ...inference.claims import NO_DIVISION, doubt
from ...text.wording import capitalised, counted, listed, number, with_unit
from ..digest import Digest, QuantityAt, grouped_by
from .sizes import percentage, with_limits
from .treatments import FINDINGS, rows_of

#: Comparisons that each get a sentence, and changes that one sentence names.
SENTENCES, _CLAUSES = 12, 3
#: The room that the first screen has for those sentences.
_LETTERS = 1400
_VAGUE = "The data as a whole differ for"
#: That is a second chance of a false finding, so it is said only below this p-value.
_PLAINLY = 0.001
#: A bound within this factor would belittle a change that the wells show plainly.
_SLIGHT = 1.25


class Compared(NamedTuple):
    """One level against another, within the other factors' levels."""

    factor: str
    condition: str
    control: str
    within: str

    @classmethod
    def of(cls, change: Change) -> Compared:
        return cls(change.factor, change.condition, change.control, change.within)

    def title(self, against: bool = True) -> str:
        control, within = f" against {self.control}", f" in {self.within}"
        return self.condition + control * against + within * bool(self.within)


def comparisons(digest: Digest) -> dict[Compared, list[Change]]:
    """Group the changes, each comparison's in the assay's order of quantities."""
    groups = grouped_by(digest.results.changes, Compared.of)
    for changes in groups.values():
        changes.sort(key=lambda c: (digest.rank(c.quantity), QuantityAt.of(c).order))
    return groups


def names_controls(digest: Digest) -> bool:
    """Say whether sentences name their controls, as the reader may not know which those are."""
    changes, study = digest.results.changes, digest.results.study
    chosen = study.control is not None or len({change.condition for change in changes}) > 2
    return len({change.control for change in changes}) > 1 or not chosen


def change_sentences(digest: Digest) -> list[str]:
    """Give a sentence to each treatment or, if they are many, to the whole and to the clearest.

    The more there are, the fewer changes each gives in figures.
    """
    groups, against = comparisons(digest), names_controls(digest)
    found = {c: own for c, changes in groups.items() if (own := clearest(digest, changes))}
    # A loose fit may leave every quantity unsure, though the curves plainly differ.
    overall = {
        (row["condition"], row["control"])
        for row in rows_of(digest.results, "overall")
        if row["p_adjusted"] < _PLAINLY
    }
    vague = {c for c in groups if c not in found and (c.condition, c.control) in overall}
    if len(groups) <= 4:
        return [
            sentence(digest, c, found[c], against, _CLAUSES)
            if c in found
            else _nothing(digest, c.title(against), groups[c], c in vague)
            for c in groups
        ]
    opening, shown = [], list(found)
    if len(found) > SENTENCES:
        opening.append(_tally(digest, found, len(groups)))
        surest = sorted(found, key=lambda c: min(map(_chance, found[c])))[: SENTENCES // 2]
        shown = [c for c in found if c in surest]
    for clauses in range(_CLAUSES, 0, -1):
        said = {c: sentence(digest, c, found[c], against, clauses) for c in shown}
        if sum(map(len, said.values())) <= _LETTERS:
            break
    for factor, every in grouped_by(groups, lambda compared: compared.factor).items():
        opening += [text for c, text in said.items() if c.factor == factor]
        if names := [c.title(against) for c in every if c in vague]:
            opening.append(f"{_VAGUE} {joined(names)}, though no one quantity is sure.")
        rest = (c for c in every if c not in found and c not in vague)
        opening += _unchanged({c: groups[c] for c in rest}, against)
    return opening


def _unchanged(groups: dict[Compared, list[Change]], against: bool) -> Iterator[str]:
    """List the comparisons that found nothing, and then those that could not be made."""
    kinds = grouped_by(groups, lambda c: any(change.verdict != "none" for change in groups[c]))
    for opening, tested in (("No change is detected", True), ("There is no verdict", False)):
        pairs = grouped_by(kinds.get(tested, ()), lambda c: c._replace(within=""))
        names = [
            pair._replace(within=_either([c.within for c in own])).title(against)
            if len(own) <= 4
            else f"{pair.title(against)} in {len(own):,} settings"
            for pair, own in pairs.items()
        ]
        if against and len(names) > 3:
            yield f"{opening} in {len(kinds[tested]):,} comparisons, which Changes lists."
        elif names:
            yield f"{opening} for {', or for '.join(names) if against else joined(names)}."


def _either(names: Sequence[str]) -> str:
    return " or ".join(
        filter(
            None, ["; ".join(names[:-1]) if "," in names[0] else ", ".join(names[:-1]), names[-1]]
        )
    )


def joined(names: Sequence[str]) -> str:
    """Names may hold commas of their own."""
    if not any("," in name for name in names):
        return listed(names)
    return "; ".join(names[:4]) + f"; and {counted(len(names) - 4, 'other')}" * (len(names) > 4)


def sentence(
    digest: Digest, comparison: Compared, found: Sequence[Change], against: bool, most: int
) -> str:
    """Say what one treatment changed, with figures for the first few changes."""
    if (words := digest.quantity(found[0].quantity).comparatives) and found[0].measure == "ratio":
        return _comparative(digest, comparison, found[0], words[found[0].verdict == "higher"])
    if _hardly_divides(digest, comparison):
        kept = [change for change in found if digest.quantity(change.quantity).halving_of]
        also = f" {_stated(digest, comparison, kept, against, most)}" if kept else ""
        return f"Cells hardly divide in {comparison.condition}.{also}"
    return _stated(digest, comparison, found, against, most)


def _hardly_divides(digest: Digest, comparison: Compared) -> bool:
    """Say whether a condition alone has next to no division, so that ratios of it say nothing."""
    fits = digest.results.by_condition
    ours, theirs = (doubt(fits.get(name, ()), NO_DIVISION) for name in comparison[1:3])
    return bool(ours and not theirs)


def _stated(
    digest: Digest, comparison: Compared, found: Sequence[Change], against: bool, most: int
) -> str:
    setting = [f"in {comparison.within}"] * bool(comparison.within)
    setting += [f"compared with {comparison.control}"] * against
    shown = found[:most]
    places = {digest.place(QuantityAt.of(change)) for change in shown}
    if once := len(shown) > 1 and len(places) == 1 and "" not in places:
        setting += places
    opening = f"{capitalised(', '.join(setting))}, " * bool(setting) + comparison.condition
    # Where only one model was fitted, the conclusion says so once.
    several = len(digest.results.study.candidates) > 1
    supports = [support(change) * several for change in shown]
    common = supports[0] if len(set(supports)) == 1 else ""
    clauses = [
        _clause(digest, change, "" if common or _unanimous(change) else own, not once)
        for change, own in zip(shown, supports)
    ]
    others = [digest.quantity(change.quantity).label for change in found[most:]]
    more = f" It also changes {listed(others)}." * bool(others)
    kept = "".join(f" {capitalised(c.note)}." for c in shown if _is_retention(digest, c))
    return f"{opening} {listed(clauses)}{f', {common}' * bool(common)}.{kept}{more}"


def _is_retention(digest: Digest, change: Change) -> bool:
    """Say whether a halving time's verdict rests on what the wells kept, which its note gives."""
    return bool(digest.quantity(change.quantity).halving_of and change.note and not change.models)


def _comparative(digest: Digest, comparison: Compared, change: Change, word: str) -> str:
    """Say, for example, that one compound is 3.1-fold more potent than another."""
    power = 1 if change.verdict == "higher" else -1
    fold, near, far = (
        number(value**power, 2) if value else ""
        for value in (change.effect, *(change.low, change.high)[::power])
    )
    sure = bool(fold and near and far)
    size = f"{fold}-fold " if sure else f"at least {near}-fold " * bool(near)
    limits = f" ({near} to {far})" * sure
    opening = f"In {comparison.within}, " * bool(comparison.within) + comparison.condition
    agreed = f", {support(change)}" * (not _unanimous(change))
    by = digest.name(QuantityAt.of(change))
    return f"{opening} is {size}{word} than {comparison.control}{limits}, by {by}{agreed}."


def clearest(digest: Digest, changes: Sequence[Change]) -> list[Change]:
    """Pick each quantity's clearest change, from the leading kind of quantity that has any."""
    found = grouped_by((c for c in changes if c.verdict in FINDINGS), lambda c: c.quantity)
    surest = [min(own, key=_chance) for own in found.values()]
    kinds = grouped_by(surest, lambda change: change.quantity in digest.measured)
    return next(iter(kinds.values()), [])


def _chance(change: Change) -> float:
    return 1.0 if change.p_value is None else change.p_value


def _unanimous(change: Change) -> bool:
    return len(change.agreeing) == len(change.models)


def support(change: Change) -> str:
    """Say in how many models a verdict holds."""
    models, agreeing = change.models, change.agreeing
    if len(models) < 2:
        return f"under the {models[0]} model" if models else ""
    return "in every model" if _unanimous(change) else f"in {len(agreeing)} of {len(models)} models"


def _clause(digest: Digest, change: Change, aside: str, placed: bool) -> str:
    verb = digest.quantity(change.quantity).verbs[change.verdict == "higher"]
    size, limits = _size(digest, change)
    brackets = "; ".join(filter(None, [limits, aside]))
    name = digest.name(QuantityAt.of(change) if placed else QuantityAt(change.quantity))
    words = [verb, name, size, f"({brackets})" * bool(brackets)]
    return " ".join(filter(None, words))


def _size(digest: Digest, change: Change) -> tuple[str, str]:
    """Word a change in its own direction, as "by 38%" and "31 to 44"."""
    up = change.verdict == "higher"
    near, far = (change.low, change.high) if up else (change.high, change.low)
    sign, ratio = 1 if up else -1, change.measure == "ratio"
    sure = change.effect is not None and far is not None
    stated = change.effect if sure else near
    if stated is None or (_is_retention(digest, change) and 1 / _SLIGHT < stated < _SLIGHT):
        return "", ""
    fold = ratio and (stated >= 2 if up else stated <= 0.05) and 0 not in (stated, near, far)

    def amount(value: float, digits: int) -> str:
        if fold:
            return number(value if up else 1 / value, digits)
        return (
            percentage(sign * 100 * (value - 1), digits) if ratio else number(sign * value, digits)
        )

    ends = [end for end in (near, far) if end is not None]
    digits = 3 if len({amount(end, 2) for end in ends}) < len(ends) else 2

    unit = _difference_unit(digest, change)
    text = amount(stated, digits)
    text = f"{text}-fold" if fold else with_unit(text, "%" if ratio else unit)
    by = "" if fold else "by "
    if not sure or far is None:
        return f"{by}at least {text}", ""
    return by + text, "" if near is None else f"{amount(near, digits)} to {amount(far, digits)}"


def _difference_unit(digest: Digest, change: Change) -> str:
    unit = digest.unit(change.quantity)
    return "points" if unit == "%" else unit


def signed(digest: Digest, change: Change) -> str:
    """Write a change with its sign and interval, for a table."""
    ratio, unit = change.measure == "ratio", _difference_unit(digest, change)
    return with_limits(change.effect, change.low, change.high, ratio, unit)


def _nothing(digest: Digest, title: str, changes: Sequence[Change], differs: bool) -> str:
    tested = [change for change in changes if change.verdict == "not detected"]
    if not tested:
        note = next((f": {c.note.rstrip('.')}" for c in changes if c.note), "")
        return f"There is no verdict for {title}{note}."
    nearest = min(tested, key=_chance)
    text = f"No change is detected for {title}"
    text = f"{_VAGUE} {title}, though no one quantity is sure" if differs else text
    text += "; the nearest to a change is " if len(tested) > 1 else ": "
    text += f"{digest.name(QuantityAt.of(nearest))}, {signed(digest, nearest)}."
    if split := [digest.quantity(c.quantity).label for c in tested if not _unanimous(c)]:
        text += f" For {listed(dict.fromkeys(split))}, that verdict depends on the model."
    return text


def _tally(digest: Digest, found: dict[Compared, list[Change]], total: int) -> str:
    every = sorted(
        (change for own in found.values() for change in own), key=lambda c: digest.rank(c.quantity)
    )
    parts = []
    for name, own in grouped_by(every, lambda change: change.quantity).items():
        counts = [(sum(c.verdict == way for c in own), way) for way in FINDINGS]
        ways = listed(f"{way} in {count:,}" for count, way in counts if count)
        parts.append(f"{digest.quantity(name).label} is {ways}")
    return (
        f"{len(found):,} of {total:,} comparisons show a change: {'; '.join(parts)}. The clearest:"
    )
