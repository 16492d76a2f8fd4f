"""A chart on the page, whose clicks, drags and keys come back on the data's own scales."""

from collections.abc import Callable, Iterator
from html import escape
from typing import Any

import numpy as np
from nicegui import ui
from nicegui.events import GenericEventArguments

from kinetics_core.editor import Drag, Pointer
from kinetics_core.report import Chart, Drawing, Selection, lay_out, svg_element
from kinetics_core.report.charts.marks import where_at

from .widgets import box, named, paint

#: A press that moves by less, in the drawing's pixels, is a click.
_STILL = 2.5
_STEPS = {"ArrowRight": 1, "ArrowDown": 1, "ArrowLeft": -1, "ArrowUp": -1}
_STEPS |= {"PageDown": 12, "PageUp": -12}


class InteractiveChart:
    """Drawn by the report's own SVG writer, which escapes all text.

    With `describe`, the mark under the pointer is ringed and named, if that gives it any words;
    the arrow keys then move among such marks, and Enter clicks one. A `width` crops the page's
    empty right side, so that a lone panel is drawn larger.
    """

    def __init__(
        self,
        chart: Chart,
        on_click: Callable[[Pointer], object] | None = None,
        on_drag: Callable[[Drag], object] | None = None,
        describe: Callable[[Selection], str] | None = None,
        width: float | None = None,
    ) -> None:
        self.width, self.caption = width, ui.label().classes("k-muted k-grow")
        self.on_click, self.on_drag, self.describe = on_click, on_drag, describe
        self._path: list[Pointer] = []
        self._dragging, self._over = False, ""
        #: By chart, the mark that the keys have reached. It outlasts this element.
        self._reached: dict[str, int] = ui.context.client.storage.setdefault("reached", {})
        with named(box("k-chart"), f"Chart {chart.name}") as self.frame:
            self._picture = ui.html(sanitize=False)
            self._overlay = box("k-overlay").props("aria-live=polite")
        self.frame.props("role=group")
        if on_click or on_drag:
            self._listen("pointerdown", self._pressed)
            self._listen("pointerup", self._released)
        if on_drag or describe:
            self._listen("pointermove", self._moved, throttle=0.04)
        if on_drag:
            self.frame.classes("k-draggable")
        if describe:
            self.frame.props("tabindex=0")
            self.frame.on("keydown", self._typed, js_handler="(e) => kinetics.key(e, emit)")
            for event in ("pointerleave", "blur"):
                self.frame.on(event, lambda: self._point_at(None), args=[])
        self.show(chart)

    def _listen(self, event: str, handler: Callable[..., Any], throttle: float = 0) -> None:
        script = "(e) => kinetics.pointer(e, emit)"
        self.frame.on(event, lambda e: handler(*e.args), js_handler=script, throttle=throttle)

    def show(self, chart: Chart) -> None:
        self.chart, self.drawing = chart, lay_out(chart)
        self.caption.text = chart.caption
        if self.width:
            right = max(text.x + 5 * len(text.text) for text in self.drawing.texts)
            self.drawing.width = min(self.drawing.width, max(self.width, right))
        if self._picture.content:
            paint(self._picture, innerHTML=svg_element(self.drawing))
            self._draw_over("")
        else:
            self._picture.content = svg_element(self.drawing)

    def outline(self, panel: int, x: Any = (), y: Any = (), closed: bool = True) -> None:
        xs, ys = self.drawing.panels[panel].to_pixels(np.asarray(x, float), np.asarray(y, float))
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(xs, ys))
        self._draw_over(f'<{"polygon" if closed else "polyline"} points="{points}"/>')

    def _draw_over(self, shape: str, tip: str = "") -> None:
        size = f"{self.drawing.width:g} {self.drawing.height:g}"
        if (over := shape and f'<svg viewBox="0 0 {size}">{shape}</svg>{tip}') != self._over:
            self._over = over
            paint(self._overlay, innerHTML=over)

    def _pointer(self, x: float, y: float, shift: bool, panel: int | None = None) -> Pointer | None:
        """Find a pixel's panel, or hold the pixel within a given one."""
        if panel is None:
            margins = (5, 20) if self.on_drag else (5,)  # Drags often begin outside the axes.
            panels = list(enumerate(self.drawing.panels))
            inside = (i for margin in margins for i, p in panels if p.contains(x, y, margin))
            panel = next(inside, None)
        if panel is None or panel >= len(self.drawing.panels):
            return None
        placed = self.drawing.panels[panel]
        x = min(max(x, placed.left), placed.left + placed.width)
        y = min(max(y, placed.bottom - placed.height), placed.bottom)
        across, up = map(float, placed.to_data(x, y))
        return Pointer(panel, across, up, (x, y), placed, placed.select(x, y), shift)

    def _pressed(self, x: float, y: float, shift: bool, _: bool) -> None:
        self._path, self._dragging = list(filter(None, [self._pointer(x, y, shift)])), False

    def _moved(self, x: float, y: float, shift: bool, held: bool) -> Any:
        if held and self._path and self.on_drag:
            return (
                self.on_drag(Drag(list(self._path), False)) if self._extend(x, y, shift) else None
            )
        return self._point_at(self._pointer(x, y, shift)) if self.describe else None

    def _extend(self, x: float, y: float, shift: bool) -> bool:
        start = self._path[0]
        self._dragging |= bool(np.hypot(x - start.pixel[0], y - start.pixel[1]) > _STILL)
        if self._dragging and (pointer := self._pointer(x, y, shift, start.panel)):
            self._path.append(pointer)
        return self._dragging

    def _released(self, x: float, y: float, shift: bool, _: bool) -> Any:
        if not self._path:
            return None
        dragged = self._extend(x, y, shift)
        path, self._path = self._path, []
        if dragged:
            return self.on_drag and self.on_drag(Drag(path, True))
        return self.on_click and self.on_click(path[0])

    def _point_at(self, pointer: Pointer | None) -> None:
        selection = pointer.selection if pointer else None
        words = self.describe(selection) if selection and self.describe else ""
        if not (pointer and words):
            return self._draw_over("")
        near = [
            (float(np.hypot(x - pointer.pixel[0], y - pointer.pixel[1])), x, y)
            for panel, x, y, where in marks_of(self.drawing, pointer.panel)
            if pointer.selection and where == pointer.selection.where
        ]
        _, x, y = min(near, default=(0, *pointer.pixel))
        across, down = 100 * x / self.drawing.width, 100 * y / self.drawing.height
        place = f"left: {across:.1f}%; top: {down:.1f}%; --shift: -{across:.0f}%"
        tip = f'<div class="k-tip" style="{place}">{escape(words)}</div>'
        return self._draw_over(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5"/>', tip)

    def _typed(self, event: GenericEventArguments) -> Any:
        if not (marks := list(marks_of(self.drawing))):
            return None
        reached = self._reached.get(self.chart.name, -1) + _STEPS.get(event.args, 0)
        reached = self._reached[self.chart.name] = max(reached, 0) % len(marks)
        panel, x, y, where = marks[reached]
        if not (pointer := self._pointer(x, y, False, panel)):
            return None
        pointer = pointer._replace(selection=Selection(where))  # Marks may lie on one another.
        self._point_at(pointer)
        return self.on_click(pointer) if self.on_click and event.args not in _STEPS else None


def marks_of(
    drawing: Drawing, only: int | None = None
) -> Iterator[tuple[int, float, float, dict[str, Any]]]:
    """Yield the panel, the pixel and the rows of each point or cell that knows its rows."""
    for index, placed in enumerate(drawing.panels):
        if only not in (None, index):
            continue
        found = []
        for mark in (mark for mark in placed.panel.marks if mark.where):
            xs, ys = placed.to_pixels(mark.x, mark.y)
            shown = np.flatnonzero(np.isfinite(xs + ys))
            found += [(index, float(xs[i]), float(ys[i]), where_at(mark.where, i)) for i in shown]
        if (cells := placed.panel.cells) and cells.where:
            xs, ys = placed.to_pixels(*((e[1:] + e[:-1]) / 2 for e in (cells.x, cells.y)))
            for row, column in np.argwhere(~np.isnan(cells.values)):
                where = where_at(cells.where, (row, column))
                found.append((index, float(xs[column]), float(ys[row]), where))
        yield from sorted(found, key=lambda mark: mark[1:3])
