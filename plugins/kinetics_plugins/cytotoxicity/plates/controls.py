"""Blanks, untreated wells and lysis wells: finding each well's own, and the ones that failed."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinetics_core import Factor
from kinetics_core.arrays import Array, label_rows
from kinetics_core.tables import Sheet
from kinetics_core.tables.columns import Column
from kinetics_core.tables.design.crossing import cross

from .labels import words_of

#: A lysis well has failed if it rose by less than this share of what the plate's wells can reach.
_LEAST_LYSIS = 0.15


class Plate:
    """Described wells, with `value` NaN wherever `flag` gives a reason.

    `own` marks wells whose condition names a treatment, so that a control among them belongs to
    that treatment alone. A control with no time, donor or level of a factor serves every one on
    its plate. `levels` holds each well's level of the factors other than its condition.
    """

    def __init__(self, columns: Mapping[str, Array], levels: Mapping[str, Array]) -> None:
        used = columns["role"] != "empty"
        self.columns = {name: column[used] for name, column in columns.items()}
        self.levels = {heading: level[used] for heading, level in levels.items()}
        self.role, self.value = self.columns["role"].astype("U9"), self.columns["value"].copy()
        self.flag = self.columns.get("flag", np.full(used.sum(), "")).astype(object)
        self.place = [
            n for n in ("plate", "group", "donor", "stratum", "time") if n in self.columns
        ]
        #: Whether each well was read at several times.
        self.followed = False

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def groups(self) -> Array:
        """Each well's plate and group, as one name."""
        names = [self[name] for name in ("plate", "group") if name in self.columns]
        if len(names) == 2:
            return np.char.strip(names[0] + " " + names[1])
        return names[0] if names else np.full(len(self.role), "")

    @property
    def replicates(self) -> Array:
        """Number the sets of wells that were treated alike."""
        columns = [self[name] for name in ("condition", "concentration", *self.place)]
        columns = [np.nan_to_num(c, nan=-1) if c.dtype.kind == "f" else c for c in columns]
        return label_rows(self.role, *columns, *self.levels.values())[1]

    def recast(self, rows: Array, role: str) -> None:
        """Give wells another role, in which they serve the whole plate."""
        self.role[rows] = role
        self["own"][rows] = role == "sample"
        if role in ("control", "lysis", "blank", "volume", "positive"):
            self["concentration"][rows] = np.nan

    def crossed(self, rows: Array) -> tuple[Array, tuple[Factor, ...]]:
        """Name each well's condition by all of its levels. Only `rows` decide what is a factor."""
        if not self.levels:
            return self["condition"], ()
        texts = {"treatment": self["condition"], **self.levels}
        sheet = Sheet("", [[]])
        columns = [Column.of(h, t.tolist(), sheet, i) for i, (h, t) in enumerate(texts.items())]
        varied = [column for column in columns if len(column.take(rows).names) > 1]
        name = str(self["condition"][rows[0]])
        crossing = cross(dict.fromkeys(varied, ""), columns[:1], rows, len(self.role), name)
        return np.array(crossing.names)[crossing.codes], crossing.factors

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

    def serving(
        self, role: str, by_dose: bool = False, by_name: bool = True
    ) -> tuple[Array, list[Array]]:
        """Return each well's number in a list of sets of rows: the wells of a role that serve it.

        A treatment's own wells come before the plate's common ones.
        """
        serves = self.role == role
        if not serves.any():
            return np.zeros(len(serves), dtype=int), [np.zeros(0, dtype=int)]
        dose = np.nan_to_num(self["concentration"], nan=-1.0) if by_dose else -np.ones(len(serves))
        # Where all of these wells have one level of a factor, they serve the other levels too.
        levels = [level for level in self.levels.values() if len(set(level[serves].tolist())) > 1]
        name = np.where(self["own"] & by_name, self["condition"], "")
        columns = [name, dose, *(self[part] for part in self.place), *levels]
        first, which = label_rows(
            *(np.nan_to_num(c, nan=-1) if c.dtype.kind == "f" else c for c in columns)
        )
        cells = [
            [None if c == "" or c != c else c for c in column[first].tolist()]
            for column in columns[2:]
        ]
        keys = list(zip(name[first].tolist(), dose[first].tolist(), *cells))
        pools: dict[tuple, list[int]] = {}
        for row in np.flatnonzero(serves).tolist():
            pools.setdefault(keys[which[row]], []).append(row)
        samples = set(name[self.role == "sample"].tolist())
        owners = _owners(
            set(name.tolist()), set(name[serves].tolist()), samples, role == "effector"
        )
        return which, [_pool(pools, (owners[key[0]], *key[1:])) for key in keys]

    def mean(self, sets: tuple[Array, Sequence[Array]]) -> tuple[Array, Array]:
        """Return, for each well, the mean and the number of the usable wells that serve it."""
        mean, count, _ = self.moments(sets, self.value)
        return mean, count

    def moments(self, sets: tuple[Array, Sequence[Array]], values: Array) -> tuple[Array, ...]:
        """Return, for each well, the mean, number and variance of the values that serve it."""
        size, values = len(sets[1]), values[np.concatenate(sets[1])]
        pool = np.repeat(np.arange(size), list(map(len, sets[1])))[~np.isnan(values)]
        values, count = values[~np.isnan(values)], np.bincount(pool, minlength=size)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = np.bincount(pool, values, size) / count
        variance = np.bincount(pool, (values - mean[pool]) ** 2, size) / np.maximum(count - 1, 1)
        return mean[sets[0]], count[sets[0]], variance[sets[0]]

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


def _owners(names: set[str], serving: set[str], samples: set[str], added: bool) -> dict[str, str]:
    """Find whose controls serve each name: `K562 maximum` serves `NK + K562`.

    If controls have one name, which no sample holds, they serve all. Effectors are
    `added`: theirs serve any mixture that names them.
    """
    # One treatment's controls are not another's: `APAP` does not serve `APAP + NAC`.
    by_word: dict[str, list[str]] = {}
    for name in sorted(serving if added else serving - samples):
        by_word.setdefault(max(sorted(words_of(name)), key=len, default=""), []).append(name)
    owners = {name: name for name in names}
    for name in names - serving:
        words = words_of(name)
        held = [n for word in sorted(words) for n in by_word.get(word, ()) if words_of(n) <= words]
        owners[name] = max(held, key=len, default=name)
    if len(serving) == 1 and not serving & {owners[name] for name in samples}:
        return dict.fromkeys(names, min(serving))
    return owners


def _pool(pools: Mapping[tuple, list[int]], key: tuple) -> Array:
    name, dose, *place = key
    places = [()]
    for part in place:
        places = [(*p, choice) for p in places for choice in dict.fromkeys((part, None))]  # type: ignore[misc]
    for treatment in dict.fromkeys(
        [(name, dose), (name, -1.0), ("", dose), ("", -1.0), (name, 0.0)]
    ):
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
