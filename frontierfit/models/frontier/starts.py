"""Where a frontier's search sets out: moments, simpler models, and several kinds of dependence."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.distributions.moments import marginal_moments
from frontierfit.families import Inefficiency
from frontierfit.families.marginal import centre_and_spread
from frontierfit.models.frontier.build import TIME
from frontierfit.models.maximum import Maximum
from frontierfit.models.predictors import Role
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.plan import FrontierPlan

#: Kendall's tau, and the spread of u over that of v. Each is a story with a maximum of its own.
_DEPENDENCE = (
    (0.3, 1.6),
    (-0.3, 0.6),
    (0.6, 2.0),
    (-0.6, 1.8),
    (0.55, 0.55),
    (-0.65, 0.3),
    (0.78, 1.35),
)
#: Places among those, each with a place among the starting values of the noise's shape.
_FAR_APART = ((0, 1), (3, 0), (4, 0))
#: A firm's periods pin its u down, so only the dependence is varied.
_PANEL_TAUS = (0.4, -0.4, 0.7, -0.7)
#: How far the log of a parameter moves across one standard deviation of a determinant.
_STEEP = 1.3


@lru_cache(maxsize=64)
def _skewness_and_spread(family: Inefficiency, shapes: tuple[float, ...]) -> tuple[float, float]:
    """The skewness of u, and its spread over its standard deviation."""
    _, variance, third = marginal_moments(family, *shapes)
    spread = centre_and_spread(family, *np.array(shapes)[:, None])[1, 0] / np.sqrt(variance)
    return float(np.nan_to_num(third / variance**1.5, nan=4.0)), max(spread, 0.3)


def from_moments(plan: "FrontierPlan") -> Iterator[Array]:
    """Least squares, with its variance split by its skew: a start at each value of each shape."""
    model, space, distribution = plan.model, plan.space, plan.model.distribution
    groups, residuals, mean = model.scored.groups, model.ols_residuals, model.scored.mean
    third = -distribution.sign * mean(residuals * residuals * residuals)
    variants: list[dict[str, float]] = [{}] + [
        {key: value}
        for key, parameter in (distribution.shapes | distribution.noise.shapes).items()
        if space.mask(key).any()
        for value in parameter.starting_values[1:]
    ]
    for variant in variants:
        values = plan.first_values() | variant
        shapes = tuple(values[key] for key in distribution.shapes)
        skewness, spread = _skewness_and_spread(distribution.inefficiency, shapes)
        if model.lasting is not None and groups.units < groups.count:  # the variance between firms
            share = mean(groups.repeat(groups.mean(residuals)) ** 2)
        else:
            share = np.cbrt(third / skewness) ** 2 if third * skewness > 1e-6 else 0.25
        share = min(max(share, 0.1), 0.9)
        x = space.with_values(np.zeros(len(space.names)), values)
        yield space.with_values(x, {"sigma_u": spread * share**0.5, "sigma_v": (1 - share) ** 0.5})


def carried_over(plan: "FrontierPlan", source: Maximum) -> Array:
    """The point of a simpler model's maximum. Coordinates mean the same in every frontier."""
    space, before = plan.space, source.plan.space
    x = space.with_values(np.zeros(len(space.names)), plan.ordinary)
    for key in space.table.keys() & before.table.keys():
        own, old = space.table[key], source.x[before.slices[key]]
        if own.names == before.table[key].names:
            x[space.slices[key]] = old
        elif key in before.intercepts:  # a constant, which has determinants here
            value = np.sinh(old) if own.role is Role.LOCATION else before.table[key].link.value(old)
            x = space.with_values(x, {key: value.item()})
    return space.clip(x)


def with_both_errors(plan: "FrontierPlan", source: Maximum, x: Array) -> Array:
    """`x`, with neither u nor v so small that a climb would be stuck."""
    spread_u, spread_v = plan.space.spreads(x)
    if 0.3 < spread_u / spread_v < 12 and not source.degenerate:
        return x
    return plan.space.with_spreads(x, 0.8 if spread_u < spread_v else 3.0)


