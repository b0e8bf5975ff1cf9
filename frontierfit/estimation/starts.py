"""Where the search sets out: moments, simpler models, and several strengths of dependence."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from frontierfit.distributions.moments import marginal_moments
from frontierfit.distributions.structures import JointNormalStructure
from frontierfit.estimation.chart import SearchSpace, centre_and_spread
from frontierfit.estimation.maxima import Climber, Maximum, ordinary_values
from frontierfit.families import Inefficiency
from frontierfit.models.blocks import SCALING, TIME
from frontierfit.models.model import Model
from frontierfit.parameters import Array

#: Kendall's tau, and the spread of u over that of v.
_DEPENDENCE = (
    (0.3, 1.6),
    (-0.3, 0.6),
    (0.6, 2.0),
    (-0.6, 1.8),
    (0.55, 0.55),
    (-0.65, 0.3),
    (0.78, 1.35),
)
#: With periods or equations u is pinned down better, and fewer starts are needed.
_FEW_TAUS = (0.4, -0.4)
_MOST_COLUMNS = 3


def simpler(model: Model) -> list[Model]:
    """The models one step simpler, whose maxima are necessary starts."""
    distribution, found = model.distribution, []
    if any(error_term.dependent for error_term in distribution.error_terms):
        found.append(model.with_law(distribution.independent()))
    elif distribution.correlated_noise:
        found.append(model.with_law(replace(distribution, correlated_noise=False)))
    varying = {key for key, block in model.blocks.items() if block.varies or key in (SCALING, TIME)}
    if varying:
        found.append(model.without(varying))
    if TIME in varying and len(varying) > 1:
        found.append(model.without({TIME}))
    return found


def carry_over(source: Maximum, chart: SearchSpace) -> Array:
    """The point in `chart` that gives the same model as a simpler model's maximum."""
    model, before = chart.model, source.chart.model
    coefficients, ordinary = np.zeros(len(model.names)), ordinary_values(chart)
    for key, block in model.blocks.items():
        old, part = before.blocks.get(key), model.slices[key]
        if old is not None and old.plain == block.plain:
            coefficients[part] = source.coefficients[before.slices[key]]
        elif block.parameter is not None:
            value = (
                ordinary[key]
                if old is None
                else old.link.value(source.coefficients[before.slices[key]][0])
            )
            index = np.nan_to_num(block.link.index(value), posinf=8.0, neginf=-8.0)
            coefficients[part] = (index - block.mean_offset) * block.mean_basis
    if TIME in model.blocks and TIME not in before.blocks and "sigma_u" in chart.levels:
        assert model.time_effect is not None
        factor = np.exp(-model.time_effect.log_factor(0.0)[0])
        coefficients[model.slices["sigma_u"].start] += np.log(factor)
        for key, parameter in model.distribution.shapes.items():
            coefficients[model.slices[key]] *= factor if parameter.in_units else 1
    return chart.locate(coefficients)


@lru_cache(maxsize=64)
def _skewness_and_spread(family: Inefficiency, shapes: tuple[float, ...]) -> Array:
    """The skewness of u, and the chart's measure of its spread over its standard deviation."""
    _, variance, third = marginal_moments(family, *shapes)
    spread = centre_and_spread(family, *np.array(shapes)[:, None])[1, 0] / np.sqrt(variance)
    return np.nan_to_num(third / variance**1.5, nan=4.0), max(spread, 0.3)


def with_spreads(
    chart: SearchSpace, x: Array, ratio: float, tau: float = 0.0, total: float = 1.0
) -> Array:
    """`x` with the spreads of u and v in this ratio, and the spread of e equal to `total`."""
    correlation = (
        0
        if chart.distribution.noise.copula.folded
        else chart.distribution.sign * np.sin(np.pi / 2 * tau)
    )
    noise = total / np.sqrt(1 + ratio * ratio - 2 * correlation * ratio)
    return chart.place(x, sigma_u=ratio * noise, sigma_v=noise)


