"""The covariance of the estimates, and the delta method.

With H minus the Hessian and B the variance of the summed scores, it is H⁻¹, B⁻¹ or H⁻¹ B H⁻¹.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from frontierfit.estimation.tolerances import FLAT
from frontierfit.models.maximum import Maximum
from frontierfit.models.sample import Sample
from frontierfit.numerics.quadrature import FINE
from frontierfit.parameters import Array

KINDS = ("hessian", "opg", "robust")
_STEP = 1e-4


@dataclass(frozen=True)
class Covariance:
    """The covariance is `root @ root.T`. Bounds and constraints that bind count as known."""

    root: Array
    #: Masks of the parameters without a standard error. `held` are fixed, on a bound, without
    #: effect, or `constrained` to one value. `unsupported` rest on too few clusters.
    held: Array
    constrained: Array
    flat: Array
    unsupported: Array

    @property
    def missing(self) -> Array:
        return self.held | self.flat | self.unsupported

    @property
    def std_errors(self) -> Array:
        return np.where(self.missing, np.nan, np.linalg.norm(self.root, axis=1))

    @property
    def matrix(self) -> Array:
        return np.where(self.missing | self.missing[:, None], np.nan, self.root @ self.root.T)

    def delta(self, function: Callable[[Array], Array], params: Array, many: Array) -> Array:
        """Standard errors of `function(params)`.

        `many` marks parameters, such as dummies, that are not differenced if it ignores them all.
        """
        value = function(params)

        def depends_on(mask: Array) -> Array:
            # Unequal steps, so that they cannot cancel.
            steps = _STEP * (np.abs(params) + _STEP) * np.sqrt(np.arange(len(params)) + 2)
            return function(params - np.sign(params + 1e-300) * steps * mask) != value

        used = np.ones(len(params), dtype=bool) if depends_on(many).any() else ~many
        variance = np.zeros(np.shape(value))
        # Differencing along a root of the covariance is accurate however it is conditioned.
        for direction in np.linalg.qr(self.root[used].T, mode="r"):
            shift = np.zeros(len(params))
            shift[used] = _STEP * direction
            variance += ((function(params + shift) - function(params - shift)) / (2 * _STEP)) ** 2
        unsound = self.flat | self.unsupported
        return np.where(unsound.any() and depends_on(unsound), np.nan, np.sqrt(variance))


def whitened_scores(best: Maximum) -> Array:
    """Each unit's scores, in directions in which the information is the identity."""
    jacobian = best.directions.T @ best.plan.space.linearise(best.x)[1]
    root, _ = _inverse_root(best.information)
    return root.T @ jacobian @ best.plan.model.score_obs(best.coefficients, FINE)


def influence(best: Maximum) -> Array:
    """How far each unit moves each parameter, to first order."""
    to_params = best.plan.model.parameters.jacobian(best.coefficients)
    jacobian = best.directions.T @ best.plan.space.linearise(best.x)[1]
    root, _ = _inverse_root(best.information)
    return to_params @ jacobian.T @ root @ whitened_scores(best)


def inflation(best: Maximum) -> Array:
    """The map that stretches the coordinates' errors from the Hessian's size to the sandwich's.

    It shrinks none: with few clusters, a sandwich is too small in some directions by chance.
    """
    root, _ = _inverse_root(best.information)
    scores = best.plan.model.sample.variance_root(whitened_scores(best), robust=True)
    values, vectors = np.linalg.eigh(scores @ scores.T)
    growth = vectors * (np.sqrt(np.maximum(values, 1)) - 1) @ vectors.T
    root = best.directions @ root
    return np.eye(len(best.x)) + root @ growth @ np.linalg.pinv(root)


def _inverse_root(information: Array) -> tuple[Array, Array]:
    """A root of the inverse where the likelihood is curved, and the directions where it is flat."""
    values, vectors = np.linalg.eigh(information)
    flat = values < FLAT
    return vectors[:, ~flat] * values[~flat] ** -0.5, vectors[:, flat]


def covariance(best: Maximum, kind: str) -> Covariance:
    model, space, free = best.plan.model, best.plan.space, best.free
    coefficients, jacobian = space.linearise(best.x)
    information, along = best.information, best.directions.T @ jacobian
    if kind == "opg":
        scores = along @ model.score_obs(coefficients, FINE)
        scores = model.sample.variance_root(scores, robust=False)
        information = scores @ scores.T
    report = model.parameters.jacobian(coefficients)
    to_params = report @ along.T
    root, flat = (to_params @ each for each in _inverse_root(information))
    is_flat = np.square(flat).sum(axis=1) / FLAT > np.square(root).sum(axis=1)
    unsupported = np.zeros(len(root), dtype=bool)
    if kind == "robust":
        scores = whitened_scores(best)
        unsupported = _unsupported(model.sample, scores, root)
        root = root @ np.transpose(np.linalg.qr(model.sample.variance_root(scores, True).T, "r"))
    diagnosis = best.diagnosis
    names = {*model.fixed, *diagnosis.on_bound, *best.at_nested_values}
    names.update(compress(space.names, diagnosis.unidentified))
    held = np.array([name in names for name in model.parameters.names])
    reach = np.linalg.norm(report @ jacobian[free].T, axis=1)
    constrained = ~held & (np.linalg.norm(to_params, axis=1) < 1e-7 * reach)
    held |= constrained
    is_flat &= ~held
    return Covariance(
        np.where(held[:, None], 0, root), held, constrained, is_flat, unsupported & ~held & ~is_flat
    )


def _unsupported(sample: Sample, scores: Array, root: Array) -> Array:
    """The parameters of whose variance a sandwich misses more than half.

    The fit sets the scores' sum to 0, so whatever one cluster alone determines leaves no trace in
    that cluster's sum. With L a cluster's share of the information, the loss in direction a is the
    sum of |L a|² over the clusters (Bell and McCaffrey 2002).
    """
    by_unit = sample.variance_root(scores, robust=False)
    values, vectors = np.linalg.eigh(by_unit @ by_unit.T)
    seen = values > 1e-6  # in other directions every unit's own score is 0
    directions = (root / np.linalg.norm(root, axis=1, keepdims=True)) @ vectors
    unseen = np.square(directions[:, ~seen]).sum(axis=1) > 0.5
    if sample.clusters is None:
        return unseen
    whitened = (vectors[:, seen] * values[seen] ** -0.5).T @ by_unit
    directions, lost = directions[:, seen] * np.sqrt(values[seen]), np.zeros(len(root))
    # The loss in a cluster is no more than its leverage, so the many small ones can be skipped.
    for cluster in np.flatnonzero(np.bincount(sample.clusters, (whitened**2).sum(axis=0)) > 0.25):
        own = whitened[:, sample.clusters == cluster]
        lost += np.square(np.linalg.multi_dot([directions, own, own.T])).sum(axis=1)
    # One outlier has a high leverage too, but its score is not cancelled within its cluster.
    clustered, plain = (
        np.square(root @ sample.variance_root(scores, robust)).sum(axis=1)
        for robust in (True, False)
    )
    return unseen | ((lost > 0.5 * np.square(directions).sum(axis=1)) & (clustered < 0.5 * plain))
