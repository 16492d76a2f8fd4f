"""Our errors in Miao's study beside the published ones, and the curves of its Table 4."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kinetics_core import Plan
from kinetics_core.command import Host
from kinetics_core.output import as_columns
from kinetics_core.report import Chart, Panel, Scale, Section, Table, Text
from kinetics_core.report.charts.colours import colour
from kinetics_core.text.wording import listed, number

from .miao_published import DEATH_ERROR_WITH_DEAD, ERRORS, ESTIMATES
from .miao_scenarios import JUDGED, RANGES

Rows = Sequence[Mapping[str, Any]]

#: A run that would pass this many cells follows fewer founders, which only adds to its noise.
CROWDED = 1e8
WITH_DEAD = " + dead cells"
CORRELATED = ", culture noise"
_SPANS = (*(f"±{percent}%" for percent in RANGES), "overall")
#: The fit that suits each scenario.
OWN = {1: "branching-3", 2: "branching-2, exponential"}
_ABOUT = {
    1: "Gamma-distributed times, an activation stage, and cells that rest.",
    2: "Exponential times, and no cell rests. The paper does not give the share of founders that "
    "die: we keep scenario 1's 0.9, and vary p_divide with the other divided cells dying. "
    "Live counts barely tell these times from a mirror image, in which those to first division and "
    "to death change places. Culture noise, which knows that the counts of one run err together, "
    "tells them apart more often than the default.",
}
_HARVESTS = (0, 24, 48, 72, 96, 108, 120)
_LAST = 6


def summary(fits: Rows) -> list[dict[str, Any]]:
    """Average the errors by scenario, model and range, and add the published ones."""
    groups: dict[tuple[int, str], list[Mapping[str, Any]]] = {}
    for fit in (fit for fit in fits if "failure" not in fit):
        groups.setdefault((fit["scenario"], fit["model"]), []).append(fit)
    rows = []
    for (which, model), group in groups.items():
        # The paper's times for the models of rates are ln 2/rate.
        restated = (which, f"{model}, ln 2/rate") in groups
        published = None if restated else ERRORS[which].get(model.removesuffix(", ln 2/rate"))
        for i, span in enumerate(_SPANS):
            if chosen := [fit for fit in group if span in ("overall", f"±{fit['range']}%")]:
                row = {"scenario": which, "model": model, "range": span, "fits": len(chosen)}
                for j, name in enumerate(JUDGED):
                    row[name] = float(np.mean([fit[f"{name}_error"] for fit in chosen]))
                    row[f"{name}_published"] = published[i][j] if published else None
                rows.append(row)
    return rows


def curves(host: Host) -> list[dict[str, Any]]:
    """Return the live cells that Table 4's estimates imply, hour by hour."""
    layout = host.create("assay", "generation-counts").planned(Plan(range(121), _LAST))
    rows = []
    for cells, estimates in ESTIMATES.items():
        for name, values in estimates.items():
            counts = host.create("model", name).predict(values, layout.design)
            rows += [
                {"cells": cells, "model": name, "time": time, "generation": g, "count": count}
                for time, g, count in zip(layout["time"], layout["generation"], counts)
            ]
    return rows


def sections(fits: Rows, errors: Rows, counts: Rows) -> list[Section]:
    """Return the whole account, headline first."""
    leading = [*OWN.items(), (2, OWN[2] + CORRELATED)]
    found = [Section("Headline", list(filter(None, (_headline(errors, *x) for x in leading))))]
    for which in dict.fromkeys(row["scenario"] for row in errors):
        own = [fit for fit in fits if fit["scenario"] == which]
        notes = [f"{len({fit['set'] for fit in own})} data sets. {_ABOUT[which]}"]
        if sampled := {fit["set"] for fit in own if fit["sampled"]}:
            notes.append(
                f"In {len(sampled)}, the cells would have passed {number(CROWDED)}, so fewer "
                "founders were followed and the counts scaled up."
            )
        if failed := sum("failure" in fit for fit in own):
            notes.append(f"{failed} fits failed, and are left out.")
        rows = [row for row in errors if row["scenario"] == which]
        table = _table(rows, "Average relative error of each mean time, %: ours (published).")
        found.append(Section(f"Table {which}: scenario {which}", [Text(" ".join(notes)), table]))
    return [*found, _gain(errors), _table_4(counts)]


