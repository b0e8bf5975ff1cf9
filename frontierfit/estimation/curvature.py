"""The Hessian at a maximum, by differencing the gradient."""

import numpy as np
from scipy.linalg import block_diag

from frontierfit.estimation.maxima import Maximum
from frontierfit.numerics.maximise import Objective
from frontierfit.numerics.quadrature import FINE
from frontierfit.parameters import Array

#: Across kinks only a wide step measures the mean curvature. This is in spreads of the error.
_WIDE = 0.2


def curvature_at(found: Maximum, objective: Objective) -> Array:
    """Minus the Hessian in the free coordinates. The others keep the curvature that they had."""
    chart, free = found.chart, found.free
    # The integral over u smooths the noise's kinks, but not those of the other errors.
    kinked = [
        error_term
        for error_term in chart.distribution.error_terms
        if error_term.kinked and (error_term.label or found.no_inefficiency)
    ]
    wide = chart.mask(*(error_term.residual for error_term in kinked)) & free
    narrow = free & ~wide
    # Steps along the principal axes keep each error in proportion to its own curvature.
    values, vectors = np.linalg.eigh(found.curvature[narrow][:, narrow])
    errors = np.maximum(np.abs(values), 1e-12) ** -0.5
    # A climb stalls where the surface is uneven, and there too only wide steps tell.
    uneven = found.ending == "stalled"
    lengths = (
        np.minimum(0.5 * errors, 0.1)
        if uneven
        else np.minimum(np.where(errors > 0.15, 0.03, 0.002) * errors, 0.02)
    )
    order = np.r_[np.flatnonzero(narrow), np.flatnonzero(wide)]
    axes = np.zeros((len(found.x), len(order)))
    axes[order] = block_diag(vectors, np.eye(wide.sum()))[: len(order), : len(order)]
    lengths = np.r_[lengths, np.full(wide.sum(), _WIDE)]
    central = np.r_[uneven | (errors > 0.15), np.ones(wide.sum(), dtype=bool)]

    here = objective(found.x, False).gradient
    room = np.minimum(found.x - chart.lower, chart.upper - found.x)
    changes = np.zeros(axes.shape)
    for column, (axis, length) in enumerate(zip(axes.T, lengths, strict=True)):
        length = min(length, 0.9 * np.nanmin(room / np.abs(axis)))
        behind = objective(found.x - length * axis, False).gradient if central[column] else here
        changes[:, column] = (behind - objective(found.x + length * axis, False).gradient) / (
            length * (1 + central[column])
        )
    measured = np.nan_to_num(axes.T @ changes)
    trust = np.r_[np.ones(narrow.sum()), np.full(wide.sum(), 1e-9)]
    measured = (measured * trust + (measured * trust).T) / (trust + trust[:, None])
    if (
        any(error_term.kinked for error_term in chart.distribution.error_terms)
        and uneven
        and _is_saddle(measured)
    ):
        measured = _secant_information(found, axes)
    return axes @ measured @ axes.T + np.diag(np.where(free, 0, np.abs(np.diag(found.curvature))))


def _is_saddle(curvature: Array) -> bool:
    return bool(np.linalg.eigvalsh(curvature).min(initial=0) < -1)


def _secant_information(found: Maximum, axes: Array) -> Array:
    """The outer product of scores that are taken over wide steps, and so span any cusp."""
    chart, model, places = found.chart, found.chart.model, np.flatnonzero(found.free)
    lengths = np.where(
        chart.mask(*(error_term.residual for error_term in chart.distribution.error_terms)),
        _WIDE,
        _WIDE / 10,
    )
    scores = []
    for place in places:
        step = lengths[place] * (np.arange(len(found.x)) == place)
        ends = np.clip([found.x - step, found.x + step], chart.lower, chart.upper)
        behind, ahead = (model.unit_logs(chart.coefficients(x), FINE) for x in ends)
        scores.append((ahead - behind) / np.ptp(ends[:, place]))
    along = axes[places].T @ np.nan_to_num(scores, posinf=0, neginf=0)
    return (along if model.weights is None else along * model.weights) @ along.T
