"""How runs and their surrogates are shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kinetics_core import Presentation

from .report import plots, sections, tables

if TYPE_CHECKING:
    pass


class ResponsesPresentation(Presentation):
    plots = staticmethod(plots)
    tables = staticmethod(tables)
    sections = staticmethod(sections)