def dependent(plan: "FrontierPlan", x: Array) -> Iterator[Array]:
    """Starts at several strengths of dependence, around a fit without any."""
    model, space, distribution = plan.model, plan.space, plan.model.distribution
    low, high = distribution.noise.copula.tau_range
    if model.lasting is not None:
        for tau in sorted({np.clip(tau, low, high) for tau in _PANEL_TAUS} - {0.0}):
            yield space.with_tau(x, tau)
        return
    # With determinants, the same model without them has already tried the noise's shapes.
    shapes = distribution.noise.shapes if model.rows_are_alike else {}
    for number, story in enumerate(_DEPENDENCE):
        yield (moved := _with_story(plan, x, *story))
        for key, parameter in shapes.items() if number < 4 else ():
            values = parameter.starting_values
            yield space.with_values(moved, {key: values[(number + 1) % len(values)]})


def _with_story(plan: "FrontierPlan", x: Array, signed: float, ratio: float) -> Array:
    # A cost frontier mirrors a production frontier, with the sign of the dependence reversed.
    distribution, ends = plan.model.distribution, plan.model.distribution.noise.copula.tau_range
    tau = np.clip(distribution.sign * signed, *ends)
    if abs(tau) < 0.01:  # the copula lacks this sign
        tau = np.clip(-distribution.sign * signed * 0.7, *ends)
    return plan.space.with_spreads(plan.space.with_tau(x, tau), ratio, tau)


def far_apart(plan: "FrontierPlan", x: Array) -> Iterator[Array]:
    """Three of the `dependent` starts, which between them reach almost all that the others do."""
    shapes = plan.model.distribution.noise.shapes
    for number, place in _FAR_APART:
        values = {
            k: each.starting_values[place % len(each.starting_values)] for k, each in shapes.items()
        }
        yield _with_story(plan, plan.space.with_values(x, values), *_DEPENDENCE[number])


def tilted(plan: "FrontierPlan", x: Array) -> Iterator[Array]:
    """Starts at other shapes of u, and steep both ways along the squared residuals' regression.

    Unequal variances can be put down to u or to v, and u can be large at either end.
    """
    model, space = plan.model, plan.space
    x = space.with_values(x, {key: plan.ordinary[key] for key in model.distribution.shapes})
    # A copula's model inherits the other maxima from the independent one.
    keys = model.distribution.dependence or space.table
    for key, parameter in model.distribution.shapes.items():
        for value in parameter.starting_values[1:] if key in keys and space.mask(key).any() else ():
            yield space.with_values(space.with_spreads(x, 1.2), {key: value})
    for key in (each for each in model.varying if each in keys):
        entry, slopes = space.table[key], space.at_slopes(key)
        pull = space.freedom(key)[0].T @ (entry.basis @ model.ols_residuals**2)
        pull = pull[slopes[space.slices[key]]]
        if not pull.any() or (key == TIME and len(pull) == 1):
            continue
        for sign in (1, -1):
            moved = space.with_spreads(
                x, 0.3 if entry.owner == "u" and entry.role is not Role.LOCATION else 0.8
            )
            moved[slopes] = _STEEP * sign * pull / np.linalg.norm(pull)
            yield moved


def at_random(plan: "FrontierPlan", generator: np.random.Generator) -> Array:
    """Least squares, with everything about its errors drawn at random."""
    space, distribution = plan.space, plan.model.distribution
    x = space.with_values(np.zeros(len(space.names)), plan.first_values())
    for key in plan.model.varying:
        slopes = space.at_slopes(key)
        x[slopes] = generator.normal(0, generator.choice([0.5, 1.5]), slopes.sum())
    shapes = distribution.shapes | distribution.noise.shapes
    x = space.with_values(
        x, {k: generator.choice(each.starting_values) for k, each in shapes.items()}
    )
    # The same draws give a cost frontier the mirror image of a production frontier's start.
    low, high = np.clip(distribution.errors[-1].copula.tau_range, -0.7, 0.7)[:: distribution.sign]
    tau = low + (high - low) * generator.random()
    ratio = np.exp(generator.uniform(np.log(0.2), np.log(4)))
    return space.with_spreads(space.with_tau(x, tau), ratio, tau * distribution.noise.dependent)


def widened(plan: "FrontierPlan", x: Array) -> Array:
    """`x`, with any bounded error widened until every row is possible."""
    bounded = [each.scale for each in plan.model.distribution.errors if each.bounded]
    for _ in range(10 if bounded else 0):
        if np.isfinite(plan.model.llf(plan.space.coefficients(x), ROUGH)):
            break
        x = x + 0.4 * plan.space.at_intercepts(*bounded)
    return x
