"""The Editor interface: a screen that a plugin adds to the app, and what it may ask of the app."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeVar

import attrs

from .component import Component

if TYPE_CHECKING:
    from pathlib import Path

    from .command import Host
    from .dataset import Dataset
    from .errors import KineticsError
    from .report import Chart, Part, PlacedPanel, Selection
    from .results import Results
    from .study import Study

T = TypeVar("T")


class Pointer(NamedTuple):
    """A place on a chart: `x` and `y` on the scales of its `panel`-th panel, and as a `pixel`.

    `selection` holds the rows of the mark that lies there, if one does.
    """

    panel: int
    x: float
    y: float
    pixel: tuple[float, float]
    placed: PlacedPanel
    selection: Selection | None = None
    shift: bool = False


class Drag(NamedTuple):
    """A drag so far, held within the panel where it began. It is `done` on release."""

    path: Sequence[Pointer]
    done: bool

    @property
    def start(self) -> Pointer:
        return self.path[0]

    @property
    def end(self) -> Pointer:
        return self.path[-1]


class ChartView(Protocol):
    """A chart on the page."""

    def show(self, chart: Chart) -> None:
        """Draw another chart in its place, even during a drag."""

    def outline(self, panel: int, x: Any = (), y: Any = (), closed: bool = True) -> None:
        """Draw a passing shape over a panel, without drawing the chart again."""


class Workbench(Protocol):
    """The app, as one screen sees it. Treat all that it hands out as read-only."""

    @property
    def host(self) -> Host: ...

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords of `compare` that are set. `data` is always a list of paths."""

    @property
    def files(self) -> Sequence[Path]:
        """Every file at hand, whether or not an option names it."""

    @property
    def data(self) -> Dataset | None:
        """The data as they were read, with nothing left out; None if reading failed."""

    @property
    def study(self) -> Study | None: ...

    @property
    def results(self) -> Results | None:
        """The results of the study as it now stands, if they are there already."""

    @property
    def error(self) -> KineticsError | None:
        """Why there is no study."""

    @property
    def kept(self) -> Mapping[str, Any]:
        """What `keep` was given."""

    @property
    def memory(self) -> dict[str, Any]:
        """This screen's own place for what is being looked at. It lasts until other data open."""

    def change(self, label: str, /, **options: Any) -> None:
        """Set options, or unset them with None, as one step that Undo calls `label`.

        The files are read again in the background, and then the screen is built again.
        """

    def keep(self, label: str, /, **values: Any) -> None:
        """As `change`, for plain data that are no option of a study."""

    def on_change(self, update: Callable[[], object]) -> None:
        """After any change or undo, call this in place of building the screen again."""

    def store(self, name: str, content: str | bytes) -> Path:
        """Add a file to those at hand, under a number if its name is taken."""

    async def work(self, label: str, function: Callable[[], T]) -> T | None:
        """Call a function in the background, with progress and a way to cancel.

        If it is cancelled or fails, the user is told, and this returns None.
        """

    def chart(
        self,
        chart: Chart,
        on_click: Callable[[Pointer], object] | None = None,
        on_drag: Callable[[Drag], object] | None = None,
    ) -> ChartView:
        """Put a chart on the page, with its caption and downloads."""

    def show(self, parts: Sequence[Part]) -> None:
        """Put parts of a report on the page."""

    def form(self, *names: str) -> None:
        """Put fields for these options of `compare` on the page."""

    def download(self, name: str, content: str | bytes) -> None: ...

    def go(self, screen: str) -> None:
        """Turn to "data", "results", "explore", "download" or an editor, by name."""


@attrs.frozen
class Editor(Component, ABC):
    """A screen of the app, for data that need more than a form.

    Import NiceGUI only within `build`, since it is an extra.
    """

    #: Its entry in the navigation, and the name of a Material icon.
    title: ClassVar[str]
    icon: ClassVar[str] = "edit"

    def arrange(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return changes to the options once files have been added, all of them to `data`."""
        return {}

    @abstractmethod
    def suits(self, bench: Workbench) -> bool:
        """Say, quickly, whether it has anything to show."""

    def leads(self, bench: Workbench) -> bool:
        """Say whether newly opened files should start here, as they need it to go any further."""
        return bench.study is None

    @abstractmethod
    def build(self, bench: Workbench) -> object:
        """Make its NiceGUI elements. It may be `async`."""