def from_moments(chart: SearchSpace) -> Iterator[Array]:
    """Starts for a model that nests no other: one for each starting value of each shape."""
    model, distribution = chart.model, chart.distribution
    ordinary, rows = ordinary_values(chart), model.layout
    residuals = rows.values["e"]
    if len(distribution.error_terms) > 2:
        errors = {
            place: model.blocks[error_term.residual].offset
            for place, error_term in enumerate(distribution.error_terms)
        }
        for key, (i, j) in distribution.correlations.items():  # partial correlations, tree by tree
            slope = errors[i] @ errors[j] / (errors[i] @ errors[i])
            ordinary[key] = np.clip(slope * errors[i].std() / errors[j].std(), -0.999, 0.999)
            errors[j] = errors[j] - slope * errors[i]
    third = -distribution.sign * (residuals * residuals) @ residuals / rows.count
    variants: list[dict[str, float]] = [{}] + [
        {key: value}
        for key, parameter in (distribution.shapes | distribution.noise.shapes).items()
        if chart.mask(key).any()
        for value in parameter.starting_values[1:]
    ]
    for variant in variants:
        values = ordinary | variant
        shapes = tuple(values[key] for key in distribution.shapes)
        skewness, spread = _skewness_and_spread(distribution.inefficiency, shapes)
        if rows.units < rows.count:
            share = np.sum(rows.total(residuals) ** 2 / rows.sizes) / rows.count
        else:
            share = np.cbrt(third / skewness) ** 2 if third * skewness > 1e-6 else 0.25
        share = min(max(share, 0.1), 0.9)
        x = chart.place(np.zeros(len(chart.names)), **values)
        yield chart.place(x, sigma_u=spread * share**0.5, sigma_v=(1 - share) ** 0.5)
        if not variant and (
            distribution.noise.shapes or not 0.1 < share < 0.9 or third <= 0 or rows.count < 100
        ):
            yield with_spreads(chart, x, 2.0 if share < 0.5 else 0.6)


def widened(climber: Climber, x: Array) -> Array:
    """`x`, with any bounded error widened until every row is possible."""
    chart = climber.chart
    places = [
        chart.levels[error_term.scale]
        for error_term in chart.distribution.error_terms
        if error_term.scale in chart.levels and error_term.bounded
    ]
    for _ in range(10 if places else 0):
        if np.isfinite(climber.objective(x, False).value):
            break
        x = x + 0.4 * np.isin(np.arange(len(x)), places)
    return x


def at_tau(chart: SearchSpace, x: Array, taus: Array) -> Array:
    """`x` with each dependent error_term's copula near a Kendall's tau: one for all, or one each."""
    error_terms = [
        error_term for error_term in chart.distribution.error_terms if error_term.dependent
    ]
    targets: dict[str, float] = {}
    for error_term, tau in zip(error_terms, np.broadcast_to(taus, len(error_terms)), strict=True):
        targets |= zip(error_term.dependence, error_term.copula.with_tau(tau), strict=True)
    return chart.place(x, **targets)


