"""The parts of a report. All text is plain, and is escaped when the page is written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import attrs

if TYPE_CHECKING:
    import matplotlib.figure


@attrs.frozen
class Text:
    """A paragraph."""

    text: str
    style: Literal["plain", "finding", "warning"] = "plain"


@attrs.frozen
class Table:
    """Columns by heading. Numbers are rounded for display, and None is shown as a dash.

    `marked` numbers the rows to emphasise.
    """

    columns: Mapping[str, Any]
    caption: str = ""
    marked: Sequence[int] = ()


@attrs.frozen
class Figure:
    """A plot, which `draw` puts on an empty figure of `size` inches. `name` names its SVG file."""

    name: str
    caption: str
    draw: Callable[[matplotlib.figure.Figure], None]
    size: tuple[float, float] = (9.0, 3.2)


@attrs.frozen
class Section:
    """A heading over paragraphs, tables, figures and subsections; `folded` ones start closed."""

    title: str
    parts: Sequence[Text | Table | Figure | Section]
    folded: bool = False
