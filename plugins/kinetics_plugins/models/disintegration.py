"""Dead cells that vanish."""

from collections.abc import Iterable
from typing import Self

import attrs

from kinetics_core import Dataset, Parameter, Process, option
from kinetics_core.generations import Clock

from ..lifetimes.exponential import Exponential
from .timers import TimedModel, declare

_CLOCK = Clock.named("disintegration", Exponential(), Process.OTHER)


@attrs.frozen
class Disintegrating(TimedModel):
    """A model that can have `disintegration_mean`: by default, if dead cells were counted."""

    disintegration: bool | None = option(
        None, "Whether dead cells vanish; by default, they do if they were counted."
    )

    @property
    def decay(self) -> Clock | None:
        return _CLOCK if self.disintegration else None

    def decay_parameters(self) -> tuple[Parameter, ...]:
        return declare(_CLOCK) if self.disintegration else ()

    def adapted(self, data: Dataset) -> Self:
        if self.disintegration is not None:
            return self
        return attrs.evolve(self, disintegration=bool((data["status"] == "dead").any()))

    def with_parameters(self, names: Iterable[str]) -> Self:
        return attrs.evolve(self, disintegration=True) if _CLOCK.shape[0] in names else self
