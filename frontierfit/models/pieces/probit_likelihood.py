"""The probit of who is selected: log L_i = log Φ(s_i z_i'g), with s = 1 if so and -1 if not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from frontierfit.distributions.error_term import SELECTION
from frontierfit.errors import DataError
from frontierfit.models.frontier.likelihood import FrontierLikelihood
from frontierfit.models.predictors import LinearPredictor
from frontierfit.numerics.box import Box
from frontierfit.numerics.maximise import Derivatives, climb
from frontierfit.numerics.region import Region
from frontierfit.numerics.special import normal_logpdf
from frontierfit.parameters import Array

#: Under separation the climb ends with some row's index beyond this.
_CERTAIN = 4.5


def logs_and_slopes(index: Array, signs: Array) -> tuple[Array, Array]:
    """Each row's log-likelihood, and its derivative in the index: the inverse Mills ratio."""
    logs = special.log_ndtr(signs * index)
    return logs, signs * np.exp(normal_logpdf(index) - logs)


def on_all_rows(model: FrontierLikelihood) -> tuple[LinearPredictor, Array]:
    """The probit's entry on the rows with a response and without, and each row's s."""
    sample, entry = model.sample, model.parameters[SELECTION]
    design = model.design.population
    if design is None or sample.seen is None:  # new rows, which were all selected
        return entry, np.ones(sample.groups.count)
    places = np.empty(len(design.index), dtype=int)
    places[design.kept] = np.arange(len(design.kept))
    matrix = design.determinants[SELECTION].take(places[sample.positions])
    basis = np.asarray(entry.transform).T @ matrix.values.T
    return replace(entry, basis=basis, offset=matrix.offset), np.where(sample.seen, 1.0, -1.0)


def estimate(entry: LinearPredictor, signs: Array, weights: Array | None) -> Array:
    """The coefficients at its own maximum."""
    weights = np.ones(len(signs)) if weights is None else weights

    def objective(x: Array, curvature: bool) -> Derivatives:
        logs, slopes = logs_and_slopes(index := entry.index(x), signs)
        information = (entry.basis * (weights * slopes * (slopes + index))) @ entry.basis.T
        return Derivatives(
            float(weights @ logs), entry.basis @ (weights * slopes), information, True
        )

    origin = np.zeros(len(entry.basis))
    top = climb(objective, origin, box := Box(origin - np.inf, origin + np.inf), 1e-9)
    assert top is not None
    if (signs * entry.index(top.x)).max() > _CERTAIN:
        _refuse_separation(entry, signs, box)
    return top.x


def _refuse_separation(entry: LinearPredictor, signs: Array, box: Box) -> None:
    """The likelihood has no maximum if a direction helps some rows and harms none."""

    def separates(terms: Sequence[int]) -> bool:
        rows = (entry.inverse_transform[:, terms].T @ entry.basis * signs).T
        rows = rows / np.abs(rows).mean(axis=0)
        rows, floors = np.vstack([rows, rows.mean(axis=0)]), np.append(0 * signs, 1e-3)
        region = Region(box.lower[terms], box.upper[terms], np.asarray, rows, floors, floors < 0)
        return region.nearest(np.zeros(len(terms))) is not None

    terms = list(range(len(entry.names)))
    if not separates(terms):
        return
    for term in terms[: entry.has_intercept - 1 if entry.has_intercept else None : -1]:
        rest = [each for each in terms if each != term]
        terms = rest if rest and separates(rest) else terms
    names = [entry.names[each].partition(".")[2] for each in terms if each >= entry.has_intercept]
    raise DataError(
        f"In selection=, some rows are separated perfectly by {', '.join(names)}, so the probit "
        "has no maximum. Remove such a term, or merge its levels."
    )
