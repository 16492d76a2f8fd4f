"""What people write in a plate map: wells, roles, doses and effector:target ratios."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from kinetics_core.tables import name_key

from .amounts import AMOUNT, NUMBER

_SOLVENT = r"dmso|ethanol|etoh|methanol|meoh"
_DETERGENT = r"triton(?:x?100|x)?|tx100|sds|saponin|digitonin|tween(?:20|80)?|np40|igepal|detergent"
_CONTROL = r"(?:control|ctrl|ctl)"
#: The words of each role, without spaces. Only the readings can say what a `positive` control
#: is positive for, or whether wells of `medium` hold cells.
_ROLES = {
    "blank": r"blank|blk|background|bkg|(?:culture)?medi(?:um|a)(?:only|alone|blank|background)|"
    r"(?:medi(?:um|a))?(?:no|without|wo)cells?|cellfree|reagentblank",
    "lysis": r"(?:full|total|complete|max(?:imum)?)?(?:lysis|lysed)|"
    r"max(?:imum|imal)?(?:kill(?:ing)?)?"
    rf"|{_DETERGENT}|total(?=ldh|release)|high(?={_CONTROL})|kill(?:ed)?(?={_CONTROL})|deadcells",
    "control": rf"{_CONTROL}|untreated|untr|veh(?:icle)?|solvent|{_SOLVENT}|mock|spont?(?:aneous)?|"
    r"(?:non|un|not)(?:infected|treated)|no(?:drug|treatment|compound|effectors?|antibody)|"
    rf"(?:low|neg(?:ative)?)(?={_CONTROL})|(?:targets?|tumou?r|cells?)(?=(?:cells?)?(?:only|alone))|"
    r"targets?",
    "effector": r"eff(?:ectors?)?(?:cells?)?(?=spont|only|alone|control|ctrl)(?:spont(?:aneous)?)?|"
    r"notargets?",
    "volume": r"vol(?:ume)?(?:corr(?:ection)?|(?=control|ctrl))|"
    r"lysis(?:buffer|solution)?(?:blank|background)",
    "spiked": rf"(?:substance|compound){_CONTROL}(?:ii|2)|spiked",
    "substance": rf"(?:substance|compound)(?:{_CONTROL}i?|blank|only|alone)|substance",
    "positive": r"(?:ldh)?pos(?:itive)?|ldhstandard",
    "medium": r"(?:culture)?medi(?:um|a)|pbs|hbss|water|h2o|saline|[dei]?mem|imdm|rpmi(?:1640)?",
    "empty": r"empty|unused",
    "sample": r"sample|treated|test|treatment|compound|unknown|experimental",
}
_FILLER = rf"(?:ldh|release|activity|buffer|solution|cells?|wells?|only|alone|vv|wv|{_CONTROL}s?)*"
_PATTERNS = {
    role: re.compile(rf"(?:targets?(?:cells?)?|cells?)?(?:{words}){_FILLER}\d?")
    for role, words in _ROLES.items()
}
#: The roles that a user can give to a well.
ROLES = tuple(role for role in _ROLES if role != "medium")
_PAIR = rf"({NUMBER})\s*(?::|\bto\b)\s*({NUMBER})(?::00)?"  # A spreadsheet turns 4:1 into 4:01:00.
_E_T = r"(?<![^\W_])E\s*[:/]?\s*T(?![^\W\d_])(?:[ _]ratio)?\s*[=:]?\s*"
_RATIO = re.compile(
    rf"(?:{_E_T}|(?<![^\W_])(?<!\.)){_PAIR}(?![^\W_])(?:\s*E[:/]T)?|{_E_T}({NUMBER})", re.I
)
_ALONE = re.compile(r"(.+?)[\s_-]+(?:only|alone)", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*\D)[\s_](\d+(?:\.\d+)?)")
_EDGE = " \n,;:_@+/-=()[]"
#: A solvent at this many percent is there to kill.
_LETHAL_SOLVENT = 5


class Label(NamedTuple):
    """A label's parts. `own` says that `name` is a treatment, not just a word for the role."""

    name: str
    role: str | None = None
    dose: str | None = None
    ratio: float | None = None
    own: bool = True


def role_of(label: str) -> str | None:
    """Return the role that a label names, if it says nothing else."""
    key = name_key(label)
    if key in _ROLES:
        return key
    return next((role for role, words in _PATTERNS.items() if words.fullmatch(key)), None)


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold())) - {"cell", "cells"}


def ratio_of(text: str) -> tuple[float, str] | None:
    """Return the ratio in `CAR 4:1` or `E:T = 4`, and the rest. `4:0` is 4 effectors alone."""
    if not (match := _RATIO.search(text)):
        return None
    try:
        effectors, targets = (
            float(n.replace(",", ".")) for n in (match[1] or match[3], match[2] or "1")
        )
    except ValueError:
        return None
    rest = _without(text, match)
    return (effectors / targets, rest) if targets else (effectors, f"{rest} no targets".strip())


def _without(text: str, match: re.Match[str]) -> str:
    parts = text[: match.start()].rstrip(" ,;:_@-=(["), text[match.end() :].lstrip(" ,;:_)]")
    return " ".join(parts).strip(" ,;:_@+")


