"""A plate's map, drawn over its readings. A well's centre is at its column and minus its row."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from kinetics_core.report import Chart, Panel, Scale
from kinetics_core.report.charts.colours import BLUE, INK, MUTED, RED, WHITE, blend
from kinetics_core.report.charts.marks import Area, rectangles
from kinetics_core.tables.grids import ROWS, position
from kinetics_core.text.wording import number, shortened

from .painted import DOSE, NAME, RATIO, ROLE, Entries
from .plates import ShownPlate
from .series import Place, block

#: Each role's name on the screen, its name in a well, and its colour.
ROLES = {
    "control": ("Untreated", "Control", "#8fd0ae"),
    "lysis": ("Full lysis", "Lysis", "#f09a8c"),
    "blank": ("Blank", "Blank", "#f3e3a1"),
    "positive": ("Positive control", "Positive", "#e5b2cf"),
    "volume": ("Volume correction", "Volume", "#d8c9ae"),
    "effector": ("Effectors alone", "Effectors", "#f5c58a"),
    "substance": ("Substance without cells", "No cells", "#c9d6a3"),
    "spiked": ("Substance with LDH standard", "Spiked", "#a9cfd0"),
    "medium": ("Medium", "Medium", "#e6e0c8"),
}
_TREATMENTS = ("#4a9fd8", "#9b83d1", "#e9a23b", "#3fc1dc", "#d983b5", "#7f8fe8", "#b99772")
#: With more treatments than this, the wells' own text names them.
_IN_LEGEND = 14
READINGS, CONTENTS = "\0readings", "\0contents"


def place_at(x: float, y: float) -> Place:
    """Return the row and the column at a point. The headings are row and column -1."""
    return math.floor(0.5 - y), math.floor(x + 0.5)


def spanned(first: Place, last: Place, shape: Place) -> tuple[Place, Place]:
    """Return the corners of a drag. One that starts on a heading takes whole rows or columns."""
    ends = [
        (0, size - 1) if start < 0 else (min(start, size - 1), min(max(end, 0), size - 1))
        for start, end, size in zip(first, last, shape)
    ]
    return (ends[0][0], ends[1][0]), (ends[0][1], ends[1][1])


def frame(first: Place, last: Place) -> tuple[list[float], list[float]]:
    (top, bottom), (left, right) = (sorted(ends) for ends in zip(first, last))
    x, y = (left - 0.5, right + 0.5), (0.5 - top, -0.5 - bottom)
    return [x[0], x[1], x[1], x[0]], [y[0], y[0], y[1], y[1]]


def _amount(own: Entries) -> float:
    return float(own.get(RATIO) or own.get(DOSE) or math.nan)


def _short(text: str) -> str:
    return f"{float(text):.3g}" if float(text) < 1000 else f"{float(text):.0f}"


def describe(own: Entries, unit: str) -> str:
    """Say in words what a well holds."""
    said = [ROLES[own[ROLE]][0] if own.get(ROLE) in ROLES else "", own.get(NAME, "")]
    said += [f"{own[DOSE]} {unit}".strip()] if DOSE in own else []
    said += [f"E:T {own[RATIO]}:1"] if RATIO in own else []
    said += [f"{k}: {v}" for k, v in own.items() if k not in (ROLE, NAME, DOSE, RATIO)]
    return ", ".join(filter(None, said)) or "not used"


def _paint(wells: Mapping[str, Entries], by: str) -> dict[str, tuple[str, str, str]]:
    """Return each painted well's entry in the legend, that entry's colour, and its own shade."""
    if by == CONTENTS:
        kinds = {
            w: own.get(NAME, "Treated") for w, own in wells.items() if own.get(ROLE) == "sample"
        }
    else:
        kinds = {well: own[by] for well, own in wells.items() if by in own}
    names, paint = list(dict.fromkeys(kinds.values())), {}
    for i, name in enumerate(names):
        own, full = [w for w in kinds if kinds[w] == name], _TREATMENTS[i % len(_TREATMENTS)]
        amounts = np.nan_to_num([_amount(wells[w]) * (by == CONTENTS) for w in own])
        levels, rank = np.unique(amounts, return_inverse=True)
        depth = 0.2 + 0.7 * rank / (len(levels) - 1) if len(levels) > 1 else np.full(len(own), 0.55)
        for well, shade in zip(own, blend((WHITE, full), depth)):
            paint[well] = (name * (len(names) <= _IN_LEGEND), full, shade)
    for well, entries in wells.items() if by == CONTENTS else ():
        if entries.get(ROLE) in ROLES:
            title, _, shade = ROLES[entries[ROLE]]
            paint[well] = (title, shade, shade)
    return paint


def _lines(own: Entries, by: str) -> tuple[str, str]:
    """Return the name and the amount to write in a well."""
    if by not in (CONTENTS, READINGS):
        return own.get(by, ""), ""
    name = ROLES[own[ROLE]][1] if own.get(ROLE) in ROLES else own.get(NAME, "")
    amounts = [_short(own[key]) + end for key, end in ((RATIO, ":1"), (DOSE, "")) if key in own]
    return name, " ".join(amounts)


def plate_chart(
    plate: ShownPlate,
    wells: Mapping[str, Entries],
    unit: str = "",
    by: str = CONTENTS,
    selected: Collection[str] = (),
) -> Chart:
    """Colour the wells `by` their contents, their readings or a factor."""
    rows, columns = plate.shape
    margin, large = columns / 28, columns <= 12
    panel = Panel(
        "",
        Scale(low=-0.5 - margin, high=columns - 0.45, ticks={}),
        Scale(low=0.4 - rows, high=0.5 + margin, ticks={}),
    )
    for row in range(rows):
        panel.text(-0.5 - margin / 2, -row, ROWS[row], MUTED, 9)
    for column in range(columns):
        panel.text(column, 0.5 + margin / 2, str(column + 1), MUTED, 9)
    known = [value for value in plate.values.values() if math.isfinite(value)] or [0.0]
    low, span = min(0.0, *known), (max(known) - min(0.0, *known)) or 1.0
    paint = {} if by == READINGS else _paint(wells, by)
    stops = ("#fffbe6", "#fdc46b", "#f2694a") if by == READINGS else ("#f6f8fa", "#b4bec9")
    shades = blend(stops, np.linspace(0, 1, 11))
    fills: dict[str, list[Place]] = {}
    bars, key = [], {"Reading" if by == READINGS else "Not painted": shades[4]}
    for well in sorted(block((0, 0), (rows - 1, columns - 1)), key=position):
        (row, column), value = position(well), plate.values.get(well, math.nan)
        share = 0.0 if math.isnan(value) else (value - low) / span
        title, full, shade = paint.get(well) or ("", "", shades[round(10 * share)])
        key |= {title: full} if title else {}
        fills.setdefault(shade, []).append((row, column))
        bars.append((column - 0.4, column - 0.4 + 0.8 * share, -row - 0.4, -row - 0.35))
        name, amount = _lines(wells.get(well, {}), by)
        unusable = math.isnan(value) and well in plate.values
        reading = "×" if unusable else "" if math.isnan(value) else number(value)
        if large:
            panel.text(column, 0.27 - row, shortened(name, 9), INK, 8.5)
            panel.text(column, 0.05 - row, shortened(amount, 11), INK, 9.5)
            panel.text(column, -0.19 - row, reading, RED if unusable else "#3d4856", 8)
        else:
            text = "×" if unusable else amount or shortened(name, 7) or reading
            panel.text(column, 0.05 - row, reading if by == READINGS else text, INK, 6.5)
    for shade, places in fills.items():
        down, across = np.transpose(places)
        x, y = rectangles(across - 0.46, across + 0.46, -down - 0.46, -down + 0.46)
        panel.areas.append(Area(x.ravel(), y.ravel(), shade))
    x, y = rectangles(*np.transpose([bar for bar in bars if bar[1] > bar[0]] or [(0, 0, 0, 0)]))
    panel.areas.append(Area(x.ravel(), y.ravel(), INK, 0.55))
    for title, full in key.items():
        panel.points([], [], full, title, marker="s", size=7)
    _outline(panel, {position(well) for well in selected})
    caption = f"{shortened(plate.title, 40)}: bars show the readings."
    caption += f" Concentrations are in {unit}." if unit else ""
    return Chart("plate-map", caption, [panel], 1, 5.7, aspect=1.7)


def _outline(panel: Panel, places: Collection[Place]) -> None:
    """Draw the edges that selected wells do not share."""
    edges = [
        (column + across / 2 + end * down / 2, -row - down / 2 + end * across / 2)
        for row, column in places
        for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0))
        if (row + down, column + across) not in places
        for end in (-1, 1, math.nan)
    ]
    if edges:
        x, y = np.transpose(edges)
        panel.line(x, y, BLUE, width=2.4)
