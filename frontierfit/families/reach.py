"""How far a marginal's shape can go before its formulas stop being a distribution.

A textbook's k > 0 is easily typed as `lower=0`, though the family does not exist there, and
its k**k overflows long before the search's usual limit.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Parameter

if TYPE_CHECKING:
    from frontierfit.families.marginal import Marginal

_SCORES = np.array([-3.0, -1, 0.2, 1, 3])
_BISECTIONS = 8


def workable(family: "Marginal", place: int) -> Parameter:
    """The shape at `place`, without the ends of its range at which the family does not work."""
    parameter = family.parameters[place]

    def works(value: float) -> bool:
        return _is_distribution(family, family.starting_with(place, value))

    if not works(parameter.starting_values[0]):
        return parameter  # a mistake, which a fit or a check will name
    attainable = (
        parameter.closed[0] and works(parameter.lower),
        parameter.closed[1] and works(parameter.upper),
    )
    parameter = replace(parameter, attainable=attainable)
    link = parameter.search_link

    def furthest(limit: float) -> float:
        if works(limit):
            return limit
        good = link.index(parameter.starting_values[0])
        bad = link.index(limit)
        for _ in range(_BISECTIONS):
            middle = (good + bad) / 2
            if works(link.value(middle)):
                good = middle
            else:
                bad = middle
        return float(link.value(good))

    low, high = parameter.limits
    return replace(parameter, search=(furthest(low), furthest(high)))


def _is_distribution(family: "Marginal", shapes: tuple[float, ...]) -> bool:
    """Whether it has quantiles, which its cdf gives back and at which it has a density."""
    values = tuple(map(np.float64, shapes))
    try:
        x = family.quantile(Probability.from_score(_SCORES), *values)
        scores = family.tails(x, *values).score
        logs = family.logpdf(x, *values)
    except (FrontierError, ArithmeticError, ValueError):
        return False
    return np.allclose(scores, _SCORES, rtol=0, atol=1e-6) and bool(np.isfinite(logs).all())
