"""The calls that any number of plugins may listen to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from .report import Section
    from .results import Entry, Results

PROJECT = "kinetics"

#: Marks a function as a listener to the hook of the same name.
hook = pluggy.HookimplMarker(PROJECT)
_specification = pluggy.HookspecMarker(PROJECT)


@_specification(historic=True)
def register_components(registry: Any) -> None:
    """Add components with `registry.add(name, cls)`."""


@_specification
def fit_finished(entry: Entry) -> None:
    """Hear of each finished fit, in the process that asked for it."""


@_specification
def report_sections(results: Results) -> Sequence[Section] | None:
    """Return sections to append to a report."""
