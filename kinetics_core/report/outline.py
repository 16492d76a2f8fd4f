"""What a report holds, and in which order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import attrs

from ..errors import Cancelled
from ..text.wording import counted
from .digest import Digest
from .document import Document, Section, Table, Text
from .groups import Groups
from .prose.conclusion import conclusion
from .prose.methods import methods_section
from .prose.reading import notes_line, reading_section
from .prose.verdict import warnings_section
from .renderers.page import document_files
from .sections import treatments as treatment_sections
from .sections.answers import answers_section, changes_section
from .sections.estimates import estimates_section
from .sections.predictions import combination_sections
from .sections.ranking import ranking_section

if TYPE_CHECKING:
    from ..results import Results

_HEADLINES = 4


def report_files(results: Results, extra_sections: Sequence[Section] = ()) -> dict[str, str]:
    """Return report.html and its charts, by relative name."""
    return document_files(build_document(results, extra_sections))


def build_document(results: Results, extra_sections: Sequence[Section] = ()) -> Document:
    """Return the report on some results. No chart's panels are made until they are asked for."""
    data, models = results.study.data, len(results.study.candidates)
    about = [
        data.assay.name.replace("-", " ").capitalize(),
        counted(len(data.conditions), "condition"),
    ]
    about += [counted(models, "model")] * bool(models)
    return Document(data.origin.name, [*_sections(results), *extra_sections], " · ".join(about))


def _sections(results: Results) -> list[Section]:
    """Answers come first, then the data behind them, and then each model's own figures."""
    digest, data = Digest(results), results.study.data
    findings, own = _headlines(
        _guarded("Data and fit", lambda: data.assay.presentation().sections(results))
    )
    compared = _guarded("Treatments", lambda: treatment_sections.sections(results))
    if results.fits and not results.changes:  # Parameters are then all that was compared.
        effects, compared = _headlines(compared)
        findings = effects + findings
    opening = [
        *_guarded("Conclusion", lambda: [_conclusion(digest, findings)]),
        *_guarded("Answers", lambda: [answers_section(digest, Groups(results))]),
        *_guarded("Changes", lambda: [changes_section(digest)]),
    ]
    if results.fits:
        models = [ranking_section(results), estimates_section(results)]
    else:
        models = [
            Section(name.replace("_", " ").capitalize(), [Table(columns)])
            for name, columns in results.analyses.items()
        ]
    return [
        *opening,
        *_guarded("Combinations", lambda: combination_sections(results)),
        *own[:1],
        *models[:1],
        *compared,
        *models[1:],
        *own[1:],
        warnings_section(results),
        reading_section(data),
        *_guarded("Methods", lambda: [methods_section(digest)]),
    ]


def _conclusion(digest: Digest, findings: Sequence[Text]) -> Section:
    shown = digest.data.assay.presentation().opening(digest.results)
    notes = [Text(line, "note") for line in [notes_line(digest.data)] if line]
    return Section("Conclusion", [*conclusion(digest, findings), *notes, *shown])


def _guarded(title: str, make: Callable[[], Sequence[Section]]) -> list[Section]:
    """A part that fails must not cost the user the fits."""
    try:
        return list(make())
    except Cancelled:
        raise
    except Exception as error:  # An outside assay or model may raise anything.
        text = f"This part could not be written: {type(error).__name__}: {error}"
        return [Section(title, [Text(text, "warning")])]


def _headlines(sections: list[Section]) -> tuple[list[Text], list[Section]]:
    if not sections:
        return [], []
    first, *rest = sections
    found = [p for p in first.parts if isinstance(p, Text) and p.style == "finding"]
    if len(found) > _HEADLINES:
        return [], sections
    return found, [attrs.evolve(first, parts=[p for p in first.parts if p not in found]), *rest]
