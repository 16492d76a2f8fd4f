"""Pieces that the assays' screens share. Only a screen imports this, since it needs NiceGUI."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nicegui import ui

from kinetics_core import InputError

#: Each arrow key's step to the right and down.
ARROWS = {"ArrowLeft": (-1, 0), "ArrowRight": (1, 0), "ArrowUp": (0, -1), "ArrowDown": (0, 1)}
FIELD = "dense outlined"


def keyed(label: str, keys: Sequence[str], pressed: Callable[[str, bool], object]) -> ui.element:
    """Return a box that takes the focus, and calls `pressed(key, shift)` for some keys."""
    box = ui.element("div").classes("full-width").props("tabindex=0 role=application")
    box.props["aria-label"] = label
    box.on("pointerdown", js_handler="(e) => e.currentTarget.focus({preventScroll: true})")
    return box.on(
        "keydown",
        lambda event: pressed(*event.args),
        js_handler=f"""(e) => {{
            if (!{list(keys)}.includes(e.key) || e.target.closest("button, input")) return;
            e.preventDefault();
            emit(e.key, e.shiftKey);
        }}""",
    )


def button(
    text: str, on_click: Callable[[], object] | None, icon: str | None = None, look: str = "outline"
) -> ui.button:
    made = ui.button(text, icon=icon).props(f"no-caps no-wrap {look}")
    return made.on_click(lambda: on_click()) if on_click else made


def toggle(
    label: str, options: dict[Any, str], value: Any, on_change: Callable[[Any], object]
) -> ui.toggle:
    made = ui.toggle(options, value=value, on_change=lambda event: on_change(event.value))
    made.props["aria-label"] = label
    made.props("dense no-caps unelevated no-wrap role=group padding='3px 10px'")
    return made.style("border: 1px solid #cfd6de")


def row(gap: int = 8, wrap: bool = True) -> ui.element:
    layout = f"display: flex; align-items: center; flex-wrap: {'wrap' if wrap else 'nowrap'}"
    return ui.element("div").style(f"{layout}; gap: {gap}px; width: 100%")


def column(gap: int = 8) -> ui.element:
    layout = "display: flex; flex-direction: column; align-items: stretch; min-width: 0"
    return ui.element("div").style(f"{layout}; gap: {gap}px")


def problem(text: str) -> ui.label:
    return ui.label(text).classes("k-problem").props("role=alert")


@contextmanager
def explained() -> Iterator[None]:
    """Tell the user what is wrong with an entry, and carry on."""
    try:
        yield
    except InputError as error:
        ui.notify(str(error), type="warning", multi_line=True)
