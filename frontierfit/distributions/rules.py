"""The papers' fixed rules of integration, for reproducing their numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.errors import check_count
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array


@dataclass(frozen=True)
class Laguerre:
    """Gauss-Laguerre quadrature in u with `m` nodes, as in Bonanno, De Giovanni and Domma (2017).

    The nodes are fixed in the units of y, so at the scale of log output the rule is far off.

    Examples
    --------
    >>> Laguerre(12)
    Laguerre(m=12)
    """

    m: int = 12
    #: One unit of the residuals, in the units of y.
    unit: float = field(default=1.0, repr=False)

    def __post_init__(self) -> None:
        check_count(self.m, "m", 1, 180)

    @property
    def size(self) -> int:
        return self.m

    def nodes(
        self, distribution: ErrorDistribution, values: Mapping[str, Array]
    ) -> tuple[Probability, Array]:
        """The nodes as probabilities, and their log weights."""
        u, weights = special.roots_laguerre(self.m)
        scale = values["sigma_u"] * self.unit
        shapes, t = [values[name] for name in distribution.shapes], u[None, :] / scale
        inside = np.minimum(t, distribution.inefficiency.support[1])
        log_density = np.where(
            t == inside, distribution.inefficiency.logpdf(inside, *shapes), -np.inf
        )
        return distribution.inefficiency.tails(inside, *shapes), np.log(
            weights / scale
        ) + u + log_density


@dataclass(frozen=True)
class Simulation:
    """The mean over random draws of u, as in Zhai, James and Prokhorov (2022).

    All rows share the draws, so that their order does not matter.

    Examples
    --------
    >>> Simulation(500)
    Simulation(draws=500, seed=0)
    """

    draws: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        check_count(self.draws, "draws", 1, 1_000_000)

    @property
    def size(self) -> int:
        return self.draws

    def nodes(
        self, distribution: ErrorDistribution, values: Mapping[str, Array]
    ) -> tuple[Probability, Array]:
        """The nodes as probabilities, and their log weights."""
        uniforms = np.random.default_rng(self.seed).random((1, self.draws))
        return Probability.from_tails(uniforms), -np.log(self.draws)
