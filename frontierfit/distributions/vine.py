"""Canonical vines of any pair copulas."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.families import Copula, family
from frontierfit.numerics.probability import Probability
from frontierfit.numerics.random import generator_for
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array

Pair = tuple[Copula, tuple[Array, ...]]


class Vine:
    """A canonical vine, rooted at its first variable.

    Parameters
    ----------
    first
        Tree 1: for each variable after the root, its pair copula with the root, as
        `(copula, *parameters)`. A copula without parameters may stand alone.
    later
        The later trees: `{(i, j): pair}` joins variables `i < j`, counted from 0, given all those
        before `i`. A bare number is a Gaussian pair with that partial correlation. A pair that is
        left out is independent.

    Examples
    --------
    >>> vine = Vine([("aps2b", 0.8), ("folded_frank", 3.0)], {(1, 2): 0.4})
    >>> draws = vine.rvs(1000, seed=0)
    >>> draws.shape
    (1000, 3)
    >>> bool(np.allclose(vine.inverse_rosenblatt(vine.rosenblatt(draws)), draws))
    True
    """

    def __init__(
        self, first: Sequence[Any], later: Mapping[tuple[int, int], Any] | None = None
    ) -> None:
        self.dimension = len(first) + 1
        given = {(0, place + 1): pair for place, pair in enumerate(first)}
        for edge, pair in (later or {}).items():
            if edge not in combinations(range(1, self.dimension), 2):
                raise FrontierError(
                    f"{edge!r} is in no later tree: it needs 1 <= i < j <= {self.dimension - 1}."
                )
            given[edge] = pair
        self.pairs: dict[tuple[int, int], Pair] = {
            edge: _pair(given[edge]) for edge in sorted(given)
        }

    def __repr__(self) -> str:
        return f"Vine({', '.join(f'{edge}: {pair[0].name}' for edge, pair in self.pairs.items())})"

    @quiet
    def logpdf(self, points: Array) -> Array:
        """The log density at each row of `points`, which lie in the unit cube."""
        columns, total = self._columns(points), np.zeros(np.shape(points)[:-1])
        for (i, j), (copula, theta) in self.pairs.items():
            total = total + copula.log_density(columns[i], columns[j], *theta)
            columns[j] = copula.conditional(columns[i], columns[j], *theta)
        return total

    def pdf(self, points: Array) -> Array:
        """The density at each row of `points`."""
        return np.exp(self.logpdf(points))

    @quiet
    def rosenblatt(self, points: Array) -> Array:
        """Each variable's cdf given those before it. Draws from the vine become independent."""
        columns = self._columns(points)
        for (i, j), (copula, theta) in self.pairs.items():
            columns[j] = copula.conditional(columns[i], columns[j], *theta)
        return np.stack([column.lower for column in columns], axis=-1)

    @quiet
    def inverse_rosenblatt(self, points: Array) -> Array:
        """Turn independent uniforms into draws from the vine."""
        return np.stack([column.lower for column in self.join(self._columns(points))], axis=-1)

    def rvs(self, size: int, seed: Any = None) -> Array:
        """`size` draws, one in each row."""
        return self.inverse_rosenblatt(generator_for(seed).random((size, self.dimension)))

    def join(self, independent: Sequence[Probability]) -> list[Probability]:
        """`inverse_rosenblatt`, column by column and with both tails."""
        columns = list(independent)
        for (i, j), (copula, theta) in reversed(self.pairs.items()):
            columns[j] = copula.conditional_quantile(independent[i], columns[j], *theta)
        return columns

    def _columns(self, points: Array) -> list[Probability]:
        points = np.asarray(points, dtype=float)
        if points.shape[-1:] != (self.dimension,) or np.any((points < 0) | (points > 1)):
            raise FrontierError(f"Points need {self.dimension} columns of values between 0 and 1.")
        return [Probability.from_tails(column) for column in np.moveaxis(points, -1, 0)]


def _pair(given: Any) -> Pair:
    if not isinstance(given, tuple | list):
        given = (given,) if isinstance(given, str | Copula) else ("gaussian", given)
    copula, theta = family("copula", given[0]), tuple(given[1:])
    if len(theta) != len(copula.parameters):
        names = ", ".join(parameter.name for parameter in copula.parameters)
        raise FrontierError(f"Give this pair as ({copula.name!r}, {names}).")
    for parameter, value in zip(copula.parameters, theta, strict=True):
        parameter.check(value)
    return copula, theta
