"""How well a plate was made: Z′, edge effects and wells that stand apart from their replicates."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables.grids import position

from .controls import Plate

#: The chance that a sound plate has a well named, or is said to have an edge effect.
_CHANCE = 0.01
#: Smaller differences, as a share of the reading, are not worth naming.
_LEAST_EDGE, _LEAST_OUTLYING = 0.03, 0.1


def plate_records(plate: Plate) -> list[dict[str, Any]]:
    """Return each physical plate's readings and quality as plain data; of a course, the last."""
    groups = plate["plate"] if "plate" in plate.columns else plate.groups
    shown = np.ones(len(groups), dtype=bool)
    if "time" in plate.columns and len(label_rows(groups, plate["well"])[0]) < len(groups):
        if plate.followed:
            shown = plate["time"] == np.nanmax(plate["time"])
        else:
            groups = groups + " time " + plate["time"].astype(str)
    sets = plate.replicates
    return [
        _record(name, plate["well"][rows], plate.value[rows], plate.role[rows], sets[rows])
        for name in dict.fromkeys(groups[shown].tolist())
        for rows in [shown & (groups == name)]
    ]


def _record(name: str, wells: Array, values: Array, roles: Array, sets: Array) -> dict[str, Any]:
    record = {"name": name, "wells": wells, "values": values, "roles": roles}
    known = ~np.isnan(values)
    wells, values, roles = wells[known], values[known], roles[known]
    sets = np.unique(sets[known], return_inverse=True)[1]
    count = np.bincount(sets)[sets]
    mean = np.bincount(sets, values)[sets] / count
    size = np.abs(mean) + 0.1 * np.abs(values).max(initial=0) + 1e-300
    deviations = np.full(len(known), np.nan)
    deviations[known] = np.where(
        count > 1, 100 * (values - mean) / np.maximum(np.abs(mean), size / 2), np.nan
    )
    outlying = list(_outlying(values, sets))
    sound = ~np.isin(np.arange(len(values)), outlying)
    others = (mean * count - values) / np.maximum(count - 1, 1)
    return record | {
        "deviations": deviations,
        **_separation(values, roles, sets),
        **_edge(wells[sound], (values / size)[sound], sets[sound], (np.abs(mean) / size)[sound]),
        "outlying": [
            {
                "well": str(wells[i]),
                "role": str(roles[i]),
                "reading": float(values[i]),
                "replicates": float(others[i]),
            }
            for i in outlying
        ],
    }


def _separation(values: Array, roles: Array, sets: Array) -> dict[str, Any]:
    """Return Z′ = 1 − 3(sd₁ + sd₂)/|mean₁ − mean₂| for untreated and killed wells, or blanks."""

    def summary(role: str) -> tuple[float, float] | None:
        own = roles == role
        if (freedom := own.sum() - len(np.unique(sets[own]))) < 1:
            return None
        squares = np.square(_centred(values[own], sets[own])).sum()
        return float(values[own].mean()), float(np.sqrt(squares / freedom))

    found: dict[str, Any] = {"z_prime": None, "against": "", "control_cv": None}
    if not (untreated := summary("control")):
        return found
    mean, sd = untreated
    found["control_cv"] = 100 * sd / mean if mean > 0 else None
    for role in ("lysis", "positive", "blank"):
        if (other := summary(role)) and other[0] != mean:
            return found | {
                "z_prime": 1 - 3 * (other[1] + sd) / abs(other[0] - mean),
                "against": role,
            }
    return found


def _centred(values: Array, sets: Array) -> Array:
    return values - (np.bincount(sets, values) / np.maximum(np.bincount(sets), 1))[sets]


def _edge(wells: Array, values: Array, sets: Array, means: Array) -> dict[str, Any]:
    """Compare the outermost wells in use with their replicates further in, by Student's test."""
    from scipy.special import stdtr

    found: dict[str, Any] = {"edge_effect": None, "edge_p_value": None}
    if (freedom := len(values) - len(np.unique(sets)) - 1) < 3:
        return found
    row, column = np.array(list(map(position, wells.tolist()))).T
    outer = np.isin(row, (row.min(), row.max())) | np.isin(column, (column.min(), column.max()))
    x, y = _centred(outer.astype(float), sets) * means, _centred(values, sets)
    if np.ptp(row) < 3 or x @ x < 1e-9:  # Three rows have no middle to speak of.
        return found
    effect = x @ y / (x @ x)
    error = np.sqrt(np.square(y - effect * x).sum() / freedom / (x @ x))
    chance = 2 * stdtr(freedom, -abs(effect) / max(error, 1e-12))
    return {"edge_effect": float(100 * effect), "edge_p_value": float(chance)}


def _outlying(values: Array, sets: Array) -> Iterator[int]:
    """Yield wells that are outliers whether scatter is constant or grows with the reading.

    Each is tested against the scatter that is left without it, with Bonferroni's correction.
    """
    from scipy.special import stdtr

    rows = np.arange(len(values))
    while (freedom := len(rows) - len(np.unique(sets[rows])) - 1) >= 4:
        count, away = np.bincount(sets[rows])[sets[rows]], _centred(values[rows], sets[rows])
        level = np.abs(values[rows] - away) + 0.1 * np.abs(values[rows]).max() + 1e-300
        scores = []
        for scaled in (away, away / level):
            own = scaled**2 * count / np.maximum(count - 1, 1)
            scores.append(own * freedom / np.maximum(scaled @ scaled - own, 1e-300))
        score = np.minimum(*scores) * (count > 2) * (np.abs(away) > _LEAST_OUTLYING * level / 2)
        if 2 * stdtr(freedom, -np.sqrt(score.max())) * len(rows) >= _CHANCE:
            return
        yield int(rows[score.argmax()])
        rows = np.delete(rows, score.argmax())


def has_edge_effect(record: dict[str, Any]) -> bool:
    effect = record.get("edge_effect")
    return (
        effect is not None and record["edge_p_value"] < _CHANCE and abs(effect) > 100 * _LEAST_EDGE
    )


def warnings(records: list[dict[str, Any]], roles: set[str]) -> Iterator[str]:
    """Say what is wrong with each plate, naming the outlying wells of some roles."""
    for record in records:
        of = f" of {record['name']}" * (len(records) > 1)
        if record["against"] == "lysis" and record["z_prime"] < 0:
            yield (
                f"The controls{of} overlap (Z′ is {record['z_prime']:.2f}), so percentages "
                "are rough."
            )
        if has_edge_effect(record):
            effect = record["edge_effect"]
            yield (
                f"Edge effect: the outer wells{of} read {abs(effect):.0f}% "
                f"{'more' if effect > 0 else 'less'} than their replicates further in."
            )
        for well in record["outlying"]:
            if well["role"] in roles:
                yield (
                    f"Well {well['well']}{of} is outlying: it reads {well['reading']:.3g}, and its "
                    f"replicates {well['replicates']:.3g}. It is kept; label it empty "
                    "to leave it out."
                )
