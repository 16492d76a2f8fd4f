"""How killing by effector cells is shown."""

from __future__ import annotations

from kinetics_core import Dataset

from ..presentation import CytotoxicityPresentation


class KillingPresentation(CytotoxicityPresentation):
    def axis(self, data: Dataset, name: str) -> tuple[str, str]:
        label = data.meta.get(f"{name}_label")
        return (label.lower(), "") if label else super().axis(data, name)
