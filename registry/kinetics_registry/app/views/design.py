"""What is compared, and how: the cards beside the data."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from kinetics_core import Dataset, Factor, KineticsError
from kinetics_core.model import describes
from kinetics_core.options import options_of
from kinetics_core.tables.design.controls import control_levels, factors_of
from kinetics_core.text.wording import capitalised, counted, listed

from ...options import fitting_options, reading_options
from ...reading import reader_of
from ..state.arrivals import add_uploads
from ..state.models import as_options, model_tables
from ..state.options import paths_in
from ..state.session import Session
from .forms import component_fields, form, several_of
from .widgets import box, button, choice, heading, icon_button, muted, picks_for, title_of, uploader

#: The options that have a control of their own here.
OWN = ("control", "primary", "condition", "column", "models")
_FILES_LISTED = 6


def design_card(session: Session, data: Dataset) -> None:
    with box("k-card k-col"):
        heading("What to compare")
        factors = [f for f in factors_of(data) if len(set(f.levels.values())) > 1]
        for factor in factors:
            _control(session, data, factor, alone=len(factors) == 1)
        if len(data.conditions) > 1 or "condition" in session.options:
            kept = list(map(str, session.options.get("condition", ())))
            names = list(dict.fromkeys([*data.conditions, *kept]))
            keep = partial(_set, session, "Choose conditions", "condition")
            several_of("Conditions" + " (all)" * (not kept), names, kept, keep)
        labels = {q.name: capitalised(q.label) for q in data.assay.quantities(data)}
        if primary := session.options.get("primary"):
            labels.setdefault(primary, primary)
        if labels:
            name = partial(_set, session, "Set the endpoint", "primary")
            choice("Primary endpoint", labels, primary, name).props("clearable")
        models_field(session, data)


def _set(session: Session, label: str, name: str, value: Any) -> None:
    session.change(label, **{name: value})


def _control(session: Session, data: Dataset, factor: Factor, alone: bool) -> None:
    levels, name = list(dict.fromkeys(factor.levels.values())), factor.heading
    noun = {"category": "level", "dose": "dose", "donor": "donor"}[factor.kind]
    muted(f"{capitalised(name)} has {counted(len(levels), noun)}: {listed(levels, 4)}.")
    if factor.kind == "donor":
        return
    control, now = session.options.get("control"), {}
    with suppress(KineticsError):
        now = control_levels(data, control) if control else {}
    if control and not now and factor.levels.get(control):
        now = {f.heading: f.levels.get(control, "") for f in factors_of(data) if f.kind != "donor"}

    def chosen(level: str | None) -> None:
        text = ",".join(f"{k}={v}" for k, v in (now | {name: level}).items() if v)
        session.change("Set the control", control=(level if alone else text) or None)

    title = "Control" if alone else f"Control for {name}"
    choice(title, levels, now.get(name), chosen).props("clearable")


def models_field(session: Session, data: Dataset | None) -> None:
    options, study = session.options, session.reading.study
    tables, named = model_tables(options, study), "models" in options or "candidates" in options
    classes = session.registry.load_all(data.assay.candidate_kind if data is not None else "model")
    suited = [
        n for n, c in classes.items() if data is None or (describes(c, data) and not c.suffixes)
    ]

    def chosen(labels: list[str]) -> None:
        kept = {label: tables.get(label, {"model": label}) for label in labels}
        session.change("Choose models", **as_options(kept))

    title = "Models" if named else f"Models ({len(tables)} by default)"
    several_of(title, list(dict.fromkeys([*suited, *tables])), list(tables) * named, chosen)


def files_card(session: Session) -> None:
    options = session.options
    roles = {p: k for k, value in options.items() for p in paths_in(value)}

    def remove(path: Path) -> None:
        name, rest = roles[path], [p for p in options["data"] if p != path]
        changes = {name: rest if name == "data" else None}
        session.change(f"Remove {path.name}", **changes)

    with box("k-card k-col").style("gap: 2px"):
        with box("k-line"):
            heading("Files").classes("k-grow")
            upload = uploader(partial(add_uploads, session))
            picks_for(button("Add files", icon="add").props("flat dense", remove="outline"), upload)
        for path, role in sorted(roles.items(), key=lambda pair: pair[1] == "data")[:_FILES_LISTED]:
            with box("k-line"):
                ui.label(path.name).classes("k-cut k-grow")
                muted({"data": "", "candidates": "Models"}.get(role, title_of(role)))
                if len(roles) > 1:
                    icon_button("close", f"Remove {path.name}", partial(remove, path))
        if len(roles) > _FILES_LISTED:
            muted(f"and {len(roles) - _FILES_LISTED:,} more")


def options_card(session: Session, memory: dict[str, Any]) -> None:
    registry, data = session.registry, session.reading.data

    def fields(names: Iterable[str]) -> None:
        form(session, [name for name in dict.fromkeys(names) if name not in OWN])

    async def own() -> None:
        names = list(options_of(type(data.assay))) if data is not None else []
        options = session.options
        with suppress(KineticsError):
            find = partial(reader_of, registry, options["data"], options)
            names += options_of(type(await session.work("Reading", find)))
        fields([*names, *(n for n in options if n in reading_options(registry)), "reader", "assay"])

    async def models() -> None:
        tables = model_tables(session.options, session.reading.study)
        kind = data.assay.candidate_kind if data is not None else "model"

        def set_model(label: str, spec: Any) -> None:
            new = tables | {label: tables[label] | {"model": spec}}
            session.change(f"Set an option of {label}", **as_options(new))

        for label, table in tables.items():
            component_fields(session, kind, table["model"], partial(set_model, label))

    async def fitting() -> None:
        fields(fitting_options())

    async def every() -> None:
        fields(reading_options(registry))

    with box("k-card").style("padding-bottom: 4px"):
        heading("Options").style("margin-bottom: 6px")
        _fold("For this kind of data", own, memory)
        _fold("Of fitting", fitting, memory)
        _fold("Of each model", models, memory)
        _fold("Of every reader", every, memory)


def _fold(title: str, fill: Callable[[], Awaitable[None]], memory: dict[str, Any]) -> None:
    """Add a fold that is filled when it is opened, and stays open when the screen is rebuilt."""
    fold = ui.expansion(title).classes("k-fold").props("dense duration=0")

    async def toggled() -> None:
        memory[title] = fold.value
        if fold.value and not fold.default_slot.children:
            with fold, box("k-col"):
                await fill()

    fold.on_value_change(toggled).set_value(memory.get(title, False))
