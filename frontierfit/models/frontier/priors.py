"""A frontier's priors, as log densities in the search's coordinates, which are free of units."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from frontierfit.models.frontier.space import taus_of
from frontierfit.models.plan import normal_prior
from frontierfit.models.predictors import Role
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.plan import FrontierPlan

#: Standard deviations: of Kendall's tau, of a shape on its link's scale, and of a correlation's or
#: a location's coordinate.
_TAU, _SHAPE, _WIDE = 0.3, 0.8, 1.5


def prior(plan: "FrontierPlan", key: str) -> Callable[[Array], Array]:
    """Of an entry's value on the average row."""
    space, entry = plan.space, plan.space.table[key]
    if entry.role is Role.REGRESSION:
        return np.zeros_like
    if entry.role is Role.SCALE:  # flat in the spread, whose log the coordinate is
        return np.positive
    errors = plan.model.distribution.errors
    for error in (*errors, *filter(None, [errors[0].selection])):
        if list(error.dependence) == [key] and len(taus_of(error.copula, entry.link)[0]) > 2:
            indices, taus = taus_of(error.copula, entry.link)
            logs = normal_prior(taus, 0, _TAU) + np.log(np.abs(np.gradient(taus, indices)))
            return partial[Any](np.interp, xp=indices - entry.mean_offset, fp=logs)
    ordinary = space.with_values(np.zeros(len(space.names)), plan.ordinary)[space.intercepts[key]]
    return partial(
        normal_prior, centre=ordinary, spread=_SHAPE if entry.role is Role.SHAPE else _WIDE
    )
