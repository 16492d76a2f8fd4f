"""A document as one HTML page that needs no other file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any

import attrs
import jinja2

from ...errors import Cancelled
from ...text.wording import DASH, cell
from ..document import Chart, Document, Figure, Part, Section, Table, Text
from .images import inline_svg
from .svg import XML_HEADER, printable

_NUMERIC = re.compile(rf"(?:[-−+<>≤≥ ]*[\d.,×⁻⁰¹²³⁴⁵⁶⁷⁸⁹∞]+%?|{DASH}|)")
_WITH_INTERVAL = re.compile(r"[-−+×\d][^()]{0,20} \([^()]{1,20} to [^()]{1,20}\)( \*)?")
#: Longer tables are cut, so that a page opens at once.
_MOST_ROWS = 1000


def document_files(document: Document) -> dict[str, str]:
    """Return report.html, and each of its charts as figures/ID.svg, by relative name."""
    images: dict[str, str] = {}
    parts = [_shown(section, images) for section in document.sections]
    page = _template("page.html").render(document=document, parts=parts)
    return {"report.html": printable(page), **images}


def page_files(title: str, sections: Sequence[Section], subtitle: str = "") -> dict[str, str]:
    """Return the files of a page that has no results behind it."""
    return document_files(Document(title, sections, subtitle))


def fragment(parts: Sequence[Part]) -> str:
    """Return HTML to put inside another page, whose own style it leaves alone."""
    shown = [_shown(part, {}) for part in Document("", parts).sections]
    return printable(_template("fragment.html").render(parts=shown))


@cache
def _template(name: str) -> jinja2.Template:
    folder = files(__package__)
    loader = jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(name)


def _shown(part: Part, images: dict[str, str]) -> dict[str, Any]:
    """Turn a part into what the templates show, and add its charts' files to `images`."""
    if isinstance(part, Section):
        return {"kind": "section", "of": part, "parts": [_shown(p, images) for p in part.parts]}
    if isinstance(part, Table):
        whole = [part.columns[name] for name in part.columns]
        columns = [list(map(cell, islice(column, _MOST_ROWS))) for column in whole]
        if (count := max(map(len, whole), default=0)) > _MOST_ROWS:
            cut = f"These are the first {_MOST_ROWS:,} of {count:,} rows; the CSV tables have all."
            part = attrs.evolve(part, caption=f"{part.caption} {cut}".strip())
        styles = list(map(_column_style, columns))
        return {"kind": "table", "of": part, "rows": list(zip(*columns)), "styles": styles}
    if not isinstance(part, Chart | Figure):
        return {"kind": "text", "of": part}
    try:
        svg = inline_svg(part)
    except Cancelled:
        raise
    except Exception as error:  # An outside model or plot may raise anything.
        text = f"The figure “{part.name}” could not be drawn: {type(error).__name__}: {error}"
        return _shown(Text(text, "warning"), images)
    images[file := f"figures/{part.id}.svg"] = XML_HEADER + svg
    return {"kind": "figure", "of": part, "svg": svg, "file": file}


def _column_style(cells: Sequence[str]) -> str:
    """Numbers align right. Lines may break only in long text, or before an interval."""
    if all(map(_NUMERIC.fullmatch, cells)):
        return "n"
    if any(map(_WITH_INTERVAL.fullmatch, cells)):
        return "interval"
    return "long" if max(map(len, cells)) > 30 else "s"
