"""What a report holds, and in which order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .page import page_files
from .sections import Section, Table

if TYPE_CHECKING:
    from ..results import Results


def report_files(results: Results, extra_sections: Sequence[Section] = ()) -> dict[str, str]:
    """Return report.html and its figures, by relative name."""
    data = results.study.data
    tables = [
        Section(n.title(), [Table(results.tables[n])])
        for n in ("ranking", "parameters")
        if n in results.tables
    ]
    return page_files(data.origin.name, [*tables, *data.assay.sections(results), *extra_sections])
