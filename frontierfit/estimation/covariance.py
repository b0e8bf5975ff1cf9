"""The covariance of the estimates, and the delta method."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from frontierfit.errors import DataError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.build import row_order
from frontierfit.parameters import Array

KINDS = ("hessian", "opg", "robust")
#: Less curvature than this, a standard error of 30 in the search's coordinates, is flat.
_FLAT = 1e-3


@dataclass(frozen=True)
class Covariance:
    """The covariance is `root @ root.T`. Parameters on a bound are treated as known."""

    root: Array
    #: The parameters without a standard error: fixed, on a bound, unidentified or flat.
    missing: Array
    flat: Array

    @property
    def std_errors(self) -> Array:
        return np.where(self.missing, np.nan, np.sqrt((self.root * self.root).sum(axis=1)))

    @property
    def matrix(self) -> Array:
        return np.where(self.missing | self.missing[:, None], np.nan, self.root @ self.root.T)

    def delta(self, function: Callable[[Array], Array], params: Array, used: Array) -> Array:
        """Standard errors of `function(params)`, which depends only on the parameters `used`."""
        step, variance = 1e-4, 0.0 * function(params)
        # Differencing along a root of the covariance is accurate however it is conditioned.
        for direction in np.linalg.qr(self.root[used].T, mode="r"):
            shift = np.zeros(len(params))
            shift[used] = step * direction
            variance = (
                variance + ((function(params + shift) - function(params - shift)) / (2 * step)) ** 2
            )
        return np.sqrt(variance) * (np.nan if self.flat[used].any() else 1)


def covariance(estimate: Estimate, kind: str) -> Covariance:
    best, chart, model = estimate.best, estimate.chart, estimate.model
    coefficients, jacobian = chart.linearise(best.x)
    jacobian, information = jacobian[best.free], best.curvature[best.free][:, best.free]
    weights = 1.0 if model.weights is None else model.weights
    scores: Array = (
        None if kind == "hessian" else jacobian @ model.scores(coefficients, estimate.rule)
    )
    if kind == "opg":
        information = (scores * weights) @ scores.T
    values, vectors = np.linalg.eigh(information)
    flat = values < _FLAT
    root = vectors[:, ~flat] * values[~flat] ** -0.5
    if kind == "robust":
        meat = _clustered(estimate, scores * weights).T @ root
        root = root @ np.transpose(np.linalg.qr(meat, mode="r"))
    to_params = model.report_slope(coefficients) @ jacobian.T
    root = to_params @ root
    unsure = np.square(to_params @ vectors[:, flat]).sum(axis=1) / _FLAT > np.square(root).sum(
        axis=1
    )
    held = {*chart.fixed, *best.on_bound, *compress(chart.names, best.unidentified)}
    is_held = np.array([name in held for name in model.names])
    # Where determinants' common level is on a bound, only their intercept shows it.
    return Covariance(np.where(is_held[:, None], 0, root), is_held | unsure, unsure & ~is_held)


def unit_clusters(estimate: Estimate) -> Array | None:
    """The cluster of each row, or in a panel of each firm."""
    if estimate.design.cluster is None:
        return None
    layout, by_row = estimate.model.layout, estimate.design.cluster[row_order(estimate.design)]
    if np.any(layout.spread(layout.first(by_row)) != by_row):
        raise DataError(
            "Each firm must lie within one cluster. Cluster by firm, or by groups of firms."
        )
    if by_row.max() == 0:
        raise DataError("cluster= needs at least two clusters.")
    return layout.first(by_row)


def _clustered(estimate: Estimate, scores: Array) -> Array:
    clusters = unit_clusters(estimate)
    if clusters is None:
        return scores
    sums = np.array([np.bincount(clusters, row) for row in scores]).reshape(len(scores), -1)
    return sums * np.sqrt(sums.shape[1] / (sums.shape[1] - 1))
