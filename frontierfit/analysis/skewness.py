"""The third central moment of the composed error, over all rows and classes taken together."""

import numpy as np
import pandas as pd

from frontierfit.analysis.least_squares import least_squares
from frontierfit.analysis.parameters import with_errors
from frontierfit.distributions.moments import joint_moments, scaled_moments, third_moment_parts
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.models.model import Component, Model
from frontierfit.parameters import Array

#: Where shapes vary by row, moments are worked out for this many kinds of row at most.
_KINDS = 24


def _parts(model: Model, params: Array) -> pd.Series:
    components, weights = frontiers_of(model, params), model.scored.row_weights
    moments = np.hstack([_moments(each) for each in components])
    shares = [each.prior * (1 if weights is None else weights) for each in components]
    return pd.Series(third_moment_parts(moments, np.concatenate(shares)))


def _moments(component: Component) -> Array:
    distribution, rows = (
        component.frontier.distribution,
        component.frontier.rows_at(component.params),
    )
    names = [*distribution.shapes, *distribution.noise.shapes, *distribution.noise.dependence]
    values = {name: np.broadcast_to(rows.values[name], rows.count) for name in names}
    moments = np.empty((8, rows.count))
    for group in _alike([rows.values[name] for name in names if np.ndim(rows.values[name])]):
        shapes = {name: float(np.mean(each[group])) for name, each in values.items()}
        moments[:, group] = joint_moments(distribution, shapes)[:, None]
    return scaled_moments(moments, rows.values["sigma_u"], rows.values["sigma_v"])


def _alike(columns: list[Array]) -> list[Array] | list[slice]:
    """Groups of rows within which these columns hardly differ."""
    if not columns:
        return [slice(None)]
    kinds = np.unique(columns, axis=1, return_inverse=True)[1].ravel()
    if kinds.max() < _KINDS:
        return [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]
    return np.array_split(np.argsort(kinds, kind="stable"), _KINDS)


def skewness(estimate: Estimate, std_errors: bool = False) -> pd.Series | pd.DataFrame:
    sample, e = estimate.model.scored, least_squares(estimate)
    third = sample.mean(e**3)
    if not std_errors:
        return pd.concat([_parts(estimate.model, estimate.params), pd.Series({"sample": third})])
    table = with_errors(estimate, lambda params: _parts(estimate.model, params))
    influence = sample.groups.total(e**3 - 3 * sample.mean(e * e) * e - third)
    root = sample.variance_root(influence[None], estimate.robust)
    table.loc["sample"] = third, np.linalg.norm(root) / sample.groups.count
    return table
