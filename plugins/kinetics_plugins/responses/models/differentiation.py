"""A small, invented circuit of T-helper differentiation, for trying surrogates."""

from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

from kinetics_core import InputError
from kinetics_core.arrays import Array
from kinetics_core.errors import suggest

from ..system import System, described

INPUTS = ("ifng", "il12", "il6", "tgfb")
STATES = ("stat1", "stat4", "stat3", "smad", "tbet", "rorgt", "foxp3", "ifng_made", "il17_made")
_END = 400.0


def _rates(doses: list[float], state: Array, _: float) -> list[float]:
    """Return each state's change per hour: kinases are quick, and genes slow."""
    ifng, il12, il6, tgfb = doses
    stat1, stat4, stat3, smad, tbet, rorgt, foxp3, ifng_made, il17_made = state.tolist()
    th1 = (0.02 + 0.4 * stat1 + 0.6 * stat4) / (1 + 2 * rorgt**2 + foxp3**2)
    th17 = (0.02 + 1.2 * stat3 * (0.15 + smad)) / (1 + 2 * tbet**2 + foxp3**2)
    treg = (0.05 + smad) / (1 + 6 * stat3**2 + tbet**2)
    return [
        60 * (ifng + 0.05 * ifng_made) * (1 - stat1) - 6 * stat1,
        120 * il12 * (0.4 + tbet) * (1 - stat4) - 6 * stat4,
        50 * il6 * (1 - stat3) - 6 * stat3,
        80 * tgfb * (1 - smad) - 6 * smad * (1 + stat1),
        0.3 * (th1 - tbet),
        0.3 * (th17 - rorgt),
        0.3 * (treg - foxp3),
        tbet**2 / (0.2 + tbet**2) * (0.3 + 0.7 * stat4) - ifng_made,
        rorgt**2 / (0.2 + rorgt**2) - il17_made,
    ]


@attrs.frozen
class Differentiation(System):
    """An invented circuit in which four cytokines steer a T cell towards Th1, Th17 or Treg.

    The inputs are ifng, il12, il6 and tgfb, usefully from 0 to 1; any not given are 0. The outputs
    are tbet, rorgt, foxp3, ifng_made and il17_made, and the kinases stat1, stat4, stat3 and smad.
    It illustrates surrogates, and was fitted to no data.
    """

    def respond(self, inputs: Sequence[str], outputs: Sequence[str], x: Array) -> Array:
        from scipy.integrate import odeint

        for kind, names, known in (("input", inputs, INPUTS), ("output", outputs, STATES)):
            for name in (name for name in names if name not in known):
                raise InputError(f"The circuit has no {kind} {name!r}. {suggest(name, known)}")
        for row in x[((x < 0) | (x > 1e3)).any(axis=1)][:1]:
            raise InputError(f"At {described(inputs, row)}: cytokines must be from 0 to 1000.")
        doses = np.zeros((len(x), len(INPUTS)))
        doses[:, [INPUTS.index(name) for name in inputs]] = x
        naive = np.zeros(len(STATES))
        ends = [
            odeint(rates, naive, [0, _END], rtol=1e-6, atol=1e-9, mxstep=50_000)[-1]
            for rates in (partial(_rates, row) for row in doses.tolist())
        ]
        return np.array(ends)[:, [STATES.index(name) for name in outputs]]
