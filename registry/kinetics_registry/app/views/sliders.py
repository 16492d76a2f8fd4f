"""A parameter's slider, with its value, lock and bounds.

They are the browser's own inputs, which move without the page being gone over again.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from kinetics_core import KineticsError
from kinetics_core.command import number

from ..state.exploring import STEPS, Track, Trial
from .widgets import box, icon_button, muted, named, paint, tell

_VALUE = "(e) => emit(e.target.value)"


def _written(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if 1e4 <= abs(value) < 1e8 else f"{value:.4g}"


class ParameterRow:
    def __init__(self, trial: Trial, name: str, moved: Callable[[], None]) -> None:
        self.trial, self.name, self.moved = trial, name, moved
        parameter, tied = trial.parameters[name], trial.settings[name].expr
        with box("k-parameter"):
            with box("k-line"):
                term = ui.label(name.replace("_", " ")).classes("k-term")
                brief = len(name) < 5 or len(name + parameter.description) < 30
                about = muted(parameter.description * brief).classes("k-cut k-grow")
                term.props["title"] = about.props["title"] = parameter.description
                self.entry = self._entry(f"Value of {name}", self._typed).classes("k-number")
                muted(parameter.unit).classes("k-unit k-cut").props["title"] = parameter.unit
                self.lock = icon_button("lock_open", f"Lock {name}", self._toggle).props("size=sm")
            with box("k-line") as line:
                self.lower = self._bound("lower", "min", parameter.lower)
                self.slider = named(box(tag="input"), name).props(f"type=range min=0 max={STEPS}")
                self.slider.on(
                    "input", lambda e: self._slid(e.args), js_handler=_VALUE, throttle=0.03
                )
                self.upper = self._bound("upper", "max", parameter.upper)
            if tied:
                muted(f"Tied: {tied}")
                line.visible = self.lock.enabled = False
                self.entry.props("disabled")
        for element, text in self._texts().items():
            element.props["defaultValue"] = text
        self._show_lock()

    def _entry(self, name: str, take: Callable[[float | None], None]) -> ui.element:
        def commit(event: Any) -> None:
            try:
                take(number(event.args) if event.args.strip() else None)
                self.moved()
            except KineticsError as error:
                tell(error)
            for element, text in self._texts().items():
                paint(element, value=text)

        return named(box(tag="input"), name).on("change", commit, js_handler=_VALUE)

    def _bound(self, end: str, hint: str, default: float) -> ui.element:
        take = partial(self.trial.bound, self.name, end)
        entry = self._entry(f"{end.capitalize()} bound of {self.name}", take)
        entry.props["title"] = f"The {end} bound of the fit; the model's own is {default:g}"
        return entry.props(f"placeholder={hint}").classes("k-bound")

    def _texts(self) -> dict[ui.element, str]:
        """Centre the slider's track on the value, and return what each input should hold."""
        trial, name = self.trial, self.name
        setting, value = trial.settings[name], trial.values[name]
        self.track = Track.about(value, trial.parameters[name], trial.limits(name))
        rounding = abs(value) < 1e-12 * abs(trial.parameters[name].value)
        return {
            self.entry: _written(0 if rounding else value),
            self.slider: str(self.track.step_of(value)),
            self.lower: _written(setting.lower),
            self.upper: _written(setting.upper),
        }

    def write(self, value: float) -> None:
        paint(self.entry, value=_written(value))
        paint(self.slider, ariaValueText=_written(value))

    def _show_lock(self) -> None:
        locked = self.trial.settings[self.name].fixed is not None
        self.lock.icon = "lock" if locked else "lock_open"
        self.lock.props["aria-pressed"] = str(locked).lower()

    def _toggle(self) -> None:
        self.trial.lock(self.name, self.trial.settings[self.name].fixed is None)
        self._show_lock()
        self.moved()

    def _typed(self, value: float | None) -> None:
        self.trial.move(self.name, self.trial.fit.values[self.name] if value is None else value)

    def _slid(self, step: str) -> None:
        self.trial.move(self.name, self.track.value_at(float(step)))
        self.write(self.trial.values[self.name])
        self.moved()
