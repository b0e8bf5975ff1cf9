"""The Hessian at a maximum, by differencing the gradient."""

import numpy as np

from frontierfit.estimation.climber import Climber
from frontierfit.estimation.tolerances import FLAT
from frontierfit.models.maximum import Maximum
from frontierfit.models.plan import Subsample
from frontierfit.models.predictors import Role
from frontierfit.numerics.truncated import approximate
from frontierfit.parameters import Array

#: The steps over which a jagged likelihood's scores are taken: in a regression, and otherwise.
_WIDE, _NARROWER = 0.2, 0.02
#: Along an axis whose standard error exceeds this, the likelihood is far from quadratic, and
#: differences must be central.
_LOOSE = 0.15


def measured_curvature(climber: Climber, found: Maximum) -> Array:
    """Minus the Hessian in the free coordinates. The others keep the curvature that they had."""
    plan, free = found.plan, found.free
    if (rounded := plan.rounded(found)) is not plan.model:
        climber = Climber(plan, climber.precision, Subsample(rounded, plan.space.mask(), 0))
    pulls = _multipliers(climber, found)
    curvature = np.diag(np.abs(np.diag(found.curvature)))
    if plan.is_jagged(found):
        curvature[np.ix_(free, free)] = _secant_information(climber, found)
    else:
        curvature[np.ix_(free, free)] = _differenced(climber, found, pulls)
    return _with_walls(found, curvature, pulls)


def _differenced(climber: Climber, found: Maximum, pulls: Array) -> Array:
    """In the free coordinates. `pulls` are the multipliers of the constraints that bind."""
    space, free = found.plan.space, found.free
    # Steps along the principal axes keep each error in proportion to its own curvature.
    values, vectors = np.linalg.eigh(found.curvature[np.ix_(free, free)])
    errors = np.maximum(np.abs(values), 1e-12) ** -0.5
    # A climb stalls where the surface is uneven, and there too only long steps tell.
    uneven = found.ending == "stalled" and climber.model is found.plan.model
    if uneven:
        lengths = np.minimum(0.5 * errors, 0.1)
    else:
        lengths = np.minimum(np.where(errors > _LOOSE, 0.03, 0.002) * errors, 0.02)
    axes = np.eye(len(found.x))[:, free] @ vectors
    central = uneven | (errors > _LOOSE)

    def gradient(x: Array) -> Array:
        """The Lagrangian's, since a constraint may bend in the coordinates."""
        own = climber.objective(x).gradient
        return own if found.binding is None else own - pulls @ found.binding.normals(x)

    here = gradient(found.x)
    room = np.minimum(found.x - space.lower, space.upper - found.x)
    changes = np.zeros(axes.shape)
    for column, (axis, length) in enumerate(zip(axes.T, lengths, strict=True)):
        length = min(length, 0.9 * np.nanmin(room / np.abs(axis)))
        behind = gradient(found.x - length * axis) if central[column] else here
        ahead = gradient(found.x + length * axis)
        changes[:, column] = (behind - ahead) / (length * (1 + central[column]))
    measured = np.nan_to_num(axes.T @ changes)
    return vectors @ (measured + measured.T) @ vectors.T / 2


def _with_walls(found: Maximum, curvature: Array, pulls: Array) -> Array:
    """Inequalities that bind confine the parameters, much as a greater curvature would."""
    region, binding = found.plan.region, found.binding
    if region is None or binding is None or binding.equal.all():
        return curvature
    along, walls = found.directions, region.part(~region.equal)
    values, vectors = np.linalg.eigh(along.T @ curvature @ along)
    root = along @ vectors / np.sqrt(np.maximum(np.abs(values), FLAT))
    (slack, jacobian), gradient = walls.linearised(found.x), pulls @ binding.normals(found.x)
    stiff = approximate(gradient, root, walls.matrix @ jacobian, slack)[1]
    return curvature + stiff.T @ stiff


def _multipliers(climber: Climber, found: Maximum) -> Array:
    """The gradient, as a combination of the binding constraints' normals."""
    if found.binding is None:
        return np.zeros(0)
    normals, gradient = found.binding.normals(found.x), climber.objective(found.x).gradient
    return np.linalg.lstsq(normals[:, found.free].T, gradient[found.free], rcond=1e-8)[0]


def _secant_information(climber: Climber, found: Maximum) -> Array:
    """The outer product of scores that are taken over wide steps, and so span any cusp."""
    space, model, places = found.plan.space, climber.model, np.flatnonzero(found.free)
    lengths = np.where(space.mask(*space.table.having(Role.REGRESSION)), _WIDE, _NARROWER)
    scores = []
    for place in places:
        step = lengths[place] * (np.arange(len(found.x)) == place)
        ends = space.clip(np.array([found.x - step, found.x + step]))
        behind, ahead = (model.loglikeobs(space.coefficients(x), climber.precision) for x in ends)
        scores.append((ahead - behind) / np.ptp(ends[:, place]))
    finite = np.nan_to_num(scores, posinf=0, neginf=0)
    root = model.sample.variance_root(finite, robust=False)
    return root @ root.T
