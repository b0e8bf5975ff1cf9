"""The entries of the table of parameters of a model with firm effects.

The unit is the standard deviation within firms. The frontier is whitened as generalised least
squares would see it, so that its coordinates are alike however much firms differ.
"""

from dataclasses import replace

import numpy as np

from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.errors import DataError
from frontierfit.formula import Design, Matrix
from frontierfit.formula.matrix import INTERCEPT
from frontierfit.models.frontier import build
from frontierfit.models.predictors import LinearPredictor, Role
from frontierfit.parameters import Array

#: Less than this share of a column's spread within firms is rounding, as in single precision.
_CONSTANT = 1e-6


def firm_means(design: Design, values: Array) -> Array:
    """Each column's mean over a firm's rows, on each of them."""
    assert design.panel is not None
    firm, sizes = design.panel.firm, np.bincount(design.panel.firm)
    means = np.array([np.bincount(firm, each) for each in np.atleast_2d(values.T)]).reshape(
        -1, len(sizes)
    )
    return (means / sizes).T[firm].reshape(values.shape)


def without_intercept(design: Design) -> Design:
    if not design.frontier.has_intercept:
        return design
    return replace(design, frontier=design.frontier.without([INTERCEPT]))


def regression(design: Design, effect: FirmEffect, whiten: bool) -> LinearPredictor:
    matrix, response = design.frontier, design.response - design.frontier.offset
    if not whiten:
        return build.regression("e", "", design.response, matrix, None, whiten)
    assert design.panel is not None
    sizes = np.bincount(design.panel.firm)[design.panel.firm]
    freedom = len(sizes) - design.panel.firm.max() - 1
    within = matrix.values - firm_means(design, matrix.values)
    varies = np.linalg.norm(within, axis=0) > _CONSTANT * np.sqrt(len(sizes)) * matrix.values.std(
        axis=0
    )
    if freedom <= varies.sum() + 2:
        raise DataError(
            "Too few firms are seen more than once to tell their lasting parts from the noise. "
            "Check the first column of panel=, or leave out firm_effect= and persistent=."
        )
    deviation = response - firm_means(design, response)
    if effect.kind == FIXED:
        if not varies.all():
            constant = ", ".join(np.array(matrix.names)[~varies][:10])
            raise DataError(
                f"{constant} does not change within firms, so a fixed effect absorbs it. Remove "
                "it, or use firm_effect='random'."
            )
        demeaned = Matrix(within, matrix.names, role="the frontier within firms")
        entry = build.regression("e", "", deviation, demeaned, design.weights, whiten)
        unit = _checked(entry.unit * np.sqrt(len(sizes) / freedom), deviation)
        return replace(
            entry,
            unit=unit,
            offset=entry.offset * entry.unit / unit,
            transform=np.asarray(entry.transform) * unit / entry.unit,
        )
    # Swamy and Arora's variances give the share of each firm's mean that is taken out.
    basis, means = matrix.basis, firm_means(design, matrix.basis)
    inner = basis - means
    slopes = np.linalg.lstsq(inner.T @ inner, inner.T @ deviation, rcond=1e-11)[0]
    unit = _checked(np.linalg.norm(deviation - inner @ slopes) / np.sqrt(freedom), deviation)
    between = response - deviation
    between -= means @ np.linalg.lstsq(means.T @ means, means.T @ between, rcond=1e-11)[0]
    kept = (1 + sizes * max(np.mean(between**2) / unit**2 - np.mean(1 / sizes), 0)) ** -0.5
    root = 1 if design.weights is None else np.sqrt(design.weights)
    columns = (inner + kept[:, None] * means) * np.reshape(root, (-1, 1))
    whitening = np.linalg.inv(np.linalg.cholesky(columns.T @ columns / len(sizes)).T)
    target = (deviation + kept * (response - deviation)) * root
    fitted = whitening @ (whitening.T @ (columns.T @ target)) / len(sizes)
    return replace(
        build.regression("e", "", design.response, matrix, None, False),
        basis=(basis @ whitening).T,
        unit=unit,
        offset=(response - basis @ fitted) / -unit,
        transform=unit * matrix.to_coefficients @ np.triu(whitening),
        origin=matrix.to_coefficients @ fitted,
    )


def _checked(unit: float, deviation: Array) -> float:
    if not unit > _CONSTANT * deviation.std() or not np.ptp(deviation):
        raise DataError("Within firms the frontier is a perfect fit, which leaves no noise.")
    return float(unit)


def constants(effect: FirmEffect, unit: float, rows: int) -> list[LinearPredictor]:
    """The effect's parameters without determinants."""
    part, found = effect.persistent, []
    for key in effect.names:
        shape, owner = part.shapes.get(key) if part else None, "a" if key == "sigma_a" else "p"
        role = Role.SCALE if shape is None else Role.LOCATION if shape.in_units else Role.SHAPE
        own = 1.0 if role is Role.SHAPE else unit
        found.append(build.constant(key, role, owner, shape or build.VANISHING_SCALE, own, rows))
    return found
