"""The forms that say what to paint into the selected wells."""

import math
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from nicegui import ui

from kinetics_core import InputError

from ...widgets import FIELD, button, row
from .painted import Painted
from .picture import ROLES
from .series import dilution, parse_amounts

#: Turns a map, a plate's name in it and some wells into a new map.
Stroke = Callable[[Painted, str, Collection[str]], Painted]

_UNITS = ("nM", "µM", "mM", "M", "ng/mL", "µg/mL", "mg/mL", "U/mL", "%", "MOI", "")
_DIRECTIONS = {"right": "Left to right", "left": "Right to left", "down": "Down", "up": "Up"}
_HOLDS = {
    "sample": "Treated cells",
    "lysis": "Its own lysis control",
    "control": "Its own untreated control",
    "substance": "It alone, without cells",
    "spiked": "It with an LDH standard",
}
_MIXTURES = {"sample": "Effectors and targets", "effector": "Effectors alone"}
_SERIES = {"name": "", "amounts": "", "direction": "right", "repeats": 1, "zero": False}


def _panel(title: str) -> ui.element:
    return ui.tab_panel(title).style("padding: 2px 0; gap: 8px; align-items: stretch")


class Brushes(NamedTuple):
    """`entered` outlasts the forms, so that the next series starts from the last."""

    entered: dict[str, Any]
    paint: Callable[[str, Stroke], None]
    selected: Callable[[], Collection[str]]
    previews: list[Callable[[], None]]

    def build(self, painted: Painted) -> None:
        with row(6, wrap=False):
            for role in list(ROLES)[:3]:
                title, _, shade = ROLES[role]
                made = button(title, partial(self._control, role), look="unelevated dense")
                made.props("text-color=dark").classes("col q-px-xs")
                made.props(remove="color").style(f"background: {shade}")
            with (
                button("", None, "more_horiz", "flat dense aria-label='Other controls'"),
                ui.menu(),
            ):
                for role in ("positive", "volume"):
                    ui.menu_item(ROLES[role][0], partial(self._control, role))
        with ui.tabs().props("dense no-caps align=justify active-color=primary") as tabs:
            for title in ("Treatment", "Effectors", "Factor"):
                ui.tab(title).classes("q-px-xs")
        tabs.value = self.entered.get("tab", "Treatment")
        tabs.on_value_change(lambda event: self.entered.update(tab=event.value))
        with ui.tab_panels(tabs, value=tabs.value, animated=False).classes("full-width"):
            with _panel("Treatment"):
                self._series(painted.unit or "µM")
            with _panel("Effectors"):
                self._series(None)
            with _panel("Factor"):
                self._factor(painted)

    def _control(self, role: str) -> None:
        self.paint(
            f"Paint {ROLES[role][0].lower()}",
            lambda painted, plate, wells: painted.with_role(plate, wells, role),
        )

    def _series(self, unit: str | None) -> None:
        """A treatment's form, or without a unit that of effectors."""
        what = "effectors" if unit is None else "treatment"
        own = self.entered.setdefault(what, _SERIES | {"fold": 2, "role": "sample", "unit": unit})

        def series(wells: Collection[str]) -> dict[str, float]:
            steps = own["fold"] or 1, own["direction"], int(own["repeats"] or 1), own["zero"]
            return dilution(wells, parse_amounts(own["amounts"]), *steps)

        def stroke(painted: Painted, plate: str, wells: Collection[str]) -> Painted:
            name = own["name"].strip()
            if not own["amounts"].strip() and (unit is None or not name):
                raise InputError("Give a ratio." if unit is None else "Give a name or an amount.")
            if unit is None:
                return painted.with_ratios(plate, series(wells), name, own["role"])
            return painted.with_doses(plate, series(wells), own["unit"], name, own["role"])

        def preview() -> None:
            try:
                steps = [a for a in series(self.selected()).values() if not math.isnan(a)]
                shown.text = " → ".join(f"{amount:.3g}" for amount in dict.fromkeys(steps))
            except InputError as error:
                shown.text = str(error)

        def apply() -> None:
            self.paint(f"Paint {own['name'].strip() or what}", stroke)

        def field(made: Any, key: str) -> Any:
            made.value = own[key]
            made.on_value_change(lambda event: own.update({key: event.value}))
            made.on_value_change(preview)
            if not isinstance(made, ui.select):
                made.on("keydown.enter", apply)
            return made.props(FIELD).style("min-width: 0")

        label = "Effector cells" if unit is None else "Compound or sample"
        field(ui.input(label, placeholder="Empty keeps the wells' names"), "name")
        with row(wrap=False):
            label = "Top E:T, or a list" if unit is None else "Top dose, or a list"
            field(ui.input(label), "amounts").classes("col")
            if unit is not None:
                units = {u: u or "none" for u in (*_UNITS, unit)}
                field(ui.select(units, label="Unit"), "unit").style("width: 96px")
        with row(wrap=False):
            field(ui.number("Dilution", prefix="1 in", min=1), "fold").style("width: 108px")
            field(ui.select(_DIRECTIONS, label="Falling"), "direction").classes("col")
        with row(wrap=False):
            field(ui.number("Wells per step", min=1, precision=0), "repeats").style("width: 108px")
            field(ui.checkbox("End with 0"), "zero")
        field(ui.select(_MIXTURES if unit is None else _HOLDS, label="The wells hold"), "role")
        button(f"Paint {what}", apply, "format_paint", "unelevated")
        shown = ui.label().classes("k-muted").props("aria-live=polite")
        self.previews.append(preview)

    def _factor(self, painted: Painted) -> None:
        def apply() -> None:
            heading, text = factor.value.strip(), level.value.strip()
            self.paint(
                f"Paint {heading}",
                lambda painted, plate, wells: painted.with_level(plate, wells, heading, text),
            )

        known = [*painted.factors, "cell line", "donor", "time (h)"]
        factor = ui.input("Factor", placeholder="cell line, donor, time (h)…", autocomplete=known)
        factor.props(FIELD).on("keydown.enter", apply)
        level = ui.input("Level").props(FIELD).on("keydown.enter", apply)
        button("Paint level", apply, "format_paint", "unelevated")
        ui.label(
            "A control with a level serves only the wells of that level. An empty level takes the "
            "factor out of the wells."
        ).classes("k-muted")
