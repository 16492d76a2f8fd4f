"""Fields made from declared options, so that any plugin's options have a form."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from kinetics_core import KineticsError
from kinetics_core.component import plain
from kinetics_core.options import Option, is_list, is_table, members, options_of

from ...flags import placeholder, typed_value
from ...parsing import is_switch, literal
from ..state.arrivals import add_uploads
from ..state.options import declared
from ..state.session import Session
from .widgets import FIELD, box, choice, icon_button, message, picks_for, title_of, uploader

Setter = Callable[[Any], None]


def form(session: Session, names: Iterable[str]) -> None:
    """Add a field for each of some options of the study."""
    known = declared(session.registry)
    with box("k-col"):
        for name in (name for name in names if name in known):
            field(session, known[name], session.options.get(name), partial(_set, session, name))


def _set(session: Session, name: str, value: Any) -> None:
    session.change(f"Set {name.replace('_', ' ')}", **{name: value})


def field(session: Session, option: Option, value: Any, setter: Setter, owner: str = "") -> None:
    """Add the field that suits an option's type. An empty one stands for the default."""
    title = title_of(f"{owner} {option.name}".strip())
    title += f" ({option.unit})" * bool(option.unit)
    several = all(map(is_list, members(option.type)))
    names = session.registry.names(option.kind) if option.kind else list(option.choices)
    with box():
        if is_switch(option):
            checked = bool(option.default if value is None else value)
            ui.checkbox(title, value=checked, on_change=lambda e: setter(e.value)).props("dense")
        elif option.names_files and not several and not owner:
            _file(session, option.name, title, value, setter)
        elif names and several and all(item in names for item in value or ()):
            several_of(title, names, list(value or ()), setter)
        elif names and not several and not any(map(is_table, members(option.type)[:1])):
            chosen = value.get("use") if isinstance(value, Mapping) else value
            choice(title, names, chosen, setter).props("clearable")
        else:
            _text(option, title, value, setter)
        if option.help:
            ui.label(re.sub("; repeatable", "", option.help)).classes("k-help")
        if option.kind and value and not several:
            component_fields(session, option.kind, value, setter)


def several_of(title: str, names: Any, chosen: list[Any], setter: Setter) -> ui.select:
    """A list to tick. It takes effect on closing, so that each tick does not start a fit."""
    select = ui.select(names, label=title, value=chosen, multiple=True)
    select.props(f"{FIELD} options-dense use-chips")
    select.on(
        "popup-hide", lambda: setter(select.value) if select.value != chosen else None, args=[]
    )
    return select.on("remove", lambda: setter(select.value), args=[])


def component_fields(session: Session, kind: str, spec: Any, setter: Setter) -> None:
    """Add fields for the options of a chosen component."""
    table = dict(spec) if isinstance(spec, Mapping) else {"use": spec}
    owner = table["use"].name if isinstance(table["use"], Path) else table["use"]

    def set_own(name: str, value: Any) -> None:
        own = {k: v for k, v in (table | {name: value}).items() if v is not None}
        setter(own if len(own) > 1 else own["use"])

    try:
        options = options_of(session.registry.class_of(kind, spec))
    except KineticsError:  # The study's own error says why.
        return
    with box("k-col").style("margin: 8px 0 0 12px"):
        for name, option in options.items():
            if not option.names_files:
                field(session, option, table.get(name), partial(set_own, name), owner)


def _file(session: Session, name: str, title: str, value: Any, setter: Setter) -> None:
    files = {str(path): path.name for path in session.files}

    def chosen(path: str | None) -> None:
        rest = [file for file in session.options["data"] if str(file) != path]
        session.change(f"Set {name}", data=rest, **{name: path and Path(path)})

    with box("k-line"):
        choice(title, files, str(value), chosen).props("clearable").classes("k-grow")
        upload = uploader(partial(add_uploads, session, option=name), multiple=False)
        picks_for(icon_button("upload_file", f"Choose a file for {title.lower()}"), upload)


def _text(option: Option, title: str, value: Any, setter: Setter) -> None:
    """Take what would follow the option's flag, with a line for each use, or else JSON."""
    lines = any(is_list(kind) or is_table(kind) for kind in members(option.type)[:1])
    before = _as_text(value, lines)
    default = option.default if isinstance(option.default, str | int | float) else None
    hint = placeholder(option) if default is None else str(default)
    entry = (ui.textarea if lines else ui.input)(title, value=before, placeholder=hint)
    entry.props(FIELD + " autogrow" * lines).without_auto_validation()

    def commit() -> None:
        if (text := entry.value.strip()) == before:
            return
        try:
            if text.startswith(("{", "[")):
                setter(literal(text))
            else:
                setter(typed_value(option, text.splitlines()) if text else None)
        except KineticsError as error:
            entry.error = message(error).removeprefix("The study: ")

    entry.on("blur", commit, args=[])
    if not lines:
        entry.on("keydown.enter", commit, args=[])


def _as_text(value: Any, lines: bool) -> str:
    value = plain(value)
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        if not lines or any(isinstance(item, list | dict) for item in items):
            return json.dumps(value, ensure_ascii=False)
        pairs = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        return "\n".join(map(str, pairs))
    return "" if value is None else str(value)
