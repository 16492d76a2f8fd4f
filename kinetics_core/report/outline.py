"""What a report holds, and in which order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import attrs

from ..errors import Cancelled
from ..wording import counted
from . import treatment_sections
from .document import Document, Section, Table, Text
from .estimates import estimates_section
from .page import document_files
from .prose.methods import methods_section, provenance
from .prose.verdict import verdict, warnings_section
from .ranking import ranking_section

if TYPE_CHECKING:
    from ..results import Results

_HEADLINES = 4


def report_files(results: Results, extra_sections: Sequence[Section] = ()) -> dict[str, str]:
    """Return report.html and its charts, by relative name."""
    return document_files(build_document(results, extra_sections))


def build_document(results: Results, extra_sections: Sequence[Section] = ()) -> Document:
    """Return the report on some results. No chart's panels are made until they are asked for."""
    data, models = results.study.data, len(results.study.candidates)
    sections = _with_fits(results) if results.fits else _without_fits(results)
    about = [
        data.assay.name.replace("-", " ").capitalize(),
        counted(len(data.conditions), "condition"),
    ]
    about += [counted(models, "model")] * bool(models)
    return Document(data.origin.name, [*sections, *extra_sections], " · ".join(about))


def _with_fits(results: Results) -> list[Section]:
    """The findings that head the treatments' sections, and the assay's, join the conclusion."""
    presentation = results.study.data.assay.presentation()
    findings, own = _headlines(_guarded("Data and fit", presentation.sections, results))
    effects, compared = _headlines(_guarded("Treatments", treatment_sections.sections, results))
    return [
        Section("Conclusion", [*effects, *verdict(results, findings)]),
        *(section for section in compared if not section.folded),
        *own[:1],
        ranking_section(results),
        *(section for section in compared if section.folded),
        estimates_section(results),
        *own[1:],
        warnings_section(results),
        *_guarded("Methods", lambda results: [methods_section(results)], results),
    ]


def _without_fits(results: Results) -> list[Section]:
    tables = [
        Section(name.replace("_", " ").capitalize(), [Table(columns)])
        for name, columns in results.analyses.items()
    ]
    return [
        *treatment_sections.sections(results),
        *tables,
        Section("Notes and exclusions", [Text(note) for note in results.notes]),
        Section("Methods", provenance(results)),
    ]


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
