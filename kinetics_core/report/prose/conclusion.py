"""The first screen: what was found, and how far to trust it."""

from __future__ import annotations

from collections.abc import Sequence

from ..digest import Digest
from ..document import Text
from .answers import EACH, answer_sentences
from .changes import change_sentences, names_controls
from .factorial import interaction_sentences, primary_sentences, trend_sentences
from .misfit import disagreement_texts, misfit_texts
from .reading import reading_line
from .verdict import verdict


def conclusion(digest: Digest, findings: Sequence[Text] = ()) -> list[Text]:
    """Say how the data were read, what they answer, and what limits that.

    `findings` are the assay's own. Results with no answers lead with the choice of model.
    """
    results, data = digest.results, digest.data
    said = [*primary_sentences(digest), *change_sentences(digest)] if results.changes else []
    said += [*trend_sentences(digest), *interaction_sentences(digest)]
    brief = len(said) < EACH and len(data.conditions) <= EACH and not findings
    if all(change.verdict == "none" for change in results.changes):
        said = answer_sentences(digest) + said
    elif brief and (digest.leads_with_wells or results.study.control is None):
        # Where little is compared, and by no choice of the user's, the levels matter as much.
        said += answer_sentences(digest)
    texts = [Text(line, "note") for line in [reading_line(data)] if line]
    texts += [Text(sentence, "finding") for sentence in said]
    if said:
        texts += [*findings, *(Text(line, "note") for line in [_key(digest)] if line)]
    texts += [Text(line, "warning") for line in [" ".join(data.assay.caveats(data))] if line]
    if not results.fits:
        return texts if said else [*texts, *findings]
    choice, *doubts = verdict(results)
    doubts += [*disagreement_texts(digest), *misfit_texts(digest)]
    if said:
        return [*texts, *doubts, Text(choice.text)]
    return [*texts, choice, *findings, *doubts]


def _key(digest: Digest) -> str:
    """Say what the sentences' numbers are."""
    results = digest.results
    controls = {change.control for change in results.changes if change.verdict != "none"}
    parts = (
        [f"Changes are against {min(controls)}."] if controls and not names_controls(digest) else []
    )
    bounded = any(a.low is not None and a.high is not None for a in results.answers)
    if controls or (bounded and len(digest.data.conditions) <= EACH):
        parts.append("Brackets hold 95% intervals.")
    if len(digest.data.conditions) > 1 and not results.changes:
        parts.append("To compare the conditions, name one with --control.")
    return " ".join(parts)
