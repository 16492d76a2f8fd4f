"""Everything that a fit reports about its own precision."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from ..arrays import Array, Design, WithJacobian
from ..errors import InputError
from ..findings import Doubt, Estimate, Flag, Sampling
from ..noise import Scatter
from ..parameter import check_names
from ..runtime.batches import by_kind
from .bands import pointwise_band
from .identifiability import undetermined
from .lack_of_fit import excess_ratio, misfit_doubts
from .limits import finite, linear_limits, natural_ends, sampled_limits
from .linear import BlockSlopes, Linear, block_slopes, linears
from .profile import Profile, Profiled, Profiler, shared_quadratics
from .quantities import Quantities
from .variance import LackOfFit

if TYPE_CHECKING:
    from ..fit import Fit

Report = tuple[dict[str, Estimate], list[Estimate], list[Doubt]]


class Uncertainty:
    """95% intervals, bands and identifiability of one fit, each computed on first use.

    Methods that take a condition need none when the fit has only one.
    """

    #: Whether `profile_limits` are wider where replicates show lack of fit.
    widens_for_misfit: ClassVar[bool] = True

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self._profilers: dict[int, Profiler] = {}
        self._quantified: dict[int, Quantities] = {}
        self._limits: dict[int, Array] = {}
        self._answers: dict[tuple[int, bool, bool], list[Estimate]] = {}
        self._doubted: dict[int, list[Doubt]] = {}
        self._curves: dict[int, list[Profile]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A worker hands back what it found, but not the bound models that it used."""
        return vars(self) | {"_profilers": {}, "_quantified": {}}

    @classmethod
    def prepare(cls, members: Sequence[Uncertainty], profiled: bool = True) -> None:
        """Work out several fits' precision together; if `profiled`, each has one condition."""
        fresh = [member for member in members if "linear" not in vars(member)]
        for member, linear in zip(fresh, linears([member.fit for member in fresh])):
            vars(member)["linear"] = linear

        def limits(alike: list[tuple[Uncertainty, Profiled]]) -> Array:
            profiler = Profiler([subject for _, subject in alike])
            return profiler.limits(np.array([member._sought(0, None) for member, _ in alike]))

        if profiled:
            pairs = [(member, member._subject(0)) for member in members]
            for member, found in zip(members, by_kind(pairs, lambda pair: pair[1].kind(), limits)):
                member._limits[0] = found

    def release(self) -> None:
        """Forget what only a first report needs. It is worked out again if it is asked for."""
        self._quantified.clear()
        self._doubted.clear()
        vars(self).pop("_others", None)

    @staticmethod
    def prepare_slopes(members: Sequence[Uncertainty]) -> None:
        """Work out several fits' `slopes` together."""
        found = iter(block_slopes([(m.fit, b) for m in members for b in m.fit.problem.blocks]))
        for member in members:
            vars(member)["slopes"] = [next(found) for _ in member.fit.problem.blocks]

    @cached_property
    def slopes(self) -> list[BlockSlopes]:
        """Each condition's linearised residuals, without their variance."""
        if "linear" in vars(self):
            return list(self.linear.blocks)
        return block_slopes([(self.fit, block) for block in self.fit.problem.blocks])

    @cached_property
    def linear(self) -> Linear:
        return linears([self.fit])[0]

    @property
    def covariance(self) -> Array:
        """The covariance of the fit's point `x`."""
        return self.linear.covariance

    @property
    def method(self) -> str:
        """How the intervals were made, as a sentence for a paper."""
        fit = self.fit
        if fit.too_few_draws:
            return "The estimator gave too few draws for intervals."
        if fit.samples is not None:
            widened = (
                ", widened by Student's t with Welch's degrees of freedom, and to the profile-"
                "likelihood intervals where replicates showed lack of fit"
            ) * (fit.sampling.empirical)
            samples = f"{len(fit.samples)} {fit.sampling} samples"
            return f"95% intervals are percentiles of {samples}{widened}."
        return (
            "95% intervals are profile-likelihood intervals. Their thresholds come from a sandwich "
            "variance, whose components, including noise shared by a well or a harvest, were "
            "estimated by restricted maximum likelihood, with Satterthwaite's degrees of freedom; "
            "they were widened where replicates showed lack of fit."
        )

    def contrast(self, gradient: Array) -> tuple[float, float]:
        """Return the standard error and degrees of freedom of a linear function of `x`."""
        error, freedom = self.contrasts(np.asarray(gradient, dtype=float)[None])
        return float(error[0]), float(freedom[0])

    def contrasts(self, gradients: Array) -> tuple[Array, Array]:
        """As `contrast`, for each row."""
        return self.linear.contrasts(gradients)[:2]

    @cached_property
    def influence(self) -> Array:
        """The change of `x` per unit change of each row's residual, shaped (size, rows)."""
        influence = np.zeros((self.fit.problem.size, len(self.fit.data)))
        for found, block in zip(self.linear.blocks, self.fit.problem.blocks):
            influence[:, block.rows] = -self.linear.inverse[:, block.index] @ found.slopes.T
        return influence

    def sources(self, condition: str | None = None) -> list[Scatter]:
        """Return the residuals' sources of scatter, each scaled to its estimated size."""
        found = self.linear.blocks[self.fit.position(condition)].variance
        scales = found.scales * np.sqrt(found.sizes * found.inflation)[:, None]
        return list(map(Scatter, found.names, scales, found.whole.tolist()))

    def lack_of_fit(self, condition: str | None = None) -> LackOfFit | None:
        """Test the misfit against the scatter between replicates; None without replicates."""
        return self.linear.blocks[self.fit.position(condition)].variance.lack_of_fit

    def inflation(self, condition: str | None = None) -> float:
        """Return the factor by which lack of fit raises a condition's variances."""
        variance = self.linear.blocks[self.fit.position(condition)].variance
        return variance.inflation if self.widens_for_misfit else 1.0

    @cached_property
    def misfit_ratio(self) -> float:
        """The conditions' mean squared miss over what noise explains; 1 unless it lacks fit."""
        if self.fit.sampling is Sampling.POSTERIOR:
            return 1.0
        count = len(self.linear.blocks)
        return float(sum(excess_ratio(self.fit, i) for i in range(count)) / count)

    def profile(self, name: str, condition: str | None = None) -> Profile:
        """Return a free parameter's profile."""
        position, problem = self.fit.position(condition), self.fit.problem
        free = [problem.names[i] for i in problem.coordinates.free]
        check_names([name], free, "The free part of this fit")
        if position not in self._curves:
            self._curves[position] = self._profiler(position).curves(self.profile_limits(position))
        return self._curves[position][free.index(name)]

    def interval(
        self, name: str, at: Mapping[str, Any] | None = None, condition: str | None = None
    ) -> tuple[float | None, float | None]:
        """Return the limits of one free parameter or derived quantity, and profile no other."""
        position = self.fit.position(condition)
        quantities = self._quantities(position)
        labels: list[tuple[str, Any]] = [(quantities.names[i], None) for i in quantities.box.free]
        labels += [(quantity.name, dict(quantity.at) or None) for quantity in quantities.derived]
        check_names([name], (label for label, _ in labels), "The free part of this fit")
        if (name, at) not in labels:
            places = ", ".join(str(place) for label, place in labels if label == name)
            raise InputError(f"{name} is not given at {at}. Choose from: {places}.")
        low, high = self._ends(position, [i := labels.index((name, at))])
        return low[i], high[i]

    def answers(
        self, condition: str | None = None, intervals: bool = True, profiled: bool = True
    ) -> list[Estimate]:
        """Return the quantities of the assay's readout that this model can give.

        Unless `profiled`, their limits take the model as linear, which needs no refits.
        """
        key = self.fit.position(condition), intervals, profiled
        if key not in self._answers:
            self._answers[key] = self._answered(*key)
        return self._answers[key]

    def _answered(self, position: int, intervals: bool, profiled: bool) -> list[Estimate]:
        fit = self.fit
        if not (readout := fit.readouts[position]):
            return []
        quantities, doubts = self._quantities(position), self._doubts(position)
        withheld = readout.withheld(doubts)
        given = dict(enumerate(quantities.answers, quantities.first_answer))
        given = {i: d for i, d in given.items() if np.isfinite(d.value)}
        shown = [i for i, d in given.items() if d.name not in withheld]
        intervals = intervals and fit.problem.size > 0 and bool(shown)
        if intervals:
            low, high = self._ends(position, shown, profiled)
        found = []
        for i, d in given.items():
            estimate = Estimate(d.name, float(d.value), unit=d.unit)
            if d.name in withheld:
                found.append(attrs.evolve(_withheld(estimate), value=None))
                continue
            if intervals:
                estimate = _if_open(attrs.evolve(estimate, low=low[i], high=high[i]))
            found.append(readout.stated(estimate, doubts))
        return found

    def answer_slopes(self, condition: str | None = None) -> dict[str, Array]:
        """Return the slopes along `x` of each of `answers`, in its own unit, for `contrast`."""
        profiler = self._profiler(position := self.fit.position(condition))
        quantities, found = self._quantities(position), dict[str, Array]()
        for i, d in enumerate(quantities.answers, quantities.first_answer):
            j = i - len(quantities.box.free)
            per = d.value if quantities.logged[j] else quantities.sizes[j]
            found |= {d.name: per * profiler.gradients[0, i]} if profiler.usable[0, i] else {}
        return found

    def band(
        self,
        design: Design,
        condition: str | None = None,
        then: Callable[[WithJacobian], WithJacobian] | None = None,
    ) -> tuple[Array, Array]:
        """Return pointwise 95% limits of the expectation at a design, or of `then` of that.

        Where the model lacks fit, they take in its own typical error.
        """
        return pointwise_band(self.fit, design, condition, then)

    def report(
        self, condition: str | None = None, intervals: bool = True, profiled: bool = True
    ) -> Report:
        """Return one condition's parameters, derived quantities and doubts."""
        fit, position = self.fit, self.fit.position(condition)
        condition, box = fit.data.conditions[position], fit.problem.coordinates
        part, doubts = fit.part(condition), self._doubts(position)
        quantities = self._quantities(position)
        intervals = intervals and fit.problem.size > 0
        unsought: list[list[float | None]] = [[None] * len(quantities.lower)] * 2
        low, high = self._ends(position, None, profiled) if intervals else unsought
        ends = dict(zip(box.free.tolist(), zip(low, high)))
        values = fit.matrix[position].tolist()
        parameters = [
            Estimate(p.name, value, *ends.get(i, (None, None)), unit=p.unit, fixed=i not in ends)
            for i, (p, value) in enumerate(zip(fit.problem.parameters, values))
        ]
        derived = [
            Estimate(d.name, finite(d.value), low[i], high[i], d.unit, d.at)
            for i, d in enumerate(quantities.derived, len(box.free))
        ]
        for i, formula in reversed(box.tied.items()):
            note = f"tied to {formula.text}"
            parameters[i] = attrs.evolve(derived.pop(), unit=parameters[i].unit, note=note)
        withheld = {name for doubt in doubts for name in doubt.withheld}
        if intervals and fit.sampling is not Sampling.POSTERIOR:
            shown = [(j, parameters[i]) for j, i in enumerate(ends)]
            shown = [(j, estimate) for j, estimate in shown if estimate.name not in withheld]
            doubts += misfit_doubts(fit, position)
            if not all(estimate.determined for _, estimate in shown):
                index = fit.problem.index[position][[j for j, _ in shown]]
                doubts += undetermined([e for _, e in shown], self.covariance[index][:, index])

        def marked(estimate: Estimate) -> Estimate:
            if estimate.name in withheld and not estimate.fixed:
                return _withheld(estimate)
            return _if_open(estimate) if intervals and not estimate.fixed else estimate

        derived = [part.data.assay.qualify(marked(estimate), part) for estimate in derived]
        return {p.name: marked(p) for p in parameters}, derived, doubts

    @cached_property
    def _others(self) -> Array:
        return shared_quadratics(self.fit, self.linear)

    def _quantities(self, position: int) -> Quantities:
        if position not in self._quantified:
            self._quantified[position] = Quantities(self.fit, position)
        return self._quantified[position]

    def _doubts(self, position: int) -> list[Doubt]:
        if position not in self._doubted:
            self._doubted[position] = self.fit.doubts(self.fit.data.conditions[position])
        return list(self._doubted[position])

    def _subject(self, position: int) -> Profiled:
        quantities = self._quantities(position)
        return Profiled(self.fit, position, self.linear, quantities, self._others[position])

    def _profiler(self, position: int) -> Profiler:
        if position not in self._profilers:
            self._profilers[position] = Profiler([self._subject(position)])
        return self._profilers[position]

    def _sought(self, position: int, only: Sequence[int] | None) -> list[bool]:
        """Mark the quantities to profile."""
        quantities = self._quantities(position)
        if only is None:
            # What is withheld is often the slowest to profile, along a flat valley.
            withheld = {name for doubt in self._doubts(position) for name in doubt.withheld}
            names = [quantities.names[i] for i in quantities.box.free.tolist()]
            names += [quantity.name for quantity in quantities.derived]
            shared = quantities.box.n_shared
            only = [i for i, name in enumerate(names) if i < shared or name not in withheld]
        return [i in only for i in range(len(quantities.lower))]

    def profile_limits(self, position: int, only: Sequence[int] | None = None) -> Array:
        """Return a condition's limits (2, quantity) on the scales of `Quantities`; NaN if open.

        Unless `only` lists them, those of the assay's readout are not sought.
        """
        if position in self._limits and only is None:
            return self._limits[position]
        (limits,) = self._profiler(position).limits(np.array([self._sought(position, only)]))
        if position and (shared := len(self._others[position]) - 1) > min(only or [0]):
            limits[:, :shared] = self.profile_limits(0)[:, :shared]
        if only is None:
            self._limits[position] = limits
        return limits

    def _ends(
        self, position: int, only: Sequence[int] | None = None, profiled: bool = True
    ) -> list[list[float | None]]:
        """Return the lower and the upper limits, with None for an open end."""
        fit, quantities = self.fit, self._quantities(position)
        limits = None
        if fit.sampling is not Sampling.POSTERIOR:
            limits = (
                self.profile_limits(position, only)
                if profiled
                else linear_limits(self._profiler(position), quantities)
            )
        if fit.samples is not None:
            profiler = self._profiler(position) if fit.sampling.empirical else None
            limits = sampled_limits(fit, position, quantities, profiler, limits)
        assert limits is not None
        return natural_ends(fit, quantities, limits.copy())


def _withheld(estimate: Estimate) -> Estimate:
    return attrs.evolve(estimate, low=None, high=None, note="not estimable", flags=[Flag.WITHHELD])


def _if_open(estimate: Estimate) -> Estimate:
    """Mark an estimate that has neither limit."""
    if estimate.low is not None or estimate.high is not None:
        return estimate
    if estimate.value is None:
        return attrs.evolve(estimate, note="")
    return attrs.evolve(estimate, note="undetermined", flags=[Flag.UNDETERMINED])
