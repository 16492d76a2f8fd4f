"""Small elements. Users' text goes only where NiceGUI takes it as text."""

import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from nicegui import ui
from nicegui.events import MultiUploadEventArguments

from kinetics_core import Cancelled, InputError
from kinetics_core.text.wording import capitalised

from ..state.arrivals import Uploads
from ..state.jobs import explained
from ..state.workspace import MAX_FILES, MAX_UPLOAD, UPLOAD_LIMIT

E = TypeVar("E", bound=ui.element)
FIELD = "dense outlined"
_OWN_FOLDER = re.compile(r"(?:\b[A-Z]:\\|(?<!\S)/)[^:\n]*?[/\\]files[/\\][0-9a-f]{12}[/\\]")


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def named(element: E, name: str) -> E:
    """Give an element the name that a screen reader speaks, and by which focus finds it again."""
    element.props["aria-label"] = name
    return element


def heading(text: str, level: int = 2) -> ui.label:
    label = ui.label(text).classes("k-title" if level == 1 else "k-h")
    return label.props(f"role=heading aria-level={level}")


def muted(text: str) -> ui.label:
    return ui.label(text).classes("k-muted")


def button(
    text: str, on_click: Callable[..., Any] | None = None, icon: str = "", main: bool = False
) -> ui.button:
    made = ui.button(text, on_click=on_click, icon=icon or None)
    return named(made.props(f"no-caps {'unelevated' if main else 'outline'}"), text)


def icon_button(icon: str, name: str, on_click: Callable[..., Any] | None = None) -> ui.button:
    made = ui.button(icon=icon, on_click=on_click, color=None).props("flat round dense")
    made.props["title"] = name
    return named(made.classes("k-icon"), name)


def choice(label: str, options: Any, value: Any, on_change: Callable[[Any], Any]) -> ui.select:
    """A list to choose one from, which can be searched if it is long."""
    return ui.select(
        options,
        label=label,
        value=value if value in options else None,
        on_change=lambda event: on_change(event.value),
        with_input=len(options) > 20,
    ).props(f"{FIELD} options-dense")


def paint(element: ui.element, **properties: Any) -> None:
    """Set properties in the browser directly, for what changes as the pointer moves.

    An ordinary update has Vue go over every element of the page.
    """
    element.client.run_javascript(f"kinetics.paint({element.id}, {json.dumps(properties)})")


def message(error: BaseException) -> str:
    """Return an error's words as they suit the app."""
    return reworded(str(explained(error)))


def reworded(text: str) -> str:
    """Name fields in place of flags, and leave out the folder that the app keeps its copies in."""
    text = re.sub(r'--column "[^"]*=([^"=]*)"', r"the role “\1”", _OWN_FOLDER.sub("", text))
    return re.sub(r"(?<= )--([a-z][a-z-]+)", lambda flag: f"“{title_of(flag[1])}”", text)


def title_of(name: str) -> str:
    return capitalised(re.sub("[_-]", " ", name))


def problem(error: BaseException) -> ui.label:
    return ui.label(message(error)).classes("k-problem").props("role=alert")


def tell(error: BaseException) -> None:
    """Say why something that the user asked for was not done."""
    if not isinstance(error, Cancelled):
        look: dict[str, Any] = {"type": "negative", "multi_line": True, "timeout": 12_000}
        ui.notify(message(error), close_button="Close", classes="k-toast", **look)


def uploader(receive: Callable[[Uploads], Awaitable[None]], multiple: bool = True) -> ui.upload:
    """An unseen element that takes files."""

    async def received(event: MultiUploadEventArguments) -> None:
        with element.client:
            [(name, count)] = Counter(file.name.casefold() for file in event.files).most_common(1)
            if count > 1:  # A browser drops files without their folders.
                raise InputError(f"Several files are named {name}. Drop their folder as a .zip.")
            await receive({file.name: file.save for file in event.files})

    element = ui.upload(
        multiple=multiple,
        auto_upload=True,
        max_total_size=MAX_UPLOAD,
        max_files=MAX_FILES,
        on_multi_upload=received,
    )
    for event in ("rejected", "failed"):
        text = f"Some files were not taken. {UPLOAD_LIMIT}"
        element.on(event, lambda text=text: ui.notify(text, type="negative"), args=[])
    element.on("start", js_handler="() => document.body.classList.add('k-uploading')")
    element.on("finish", js_handler=f"() => kinetics.uploaded({element.id})")
    return element.style("display: none")


def picks_for(element: E, upload: ui.upload) -> E:
    """Make a click open the browser's file chooser, which only the browser itself may do."""
    return element.on("click", js_handler=f"() => runMethod({upload.id}, 'pickFiles', [])")
