"""A report as data, for any renderer. All text is plain, and the renderer escapes it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import attrs

from ..output import file_stem

if TYPE_CHECKING:
    import matplotlib.figure

    from .charts.panel import Panel


@attrs.frozen
class Text:
    """A paragraph. A "note" is set in small type."""

    text: str
    style: Literal["plain", "finding", "warning", "note"] = "plain"


@attrs.frozen
class Table:
    """Columns by heading. Numbers are rounded for display, and None is shown as a dash.

    `marked` numbers the rows to emphasise.
    """

    columns: Mapping[str, Any]
    caption: str = ""
    marked: Sequence[int] = ()
    name: str = "table"
    id: str = attrs.field(default="", kw_only=True)


@attrs.frozen(eq=False)
class Chart:
    """Panels in rows, each `height` inches tall, under a common legend.

    Give the panels, or a function that is called when they are first needed. With `share_y`, all
    have the same y scale. With `aspect`, none is wider than that many times its height.
    """

    name: str
    caption: str
    _panels: Sequence[Panel] | Callable[[], Sequence[Panel]]
    columns: int = 4
    height: float = 1.3
    share_y: bool = False
    aspect: float | None = None
    id: str = attrs.field(default="", kw_only=True)

    @cached_property
    def panels(self) -> Sequence[Panel]:
        return self._panels() if callable(self._panels) else self._panels


@attrs.frozen
class Figure:
    """A plot of one's own, which `draw` puts on an empty matplotlib figure of `size` inches."""

    name: str
    caption: str
    draw: Callable[[matplotlib.figure.Figure], None]
    size: tuple[float, float] = (9.0, 3.2)
    id: str = attrs.field(default="", kw_only=True)


@attrs.frozen
class Section:
    """A heading over paragraphs, tables, charts and subsections; `folded` ones start closed.

    Give it a `name` if its title depends on the results.
    """

    title: str
    parts: Sequence[Part]
    folded: bool = False
    name: str = ""
    id: str = attrs.field(default="", kw_only=True)


chart = Chart
Part = Text | Table | Chart | Figure | Section


def _identified(parts: Iterable[Part]) -> tuple[Any, ...]:
    """Give ids that differ even where letter case is ignored, and drop the empty sections."""
    taken: set[str] = set()

    def unique(stem: str) -> str:
        name, copy = stem, 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}"
        taken.add(name.casefold())
        return name

    def within(parts: Iterable[Part], parent: str) -> Iterator[Part]:
        for part in parts:
            if isinstance(part, Section):
                if part.parts:
                    own = unique(f"{parent}.{file_stem((part.name or part.title).lower())}")
                    yield attrs.evolve(part, id=own, parts=tuple(within(part.parts, own)))
            elif isinstance(part, Table):
                yield attrs.evolve(part, id=unique(f"{parent}.{file_stem(part.name)}"))
            elif isinstance(part, Chart | Figure):
                yield attrs.evolve(part, id=unique(file_stem(part.name)))
            else:
                yield part

    return tuple(within(parts, "report"))


@attrs.frozen(eq=False)
class Document:
    """A whole report. It gives each section, table and chart an `id` that outlasts a refit.

    A chart's id comes from its name, and names its file. A section's or table's is the path of
    names down to it, such as `report.model-ranking.table`.
    """

    title: str
    sections: Sequence[Section] = attrs.field(converter=_identified)
    subtitle: str = ""

    @cached_property
    def parts(self) -> dict[str, Table | Chart | Figure | Section]:
        """Every part but the paragraphs, by id, in the order of reading."""
        found: dict[str, Table | Chart | Figure | Section] = {}
        waiting: list[Part] = list(self.sections[::-1])
        while waiting:
            if not isinstance(part := waiting.pop(), Text):
                found[part.id] = part
                waiting += part.parts[::-1] if isinstance(part, Section) else ()
        return found
