"""How killing by effector cells is shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kinetics_core import Dataset

from ..pages.presentation import CytotoxicityPresentation
from ..plates.layouts import EFFECTOR_UNITS


class KillingPresentation(CytotoxicityPresentation):
    def axis(self, data: Dataset, name: str) -> tuple[str, str]:
        label = data.meta.get(f"{name}_label")
        return (label.lower(), "") if label else super().axis(data, name)

    def place(self, data: Dataset, point: Mapping[str, Any]) -> str:
        if (dose := point.get("concentration")) is None or "concentration_label" not in data.meta:
            return super().place(data, point)
        ratio = data.meta.get("concentration_unit") == EFFECTOR_UNITS[0]
        time = super().place(data, {n: at for n, at in point.items() if n == "time"})
        effectors = f"{dose:.4g}:1" if ratio else f"{dose:,.0f} effectors"
        return f"{time} and {effectors}" if time else f"at {effectors}"
