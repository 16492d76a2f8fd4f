"""A rise before the fall."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from kinetics_core import Dataset, Parameter
from kinetics_core.arrays import Array, Design, Values

from ..wells import wells_of
from .hill_time import HillTime


@attrs.frozen
class Hormesis(HillTime):
    """Low concentrations raise the signal before high ones lower it (Brain–Cousens).

    The signal is (1 + f·t^k·u)/(1 + u^h), where u = c/EC50 and the EC50 is that of hill-time.
    With one time there is no k. The LC50 is where the signal is half of the control's, not half
    of the peak, so it lies above the EC50.
    """

    rises = True

    @property
    def parameters(self) -> Sequence[Parameter]:
        # With h of 1 or less the curve would never come down.
        curve = [attrs.evolve(p, lower=1.05) if p.name == "h" else p for p in super().parameters]
        rise = Parameter("f", 0.5, 0, 1e9, "", "rise per EC50 of concentration, at time 1")
        if self.scales.times == 1:
            return [*curve, rise]
        size = 0.5 * min(self.scales.time**-2, 1)  # Small enough to stay on the log scale.
        growth = Parameter("k", 0.5, -4, 4, "", "how fast the rise grows with time")
        return [*curve, attrs.evolve(rise, value=size), growth]

    def rise(self, values: Values, time: Array) -> Array:
        """Return f·t^k."""
        if self.scales.times == 1:
            return values["f"]
        return values["f"] * np.where(time > 0, time, 1.0) ** values["k"]

    def predict(self, values: Values, design: Design) -> Array:
        relative = design["concentration"] / self.ec50(values, design["time"])
        with np.errstate(over="ignore"):
            return (1 + self.rise(values, design["time"]) * relative) / (
                1 + relative ** values["h"]
            )

    def lethal(self, values: Values, time: Array, surviving: Array) -> Array:
        """Solve r·u^h = 1 − r + f·u. In log u it is concave, so Newton's method cannot fail."""
        h, rise = values["h"], self.rise(values, time)
        base, scaled = np.log(1 / surviving - 1), np.log(rise / surviving)
        log_u = np.maximum(base / h, np.where(h > 1, scaled / (h - 1), -np.inf))
        for _ in range(30):
            total = np.logaddexp(base, scaled + log_u)
            step = (total - h * log_u) / (h - np.exp(scaled + log_u - total))
            log_u = log_u + step
            if not (np.abs(step) > 1e-8).any():
                break
        dose = np.where(np.abs(step) < 1e-6, self.ec50(values, time) * np.exp(log_u), np.inf)
        return self.where_known(dose, time)

    def unsuited(self, data: Dataset) -> str | None:
        few = 0 < len(wells_of(data).doses) < 4
        return super().unsuited(data) or ("a rise and a fall need four doses" if few else None)

    def guesses(self, data: Dataset) -> Sequence[Mapping[str, float]]:
        falls = HillTime(scales=self.scales).guesses(data)
        k = np.array([-1.0, 0.0, 1.0]) * (self.scales.times > 1)
        rises = np.array([0.1, 0.5, 1.5, 4])[:, None] * (self.scales.time / 2) ** -k
        shrink = np.array([1, 0.6, 0.3])[:, None, None]
        guesses = []
        for fall in falls:
            trials = {**self.rescaled(fall, shrink), "h": max(fall["h"], 1.5), "f": rises, "k": k}
            guesses.append(self.closest(data, trials))
        return guesses
