"""Profiles: how far each quantity can move before the refitted objective has risen too much."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array
from ..fitting.descent import descend
from ..model import Accuracy
from .linear import Linear
from .quantities import Quantities

if TYPE_CHECKING:
    from ..fit import Fit

# Within this distance on a quantity's scale, about 1%, a profile is its parabola.
_LINEAR = 0.01
# A derived quantity that can move this far on its scale has no limit.
_FAR = 12.0
# Nor has a positive quantity that can change a thousandfold.
_LONGEST = np.log(1000)


class Profile(NamedTuple):
    """A quantity's values, and the objective's rise at each: 1 at the 95% limits."""

    values: Array
    rise: Array


class Profiler:
    """Profiles all of one condition's quantities at once.

    A quantity is held near a target by a spring while the rest is refitted. In a joint fit, the
    other conditions enter through `others`, a quadratic in the shared coordinates.
    """

    def __init__(self, fit: Fit, linear: Linear, position: int, others: Array) -> None:
        self.problem, self.block = fit.problem, fit.problem.blocks[position]
        self.quantities, self.others = Quantities(fit, position), others
        self.fit, self.linear = fit, linear
        self._centre_on(fit.x, fit.unscaled[self.block.rows])

    def _centre_on(self, point: Array, expected: Array) -> None:
        """Prepare to profile around an optimum, where the condition's rows have `expected`."""
        fit, linear, count = self.fit, self.linear, len(self.quantities.lower)
        self.x = point[self.block.index]
        linearised = self.quantities.with_gradient(np.tile(self.x, (count, 1)), np.arange(count))
        self.centre, self.usable = linearised[:, 0], np.isfinite(linearised.sum(axis=1))
        gradients = np.zeros((count, fit.problem.size))
        gradients[:, self.block.index] = np.where(self.usable[:, None], linearised[:, 1:], 0)
        self.gradients = gradients
        self.error, freedom, rise = linear.contrasts(gradients)
        self.flat = linear.flatness(gradients) > np.maximum(0.9 * self.error, 1.5)
        self.constant = self.usable & ~gradients.any(axis=1)
        self.quantile = stdtrit(freedom, 0.975)
        self.half_width, self.threshold = self.quantile * self.error, self.quantile**2 * rise
        # The way that the coordinates follow each quantity, with flat directions kept short.
        at = np.ix_(self.block.index, self.block.index)
        own, near = gradients[:, self.block.index], linear.inverse[at]
        short = np.linalg.solve(np.eye(len(near)) + near * rise.mean(), near)
        self.paths = own @ short / np.maximum(((own @ short) * own).sum(axis=1), 1e-300)[:, None]

        # The quick evaluation, corrected to be exact at the fit, serves unless it is far off.
        exact = np.empty(self.block.data.points[1].max() + 1)
        exact[self.block.data.points[1]] = expected
        for self.accuracy in (Accuracy.SEARCH, Accuracy.FIT):
            quick = self.problem.predicted(self.block, self.x[None], self.accuracy, slopes=False)
            self.correction = exact - quick[0, 0]
            both = self.block.residuals(np.array([[exact], quick[0]]))[:, 0]
            if np.sum((both[0] - both[1]) ** 2) < 0.2 * (
                both[0] @ both[0] + self.block.residuals.constant
            ):
                break
        self.base = self._gram(self.x[None])[0, 0, 0]

    def limits(self, only: Sequence[int] | None = None) -> Array:
        """Return each quantity's limits (2, quantity) on its scale; NaN where there is none.

        They take in the profiles around other optima that fit nearly as well.
        """
        limits = self._local_limits(only)
        if len(optima := np.array(self.fit.other_optima)):
            self._take_in(optima, limits)
        # What ends a valley so long is another parameter's bound, and not the data.
        box = self.quantities.box
        logged = np.append(box.low[box.free] >= 0, self.quantities.logged)
        limits[logged & (np.abs(limits - self.centre) > _LONGEST)] = np.nan
        # The same goes for both ends of a quantity that is flat at the fit.
        limits[:, self.flat & np.isfinite(limits).all(axis=0)] = np.nan
        return limits

    def _take_in(self, optima: Array, limits: Array) -> None:
        """Widen limits by the profiles around the optima that lie beyond them."""
        rises = self.problem.objective(np.vstack([self.fit.x, optima]))
        # With no replicates, nothing shows how the noise lies along the way to a distant optimum.
        replicated = all(block.variance.lack_of_fit for block in self.linear.blocks)
        allowed = self.threshold if replicated else np.nanmax(self.threshold[self.usable])
        spares = np.broadcast_to(
            allowed - (rises[1:, None] - rises[0]), (len(optima), len(self.centre))
        )
        for optimum, spare, there in zip(
            optima, spares, self.quantities.at(optima[:, self.block.index])
        ):
            (beyond,) = np.nonzero((spare > 0) & ((there < limits[0]) | (there > limits[1])))
            if len(beyond):
                around = self._around(optimum, spare)._local_limits(beyond.tolist())[:, beyond]
                limits[0, beyond] = np.minimum(limits[0, beyond], around[0])
                limits[1, beyond] = np.maximum(limits[1, beyond], around[1])

    def _around(self, optimum: Array, spare: Array) -> Profiler:
        """Return a profiler of another optimum, from which the objective may rise by `spare`."""
        other = copy(self)
        exact = self.problem.expected(self.block, optimum[None], Accuracy.EXACT, slopes=False)
        other._centre_on(optimum, exact[0, 0, self.block.data.points[1]])
        share = np.clip(spare / self.threshold, 0.01, 1)
        other.threshold, other.half_width = share * self.threshold, share**0.5 * other.half_width
        return other

    def _local_limits(self, only: Sequence[int] | None) -> Array:
        quantities, count = self.quantities, len(self.centre)
        which, side = np.tile(np.arange(count), 2), np.repeat([-1.0, 1.0], count)
        with np.errstate(invalid="ignore"):
            room = np.append(self.centre - quantities.lower, quantities.upper - self.centre)
        room = np.minimum(room, np.where(np.isfinite(room), np.inf, _FAR))
        half_width = self.half_width[which]
        found = np.where(
            (half_width < _LINEAR) & (half_width < room) & self.usable[which], half_width, np.nan
        )
        going = np.flatnonzero(np.isnan(found) & self.usable[which] & (room > 1e-9))
        going = going if only is None else going[np.isin(which[going], only)]

        # Each side keeps its furthest point inside the limit, and its nearest outside.
        inside, inside_z, inside_x = (
            np.zeros(2 * count),
            np.zeros(2 * count),
            np.tile(self.x, (2 * count, 1)),
        )
        outside, outside_z = np.full(2 * count, np.inf), np.full(2 * count, np.inf)
        heading = self.paths[which] * side[:, None]
        aim = np.minimum(np.minimum(half_width, 0.5), room)
        for attempt in range(14):
            if not len(going):
                break
            g, ahead = going, aim[going] - inside[going]
            start = inside_x[g] + np.clip(heading[g] * ahead[:, None], -1.5, 1.5)
            x, distance, z, slope = self._hold(which[g], side[g], aim[g], start, ahead)
            within = (z <= 1) & np.isfinite(distance)
            advance = np.where(within, distance - inside[g], 0)
            moved = g[advance > 0]
            heading[moved] = (x - inside_x[g])[advance > 0] / advance[advance > 0, None]
            inside[moved], inside_z[moved], inside_x[moved] = (
                distance[advance > 0],
                z[advance > 0],
                x[advance > 0],
            )
            beyond = ~within & (distance > inside[g])
            outside[g[beyond]], outside_z[g[beyond]] = distance[beyond], z[beyond]

            with np.errstate(all="ignore"):
                newton = distance + (1 - z) / np.maximum(slope, 1e-9)
                gap = outside[g] - inside[g]
                share = np.nan_to_num((1 - inside_z[g]) / (outside_z[g] - inside_z[g]))
                sound = (newton > inside[g]) & (newton < outside[g])
                closing = np.where(sound, newton, inside[g] + gap * np.clip(share, 0.25, 0.75))
            bracketed = np.isfinite(gap)
            stride = np.maximum(2 * inside[g], 0.5 * aim[g])
            opening = np.clip(np.nan_to_num(newton), inside[g] + 0.1 * aim[g], inside[g] + stride)
            guess = np.where(bracketed, closing, opening)
            close = (np.abs(z - 1) < 0.08) & sound & (np.abs(newton - distance) < 0.2 * distance)
            settled = (
                close | (gap < 0.03 * np.minimum(inside[g], 0.5)) | (bracketed & (attempt == 13))
            )
            found[g[settled]] = np.where(close, newton, guess)[settled]
            # The quantity met the end of its range, or ceased to exist, before the objective rose.
            ended = (inside[g] > room[g] - 0.02 * np.minimum(ahead, 1)) | ~(
                distance > inside[g] - advance + 0.03 * ahead
            )
            aim[g] = np.minimum(guess, room[g])
            going = g[~settled & (bracketed | ~ended)]
        found[found >= room] = np.nan
        return (self.centre[which] + side * found).reshape(2, count)

    def curves(self, limits: Array) -> list[Profile]:
        """Trace each free parameter's profile a little beyond its limits."""
        count, free = len(self.centre), len(self.quantities.box.free)
        keep = np.tile(self.usable & ~self.constant & (np.arange(count) < free), 2)
        which, side = np.tile(np.arange(count), 2)[keep], np.repeat([-1.0, 1.0], count)[keep]
        extent = np.nan_to_num(np.abs(limits - self.centre), nan=2.0).ravel()[keep]
        room = np.append(self.centre - self.quantities.lower, self.quantities.upper - self.centre)[
            keep
        ]
        step = np.maximum(np.minimum(1.25 * extent, room), 1e-9) / 5
        scaled, rise = np.tile(self.centre, (11, 1)), np.zeros((11, count))
        x, ahead = np.tile(self.x, (len(which), 1)), self.paths[which] * (side * step)[:, None]
        for i in range(1, 6 if len(which) else 0):
            moved, distance, z, _ = self._hold(
                which, side, i * step, x + np.clip(ahead, -1, 1), step
            )
            x, ahead, row = moved, moved - x, (5 + side * i).astype(int)
            scaled[row, which], rise[row, which] = self.centre[which] + side * distance, z**2
        values = self.quantities.natural(scaled)
        return [Profile(values[:, i], rise[:, i]) for i in range(free)]

    def _hold(
        self, which: Array, side: Array, aim: Array, start: Array, stride: Array
    ) -> tuple[Array, ...]:
        """Refit with quantities pulled `aim` from their centres, to a small part of `stride`.

        Returns the points, the distances reached, √(rise / threshold) and its slope.
        """
        target, threshold = self.centre[which] + side * aim, self.threshold[which]
        spring = 12 * np.sqrt(threshold) / np.maximum(np.abs(stride), 0.3 * aim)

        def gram(x: Array, members: Array) -> Array:
            pull = self.quantities.with_gradient(x, which[members])
            pull[:, 0] -= target[members]
            pull *= spring[members, None]
            found = self._gram(x) + pull[:, :, None] * pull[:, None]
            # Measured from near the fit, a gain's size can be judged against the threshold.
            rise, unit = found[:, 0, 0] - self.base, threshold[members]
            found[:, 0, 0] = np.where(
                rise > 0, unit + rise, unit / (1 - np.minimum(rise, 0) / unit)
            )
            return found

        box = self.quantities.box
        with np.errstate(all="ignore"):
            end = descend(
                gram, start, box.lower, box.upper, iterations=20, tolerance=0.01, damping=1e-5
            )
            distance = side * (
                self.quantities.with_gradient(end.x, which)[:, 0] - self.centre[which]
            )
            stretch = spring * (aim - distance)
            z = np.sqrt(np.maximum((end.cost - stretch**2) / threshold - 1, 0))
            return end.x, distance, z, spring * stretch / (threshold * np.maximum(z, 1e-6))

    def _gram(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            expected = self.problem.predicted(self.block, x, self.accuracy)
            expected[:, 0] += self.correction
            gram = self.block.gram(expected)
        if shared := len(self.others) - 1:
            offset = np.insert(x[:, :shared] - self.x[:shared], 0, 1, axis=1)
            pull = offset @ self.others
            gram[:, 0, 0] += (pull * offset).sum(axis=1)
            gram[:, 1 : 1 + shared, 0] += pull[:, 1:]
            gram[:, 1 : 1 + shared, 1 : 1 + shared] += self.others[1:, 1:]
        return gram


def shared_quadratics(fit: Fit, linear: Linear) -> Array:
    """Return, for each condition, the others' refitted objective near the shared coordinates."""
    box, blocks = fit.problem.coordinates, linear.blocks
    shared = box.n_shared if len(blocks) > 1 else 0
    reduced = np.zeros((len(blocks), 1 + shared, 1 + shared))
    for quadratic, block, index in zip(reduced, blocks if shared else (), linear.index):
        inner = ((fit.x[index] > box.lower) & (fit.x[index] < box.upper))[shared:]
        kept = np.column_stack([block.residuals, block.slopes[:, :shared]])
        own = block.slopes[:, shared:][:, inner]
        ridge = np.diag(linear.least[index][shared:][inner])
        cross = own.T @ kept
        quadratic[:] = kept.T @ kept - cross.T @ np.linalg.solve(own.T @ own + ridge, cross)
        quadratic[0, 0] = 0
    return reduced.sum(axis=0) - reduced
