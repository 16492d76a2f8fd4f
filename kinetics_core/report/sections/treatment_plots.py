"""Plots of effects, dose curves, combinations and donors, drawn from their tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...text.wording import shortened, tick_label
from ...treatments.hill import occupancy
from ..charts.colours import BLUE, INK, MUTED, RED, colour
from ..charts.panel import Panel, Scale
from ..prose.treatments import FINDINGS, Row, grouped


def _effect_scale(row: Row) -> Scale:
    unit = f" ({row['unit']})" if row["unit"] else ""
    return Scale("Ratio", log=True) if row["measure"] == "ratio" else Scale(f"Difference{unit}")


def _value_scale(row: Row) -> Scale:
    return Scale(row["unit"] or "")


def effect_panels(rows: Sequence[Row], combination: bool = False) -> list[Panel]:
    """One panel per quantity, with each condition's effect and its interval on a line.

    For a combination, the interval is that of its departure from the expected effect.
    """
    places = {name: -float(i) for i, name in enumerate(grouped(rows, "condition"))}
    ticks = {place: name for name, place in places.items()}
    panels = []
    for label, same in grouped((r for r in rows if r["effect"] is not None), "label").items():
        ratio = same[0]["measure"] == "ratio"
        lines = Scale(low=0.4 - len(places), high=0.6, ticks=ticks)
        panel = Panel(label, _effect_scale(same[0]), lines, x_rules=[float(ratio)])
        if ratio and not combination:  # One very wide interval must not flatten the others.
            sizes = [1.0, *(row["effect"] for row in same)]
            if min(row["low"] or 0.0 for row in same) < min(sizes) / 4:
                panel.x.low = min(sizes) / 4
            if max(row["high"] or np.inf for row in same) > max(sizes) * 4:
                panel.x.high = max(sizes) * 4
        for row in same:
            y, found = places[row["condition"]], row["verdict"] in FINDINGS
            size = np.array([row["effect"], row["low"], row["high"]], dtype=float)
            shade, name = (RED, "Changed") if found else (MUTED, "No change detected")
            if combination:
                size = size * row["expected"] if ratio else size + row["expected"]
                name = "Observed: departs from it" if found else "Observed"
                expected = "Expected from the single drugs"
                panel.points(row["expected"], y, BLUE, expected, "D", hollow=True, size=5)
            if (opened := np.isnan(size[1:])).any():  # The effect is then only a limit.
                size[1:][opened] = size[0]
                panel.points(size[0], y, shade, marker="<>"[int(opened[1])], hollow=True, size=8)
            panel.error_bars(y, size[1], size[2], shade, horizontal=True, width=1.2)
            panel.points(size[0], y, shade, name, size=4.5, where={"condition": row["condition"]})
        panels.append(panel)
    return panels


def dose_panels(points: Sequence[Row], curves: Sequence[Row]) -> list[Panel]:
    """One panel per quantity along one series. Dose 0 stands to the left of a log scale."""
    given = sorted({row["dose"] for row in points if row["dose"]})
    if not given:
        return []
    zero = given[0] / max(2.0, (given[-1] / given[0]) ** 0.4)
    shown = given[:: -(-len(given) // 4)]
    ticks = {zero: "0"} | {dose: tick_label(dose) for dose in shown}
    unit = f" ({points[0]['dose_unit']})" if points[0]["dose_unit"] else ""
    fitted = {row["label"]: row for row in curves if not row["note"]}
    panels = []
    for label, rows in grouped(points, "label").items():
        doses = Scale(points[0]["drug"] + unit, True, zero / 1.2, given[-1] * 1.2, ticks)
        panel = Panel(label, doses, _value_scale(rows[0]))
        if curve := fitted.get(label):
            x = np.geomspace(zero, given[-1], 60)
            # Below the lowest dose, the axis runs down to 0 at the control's place.
            at = np.minimum(x, (x - zero) * given[0] / (given[0] - zero))
            share = occupancy(at, curve["half_effect_dose"], curve["hill_slope"])
            y = curve["untreated_value"] * (1 - share) + curve["plateau"] * share
            panel.line(x, y, RED, "Fitted curve; dashed, its half-effect dose")
            panel.x_rules.append(curve["half_effect_dose"])
        for row in rows:
            panel.error_bars(row["dose"] or zero, row["low"], row["high"])
            panel.points(row["dose"] or zero, row["value"], BLUE, "Estimate and 95% interval")
        panels.append(panel)
    return panels


def donor_panels(rows: Sequence[Row], tests: Sequence[Row]) -> list[Panel]:
    """One panel per quantity, with each group's donors; lines join a donor's values."""
    places = {group: float(i) for i, group in enumerate(grouped(rows, "group"))}
    donors = list(grouped(rows, "donor"))
    offsets = dict(zip(donors, (np.arange(len(donors)) * 0.618 % 1 - 0.5) * 0.4))
    ticks = {place: shortened(group, max(24 // len(places), 3)) for group, place in places.items()}
    ratios = {row["label"] for row in tests if row["measure"] == "ratio"}
    panels = []
    for label, same in grouped(rows, "label").items():
        values = _value_scale(same[0])
        values.log = label in ratios
        panel = Panel(label, Scale(low=-0.6, high=len(places) - 0.4, ticks=ticks), values)
        for donor, own in grouped(same, "donor").items():
            if len(own) > 1:
                x = [places[row["group"]] + offsets[donor] for row in own]
                panel.line(x, [row["value"] for row in own], MUTED, width=0.5)
        for group, own in grouped(same, "group").items():
            place, y = places[group], np.array([row["value"] for row in own])
            panel.points([place + offsets[r["donor"]] for r in own], y, colour(int(place)), group)
            mean = np.exp(np.log(y).mean()) if values.log else y.mean()
            panel.line([place - 0.32, place + 0.32], mean, INK, "Mean")
        panels.append(panel)
    return panels
