"""Profiles: how far each quantity can move before the refitted objective has risen too much."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..arrays import Array
from ..fitting.descent import descend
from ..fitting.stack import Stack
from ..model import Accuracy
from ..runtime.batches import padded
from .linear import Linear
from .quantities import Gradients, Quantities

if TYPE_CHECKING:
    from ..fit import Fit
    from ..problem import Block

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


class Profiled(NamedTuple):
    """One condition of a fit.

    In a joint fit, the other conditions enter through `others`, a quadratic in the shared
    coordinates.
    """

    fit: Fit
    position: int
    linear: Linear
    quantities: Quantities
    others: Array

    @property
    def block(self) -> Block:
        return self.fit.problem.blocks[self.position]

    def kind(self) -> Hashable:
        """Return what it must have in common with others in one `Profiler`."""
        return self.block.kind, self.position, self.linear.kind, self.quantities.kind


class Profiler:
    """Profiles all the quantities of some conditions of one kind at once.

    A quantity is held near a target by a spring while the rest is refitted. Arrays are shaped
    (condition, quantity, …), and a cell is a place in those two axes.
    """

    def __init__(self, members: Sequence[Profiled], optima: Sequence[Array] = ()) -> None:
        """Prepare to profile around each one's fit, or else around other `optima`."""
        self.members, blocks = members, [member.block for member in members]
        self.stack = Stack([member.fit.problem for member in members], blocks)
        self.measure = Gradients([member.quantities for member in members])
        self.lower = np.array([member.quantities.lower for member in members])
        self.upper = np.array([member.quantities.upper for member in members])
        self.others = np.array([member.others for member in members])
        index, (size, count) = blocks[0].index, self.lower.shape
        points = np.array(optima or [member.fit.x for member in members])
        self.x, self.count = points.take(index, axis=1), count

        owner, which = np.divmod(np.arange(size * count), count)
        linearised = self.measure(self.x[owner], which, owner).reshape(size, count, -1)
        self.centre, self.usable = linearised[..., 0].copy(), np.isfinite(linearised.sum(axis=2))
        own = np.where(self.usable[..., None], linearised[..., 1:], 0)
        self.gradients = gradients = np.zeros((size, count, points.shape[1]))
        gradients[..., index] = own
        linear = Linear.stack([member.linear for member in members])
        self.error, freedom, rise = linear.contrasts(gradients)
        self.flat = linear.flatness(gradients) > np.maximum(0.9 * self.error, 1.5)
        self.constant = self.usable & ~gradients.any(axis=2)
        self.quantile = stdtrit(freedom, 0.975)
        self.half_width, self.threshold = self.quantile * self.error, self.quantile**2 * rise
        # The way that the coordinates follow each quantity, with flat directions kept short.
        near = linear.inverse.take(index, axis=1).take(index, axis=2)
        short = np.linalg.solve(np.eye(len(index)) + near * rise.mean(axis=1)[:, None, None], near)
        paths = own @ short
        self.paths = paths / np.maximum((paths * own).sum(axis=2), 1e-300)[..., None]

        every = np.arange(size)
        if optima:
            exact = self.stack.predicted(self.x, every, Accuracy.EXACT, slopes=False)
        else:
            exact = padded([member.fit.at_points[member.position] for member in members])[:, None]
        # The quick evaluation, corrected to be exact at the fit, serves unless it is far off.
        quick = self.stack.predicted(self.x, every, Accuracy.SEARCH, slopes=False)
        true, rough = (self.stack.residuals(e.copy(), every)[:, 0] for e in (exact, quick))
        serves = 0.2 * ((true**2).sum(axis=1) + self.stack.constant)
        self.accuracy = np.where(
            ((true - rough) ** 2).sum(axis=1) < serves, Accuracy.SEARCH, Accuracy.FIT
        )
        self._accuracies = list(map(Accuracy, set(self.accuracy.tolist())))
        self._width = exact.shape[2]
        if Accuracy.FIT in self._accuracies:
            quick = self._predicted(self.x, every, slopes=False)
        self.correction = (exact - quick)[:, 0]
        self.base = self._gram(self.x, every)[:, 0, 0]

    def limits(self, sought: Array) -> Array:
        """Return the limits (condition, 2, quantity) on each one's scale; NaN where there is none.

        They take in the profiles around other optima that fit nearly as well. Those that are not
        `sought` are NaN too, unless they need no refits.
        """
        limits = self._local_limits(sought)
        self._take_in(sought, limits)
        # What ends a valley so long is another parameter's bound, and not the data.
        box = self.measure.box
        logged = np.hstack([box.low[:, box.free] >= 0, self.measure.logged])[:, None]
        limits[logged & (np.abs(limits - self.centre[:, None]) > _LONGEST)] = np.nan
        # The same goes for both ends of a quantity that is flat at the fit.
        return np.where((self.flat & np.isfinite(limits).all(axis=1))[:, None], np.nan, limits)

    def _take_in(self, sought: Array, limits: Array) -> None:
        """Widen limits by the profiles around the optima that lie beyond them."""
        rivals = {
            i: self._rivals(i)
            for i, member in enumerate(self.members)
            if len(member.fit.other_optima) and sought[i].any()
        }
        for turn in range(max(map(len, rivals.values()), default=0)):
            due = []
            for i, own in rivals.items():
                for optimum, spare, there in own[turn : turn + 1]:
                    beyond = (spare > 0) & ((there < limits[i, 0]) | (there > limits[i, 1]))
                    due += [(i, optimum, spare, beyond)] * bool(beyond.any())
            if not due:
                continue
            chosen, optima, spares, beyond = map(list, zip(*due))
            other = Profiler([self.members[i] for i in chosen], optima)
            share = np.clip(spares / self.threshold[chosen], 0.01, 1)
            other.threshold, other.half_width = (
                share * other.threshold,
                share**0.5 * other.half_width,
            )
            old, new = limits[chosen], other._local_limits(np.array(beyond))
            wider = [np.minimum(old[:, 0], new[:, 0]), np.maximum(old[:, 1], new[:, 1])]
            limits[chosen] = np.where(beyond, wider, old.swapaxes(0, 1)).swapaxes(0, 1)

    def _rivals(self, i: int) -> list[tuple[Array, Array, Array]]:
        """List other optima, with how far the objective may rise from each, and its quantities."""
        member, threshold = self.members[i], self.threshold[i]
        optima = np.array(member.fit.other_optima)
        rises = member.fit.problem.objective(np.vstack([member.fit.x, optima]))
        # With no replicates, nothing shows how the noise lies along the way to a distant optimum.
        if not all(block.variance.lack_of_fit for block in member.linear.blocks):
            threshold = np.full(self.count, np.nanmax(threshold[self.usable[i]]))
        spares = threshold - (rises[1:, None] - rises[0])
        return list(zip(optima, spares, member.quantities.at(optima[:, member.block.index])))

    def _sides(self) -> tuple[Array, Array, Array]:
        """Return the cell of each limit, its side, and the room to the end of its range."""
        cell = np.arange(self.centre.size).reshape(-1, 1, self.count).repeat(2, axis=1)
        with np.errstate(invalid="ignore"):
            room = np.hstack([self.centre - self.lower, self.upper - self.centre])
        return cell.ravel(), np.tile(np.repeat([-1.0, 1.0], self.count), len(cell)), room.ravel()

    def _local_limits(self, sought: Array) -> Array:
        cell, side, room = self._sides()
        room = np.minimum(room, np.where(np.isfinite(room), np.inf, _FAR))
        half_width, usable = self.half_width.take(cell), self.usable.take(cell)
        found = np.where((half_width < _LINEAR) & (half_width < room) & usable, half_width, np.nan)
        going = np.flatnonzero(np.isnan(found) & usable & (room > 1e-9) & sought.take(cell))

        # Each side keeps its furthest point inside the limit, and its nearest outside.
        (inside, inside_z), inside_x = np.zeros((2, len(cell))), self.x[cell // self.count]
        outside, outside_z = np.full((2, len(cell)), np.inf)
        heading = self.paths[np.divmod(cell, self.count)] * side[:, None]
        aim = np.minimum(np.minimum(half_width, 0.5), room)
        for attempt in range(14):
            if not len(going):
                break
            g, ahead = going, aim[going] - inside[going]
            start = inside_x[g] + np.clip(heading[g] * ahead[:, None], -1.5, 1.5)
            x, distance, z, slope = self._hold(cell[g], side[g], aim[g], start, ahead)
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
        return (self.centre.take(cell) + side * found).reshape(-1, 2, self.count)

    def curves(self, limits: Array) -> list[Profile]:
        """Trace the profile of each of a lone condition's free parameters, just past its limits."""
        (centre,), count, free = self.centre, self.count, self.x.shape[1]
        keep = np.tile((self.usable & ~self.constant)[0] & (np.arange(count) < free), 2)
        which, side, room = (column[keep] for column in self._sides())
        extent = np.nan_to_num(np.abs(limits - centre), nan=2.0).ravel()[keep]
        step = np.maximum(np.minimum(1.25 * extent, room), 1e-9) / 5
        scaled, rise = np.tile(centre, (11, 1)), np.zeros((11, count))
        x, ahead = np.tile(self.x, (len(which), 1)), self.paths[0, which] * (side * step)[:, None]
        for i in range(1, 6 if len(which) else 0):
            moved, distance, z, _ = self._hold(
                which, side, i * step, x + np.clip(ahead, -1, 1), step
            )
            x, ahead, row = moved, moved - x, (5 + side * i).astype(int)
            scaled[row, which], rise[row, which] = centre[which] + side * distance, z**2
        values = self.members[0].quantities.natural(scaled)
        return [Profile(values[:, i], rise[:, i]) for i in range(free)]

    def _hold(
        self, cell: Array, side: Array, aim: Array, start: Array, stride: Array
    ) -> tuple[Array, ...]:
        """Refit with quantities pulled `aim` from their centres, to a small part of `stride`.

        Returns the points, the distances reached, √(rise / threshold) and its slope.
        """
        (owner, which), centre = np.divmod(cell, self.count), self.centre.take(cell)
        target, threshold = centre + side * aim, self.threshold.take(cell)
        spring = 12 * np.sqrt(threshold) / np.maximum(np.abs(stride), 0.3 * aim)

        def gram(x: Array, members: Array) -> Array:
            own = owner[members]
            pull = self.measure(x, which[members], own)
            pull[:, 0] -= target[members]
            pull *= spring[members, None]
            found = self._gram(x, own) + pull[:, :, None] * pull[:, None]
            # Measured from near the fit, a gain's size can be judged against the threshold.
            rise, unit = found[:, 0, 0] - self.base[own], threshold[members]
            found[:, 0, 0] = np.where(
                rise > 0, unit + rise, unit / (1 - np.minimum(rise, 0) / unit)
            )
            return found

        box = self.stack.lower[owner], self.stack.upper[owner]
        with np.errstate(all="ignore"):
            end = descend(gram, start, *box, iterations=20, tolerance=0.01, damping=1e-5)
            distance = side * (self.measure(end.x, which, owner)[:, 0] - centre)
            stretch = spring * (aim - distance)
            z = np.sqrt(np.maximum((end.cost - stretch**2) / threshold - 1, 0))
            return end.x, distance, z, spring * stretch / (threshold * np.maximum(z, 1e-6))

    def _predicted(self, x: Array, owner: Array, slopes: bool = True) -> Array:
        """Predict each row at its condition's accuracy."""
        if len(self._accuracies) == 1:
            return self.stack.predicted(x, owner, self._accuracies[0], slopes)
        found = np.zeros((len(x), 1 + x.shape[1] * slopes, self._width))
        for accuracy in self._accuracies:
            if (rows := self.accuracy[owner] == accuracy).any():
                part = self.stack.predicted(x[rows], owner[rows], accuracy, slopes)
                found[rows, :, : part.shape[2]] = part
        return found

    def _gram(self, x: Array, owner: Array) -> Array:
        with np.errstate(all="ignore"):
            expected = self._predicted(x, owner)
            expected[:, 0] += self.correction.take(owner, axis=0)[:, : expected.shape[2]]
            gram = self.stack.gram(expected, owner)
        if shared := self.others.shape[1] - 1:
            offset, others = np.ones((len(x), 1 + shared)), self.others[owner]
            offset[:, 1:] = x[:, :shared] - self.x[owner, :shared]
            pull = (offset[:, None] @ others)[:, 0]
            gram[:, 0, 0] += (pull * offset).sum(axis=1)
            gram[:, 1 : 1 + shared, 0] += pull[:, 1:]
            gram[:, 1 : 1 + shared, 1 : 1 + shared] += others[:, 1:, 1:]
        return gram


def shared_quadratics(fit: Fit, linear: Linear) -> Array:
    """Return, for each condition, the others' refitted objective near the shared coordinates."""
    box, blocks = fit.problem.coordinates, linear.blocks
    shared = box.n_shared if len(blocks) > 1 else 0
    reduced = np.zeros((len(blocks), 1 + shared, 1 + shared))
    if not shared:
        return reduced
    for quadratic, block, index in zip(reduced, blocks, linear.index):
        inner = ((fit.x[index] > box.lower) & (fit.x[index] < box.upper))[shared:]
        kept = np.column_stack([block.residuals, block.slopes[:, :shared]])
        own = block.slopes[:, shared:][:, inner]
        ridge = np.diag(linear.least[index][shared:][inner])
        cross = own.T @ kept
        quadratic[:] = kept.T @ kept - cross.T @ np.linalg.solve(own.T @ own + ridge, cross)
        quadratic[0, 0] = 0
    return reduced.sum(axis=0) - reduced
