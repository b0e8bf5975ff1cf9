"""Hamiltonian Monte Carlo (Neal 2011) with jumps between modes.

Each mode has a normal approximation. A chain first draws the one that it is in. That one's
covariance is the metric of its trajectory, and a jump goes to the like point of another.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from frontierfit.numerics.box import Box
from frontierfit.numerics.importance import Proposal
from frontierfit.parameters import Array

#: The share of trajectories to accept, their mean length in standard deviations, and most steps.
_ACCEPTED, _LENGTH, _MOST_STEPS = 0.72, 1.6, 25
#: A trajectory whose energy is off by this much has diverged, and so has one that bounces on.
_DIVERGED, _MOST_BOUNCES = 30.0, 500


class Chains:
    """`gradient` gives the log density at a point, and its gradient.

    A trajectory bounces off the flat walls of the `region`, and is rejected beyond any other.
    """

    def __init__(
        self,
        gradient: Callable[[Array], tuple[float, Array]],
        region: Box,
        admits: Callable[[Array], bool],
        modes: Proposal,
        starts: Array,
        generator: np.random.Generator,
    ) -> None:
        self.gradient, self.admits, self.modes, self.generator = gradient, admits, modes, generator
        self.region, self.walls = region, region.flat_walls(modes.centres[0], modes.roots[0])
        self.states = [(each, *gradient(each)) for each in starts]
        self.step = 1.2 / starts.shape[1] ** 0.25

    def run(self, iterations: int, tuning: bool = False) -> Array:
        """The points, as (iterations, chains, dimensions)."""
        points = []
        for number in range(iterations):
            chances = [self._advance(chain) for chain in range(len(self.states))]
            points.append([state[0] for state in self.states])
            if tuning:
                self.step *= np.exp((np.mean(chances) - _ACCEPTED) * 1.5 / np.sqrt(1 + number))
        return np.array(points)

    def retune(self, points: Array) -> None:
        """Give each mode the covariance of its points, shrunk towards the one that it had."""
        roots, nearest = self.modes.roots.copy(), self.modes.log_terms(points).argmax(axis=0)
        for k, root in enumerate(roots):
            if len(own := points[nearest == k]) > 1:
                gaps, prior = own - own.mean(axis=0), len(root) * root @ root.T
                root[:] = np.linalg.cholesky((gaps.T @ gaps + prior) / (len(own) + len(root)))
        self.modes = replace(self.modes, roots=roots)

    def _log_chances(self, point: Array) -> Array:
        """Of each mode, given the point."""
        terms = self.modes.log_terms(point[None])[:, 0]
        return terms - np.logaddexp.reduce(terms)

    def _advance(self, chain: int) -> float:
        modes, generator = self.modes, self.generator
        if len(modes.shares) > 1:
            point = self.states[chain][0]
            here, there = self._mode_of(point), int(generator.integers(len(modes.shares)))
            if here != there:
                z = modes.inverse_roots[here] @ (point - modes.centres[here])
                moved = modes.centres[there] + modes.roots[there] @ z
                gain = modes.log_volumes[there] - modes.log_volumes[here]
                self._propose(chain, (moved, *self.gradient(moved)), gain, here, there)
        point, value, slope = self.states[chain]
        mode, momentum = self._mode_of(point), generator.standard_normal(len(point))
        root, step = modes.roots[mode], self.step * generator.uniform(0.7, 1.3)
        energy, kinetic = value - momentum @ momentum / 2, momentum @ momentum / 2
        for _ in range(min(int(np.ceil(_LENGTH / self.step)), _MOST_STEPS)):
            momentum = momentum + step / 2 * slope @ root
            point, momentum = self._drift(point, momentum, root, step)
            value, slope = self.gradient(point)
            momentum = momentum + step / 2 * slope @ root
            if not value - momentum @ momentum / 2 > energy - _DIVERGED:
                return 0.0
        return self._propose(
            chain, (point, value, slope), float(kinetic - momentum @ momentum / 2), mode, mode
        )

    def _drift(
        self, point: Array, momentum: Array, root: Array, time: float
    ) -> tuple[Array, Array]:
        normals, floors = self.walls
        for _ in range(_MOST_BOUNCES):
            rates = normals @ (velocity := root @ momentum)
            times = np.where(rates < 0, (floors - normals @ point) / rates, np.inf)
            if not times.min(initial=np.inf) < time:
                return point + time * velocity, momentum
            point, time, normal = (
                point + times.min() * velocity,
                time - times.min(),
                normals[times.argmin()] @ root,
            )
            momentum = momentum - 2 * normal * (normal @ momentum) / (normal @ normal)
        return np.nan * point, momentum

    def _mode_of(self, point: Array) -> int:
        logs = self._log_chances(point)
        return int(np.argmax(logs + self.generator.gumbel(size=len(logs))))

    def _propose(
        self, chain: int, state: tuple[Array, float, Array], gain: float, here: int, there: int
    ) -> float:
        """Metropolis' rule. It returns the chance of acceptance, leaving `admits` aside."""
        if not self.region.allows(state[0][None])[0]:
            return 0.0
        before = self.states[chain]
        gain += state[1] + self._log_chances(state[0])[there]
        chance = np.nan_to_num(
            np.exp(np.minimum(gain - before[1] - self._log_chances(before[0])[here], 0))
        )
        if self.generator.random() < chance and self.admits(state[0]):
            self.states[chain] = state
        return float(chance)