def read_labels(labels: Iterable[str], doses: bool = True) -> dict[str, Label]:
    """Split the labels of a plate, each in the light of the others.

    Without `doses`, these are given elsewhere, and an amount stays part of a treatment's name.
    """
    found = {label: _split(label, doses) for label in dict.fromkeys(labels)}
    if doses:
        found |= _bare_series(found)
    killers = {p.name for p in found.values() if p.ratio and p.own and not _ALONE.fullmatch(p.name)}
    dosed = {p.name for p in found.values() if p.dose and p.own}
    common = any(p.role == "control" for p in found.values())
    strengths = Counter(p.name for p in found.values() if p.dose)
    for label, parts in found.items():
        if parts.role is None:
            solvent = strengths[parts.name] == 1 and _own_solvent(parts, dosed)
            found[label] = solvent or _with_role(parts, killers, dosed, common)
    return found


def _own_solvent(parts: Label, dosed: set[str]) -> Label | None:
    """Read `HeLa DMSO 0.1%`, beside `HeLa APAP 1 mM`, as the control of those cells."""
    if not re.fullmatch(r"(?:0?[.,]\d+|1) %", parts.dose or ""):
        return None
    for name, words in _halves(parts.name):
        others = (other for other in dosed if other != parts.name)
        if role_of(words) == "control" and any(words_of(name) <= words_of(o) for o in others):
            return Label(name, "control")
    return None


def _split(label: str, doses: bool) -> Label:
    ratio, text = ratio_of(label) or (None, label)
    amounts = list(AMOUNT.finditer(text))
    # In `APAP 1 mM, 0.1% DMSO` the percentage is the solvent's.
    amount = max(amounts[::-1], key=lambda found: found[2] != "%", default=None)
    name, dose = (_without(text, amount), f"{amount[1]} {amount[2]}") if amount else (text, None)
    bare = AMOUNT.sub(" ", text)
    roles = {role_of(bare)} - {None} or {
        role_of(part) for part in re.split(r"[(),;+/]", bare) if name_key(part)
    }
    role = "lysis" if "lysis" in roles and roles <= {"lysis", "positive", "control"} else None
    role = role or ("control" if roles == {"control", "medium"} else None)
    role = role or (
        "volume" if roles == {"lysis", "blank"} or roles == {"lysis", "medium"} else None
    )
    role = role or (roles.pop() if len(roles) == 1 else None)
    if ratio and name_key(text) in ("effector", "effectors"):
        role = None
    if role in ("control", "medium", "positive") and ratio:  # Mock T cells, at a ratio.
        role = None
    if role == "control" and amount and amount[2] == "%" and re.fullmatch(r"\d+", amount[1]):
        role = "positive" if int(amount[1]) >= _LETHAL_SOLVENT else role
    if role and role != "sample":
        return Label(name, role, dose, ratio, own=False)
    return (
        Label(name, None, dose, ratio)
        if doses and ratio is None
        else Label(text, None, None, ratio)
    )


def _bare_series(found: dict[str, Label]) -> dict[str, Label]:
    """Read `X 0.1`, `X 1`, `X 10` as doses. `TOX 4` and `TOX 5` are no dilution series."""
    stems: dict[str, dict[str, str]] = {}
    for label, parts in found.items():
        if parts == Label(label) and (match := _NUMBERED.fullmatch(label)):
            stems.setdefault(match[1].strip(), {})[label] = match[2]
    series: dict[str, Label] = {}
    for stem, numbers in stems.items():
        steps = sorted(set(map(float, numbers.values())) - {0.0})
        if (
            len(steps) > 3
            and steps[-1] >= 8 * steps[0]
            and all(1.4 * a <= b <= 11 * a for a, b in pairwise(steps))
        ):
            series |= {label: Label(stem, None, number) for label, number in numbers.items()}
    return series


def _with_role(parts: Label, killers: set[str], dosed: set[str], common: bool) -> Label:
    """Read a treatment's own control, such as `APAP lysis`, `K562 spontaneous` or `NK alone`."""
    for name, words in _halves(parts.name):
        role = role_of(words)
        if role == "blank" and (parts.dose or parts.ratio or common):
            role = "effector" if parts.ratio else "substance"
        if role == "control" and parts.ratio:
            role = "effector" if name_key(words).startswith("spont") else None
        elif role == "control" and not name_key(words).startswith(("spont", "target")):
            # Beside plain controls, `KO untreated` is a sample; `isotype control` always is.
            plain = re.fullmatch(_CONTROL, name_key(words))
            role = role if not parts.dose and (name in dosed or not (common or plain)) else None
        if (
            role == "lysis"
            and re.match(_DETERGENT, name_key(words))
            and parts.dose
            and "%" in parts.dose
        ):
            return Label(name, role)
        if role in ("lysis", "control", "effector", "substance", "spiked"):
            return parts._replace(name=name, role=role)
    if killers and (alone := _ALONE.fullmatch(parts.name)):
        own = words_of(alone[1])
        # What every mixture holds after a `+` is the target; anything else in one, an effector.
        killing = any(own <= words_of(re.split(r"\+|\bvs\b|\bon\b", name)[0]) for name in killers)
        return parts._replace(
            name=alone[1], role="effector" if parts.ratio or killing else "control"
        )
    return parts


def _halves(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to cut a name in two, with the longest ending first and then beginnings."""
    cuts = [(name[: m.start()], name[m.end() :]) for m in re.finditer(r"[\s,;_+(/-]+", name)]
    for first, last in cuts:
        if name_key(first):
            yield first.strip(_EDGE), last
    for first, last in cuts[::-1]:
        if name_key(last) and re.match(r"max|spont|lysis|eff|substance", name_key(first)):
            yield last.strip(_EDGE), first
