"""The results that a user passes to a test or a report."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.model import Model


@runtime_checkable
class Fitted(Protocol):
    """A `Result`."""

    estimate: Estimate


Several: TypeAlias = Mapping[str, Fitted] | Sequence[Fitted] | Fitted


def labelled(results: Several) -> dict[str, Estimate]:
    """Estimates by label. Those given without labels are numbered."""
    if isinstance(results, Mapping):
        named = dict(results)
    else:
        listed = results if isinstance(results, Iterable) else [results]
        named = {f"({number})": each for number, each in enumerate(listed, 1)}
    if not named or not all(isinstance(each, Fitted) for each in named.values()):
        raise FrontierError("Give a list of results, or a dict of them by label.")
    return {label: each.estimate for label, each in named.items()}


def same_units(one: Model, other: Model) -> bool:
    left, right = (np.asarray(each.sample.groups.first_rows) for each in (one, other))
    return np.array_equal(left, right)


def require_same_rows(one: Model, other: Model) -> None:
    """Likelihoods compare only if they are densities of the same observations."""
    reasons = one.describe().incomparable, other.describe().incomparable
    if any(reasons) and not (all(reasons) and same_units(one, other)):
        raise FrontierError(max(reasons))
    require_same_data(one, other)


def require_same_data(one: Model, other: Model) -> None:
    if one is not other and not (one.observed() and other.observed()):
        raise FrontierError("Give the model `observed`, to show that two fits share their data.")
    counts = one.sample.groups.count, other.sample.groups.count
    if counts[0] != counts[1]:
        raise FrontierError(
            f"The models do not share their rows: one uses {counts[0]} and the other {counts[1]}. "
            "Drop the rows with gaps first, and fit both again."
        )

    def observed(model: Model) -> np.ndarray:
        weights, ones = model.scored.row_weights, np.ones(model.scored.groups.count)
        columns = [ones if weights is None else weights, *model.observed().values()]
        return np.array(columns)[:, np.argsort(model.scored.positions)]

    left, right = observed(one), observed(other)
    if left.shape != right.shape or not np.allclose(left, right, rtol=1e-12, atol=0):
        raise FrontierError(
            "The models do not explain the same data: their rows, responses, weights or "
            "endogenous variables differ."
        )
