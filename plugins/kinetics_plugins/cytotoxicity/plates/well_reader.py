"""From described wells to a dataset: of survival, killing or growth, or of samples on a plate."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from kinetics_core import ColumnRole, Dataset, InputError, Reader, option
from kinetics_core.arrays import Array

from ..effectors.reading import as_killing
from ..live_cell.assay import LiveCell
from ..live_cell.growth import has_grown
from .backgrounds import backgrounds, errors, spread
from .controls import Plate
from .labels import ROLES
from .layouts import EFFECTOR_UNITS, RATIO
from .percentages import as_survivors
from .quality import plate_records, warnings
from .repeats import is_followed, well_numbers
from .roles import RoleCheck, assign
from .screens import screen_dataset
from .survival import survival_dataset


@attrs.frozen
class WellReader(Reader):
    """A reader of wells."""

    signal: str | None = option(
        None,
        "Whether readings come from inside living cells, were released by dead ones, or are "
        "percentages killed; by default, as the lysis wells or the heading show.",
        choices=("inside", "released", "killed"),
    )
    role: Mapping[str, str] = option(
        {}, "The role of the wells with a label; repeatable.", metavar="LABEL=ROLE", choices=ROLES
    )

    def dataset(
        self,
        columns: Mapping[str, Array],
        units: Mapping[str, Any],
        notes: list[str],
        file: str,
        levels: Mapping[str, Array] | None = None,
        roles: Sequence[ColumnRole] = (),
        followed: bool = False,
    ) -> Dataset:
        """Check the controls, subtract the backgrounds and lay the wells out for their assay.

        `levels` gives each row's level of any factors besides `condition`, by heading. `followed`
        says that the wells were read repeatedly, which is otherwise judged from the readings.
        """
        if killed := self.signal == "killed":
            columns = {**columns, "value": 100 - columns["value"]}
        plate, meta = Plate(columns, levels or {}), dict(units)
        if not len(plate.role):
            raise InputError(f"{file}: every well is empty. Name the wells' conditions.")
        check = RoleCheck(plate, assign(plate, self.role), notes, file)
        plate.followed = followed or is_followed(plate)
        if check.dosed and (name := plate.share_lone_control()):
            notes.append(f"{name} has concentration 0 only, and serves as the others' control.")
        released, dosed = check.released("inside" if killed else self.signal), check.dosed
        if not plate.followed and ("well" in columns or (plate.role == "lysis").any()):
            plate.reject_failed(released)
        meta["plates"] = plate_records(plate) if "well" in columns else []
        if ratios := meta.get("concentration_unit") in EFFECTOR_UNITS:
            counted = meta["concentration_unit"] == EFFECTOR_UNITS[1]
            meta["concentration_label"] = "Effector cells" if counted else RATIO
        background, variance = backgrounds(plate, ratios, notes, file)
        if dosed:
            check.note_references(
                float(np.median(background[plate.role != "sample"].tolist() or [0]))
            )
        if (
            dosed
            and not released
            and not plate.followed
            and check.of("lysis") < check.of("control")
        ):
            lysed = plate.moments(plate.serving("lysis", by_dose=True), plate.value - background)[0]
            background += np.nan_to_num(lysed)
            notes.append(
                "What the lysis wells still read is subtracted too: it is not from living cells."
            )
        if ratios and released and not plate.followed:
            plate.columns |= errors(plate, background, variance)
        raw, net = plate.value, plate.value - background
        plate.value = net
        plate.value = net if plate.followed else spread(plate, variance)
        times = np.unique(plate.columns.get("time", np.ones(1)))
        present = set(plate.role.tolist())
        if plate.followed and not dosed and {"sample", "control"} <= present:
            plate["concentration"][plate.role == "sample"] = 1.0
            dosed, meta["undosed"] = True, True
        if dosed or (
            (~np.isnan(times)).sum() > 1 and not {"sample", "control", "lysis"} <= present
        ):
            data = survival_dataset(plate, released, dosed, notes, file)
            data = as_survivors(data, notes) if killed and dosed and not plate.followed else data
            named = present - {"sample", "control"}
            if dosed and plate.followed and (wells := well_numbers(plate)) is not None:
                data = attrs.evolve(data, assay=LiveCell(), unit=wells[data.unit])
                notes.append(
                    "Each well was read several times, so each time has a curve of its own."
                )
                named = present
            elif dosed and has_grown(data):
                data = attrs.evolve(data, assay=LiveCell())
            elif ratios:
                data = as_killing(data, self.signal is not None, notes)
        else:
            plate.recast(plate.role == "positive", "sample")
            data, named = (
                screen_dataset(plate, raw, net, meta.get("time_unit", ""), notes, file),
                present,
            )
            meta["falls"] = not released and "lysis" in present
        notes += warnings(meta["plates"], named)
        excluded = tuple(plate.flagged())
        return attrs.evolve(
            data,
            meta={**meta, **data.meta},
            notes=tuple(notes),
            excluded=excluded,
            roles=tuple(roles),
        )