def around(chart: SearchSpace, source: Maximum, is_best: bool) -> Iterator[Array]:
    """Starts at and around a simpler model's maximum."""
    model, distribution, x = chart.model, chart.distribution, carry_over(source, chart)
    yield x
    spread_u, spread_v = chart.spreads(x)
    ratio = spread_u / spread_v
    x = drawn_back(source, chart, x)
    if not 0.3 < ratio < 12 or source.degenerate:
        ratio = 0.8 if ratio < 1 else 3.0
        x = with_spreads(chart, x, ratio)
    if source.sides or source.degenerate or ratio == 0.8:
        yield x
    if model.time_effect and TIME not in source.chart.slices:
        for index in model.time_effect.starts[1:]:
            yield np.where(np.cumsum(chart.mask(TIME)) * chart.mask(TIME) == 1, index, x)
    if (
        not is_best
        or source.chart.distribution.dependence
        or not chart.mask(*distribution.dependence).any()
    ):
        return
    if distribution.structure is JointNormalStructure:
        # Independence is a stationary point, and only the relative signs are identified.
        count = len(distribution.error_terms) - 1
        for signs in np.vstack(
            [np.ones(count), 1 - 2 * np.eye(count)[: count if count > 2 else count - 1]]
        ):
            yield at_tau(chart, x, 0.3 * signs)
        return
    low, high = distribution.error_terms[-1].copula.tau_range
    if len(distribution.error_terms) > 1 or model.starts is not None:
        strong = max(-low, high) > 0.5 or len(distribution.error_terms) == 1 or ratio == 0.8
        taus = (*_FEW_TAUS, 0.7, -0.7) if model.starts is not None else _FEW_TAUS
        for tau in sorted({np.clip(tau, low, high) for tau in taus} - {0.0}) if strong else ():
            yield at_tau(chart, x, tau)
        return
    # With determinants, the same model without them has already tried the noise's shapes.
    shapes = list(distribution.noise.shapes.items()) if model.tabulated else []
    for number, (signed, ratio) in enumerate(_DEPENDENCE):
        # A cost frontier mirrors a production frontier, with the sign of the dependence reversed.
        tau = np.clip(distribution.sign * signed, low, high)
        tau = tau if abs(tau) > 0.01 else np.clip(-distribution.sign * signed * 0.7, low, high)
        moved = with_spreads(chart, at_tau(chart, x, tau), ratio, tau)
        yield moved
        for key, parameter in shapes:
            starts = parameter.starting_values
            if number < 4:
                yield chart.place(moved, **{key: starts[(number + 1) % len(starts)]})


def tilted(chart: SearchSpace, x: Array) -> Iterator[Array]:
    """Starts at other shapes of u, and with each block steep along its determinants, both ways.

    Unequal variances can be put down to u or to v, and u can be slight on most rows and large at
    either end. Each story has a maximum of its own.
    """
    model, distribution, ordinary = chart.model, chart.distribution, ordinary_values(chart)
    x = chart.place(x, **{key: ordinary[key] for key in distribution.shapes})
    # A copula's model inherits the other maxima from the independent one.
    keys = distribution.dependence or model.blocks
    for key, parameter in distribution.shapes.items():
        for value in parameter.starting_values[1:] if key in keys and chart.mask(key).any() else ():
            yield chart.place(with_spreads(chart, x, 1.2), **{key: value})
    squares = model.layout.values["e"] ** 2
    for key in keys:
        block = model.blocks[key]
        if not (block.varies or key == SCALING or (key == TIME and len(block.names) > 1)):
            continue
        places = np.flatnonzero(chart.mask(key))[int(key in chart.levels) :]
        pull = (chart.freedom(key)[0].T @ (block.basis @ squares))[int(key in chart.levels) :]
        # Along the regression of the squared residuals, and along the columns that matter most.
        directions = list(np.eye(len(pull))[np.argsort(-np.abs(pull))[:_MOST_COLUMNS]])
        directions += [pull / np.linalg.norm(pull)] if len(pull) > 1 and pull.any() else []
        for direction, sign in product(directions, (1, -1)):
            moved = with_spreads(chart, x, 0.3 if key in ("sigma_u", SCALING) else 0.8)
            moved[places] = 1.3 * sign * direction
            yield moved


def drawn_back(source: Maximum, chart: SearchSpace, x: Array | None = None) -> Array:
    """A maximum's point, or `x`, with its shapes off their limits: those are dead ends."""
    ordinary, targets = ordinary_values(chart), {}
    for key, side in source.sides.items():
        parameter = chart.distribution.parameters[key]
        if key in chart.distribution.dependence and parameter.degenerate[side]:
            link = parameter.search_link
            ends = link.index(np.array([parameter.limits[side], ordinary[key]]))
            targets[key] = link.value(ends.mean())
        elif key in ordinary and key not in chart.distribution.dependence:
            targets[key] = (max if side else min)(parameter.starting_values)
    return chart.place(source.x if x is None else x, **targets)
