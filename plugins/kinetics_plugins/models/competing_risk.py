"""The competing-risk version of the activation model."""

from collections.abc import Sequence

import attrs

from kinetics_core import Process, probability
from kinetics_core.arrays import Values
from kinetics_core.generations import Fate

from .activation import Activation


@attrs.frozen
class CompetingRisk(Activation):
    """After activation, division races death in the cells that cycle; the others rest."""

    choices = (
        probability(
            "p_cycle",
            0.8,
            "share of activated cells that do not rest",
            about=Process.LATER_DIVISION,
        ),
    )

    def activated_fates(self, values: Values) -> Sequence[Fate]:
        return [Fate(values["p_cycle"], self.division, self.death)]
