"""Schmidt and Lovell (1980): u = |u*|, with (u*, w) jointly normal.

Each theta is the correlation of u* with one error. Turning u* into -u* changes nothing, so their
common sign is not identified.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from frontierfit.distributions.structures import GaussianTrees, Structure
from frontierfit.models.maximum import Maximum
from frontierfit.models.system.plan import SystemPlan
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.special import LOG_2
from frontierfit.parameters import Array


class JointNormalStructure(Structure):
    name = "jointnormal"
    signless = True

    def _join(self) -> None:
        noise, *others = self.conditionals
        scores = {place: each.z for place, each in enumerate(others, 1)}
        partials = {(0, place): each.theta[0] for place, each in enumerate(others, 1)}
        partials.update(self.correlations)
        up, down = (GaussianTrees({0: root, **scores}, partials).log for root in (self.t, -self.t))
        marginals = sum(each.log_marginal for each in others)
        self.log = noise.log + (marginals - LOG_2) + np.logaddexp(up, down)

    @staticmethod
    def from_root(root: Probability) -> Probability:
        return Probability.from_log_upper(LOG_2 + special.log_ndtr(-np.abs(root.score)))

    @staticmethod
    def to_roots(a: Array) -> list[Array]:
        return [(1 + a) / 2, (1 - a) / 2]


class JointNormalPlan(SystemPlan):
    def dependent_starts(self, x: Array) -> Iterator[Array]:
        """Independence is a stationary point, so try all signs alike and then each one apart."""
        count = len(self.model.distribution.errors) - 1
        apart = 1 - 2 * np.eye(count)[: count if count > 2 else count - 1]
        return (self.space.with_tau(x, 0.3 * signs) for signs in [np.ones(count), *apart])

    def canonical(self, found: Maximum) -> Array | None:
        """The first theta is positive."""
        keys = self.model.distribution.dependence
        thetas = self.space.mask(*keys)
        if thetas.sum() < len(keys) or found.x[thetas][0] >= 0:
            return None
        return np.diag(np.where(thetas, -1.0, 1.0))
