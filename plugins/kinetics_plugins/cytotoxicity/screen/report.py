"""The report's section on percent cytotoxicity by sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kinetics_core import Results
from kinetics_core.report import Chart, Panel, Scale, Section, Table, Text
from kinetics_core.text.wording import counted, listed, p_cell, shortened

from ..pages.report import with_limits
from ..plates.report import plate_section

_PER_PANEL = 48


def sections(results: Results) -> list[Section]:
    """Return the samples' percentages and tests, and the plates."""
    if not (table := results.tables.get("samples")):
        return []
    differ = [i for i, p in enumerate(table["p_adjusted"]) if p < 0.05]
    sign = -1 if results.study.data.meta.get("falls") else 1
    harm = [sign * excess for excess in table["excess"]]
    toxic = sorted((i for i in differ if harm[i] > 0), key=lambda i: -harm[i])
    harmed = "released more LDH than" if sign > 0 else "left fewer living cells than"
    names = listed([table["condition"][i] for i in toxic])
    finding = (
        f"{len(toxic)} of {counted(len(table['condition']), 'sample')} {harmed} "
        f"untreated wells (Holm-adjusted p < 0.05){f': {names}' if toxic else ''}."
    )
    parts: list[Any] = [Text(finding, "finding")]
    if all(percent is None for percent in table["percent_cytotoxicity"]):
        parts.append(
            Text("With no valid lysis control there is no percent cytotoxicity.", "finding")
        )
    else:
        caption = (
            "Percent cytotoxicity with 95% intervals, which include the controls' uncertainty."
        )
        height = 0.4 + 0.15 * min(len(table["condition"]), _PER_PANEL)
        parts.append(Chart("samples", caption, lambda: _panels(table), columns=2, height=height))
    columns = {"Sample": table["condition"], "Wells": table["wells"]}
    columns["Cytotoxicity (%)"] = list(
        map(with_limits, table["percent_cytotoxicity"], table["low"], table["high"])
    )
    columns |= {
        "Reading above untreated": table["excess"],
        "p": list(map(p_cell, table["p_value"])),
    }
    columns["p (Holm)"] = list(map(p_cell, table["p_adjusted"]))
    parts.append(Table(columns, "Samples that differ from the untreated wells are marked.", differ))
    plates = plate_section(results)
    return [Section("Percent cytotoxicity", parts), *([plates] if plates else [])]


def _panels(table: Mapping[str, Any]) -> list[Panel]:
    value, low, high = (np.array(table[n], float) for n in ("percent_cytotoxicity", "low", "high"))
    order = [i for i in np.argsort(-value).tolist() if not np.isnan(value[i])]
    panels = []
    for start in range(0, len(order), _PER_PANEL):
        part = order[start : start + _PER_PANEL]
        ticks = {-float(y): shortened(table["condition"][i], 24) for y, i in enumerate(part)}
        rows = Scale(low=0.3 - len(part), high=0.7, ticks=ticks)
        panel = Panel("", Scale("Cytotoxicity (%)"), rows, x_rules=[0, 100])
        panel.error_bars(list(ticks), low[part], high[part], horizontal=True)
        panel.points(
            value[part], list(ticks), where={"condition": np.take(table["condition"], part)}
        )
        panels.append(panel)
    return panels
