"""The colours of charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

INK, MUTED, FAINT, WHITE = "#1d2733", "#66717e", "#e6eaee", "#ffffff"
#: Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#555555")
BLUE, RED, GREEN = PALETTE[:3]
#: Even steps along viridis, and along ColorBrewer's yellow to red.
VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
HEAT = ("#ffffcc", "#fed976", "#fd8d3c", "#e31a1c", "#800026")


def colour(index: int) -> str:
    """Return the colour of one of several unordered things."""
    return PALETTE[index % len(PALETTE)]


def ramp(count: int) -> list[str]:
    """Return colours for ordered things, such as generations or doses, from dark to light."""
    return blend(VIRIDIS, np.linspace(0, 0.88, count))


def blend(stops: Sequence[str], places: Any) -> list[str]:
    """Return the colours at places from 0 to 1 along evenly spaced `#rrggbb` stops."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    mixed = [np.interp(places, np.linspace(0, 1, len(stops)), channel) for channel in channels]
    return ["#" + bytes(rgb).hex() for rgb in np.rint(mixed).astype(int).T.tolist()]
