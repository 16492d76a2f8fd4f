"""Sections as one HTML page that needs no other file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from ..errors import Cancelled
from ..output import file_stem
from ..wording import DASH, cell
from .sections import Figure, Section, Table, Text
from .svg import printable, svg_text

_NUMERIC = re.compile(rf"(?:[-−+<>≤≥ ]*[\d.,×⁻⁰¹²³⁴⁵⁶⁷⁸⁹∞]+%?|{DASH}|)")


def page_files(title: str, sections: Sequence[Section], subtitle: str = "") -> dict[str, str]:
    """Return report.html, and each of its figures as figures/NAME.svg, by relative name."""
    writer = _Writer()
    parts = [writer.part(section) for section in sections if section.parts]
    page = _template("page.html").render(title=title, subtitle=subtitle, parts=parts)
    return {"report.html": printable(page), **writer.files}


def fragment(parts: Sequence[Text | Table | Figure | Section]) -> str:
    """Return HTML to put inside another page, whose own style it leaves alone."""
    writer = _Writer()
    return printable(_template("fragment.html").render(parts=[writer.part(p) for p in parts]))


@cache
def _template(name: str) -> jinja2.Template:
    folder = files(__package__)
    loader = jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(name)


class _Writer:
    """Turns parts into what the templates show, and keeps the figures' files."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.taken: set[str] = set()

    def part(self, part: Text | Table | Figure | Section) -> dict[str, Any]:
        if isinstance(part, Section):
            anchor = self._unique("section-" + part.title.lower())
            parts = [self.part(p) for p in part.parts if not isinstance(p, Section) or p.parts]
            return {"kind": "section", "of": part, "anchor": anchor, "parts": parts}
        if isinstance(part, Table):
            columns = [[cell(value) for value in part.columns[name]] for name in part.columns]
            styles = list(map(_column_style, columns))
            return {"kind": "table", "of": part, "rows": list(zip(*columns)), "styles": styles}
        return self._figure(part) if isinstance(part, Figure) else {"kind": "text", "of": part}

    def _figure(self, figure: Figure) -> dict[str, Any]:
        name = f"figures/{self._unique(figure.name)}.svg"
        try:
            svg = svg_text(figure, name)
        except Cancelled:
            raise
        except Exception as error:  # An outside model or plot may raise anything.
            text = f"The figure “{figure.name}” could not be drawn: {type(error).__name__}: {error}"
            return self.part(Text(text, "warning"))
        self.files[name] = '<?xml version="1.0" encoding="utf-8"?>\n' + svg
        return {"kind": "figure", "of": figure, "svg": svg, "file": name}

    def _unique(self, text: str) -> str:
        """Return a name that differs from the others even where letter case is ignored."""
        name = stem = file_stem(text)
        copy = 1
        while name.casefold() in self.taken:
            copy += 1
            name = f"{stem}-{copy}"
        self.taken.add(name.casefold())
        return name


def _column_style(cells: Sequence[str]) -> str:
    """Numbers align right, and only long text may break over lines."""
    if all(map(_NUMERIC.fullmatch, cells)):
        return "n"
    return "long" if max(map(len, cells)) > 30 else "s"