def _headline(errors: Rows, which: int, model: str) -> Text | None:
    if not (row := _row(errors, which, model, "overall")):
        return None
    best = np.min([rows[-1] for rows in ERRORS[which].values()], axis=0)
    ours = np.array([row[name] for name in JUDGED])
    return Text(
        f"Scenario {which} ({model}): the times to first division, division, first death "
        f"and death are off by {listed(map(number, ours))}% on average. The best published errors, "
        f"{listed(map(number, best))}%, are {listed(number(r, 2) for r in best / ours)} "
        "times as large.",
        "finding",
    )


def _row(errors: Rows, *key: Any) -> Mapping[str, Any] | None:
    return next((r for r in errors if (r["scenario"], r["model"], r["range"]) == key), None)


def _table(rows: Rows, caption: str) -> Table:
    def both(row: Mapping[str, Any], name: str) -> str:
        published = row[f"{name}_published"]
        return number(row[name]) + (f" ({number(published)})" if published else "")

    columns = {key: [row[key] for row in rows] for key in ("model", "range")}
    columns |= {name.replace("_", " "): [both(row, name) for row in rows] for name in JUDGED}
    return Table(
        columns, caption, marked=[i for i, r in enumerate(rows) if r["range"] == "overall"]
    )


def _gain(errors: Rows) -> Section:
    rows = []
    for which, model in OWN.items():
        for span in _SPANS[-2:]:
            live, both = (_row(errors, which, model + end, span) for end in ("", WITH_DEAD))
            if live and both:
                gains = {
                    n.replace("_", " "): f"{number(live[n])} → {number(both[n])}" for n in JUDGED
                }
                rows.append({"scenario": which, "model": model, "range": span, **gains})
    published = (
        f"In the paper, dead cells cut branching-3's error in the time to death from "
        f"{ERRORS[1]['branching-3'][-2][3]}% to {DEATH_ERROR_WITH_DEAD}% (scenario 1, ±50%)."
    )
    table = Table(as_columns(rows), "Average relative error, %: live cells only → live and dead.")
    return Section("The gain from counting dead cells", [table, Text(published)])


def _table_4(counts: Rows) -> Section:
    series: dict[tuple[str, str], list[float]] = {}
    for row in counts:
        series.setdefault((row["cells"], row["model"]), []).append(row["count"])
    grids = {key: np.reshape(found, (-1, _LAST + 1)) for key, found in series.items()}

    def panels() -> list[Panel]:
        drawn: dict[tuple[str, str], Panel] = {}
        for (cells, model), grid in grids.items():
            titles = [*(f"generation {g}" for g in range(_LAST)), f"{_LAST} and later", "in all"]
            for title, curve in zip(titles, [*grid.T, grid.sum(axis=1)]):
                scales = Scale("Time (h)"), Scale("Live cells", log=True, low=10, high=1e7)
                panel = drawn.setdefault((cells, title), Panel(f"{cells}, {title}", *scales))
                dashed = model == "cyton"
                panel.line(
                    np.arange(len(curve)), np.maximum(curve, 1), colour(dashed), model, dashed
                )
        return list(drawn.values())

    totals = {f"{c}, {m}": grid.sum(axis=1)[list(_HARVESTS)] for (c, m), grid in grids.items()}
    about = (
        "What the paper's estimates for human T cells under PHA imply. They were fitted to data "
        "that we do not have. The paper's equation 2.10 misweights the dying cells of later "
        "generations; these curves use the right weights. They may therefore differ from its "
        "Figures 2 and 3, and the two models from each other."
    )
    return Section(
        "Table 4: CD4 and CD8 cells",
        [
            Text(about),
            Chart("miao-table-4", "Live cells by generation.", panels, share_y=True),
            Table({"time (h)": _HARVESTS, **totals}, "Live cells at the paper's harvests."),
        ],
    )
