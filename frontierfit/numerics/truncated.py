"""A normal approximation to a normal that linear inequalities cut down.

Its centre maximises the log density plus the logs of the nearest slacks, and its precision is the
curvature there. For an exponential, which a deep cut leaves, those are the true mean and variance.
"""

import numpy as np

from frontierfit.numerics.box import Box
from frontierfit.numerics.maximise import Derivatives, climb
from frontierfit.parameters import Array

#: A wall counts if it is nearer than this many standard deviations. The nearest few hundred are
#: looked at.
_NEAR, _MOST_WALLS = 0.9, 500


def approximate(gradient: Array, root: Array, normals: Array, slack: Array) -> tuple[Array, Array]:
    """The centre, and S for which the precision grows by S'S.

    The uncut normal has this gradient at 0, and the covariance `root @ root.T`. What is left of it
    has `slack + normals @ x` positive.
    """
    top, rows = gradient @ root, normals @ root
    lengths = np.linalg.norm(rows, axis=1)
    near = np.argsort(np.where(lengths > 1e-9, slack / lengths, np.inf))[:_MOST_WALLS]
    near = near[lengths[near] > 1e-9]
    rows, slack = rows[near] / lengths[near, None], slack[near] / lengths[near]
    centre, spread, walls, forces = top, np.eye(len(top)), list[int](), np.zeros(0)
    for _ in range(3 * len(top) * bool(len(near))):
        distances = (slack + rows @ centre) / np.linalg.norm(rows @ spread, axis=1)
        if distances.min() > _NEAR or distances.argmin() in walls:
            break
        walls.append(int(distances.argmin()))
        own = rows[walls]
        forces = _forces(own @ own.T, slack[walls] + own @ top, np.append(forces, 1))
        centre, precision = top + forces @ own, np.eye(len(top)) + own.T * forces**2 @ own
        spread = np.linalg.inv(np.linalg.cholesky(precision)).T
    return root @ centre, normals[near[walls]] * (forces / lengths[near[walls]])[:, None]


def _forces(gram: Array, slack: Array, start: Array) -> Array:
    """The dual: m for which each m_i (slack + gram @ m)_i = 1. The climb is in log m."""

    def objective(x: Array, curvature: bool) -> Derivatives:
        m = np.exp(x)
        value, gradient = x.sum() - m @ (slack + gram @ m / 2), 1 - m * (slack + gram @ m)
        return Derivatives(value, gradient, gram * m * m[:, None] + np.eye(len(m)), exact=True)

    found = climb(objective, np.log(start), Box(0 * start - 30, 0 * start + 15), 1e-4)
    return start if found is None else np.exp(found.x)
