"""Wells at their places on a plate of 96 or 384, with A1 at the top left."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...arrays import Array
from ...tables.grids import ROWS, position
from .panel import Panel, Scale


class PlateGrid:
    """The plate that holds some wells. `x` and `y` are their centres in its `panel`."""

    def __init__(self, wells: Iterable[str]) -> None:
        row, column = np.array([position(well.upper()) for well in wells]).T
        self.height, self.width = (8, 12) if row.max() < 8 and column.max() < 12 else (16, 24)
        self.x, self.y = column + 1, self.height - row

    def panel(self, title: str = "") -> Panel:
        """Return an empty panel whose ticks name the rows and columns."""
        height, width = self.height, self.width
        numbers = {float(c): str(c) for c in range(1, width + 1, width // 12)}
        letters = {float(height - r): ROWS[r] for r in range(height)}
        across = Scale(low=0.5, high=width + 0.5, ticks=numbers)
        return Panel(title, across, Scale(low=0.5, high=height + 0.5, ticks=letters))

    @property
    def edges(self) -> tuple[Array, Array]:
        return np.arange(self.width + 1) + 0.5, np.arange(self.height + 1) + 0.5

    def cells(self, values: Any, empty: Any = np.nan) -> Array:
        """Lay out a value for each well as the cells of a heat map."""
        values = np.asarray(values)
        kind = np.result_type(values, np.asarray(empty))
        cells = np.full((self.height, self.width), empty, kind)
        cells[self.y - 1, self.x - 1] = values
        return cells
