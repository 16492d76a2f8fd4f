"""Which fits, and which profiles, a study of many models can do without."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..inference.claims import NO_DIVISION, doubt
from ..inference.plausible import CLOSE, alike, misfit_ratio, plausible, tolerance
from ..text.wording import listed

if TYPE_CHECKING:
    from ..results import Entry
    from ..study import Study

#: Fits these (condition, candidate's label) pairs, and returns all of their conditions' fits so
#: far, ranked.
Fitter = Callable[[Iterable[tuple[str, str]]], Mapping[str, Sequence["Entry"]]]

#: So many conditions, spread over the study, are fitted with every model.
_PILOT = 4
#: A comparison of so few models is left as it was asked for.
_FEW = 5
#: A fit that misses the data this many times as far as another is hopeless.
_FAR_BEHIND = 2.5


def is_large(study: Study) -> bool:
    """Say whether a study takes shortcuts."""
    many = study.data.assay.many_conditions
    plain = study.shortcuts and not study.bootstrap
    return plain and len(study.data.conditions) > many and len(study.candidates) > _FEW


def has_pacesetter(study: Study) -> bool:
    """Say whether the largest model is fitted first, to show which others are hopeless."""
    by_likelihood = study.criteria[0].has_weights and study.intervals
    return study.shortcuts and by_likelihood and len(study.candidates) > _FEW


def hopeless_below(pacesetter: Entry, criterion: str) -> float:
    """Return the log-likelihood under which no saving of parameters could let a model catch up."""
    fit = pacesetter.whole
    if pacesetter.criteria[criterion] is None or not 0 < 4 * fit.n_free <= len(fit.data):
        return -np.inf
    return fit.log_likelihood - len(fit.data) * np.log(_FAR_BEHIND)


def _reach(best: Entry) -> float:
    leanings = best.whole.leanings
    return leanings.tolerance if leanings else 0.0


def fit_shortlisted(study: Study, fit: Fitter) -> list[str]:
    """Fit each condition with the models that could enter its answers; return notes on that."""
    names, labels = study.data.conditions, [c.label for c in study.candidates]
    pilot = [names[i] for i in np.linspace(0, len(names) - 1, _PILOT).round().astype(int)]
    tried = [fits for fits in fit((c, m) for c in pilot for m in labels).values() if fits]
    dividing = [fits for fits in tried if not doubt(fits, NO_DIVISION)]
    if not dividing or not all(fits[0].rank for fits in dividing):
        fit((c, m) for c in names for m in labels)
        return []
    criterion, behind, close = study.criteria[0].name, Counter[str](), set()
    for fits in dividing:
        gaps = {e.model: e.differences.get(criterion, np.inf) / misfit_ratio(fits[0]) for e in fits}
        close |= {model for model, gap in gaps.items() if gap <= CLOSE}
        behind.update({model: gaps.get(model, np.inf) for model in labels})
    leaders = close | set(sorted(labels, key=behind.__getitem__)[:2])
    near = {e.model for fits in dividing for e in plausible(fits, criterion, _reach(fits[0]))}
    # A simpler form of a leader adds little to that leader's interval.
    led = [entry for entry in dividing[0] if entry.model in leaders]
    near -= {
        entry.model
        for entry in dividing[0]
        if any(alike(entry, other) and entry.whole.n_free < other.whole.n_free for other in led)
    }
    smallest = min(dividing[0], key=lambda entry: entry.whole.n_free).model

    def further(fits: Sequence[Entry]) -> Iterable[str]:
        if not fits or not fits[0].rank:
            return labels
        return [smallest] if doubt(fits, NO_DIVISION) else near if tolerance(fits[0]) else ()

    first = fit((c, m) for c in names for m in labels if m in leaders)
    fit((c, m) for c in names for m in labels if m in further(first[c]))
    return [
        f"With {len(names)} conditions, every model was tried on {_PILOT} of them. The rest were "
        f"fitted with {listed([m for m in labels if m in leaders])}, and with the next best where "
        "those lacked fit, and limits take each model as linear near its fit. Turn off shortcuts "
        "to fit and profile them all."
    ]
