"""The entries of the table of parameters that firm effects add or change.

The unit is the standard deviation within firms. The frontier is whitened as generalised least
squares would see it, so that its coordinates are alike however much firms differ.
"""

from dataclasses import replace

import numpy as np

from frontierfit.distributions.firm_effect import FirmEffect
from frontierfit.errors import DataError
from frontierfit.formula import Design, Matrix
from frontierfit.formula.matrix import INTERCEPT
from frontierfit.models.frontier import build
from frontierfit.models.frontier.piece import Regression
from frontierfit.models.predictors import LinearPredictor, Role
from frontierfit.parameters import Array

#: Less than this share of a column's spread within firms is rounding, as in single precision.
_CONSTANT = 1e-6


def _firm_means(design: Design, values: Array) -> Array:
    """Each column's mean over a firm's rows, on each of them."""
    assert design.panel is not None
    firm, sizes = design.panel.firm, np.bincount(design.panel.firm)
    totals = np.array([np.bincount(firm, column) for column in np.atleast_2d(values.T)])
    return (totals.reshape(-1, len(sizes)) / sizes).T[firm].reshape(values.shape)


def _deviations(design: Design, matrix: Matrix) -> tuple[Array, Array, int]:
    """The columns less their firms' means, which of them vary, and the rows less the firms."""
    assert design.panel is not None
    rows = len(design.kept)
    freedom = rows - design.panel.firm.max() - 1
    deviations = matrix.values - _firm_means(design, matrix.values)
    spreads = np.linalg.norm(deviations, axis=0) / np.sqrt(rows)
    varies = spreads > _CONSTANT * matrix.values.std(axis=0)
    if freedom <= varies.sum() + 2:
        raise DataError(
            "Too few firms are seen more than once to tell their lasting parts from the noise. "
            "Check the first column of panel=, or leave out firm_effect= and persistent=."
        )
    return deviations, varies, freedom


def within(regression: Regression, design: Design, whiten: bool) -> LinearPredictor:
    """A regression whose intercept the firms' fixed effects replace."""
    matrix = regression.matrix
    matrix = matrix.without([INTERCEPT]) if matrix.has_intercept else matrix
    regression = replace(regression, matrix=matrix, less_log_ratio=None)
    if not whiten:
        return build.least_squares(regression, None, whiten)
    deviations, varies, freedom = _deviations(design, matrix)
    if not varies.all():
        constant = ", ".join(np.array(matrix.names)[~varies][:10])
        raise DataError(
            f"{constant} does not change within firms, so a fixed effect absorbs it. Remove "
            "it, or use firm_effect='random'."
        )
    response = regression.response - matrix.offset
    deviation = response - _firm_means(design, response)
    demeaned = Matrix(deviations, matrix.names, role=f"{matrix.role} within firms")
    regression = replace(regression, response=deviation, matrix=demeaned)
    entry = build.least_squares(regression, design.weights, whiten)
    unit = _checked(entry.unit * np.sqrt(len(deviation) / freedom), deviation, matrix)
    return replace(
        entry,
        unit=unit,
        offset=entry.offset * entry.unit / unit,
        transform=np.asarray(entry.transform) * unit / entry.unit,
    )


def generalised(regression: Regression, design: Design) -> LinearPredictor:
    """Swamy and Arora's variances give the share of each firm's mean that is taken out."""
    assert design.panel is not None
    matrix, response = regression.matrix, regression.response - regression.matrix.offset
    sizes, freedom = (
        np.bincount(design.panel.firm)[design.panel.firm],
        _deviations(design, matrix)[2],
    )
    deviation = response - _firm_means(design, response)
    basis, means = matrix.basis, _firm_means(design, matrix.basis)
    inner = basis - means
    slopes = np.linalg.lstsq(inner.T @ inner, inner.T @ deviation, rcond=1e-11)[0]
    unit = np.linalg.norm(deviation - inner @ slopes) / np.sqrt(freedom)
    unit = _checked(unit, deviation, matrix)
    between = response - deviation
    between -= means @ np.linalg.lstsq(means.T @ means, means.T @ between, rcond=1e-11)[0]
    kept = (1 + sizes * max(np.mean(between**2) / unit**2 - np.mean(1 / sizes), 0)) ** -0.5
    root = 1 if design.weights is None else np.sqrt(design.weights)
    columns = (inner + kept[:, None] * means) * np.reshape(root, (-1, 1))
    whitening = np.linalg.inv(np.linalg.cholesky(columns.T @ columns / len(sizes)).T)
    target = (deviation + kept * (response - deviation)) * root
    fitted = whitening @ (whitening.T @ (columns.T @ target)) / len(sizes)
    return replace(
        build.least_squares(regression, None, whiten=False),
        basis=(basis @ whitening).T,
        orthonormal=False,
        unit=unit,
        offset=(response - basis @ fitted) / -unit,
        transform=unit * matrix.to_coefficients @ np.triu(whitening),
        origin=matrix.to_coefficients @ fitted,
    )


def _checked(unit: float | np.floating, deviation: Array, matrix: Matrix) -> float:
    if not unit > _CONSTANT * deviation.std() or not np.ptp(deviation):
        raise DataError(f"Within firms {matrix.role} is a perfect fit, which leaves no noise.")
    return float(unit)


def constants(effect: FirmEffect, unit: float, rows: int) -> list[LinearPredictor]:
    """The effect's parameters without determinants."""
    part, entries = effect.persistent, []
    for key in effect.names:
        shape = part.shapes.get(key) if part else None
        owner = "a" if key == "sigma_a" else "p"
        role = Role.SCALE if shape is None else Role.LOCATION if shape.in_units else Role.SHAPE
        own = 1.0 if role is Role.SHAPE else unit
        entries.append(build.constant(key, role, owner, shape or build.VANISHING_SCALE, own, rows))
    return entries
