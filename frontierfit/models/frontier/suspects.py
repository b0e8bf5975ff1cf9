"""Rows that stand so far from the rest that they may be mistakes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.distributions.convolution import convolve
from frontierfit.families.closed_form import Rows
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.model import Frontier

#: A value is suspect if it lies this many standard deviations from the other rows, and makes up
#: this share of its column's variance.
_FAR, _LARGE_SHARE = 5.0, 0.03
#: A code for missing values is on no more than this share of the rows.
_RARE = 0.2


def suspects(model: "Frontier", params: Array) -> Iterator[Array]:
    """Sets of rows, in the model's order."""
    table = model.natural.parameters
    columns = [column for each in table.entries if not each.constant for column in each.basis]
    distance, rows = max(map(_extreme, [*columns, *model.observed().values()]), key=lambda p: p[0])
    if distance > _FAR:
        yield rows
    # A row's own density, as if it shared its u with no other.
    logs = convolve(model.distribution, Rows(model.rows_at(params).values), ROUGH).log
    if np.median(logs) - logs.min() > np.log(len(logs)) + 3:
        yield np.array([logs.argmin()])
    yield from map(np.atleast_1d, outlying_residuals(model))  # the fit may have bent to them


def outlying_residuals(model: FrontierLikelihood) -> list[int]:
    """The row at either end of least squares' residuals, if it is far out. The further is first."""
    residuals = model.ols_residuals
    ends = sorted([residuals.argmin(), residuals.argmax()], key=lambda row: -abs(residuals[row]))
    return [int(row) for row in ends if abs(residuals[row]) > _FAR]


def _extreme(column: Array) -> tuple[float, Array]:
    """How far the rows at one end of a column lie from the rest, and which they are."""
    found = 0.0, np.zeros(0, dtype=int)
    for end in (column.min(), column.max()):
        at_end = column == end
        if at_end.mean() > _RARE or len(rest := column[~at_end]) < 2:
            continue
        gap = abs(end - rest.mean())
        is_dummy = rest.min() == rest.max()
        if not is_dummy and at_end.mean() * gap**2 > _LARGE_SHARE * column.var():
            found = max(found, (gap / rest.std(), np.flatnonzero(at_end)), key=lambda p: p[0])
    return found
