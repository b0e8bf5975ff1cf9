"""Hausman's test of random against fixed effects."""

import numpy as np
from scipy import special

from frontierfit.errors import FrontierError
from frontierfit.estimation.covariance import influence
from frontierfit.estimation.estimate import Estimate
from frontierfit.inference.fitted import Fitted, require_same_data, same_units
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.models.constraints import held
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.numerics.region import row_and_null_space
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array


@quiet
def hausman(first: Fitted, second: Fitted) -> HypothesisTest:
    """Test that firms' effects are unrelated to the regressors, from a fixed and a random fit.

    It compares the slopes of the terms whose means differ between firms. The variance of their
    difference comes from each firm's influence on both fits, so it is never negative, and it
    honours clusters and weights. What constraints or `fixed` settle in either fit is left out.

    Examples
    --------
    >>> import frontierfit as ff
    >>> data, options = ff.datasets.unlike_firms(), {"panel": ("firm", "year")}
    >>> kinds = ("fixed", "random")
    >>> fits = [ff.fit("log_y ~ log_x1 + log_x2", data, firm_effect=k, **options) for k in kinds]
    >>> ff.hausman(*fits).df
    2
    """
    estimates = [each.estimate for each in (first, second) if isinstance(each, Fitted)]
    estimates.sort(key=lambda estimate: not _has_fixed_effects(estimate))
    models = [each.model for each in estimates]
    if [*map(_has_fixed_effects, estimates)] != [True, False] or not same_units(*models):
        raise FrontierError(
            "hausman takes a fit with firm_effect='fixed' and one with 'random', of the same panel."
        )
    require_same_data(*models)
    sample, (within, levels) = (
        models[0].scored,
        (frontiers_of(e, f.params)[0].frontier for e, f in zip(models, estimates, strict=True)),
    )
    matrix = within.natural.parameters["e"]
    if missing := [name for name in matrix.names if name not in levels.design.frontier.names]:
        raise FrontierError(
            f"Only the fit with fixed effects has {missing[0]}. Give both the same."
        )
    # A trend in a balanced panel has one estimate under both, and would only add rounding.
    means = sample.groups.mean(matrix.basis)
    differs = means.std(axis=1) > 1e-6 * matrix.basis.std(axis=1)
    names = [name for name, keep in zip(matrix.names, differs, strict=True) if keep]
    settled = [_settled(each, names) for each in estimates]
    compared = row_and_null_space(np.vstack(settled))[1].T
    places = [[each.parameters.names.index(name) for name in names] for each in models]
    gap = np.subtract(*(e.params[own] for e, own in zip(estimates, places, strict=True)))
    pulls = np.subtract(*(influence(e.best)[own] for e, own in zip(estimates, places, strict=True)))
    root = sample.variance_root(compared @ pulls, robust=True)
    count, groups = root.shape
    if not 0 < count < groups - 1:
        raise FrontierError(
            f"The test compares {count} slopes, and has {groups} firms or clusters."
        )
    scale = np.linalg.norm(root, axis=1)
    statistic = float(
        np.sum(np.linalg.lstsq(root / scale[:, None], compared @ gap / scale)[0] ** 2)
    )
    # The variance is estimated from few firms, so the null is Hotelling's and not the chi-square.
    rest = groups - count
    pvalue = special.fdtrc(count, rest, statistic * rest / (count * (groups - 1)))
    null = f"Hotelling's T-squared({count}, {groups - 1})"
    note = ""
    if any(len(rows) + count < len(names) for rows in settled):
        note = "The fits' constraints differ, so a rejection may also be due to those."
    return HypothesisTest("Hausman's test", statistic, float(pvalue), null, count, note)


def _has_fixed_effects(estimate: Estimate) -> bool:
    components = frontiers_of(estimate.model, estimate.params)
    if len(components) > 1:
        raise FrontierError("hausman compares one frontier with another, and takes no classes.")
    return components[0].frontier.has_fixed_effects


def _settled(estimate: Estimate, names: list[str]) -> Array:
    """Rows that span the combinations of these parameters which the fit takes as known."""
    best, all_names = estimate.best, estimate.model.parameters.names
    known = held(estimate.model.fixed) + [
        constraint
        for constraint in best.plan.constraints
        if len(constraint.floors) == 1 and best.constraints["binding"][constraint.label]
    ]
    rows = np.reshape([constraint.on(all_names) for constraint in known], (-1, len(all_names)))
    free = row_and_null_space(rows / np.linalg.norm(rows, axis=1, keepdims=True))[1]
    return row_and_null_space(free[[all_names.index(name) for name in names]].T)[1].T
