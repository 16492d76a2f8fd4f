"""What a report holds, and in which order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import attrs

from ..errors import Cancelled
from ..wording import counted
from . import treatment_sections
from .document import Document, Section, Text
from .estimates import estimates_section
from .page import document_files
from .prose.methods import methods_section
from .prose.verdict import verdict, warnings_section
from .ranking import ranking_section

if TYPE_CHECKING:
    from ..results import Results

_HEADLINES = 4


def report_files(results: Results, extra_sections: Sequence[Section] = ()) -> dict[str, str]:
    """Return report.html and its charts, by relative name."""
    return document_files(build_document(results, extra_sections))


def build_document(results: Results, extra_sections: Sequence[Section] = ()) -> Document:
    """Return the report on some results. No chart's panels are made until they are asked for.

    The findings that head the treatments' sections, and the assay's, move into the conclusion.
    """
    data = results.study.data
    findings, own = _headlines(
        _guarded("Data and fit", data.assay.presentation().sections, results)
    )
    effects, compared = _headlines(_guarded("Treatments", treatment_sections.sections, results))
    sections = [
        Section("Conclusion", [*effects, *verdict(results, findings)]),
        *(section for section in compared if not section.folded),
        *own[:1],
        ranking_section(results),
        *(section for section in compared if section.folded),
        estimates_section(results),
        *own[1:],
        warnings_section(results),
        *_guarded("Methods", lambda results: [methods_section(results)], results),
        *extra_sections,
    ]
    sizes = (
        counted(len(data.conditions), "condition"),
        counted(len(results.study.candidates), "model"),
    )
    subtitle = " · ".join([data.assay.name.replace("-", " ").capitalize(), *sizes])
    return Document(data.origin.name, sections, subtitle)


def _guarded(
    title: str, make: Callable[[Results], Sequence[Section]], results: Results
) -> list[Section]:
    """A part that fails must not cost the user the fits."""
    try:
        return list(make(results))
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
