"""How generation counts are shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kinetics_core import Presentation

from .report import plots, sections
from .tables import tables

if TYPE_CHECKING:
    pass


class CountsPresentation(Presentation):
    plots = staticmethod(plots)
    tables = staticmethod(tables)
    sections = staticmethod(sections)
