"""How survival by time and concentration is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kinetics_core import Presentation

from .plots import plots
from .report import sections
from .summaries import highlights, tables

if TYPE_CHECKING:
    pass


class CytotoxicityPresentation(Presentation):
    plots = staticmethod(plots)
    tables = staticmethod(tables)
    highlights = staticmethod(highlights)
    sections = staticmethod(sections)
