"""Checking a map's roles against the readings, which say which way up the plate is."""

from collections.abc import Mapping

import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array, label_rows
from kinetics_core.errors import suggest
from kinetics_core.tables import name_key
from kinetics_core.tables.problems import some

from .controls import Plate

#: Killed wells that read less than this share of untreated ones show a signal of living cells.
_DARK = 0.6
#: A dose response of this share of the controls' span is plain, in whichever direction.
_PLAIN = 0.3


def assign(plate: Plate, told: Mapping[str, str]) -> Array:
    """Give labels the roles that the user named, and return those wells."""
    assigned = np.zeros(len(plate.role), dtype=bool)
    texts = [
        np.unique(plate[n], return_inverse=True)
        for n in ("label", "condition")
        if n in plate.columns
    ]
    for label, role in told.items():
        for names, which in texts:
            if (
                rows := np.array([name_key(n) == name_key(label) for n in names.tolist()])[which]
            ).any():
                break
        else:
            hint = suggest(label, texts[0][0].tolist())
            raise InputError(f"No well is labelled {label!r}. {hint}", option="role")
        plate.recast(rows, role)
        assigned |= rows
    return assigned


class RoleCheck:
    """A plate's last readings, by role."""

    def __init__(self, plate: Plate, assigned: Array, notes: list[str], file: str) -> None:
        self.plate, self.assigned, self.notes, self.file = plate, assigned, notes, file
        time = np.nan_to_num(plate.columns.get("time", np.zeros(len(assigned))), nan=np.inf)
        last = time[np.isfinite(time)].max(initial=0)
        self.last = (time >= last) & ~np.isnan(plate.value)
        self.treated = (plate.role == "sample") & (plate["concentration"] > 0)
        self.dosed = bool(self.treated.any())

    def level(self, rows: Array) -> float:
        values = self.plate.value[rows & self.last]
        return float(np.median(values)) if len(values) else np.nan

    def of(self, role: str) -> float:
        return self.level(self.plate.role == role)

    def labels(self, rows: Array) -> dict[str, Array]:
        texts = self.plate.columns.get("label", self.plate["condition"])
        return {text: rows & (texts == text) for text in dict.fromkeys(texts[rows].tolist())}

    def named(self, role: str) -> str:
        return some([text or role for text in self.labels(self.plate.role == role)], repr)

    def ends(self) -> tuple[float, float]:
        """Return the readings of the least and the most treated wells, where they differ most."""
        plate, base = self.plate, self.of("control")
        rows = np.flatnonzero(self.last & (self.treated if self.dosed else plate.role == "sample"))
        if not len(rows):
            return base, base
        names, doses = plate["condition"][rows], np.nan_to_num(plate["concentration"][rows])
        first, point = label_rows(names, doses)
        means = np.bincount(point, plate.value[rows]) / np.bincount(point)
        series = np.split(means, np.flatnonzero(names[first][1:] != names[first][:-1]) + 1)
        pairs = [(s[0] if len(s) > 1 or np.isnan(base) else base, s[-1]) for s in series]
        return max(sorted(pairs), key=lambda pair: abs(pair[1] - pair[0]))

    def released(self, signal: str | None) -> bool:
        """Settle the roles that only readings can, and say whether the signal rises with death."""
        role = self.plate.role
        self.settle_medium()
        self.settle_buffer()
        start, end = self.ends()
        base = start if np.isnan(self.of("control")) else self.of("control")
        killed = "lysis" if (role == "lysis").any() else "positive"
        span, blank = self.of(killed) - base, np.nan_to_num(self.of("blank"))
        falls = span < (_DARK - 1) * (base - blank) and end - start < _PLAIN * -span
        if signal is None:
            self.check_unclear(start, end, span)
            if self.dosed and span > 0 and end - start < -_PLAIN * max(span, base - blank):
                raise InputError(
                    f"{self.file}: the signal falls with the dose, as that of living cells does, "
                    f"but {self.named(killed)} reads higher than the untreated wells. If those "
                    'are the untreated cells, give --role "LABEL=control" for them and '
                    '--role "LABEL=blank" for the dark ones; or say --signal inside or released.',
                    option="role",
                )
            if (
                self.dosed
                and end < start
                and blank > end + _PLAIN * (start - end) > 0
                and start - end > _PLAIN * start
            ):
                raise InputError(
                    f"{self.file}: {self.named('blank')} names wells without cells, but they read "
                    f"{blank:.3g}, where treated wells read as little as {end:.3g}. If they hold "
                    'untreated cells, give --role "LABEL=control"; if not, say --signal inside.',
                    option="role",
                )
        inside = signal == "inside" or (signal is None and falls)
        if inside and signal is None:
            self.notes.append(
                f"{self.named(killed)} reads less than untreated wells, so the signal "
                "is that of living cells."
            )
        if killed == "positive" and ((span > 0 and not inside) or (falls and not self.dosed)):
            self.notes.append(
                f"There are no lysis wells, so {self.named(killed)} stands for full killing."
            )
            self.plate.recast(role == killed, "lysis")
        return signal == "released" or (not inside and bool((role == "lysis").any()))

    def settle_buffer(self) -> None:
        """Beside wells that released their LDH, dark ones of `lysis buffer` hold no cells."""
        wells, untreated = self.labels(self.plate.role == "lysis"), self.of("control")
        if (self.plate.role == "volume").any() or not any(
            self.level(rows) > untreated for rows in wells.values()
        ):
            return
        for label, rows in wells.items():
            if self.level(rows) < untreated and not self.plate["own"][rows].any():
                self.notes.append(
                    f"{label!r} reads less than untreated wells, so it is taken to hold no cells."
                )
                self.plate.recast(rows, "volume")

    def settle_medium(self) -> None:
        """Wells of `medium` or `PBS` may hold untreated cells, or none."""
        plate = self.plate
        for label, rows in self.labels(plate.role == "medium").items():
            untreated = self.of("control")
            start = self.ends()[0] if np.isnan(untreated) and self.dosed else untreated
            if self.level(rows) < _DARK * start:
                role = "blank" if np.isnan(self.of("blank")) else "sample"
            else:
                role = "control" if np.isnan(untreated) else "sample"
            plate.recast(rows, role)
            if role != "sample":
                what = "wells without cells" if role == "blank" else "untreated cells"
                self.notes.append(f"By its readings, {label!r} is taken for {what}.")

    def check_unclear(self, start: float, end: float, span: float) -> None:
        """Ask about wells without a dose series that may be the controls that the plate lacks."""
        plate = self.plate
        if not self.dosed or abs(end - start) < _PLAIN * abs(start):
            return
        names, doses = plate["condition"], np.nan_to_num(plate["concentration"])
        points = names[self.treated][label_rows(names[self.treated], doses[self.treated])[0]]
        series = [name for name, n in zip(*np.unique(points, return_counts=True)) if n > 1]
        lone = (plate.role == "sample") & ~np.isin(names, series) & ~self.assigned
        for label, rows in self.labels(lone & bool(series)).items():
            way = (self.level(rows) - start) / (end - start)
            if end > start and np.isnan(span) and way > 1 - _PLAIN:
                role, like = "lysis", "the highest doses do, as full lysis would"
            elif np.isnan(self.of("control")) and way < _PLAIN and not self.treated[rows].any():
                role, like = "control", "the lowest doses do, and no well is named untreated"
            else:
                continue
            raise InputError(
                f"{self.file}: what is in the wells labelled {label!r}? They read as {like}. "
                f'Give --role "{label}={role}" or --role "{label}=sample", or a role in the map.',
                option="role",
            )

    def note_references(self, blank: float) -> None:
        """Give the readings of the wells that belong to no curve."""
        plate, base = self.plate, self.of("control") - blank
        aside = ((plate.role == "sample") & np.isnan(plate["concentration"])) | (
            plate.role == "positive"
        )
        for label, rows in self.labels(aside).items():
            share = (self.level(rows) - blank) / base if base > 0 else np.nan
            beside = "" if np.isnan(share) else f", {share:.0%} of the untreated wells' signal"
            self.notes.append(
                f"{label!r} has no concentration, so it is on no curve. It reads "
                f"{self.level(rows):.3g}{beside}."
            )
