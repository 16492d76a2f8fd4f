"""A parameter's slider, with its value, lock and bounds."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from kinetics_core import KineticsError
from kinetics_core.command import number

from ..state.exploring import STEPS, Track, Trial
from .widgets import FIELD, box, icon_button, muted, named, tell, title_of


def _written(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if 1e4 <= abs(value) < 1e8 else f"{value:.4g}"


class ParameterRow:
    def __init__(self, trial: Trial, name: str, moved: Callable[[], None]) -> None:
        self.trial, self.name, self.moved = trial, name, moved
        parameter, tied = trial.parameters[name], trial.settings[name].expr
        self.ends: dict[str, ui.input] = {}
        with box("k-parameter"):
            with box("k-line"):
                label = ui.label(title_of(name)).classes("k-cut k-grow")
                label.props["title"] = parameter.description
                self.entry = self._entry(f"Value of {name}", self._typed).classes("k-number")
                self.entry.props(FIELD)
                muted(parameter.unit).classes("k-unit k-cut")
                self.lock = icon_button("lock_open", f"Lock {name}", self._toggle).props("size=sm")
            with box("k-line") as line:
                self._end("lower", parameter.lower)
                self.slider = named(ui.slider(min=0, max=STEPS), name).props("dense")
                # Its own handler waits 50 ms between moves.
                self.slider.on("update:model-value", lambda e: self._slid(e.args), throttle=0.02)
                self._end("upper", parameter.upper)
            if tied:
                muted(f"Tied: {tied}")
                line.visible = self.lock.enabled = self.entry.enabled = False
        self.show()

    def _entry(self, name: str, take: Callable[[float | None], None]) -> ui.input:
        entry = named(ui.input(), name)

        def commit() -> None:
            if entry.value != entry.props.get("data-shown"):
                try:
                    take(number(entry.value) if entry.value.strip() else None)
                    self.moved()
                except KineticsError as error:
                    tell(error)
                self.show()

        return entry.on("blur", commit, args=[]).on("keydown.enter", commit, args=[])

    def _end(self, end: str, default: float) -> None:
        take = partial(self.trial.bound, self.name, end)
        entry = self._entry(f"{end.capitalize()} bound of {self.name}", take)
        entry.props["placeholder"] = "min" if end == "lower" else "max"
        entry.props["title"] = f"The {end} bound of the fit; the model's own is {default:g}"
        self.ends[end] = entry.props("dense borderless").classes("k-bound")

    def show(self) -> None:
        trial, name = self.trial, self.name
        setting, value = trial.settings[name], trial.values[name]
        self.track = Track.about(value, trial.parameters[name], trial.limits(name))
        self.slider.value = self.track.step_of(value)
        self.write(value)
        _put(self.ends["lower"], setting.lower)
        _put(self.ends["upper"], setting.upper)
        self._show_lock()

    def write(self, value: float) -> None:
        rounding = abs(value) < 1e-12 * abs(self.trial.parameters[self.name].value)
        _put(self.entry, 0.0 if rounding else value)
        self.slider.props["aria-valuetext"] = self.entry.value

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

    def _slid(self, step: float) -> None:
        self.slider.value = step
        self.trial.move(self.name, self.track.value_at(step))
        self.write(self.trial.values[self.name])
        self.moved()


def _put(entry: ui.input, value: float | None) -> None:
    entry.props["data-shown"] = entry.value = _written(value)
