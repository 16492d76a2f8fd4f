"""Blanks, untreated wells and lysis wells: finding each well's own, and the ones that failed."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinetics_core.arrays import Array

#: A lysis well has failed if it rose by less than this share of what the plate's wells can reach.
_LEAST_LYSIS = 0.15


class Plate:
    """Described wells, with `value` NaN wherever `flag` gives a reason.

    `own` marks wells whose condition names a treatment, so that a control among them belongs to
    that treatment alone. A control with no time or donor serves every one on its plate.
    """

    def __init__(self, columns: Mapping[str, Array]) -> None:
        used = columns["role"] != "empty"
        self.columns = {name: column[used] for name, column in columns.items()}
        self.role, self.value = self.columns["role"], self.columns["value"].copy()
        self.flag = self.columns.get("flag", np.full(used.sum(), "")).astype(object)
        self.place = [n for n in ("plate", "group", "donor", "time") if n in self.columns]

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def groups(self) -> Array:
        """Each well's plate and group, as one name."""
        names = [self[name] for name in ("plate", "group") if name in self.columns]
        if len(names) == 2:
            return np.char.strip(names[0] + " " + names[1])
        return names[0] if names else np.full(len(self.role), "")

    def share_lone_control(self) -> str | None:
        """If no compound has controls, make common those of the one condition that has no dose."""
        controls = self.role == "control"
        names = set(self["condition"][controls].tolist())
        if len(names) != 1 or not self["own"][controls].all():
            return None
        if (self["concentration"][self["condition"] == min(names)] > 0).any():
            return None
        self.columns["own"] = self["own"] & ~controls
        return min(names)

    def serving(self, role: str, by_dose: bool = False) -> tuple[Array, list[Array]]:
        """Return each well's number in a list of sets of rows: the wells of a role that serve it.

        A treatment's own wells come before the plate's common ones.
        """
        dose = (
            np.nan_to_num(self["concentration"], nan=-1.0) if by_dose else -np.ones(len(self.role))
        )
        place = [
            [None if cell == "" or cell != cell else cell for cell in self[name].tolist()]
            for name in self.place
        ]
        name = np.where(self["own"], self["condition"], "").tolist()
        keys = list(zip(name, dose.tolist(), *place))
        pools: dict[tuple, list[int]] = {}
        for row in np.flatnonzero(self.role == role).tolist():
            pools.setdefault(keys[row], []).append(row)
        numbers = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        return np.array([numbers[key] for key in keys]), [_pool(pools, key) for key in numbers]

    def mean(self, sets: tuple[Array, Sequence[Array]]) -> tuple[Array, Array]:
        """Return, for each well, the mean and the number of the usable wells that serve it."""
        usable = [self.value[rows][~np.isnan(self.value[rows])] for rows in sets[1]]
        means = np.array([values.mean() if len(values) else np.nan for values in usable])
        return means[sets[0]], np.array([len(values) for values in usable])[sets[0]]

    def reject(self, rows: Array, reason: str) -> None:
        for row in rows.tolist():
            self.flag[row] = f"failed, reading {self.value[row]:.4g}: {reason}"
        self.value[rows] = np.nan

    def reject_failed(self, released: bool) -> None:
        """Leave out lysis wells that did not lyse, and untreated wells that are dead or empty."""
        (which, controls), (lysed, lysis) = self.serving("control"), self.serving("lysis", True)
        blank = np.nan_to_num(self.mean(self.serving("blank"))[0])
        for i, j in dict.fromkeys(zip(which.tolist(), lysed.tolist())):
            low, high = (rows[~np.isnan(self.value[rows])] for rows in (controls[i], lysis[j]))
            if not len(low):
                continue
            base, values = np.median(self.value[low]), self.value
            if released and len(high):
                served = values[(which == i) & (self.role == "sample")]
                top = max(values[high].max(), np.nanmedian(np.append(served, base)))
                noise = 1.5 * np.median(np.abs(values[low] - base))
                least = base + max(_LEAST_LYSIS * (top - base), 3 * noise, 0)
                self.reject(high[values[high] <= least], "no more LDH than untreated wells")
                if len(low) > 2 and not np.isnan(values[high]).all():
                    middle = (base + np.nanmedian(values[high])) / 2
                    self.reject(low[values[low] > middle], "as much LDH as lysed wells")
            elif not released and len(low) > 2 and base > blank[low[0]]:
                dark = values[low] - blank[low] < 0.1 * (base - blank[low])
                self.reject(low[dark], "under a tenth of the other untreated wells")

    def flagged(self) -> list[str]:
        """Name the wells that are left out, with a sentence for each cause."""
        names = self.columns.get("well", self.columns.get("place", self["condition"]))
        plates = self.columns.get("plate", np.full(len(names), ""))
        kinds = {"lysis": "Lysis control ", "control": "Untreated control ", "blank": "Blank "}
        return left_out(plates, names, self.flag, [kinds.get(role, "") for role in self.role])


def _pool(pools: Mapping[tuple, list[int]], key: tuple) -> Array:
    name, dose, *place = key
    places = [()]
    for part in place:
        places = [(*p, choice) for p in places for choice in dict.fromkeys((part, None))]  # type: ignore[misc]
    for treatment in dict.fromkeys([(name, dose), (name, -1.0), ("", -1.0), (name, 0.0)]):
        for where in places:
            if rows := pools.get((*treatment, *where)):
                return np.array(rows)
    return np.zeros(0, dtype=int)


def left_out(plates: Array, wells: Array, flags: Array, kinds: Sequence[str]) -> list[str]:
    """Group flagged wells by their plate, kind and flag, and name them all."""
    found: dict[tuple[str, str, str], dict[str, None]] = {}
    for row in np.flatnonzero(flags != "").tolist():
        found.setdefault((plates[row], kinds[row], flags[row]), {})[str(wells[row])] = None
    several = len(set(plates.tolist())) > 1
    return [
        f"{kind + 'w' if kind else 'W'}ell{'s' * (len(names) > 1)} {', '.join(names)}"
        f"{f' of {plate}' * several} left out ({flag})."
        for (plate, kind, flag), names in found.items()
    ]
