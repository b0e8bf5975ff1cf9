"""A frontier's regression by least squares, under the fit's constraints on its coefficients."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.errors import ConvergenceError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.constraints import Constraint, held
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.models.model import Model
from frontierfit.models.predictors import ParameterTable
from frontierfit.numerics.region import Region, row_and_null_space
from frontierfit.parameters import Array


def least_squares_table(estimate: Estimate) -> pd.DataFrame:
    """With the fit's weights and its kind of errors. For fixed effects, the within regression."""
    model, sample, groups = estimate.model, estimate.model.scored, estimate.model.scored.groups
    frontier = frontiers_of(model, estimate.params)[0].frontier
    entry = frontier.natural.parameters["e"]
    columns = np.vstack([entry.basis, -np.asarray(entry.offset)])
    freedom = groups.count
    if frontier.has_fixed_effects:
        columns = groups.within(columns)
        freedom -= groups.units
    root = np.ones(groups.count) if sample.row_weights is None else np.sqrt(sample.row_weights)
    basis, triangle = np.linalg.qr((columns[:-1] * root).T)
    response, inverse = columns[-1] * root, np.linalg.inv(triangle)
    coefficients = inverse @ (response @ basis)
    scale = np.linalg.norm(response - basis @ (response @ basis)) / np.sqrt(groups.count)
    step, free = _constrained(model, entry.names, coefficients, scale * inverse)
    coefficients += scale * inverse @ step
    residuals = response - basis @ (triangle @ coefficients)
    freedom -= free.shape[1]
    spread = inverse @ free * np.linalg.norm(residuals) / np.sqrt(freedom)
    if estimate.robust:
        scores = groups.total((basis @ free).T * residuals / root**2, axis=1)
        spread = inverse @ free @ sample.variance_root(scores, True)
    is_settled = np.linalg.norm(inverse @ free, axis=1) < 1e-8 * np.linalg.norm(inverse, axis=1)
    errors = np.where(is_settled, 0.0, np.linalg.norm(spread, axis=1))
    # Rounding would show a coefficient that is held at 0 as 1e-17.
    coefficients = np.where(is_settled, coefficients.round(10) + 0.0, coefficients)
    table = pd.DataFrame({"estimate": coefficients, "std_error": errors}, list(entry.names))
    return table.assign(p_value=2 * special.stdtr(freedom, -np.abs(coefficients / errors)))


def least_squares(estimate: Estimate) -> Array:
    """The residuals, centred. With firm effects they are those within firms."""
    frontier = frontiers_of(estimate.model, estimate.params)[0].frontier
    entry = frontier.parameters["e"]  # whitened, so that least squares is at 0
    whitening = np.eye(len(entry.names))
    if (weights := estimate.model.scored.row_weights) is not None:
        gram = (entry.basis * weights) @ entry.basis.T / len(weights)
        whitening = np.linalg.inv(np.linalg.cholesky(gram).T)
    origin, transform = np.asarray(entry.origin), np.asarray(entry.transform) @ whitening
    step, _ = _constrained(estimate.model, entry.names, origin, transform)
    if step.any():
        moved = replace(entry, offset=entry.index(whitening @ step))
        entries = {**frontier.parameters, "e": moved}
        frontier = replace(frontier, parameters=ParameterTable(entries.values()))
    residuals = frontier.ols_residuals * frontier.unit
    return residuals - estimate.model.scored.mean(residuals)


def _on_coefficients(model: Model, names: tuple[str, ...]) -> list[Constraint]:
    """The constraints that bear on these coefficients alone, and in every class."""
    prefixes = [f"{group}." for group in model.parameters.groups] or [""]
    fixed = {}
    for name in names:
        value, *others = {model.fixed.get(prefix + name) for prefix in prefixes}
        if value is not None and not others:
            fixed[name] = value
    return [*held(fixed), *(each for each in model.constraints if set(each.names) <= set(names))]


def _constrained(
    model: Model, names: tuple[str, ...], origin: Array, transform: Array
) -> tuple[Array, Array]:
    """The shortest z for which origin + transform @ z obeys them, and the directions left free.

    Least squares is at z = 0, and the sum of squares grows as the squared length of z. As in the
    fit, a row of monotonicity that binds is not taken as known.
    """
    step = np.zeros(len(names))
    if not (constraints := _on_coefficients(model, names)):
        return step, np.eye(len(names))
    rows = np.vstack([each.on(names) for each in constraints])
    floors = np.concatenate([each.floors for each in constraints]) - rows @ origin
    sizes = np.array([len(each.floors) for each in constraints])
    equal = np.repeat([each.equal for each in constraints], sizes)
    lengths = np.linalg.norm(rows @ transform, axis=1)
    lengths[lengths == 0] = 1  # a row of monotonicity that an offset settles
    normals = rows @ transform / lengths[:, None]
    allowed = Region(step - np.inf, step + np.inf, np.asarray, normals, floors / lengths, equal)
    if (nearest := allowed.nearest(step)) is None:
        raise ConvergenceError("Least squares found no point that obeys the constraints.")
    known = allowed.binding(nearest) & np.repeat(sizes == 1, sizes)
    return nearest, row_and_null_space(normals[known])[1]
