"""Marginal effects of the determinants on the moments of u."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from frontierfit.analysis.rows import Rows
from frontierfit.distributions.joint import OneSided
from frontierfit.distributions.moments import marginal_moments
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.formula.surface import Linear
from frontierfit.models.frontier.build import SCALING
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.model import Component
from frontierfit.models.predictors import ParameterTable, Role
from frontierfit.numerics.interpolation import tabulate
from frontierfit.parameters import Array

MOMENTS = ("mean", "variance")
#: The owners of the parameters of each part of the inefficiency.
PARTS = {"whole": ("u", "p"), "transient": ("u",), "persistent": ("p",)}


def marginal_effects(
    estimate: Estimate,
    components: list[Component],
    moment: str,
    average: bool,
    owners: Sequence[str],
) -> pd.DataFrame:
    design = components[0].frontier.design
    rows, by_source = Rows(estimate, components, design), design.determinant_slopes()
    entered = {source for each in components for source in _sources(each.frontier, owners).values()}
    slopes = {
        name: {source: Linear.of(each) for source, each in own.items() if source in entered}
        for name, own in by_source.items()
        if entered & own.keys()
    }
    if not slopes:
        raise FrontierError("This model has no determinants of u. See determinants= and scaling=.")

    def effects(component: Component, params: Array) -> dict[str, Array]:
        """By the chain rule, through the index of each entry that a determinant enters."""
        frontier, found = component.frontier, dict.fromkeys(slopes, np.zeros(len(design.kept)))
        for key, source in _sources(frontier, owners).items():
            pull = _slope_in_index(frontier, params, key, MOMENTS.index(moment))
            pull = frontier.sample.align(pull)[design.kept]
            coefficients = params[frontier.parameters.slices[key]]
            for name in (name for name in slopes if source in slopes[name]):
                found[name] = found[name] + pull * slopes[name][source].at(coefficients)
        return found

    table = rows.table(effects, average)
    lacks_u = average and estimate.diagnosis.no_inefficiency
    return table.assign(std_error=np.nan) if lacks_u else table


def has_determinants(components: list[Component]) -> bool:
    return any(_sources(each.frontier, PARTS["whole"]) for each in components)


def _sources(frontier: Frontier, owners: Sequence[str]) -> dict[str, str]:
    sources = {**frontier.choices.determinants, SCALING: "scaling"}
    return {
        key: sources[key]
        for key, entry in frontier.parameters.items()
        if entry.owner in owners and key in sources
    }


def _slope_in_index(frontier: Frontier, params: Array, key: str, order: int) -> Array:
    """The derivative of each row's mean (0) or variance (1) of u, by a central difference."""
    natural, table = frontier.natural, frontier.natural.parameters
    coefficients, entry, step = table.coefficients(params), table[key], 1e-4
    if entry.role is Role.LOCATION:
        step *= np.mean(natural.values(coefficients, residuals=False)[0][f"sigma_{entry.owner}"])

    def moved(by: float) -> Array:
        entries = (replace(e, offset=e.offset + by) if e is entry else e for e in table.entries)
        at = replace(natural, parameters=ParameterTable(entries)).values(coefficients, False)[0]
        return next(_moment(e, at, order) for e in natural.one_sided if e.owner == entry.owner)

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
