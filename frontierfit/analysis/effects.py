"""Marginal effects on the moments of u, and the frontier's elasticities.

Where a row may lie on several frontiers, both are averaged by its probabilities.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from frontierfit.analysis.parameters import with_errors
from frontierfit.distributions.joint import OneSided
from frontierfit.distributions.moments import marginal_moments
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.frontier.build import SCALING, row_order
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.model import Component
from frontierfit.models.predictors import ParameterTable, Role
from frontierfit.numerics.interpolation import tabulate
from frontierfit.parameters import Array

MOMENTS = ("mean", "variance")
#: The owners of the parameters of each part of the inefficiency.
PARTS = {"whole": ("u", "p"), "transient": ("u",), "persistent": ("p",)}
RETURNS = "returns_to_scale"
#: From a model's parameters to the frontiers that are averaged, with their probabilities.
Frontiers = Callable[[Array], list[Component]]


def _frame(estimate: Estimate, by_row: Array, names: list[str]) -> pd.DataFrame:
    sample = estimate.model.sample
    return pd.DataFrame(sample.align(by_row), sample.index, names)


def marginal_effects(
    estimate: Estimate, frontiers: Frontiers, moment: str, average: bool, owners: Sequence[str]
) -> pd.DataFrame:
    components, sample = frontiers(estimate.params), estimate.model.sample
    design = components[0].frontier.design
    by_source, order = design.determinant_slopes(), row_order(design)
    # By frontier and determinant: the derivatives of the columns of each entry that it enters.
    columns = [
        {
            name: {k: slopes[source][order] for k, source in sources.items() if source in slopes}
            for name, slopes in by_source.items()
        }
        for sources in (_sources(each.frontier, owners) for each in components)
    ]
    names = [name for name in by_source if any(each[name] for each in columns)]
    if not names:
        raise FrontierError("This model has no determinants of u. See determinants= and scaling=.")

    def by_row(params: Array) -> Array:
        effects = [
            [each.posterior * _effect(each, own[name], MOMENTS.index(moment)) for name in names]
            for each, own in zip(frontiers(params), columns, strict=True)
        ]
        return np.sum(effects, axis=0).T

    if not average:
        return _frame(estimate, by_row(estimate.params), names)
    table = with_errors(estimate, lambda params: pd.Series(sample.mean(by_row(params)), names))
    return table.assign(std_error=np.nan) if estimate.diagnosis.no_inefficiency else table


def has_determinants(components: list[Component]) -> bool:
    return any(_sources(each.frontier, PARTS["whole"]) for each in components)


def _sources(frontier: Frontier, owners: Sequence[str]) -> dict[str, str]:
    sources = {**frontier.choices.determinants, SCALING: "scaling"}
    return {
        key: sources[key]
        for key, entry in frontier.parameters.items()
        if entry.owner in owners and key in sources
    }


def _effect(component: Component, columns: dict[str, Array], order: int) -> Array:
    """The derivative of each row's mean (0) or variance (1) of u, by a central difference."""
    natural, params = component.frontier.natural, component.params
    table, coefficients = natural.parameters, natural.parameters.coefficients(params)
    weights = {key: np.append(params[table.slices[key]], 1) for key in columns}
    # The columns of scaling start with an intercept, which has no coefficient.
    pushes = {key: columns[key][:, -len(each) :] @ each for key, each in weights.items()}
    values = natural.values(coefficients, residuals=False)[0]
    sizes = [
        np.abs(push).max()
        / (np.mean(values[f"sigma_{table[key].owner}"]) if table[key].role is Role.LOCATION else 1)
        for key, push in pushes.items()
    ]
    step = 1e-4 / (max(sizes, default=0) or 1)

    def moved(by: float) -> Array:
        entries = (replace(e, offset=e.offset + by * pushes.get(e.key, 0)) for e in table.entries)
        at = replace(natural, parameters=ParameterTable(entries)).values(coefficients, False)[0]
        return np.sum(
            [
                _moment(part, at, order) + np.zeros(len(component.prior))
                for part in natural.one_sided
            ],
            axis=0,
        )

    return (moved(step) - moved(-step)) / (2 * step)


def _moment(part: OneSided, values: dict[str, Array], order: int) -> Array:
    family, shapes = part.family, [values[name] for name in part.shapes]
    if len(shapes) == 1 and np.ndim(shapes[0]):
        link = family.parameters[0].search_link

        def log_moment(index: Array) -> Array:
            return np.log(marginal_moments(family, link.value(index))[order])[:, None]

        standard = np.exp(tabulate(log_moment, link.index(shapes[0]), 100, 1e-11)[:, 0])
    else:
        standard = marginal_moments(family, *shapes)[order]
    return values[part.scale] ** (order + 1) * standard


def elasticities(estimate: Estimate, frontiers: Frontiers, average: bool) -> pd.DataFrame:
    frontier, sample = frontiers(estimate.params)[0].frontier, estimate.model.sample
    design, order = frontier.design, row_order(frontier.design)
    slopes, names = design.frontier_slopes(), list(design.inputs)
    if not names:
        raise FrontierError("The frontier has no numeric input, so it has no elasticities.")
    # (rows, inputs, terms): what the coefficients and a 1 multiply. A variable that stands under no
    # log is taken to be a log of the response's own base.
    factors = [frontier.to_natural_logs if name not in design.variables else 1.0 for name in names]
    columns = np.stack([slopes[n][order] * f for n, f in zip(names, factors, strict=True)], axis=1)
    columns = columns[..., -1 - len(frontier.parameters["e"].names) :]  # fixed effects drop one
    if not frontier.distribution.cost:  # whose slopes mix outputs and prices, and have no sum
        columns, names = np.hstack([columns, columns.sum(axis=1, keepdims=True)]), [*names, RETURNS]

    def coefficients(component: Component) -> Array:
        return np.append(component.params[component.frontier.parameters.slices["e"]], 1)

    def means(params: Array) -> pd.Series:
        weights = (
            1 if sample.row_weights is None else sample.row_weights / sample.row_weights.mean()
        )
        sums = [
            np.tensordot(e.posterior * weights, columns, 1) @ coefficients(e)
            for e in frontiers(params)
        ]
        return pd.Series(np.sum(sums, axis=0) / len(columns), names)

    parts = [e.posterior[:, None] * (columns @ coefficients(e)) for e in frontiers(estimate.params)]
    by_row = np.sum(parts, axis=0)
    if not average:
        return _frame(estimate, by_row, names)
    negative = by_row < 0
    if RETURNS in names:
        negative[:, -1] = negative.any(axis=1)
    return with_errors(estimate, means).assign(share_negative=sample.mean(negative))
