"""Marginal effects on the moments of u, and the frontier's elasticities."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from frontierfit.design import Design
from frontierfit.distributions.moments import marginal_moments
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.blocks import SCALING, TIME
from frontierfit.models.build import row_order
from frontierfit.models.model import Model
from frontierfit.numerics.interpolation import tabulate
from frontierfit.parameters import Array
from frontierfit.results.scores import rows_at

MOMENTS = ("mean", "variance")
RETURNS = "returns_to_scale"


def blocks_of_u(model: Model) -> list[str]:
    return [
        key for key in model.blocks if key in ("sigma_u", SCALING, TIME, *model.distribution.shapes)
    ]


def _moment(natural: Model, params: Array, order: int) -> Array:
    """Each row's mean (0) or variance (1) of u."""
    distribution, values = natural.distribution, rows_at(natural, params).values
    shapes = [values[name] for name in distribution.shapes]
    if len(shapes) == 1 and np.ndim(shapes[0]):
        link = distribution.inefficiency.parameters[0].search_link

        def log_moment(index: Array) -> Array:
            return np.log(marginal_moments(distribution.inefficiency, link.value(index))[order])[
                :, None
            ]

        standard = np.exp(tabulate(log_moment, link.index(shapes[0]), 100, 1e-11)[:, 0])
    else:
        standard = marginal_moments(distribution.inefficiency, *shapes)[order]
    return values["sigma_u"] ** (order + 1) * standard + np.zeros(natural.layout.count)


def marginal_effects(estimate: Estimate, moment: str) -> tuple[list[str], Callable[[Array], Array]]:
    """The determinants of u, and a function from parameters to their effects, a column each."""
    natural, order = estimate.natural, row_order(estimate.design)
    sources = {key: natural.blocks[key].source for key in blocks_of_u(natural)}
    slopes = {
        name: {
            key: by_source[source][order] for key, source in sources.items() if source in by_source
        }
        for name, by_source in estimate.design.determinant_slopes().items()
    }
    slopes = {name: by_block for name, by_block in slopes.items() if by_block}
    if not slopes:
        raise FrontierError("This model has no determinants of u. See determinants= and scaling=.")

    def effect(params: Array, by_block: dict[str, Array]) -> Array:
        pushes = {
            key: slope @ np.append(params[natural.slices[key]], 1)
            for key, slope in by_block.items()
        }
        scale = np.mean(rows_at(natural, params).values["sigma_u"])
        sizes = [
            np.abs(push).max()
            / (
                scale
                if key in natural.distribution.shapes and natural.distribution.shapes[key].in_units
                else 1
            )
            for key, push in pushes.items()
        ]
        step = 1e-4 / (max(sizes, default=0) or 1)

        def moved(by: float) -> Array:
            blocks = {
                key: replace(natural.blocks[key], offset=natural.blocks[key].offset + by * push)
                for key, push in pushes.items()
            }
            return _moment(
                replace(natural, blocks=natural.blocks | blocks), params, MOMENTS.index(moment)
            )

        return (moved(step) - moved(-step)) / (2 * step)

    return list(slopes), lambda params: np.column_stack(
        [effect(params, each) for each in slopes.values()]
    )


def elasticity_slopes(design: Design, cost: bool) -> dict[str, Array]:
    """For each log input, and for their sum, the matrix that the coefficients and a 1 multiply."""
    slopes = design.frontier_slopes()
    found = {name: slopes[name] for name in design.inputs}
    if not found:
        raise FrontierError("The frontier has no numeric input, so it has no elasticities.")
    # A cost frontier's slopes mix outputs and prices, and their sum means nothing.
    return found if cost else found | {RETURNS: sum(found.values())}
