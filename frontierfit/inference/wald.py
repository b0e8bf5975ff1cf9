"""Wald tests of linear restrictions."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.formula.relations import relations
from frontierfit.formula.specification import listed
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.parameters import Array


def wald(estimate: Estimate, hypotheses: str | Sequence[str]) -> HypothesisTest:
    text = ", ".join(listed(hypotheses, "hypotheses"))
    table, covariance = estimate.model.parameters, estimate.covariance
    found = relations(text, table.names)
    if not all(each.equal for each in found):
        raise FrontierError(
            "wald tests equalities. To test an inequality, fit with it in constraints=, and pass "
            "both fits to lrtest."
        )
    matrix = np.reshape([each.row for each in found], (-1, len(table.names)))
    values = np.array([each.floor for each in found])
    used, names = matrix.any(axis=0), np.array(table.names)
    if (missing := used & covariance.missing).any():
        raise FrontierError(
            f"{', '.join(names[missing])} has no standard error (it is fixed, constrained, on a "
            "boundary, not identified or rests on too few clusters), so a Wald test does not apply."
        )
    sizes = np.linalg.norm(covariance.root[used], axis=1)
    if not len(matrix) or not used.any() or _lacks_rank(matrix[:, used] * sizes):
        raise FrontierError(
            f"The restrictions {text!r} are empty, or repeat or contradict each other."
        )
    root, df = matrix @ covariance.root, len(matrix)
    if estimate.best.binding is not None and _is_pinned(matrix[:, used], covariance.root[used]):
        raise FrontierError(f"The fit's constraints settle {text!r}, or a part of it.")
    if _lacks_rank(root):
        raise FrontierError(f"There are too few clusters to test {df} restrictions at once.")
    errors = np.linalg.norm(root, axis=1)
    root, gap = root / errors[:, None], (matrix @ estimate.params - values) / errors
    statistic = float(gap @ np.linalg.solve(root @ root.T, gap))
    shaped = ", ".join(name for name in names[used] if not table.by_name[name].testable)
    note = shaped and f"The likelihood is far from quadratic in {shaped}: prefer lrtest."
    pvalue = float(special.chdtrc(df, statistic))
    return HypothesisTest(f"Wald test of {text}", statistic, pvalue, f"chi-square({df})", df, note)


def _is_pinned(rows: Array, root: Array) -> bool:
    """Whether a combination of the rows has no variance, though the parameters in it have."""
    sizes = np.linalg.norm(root, axis=1)
    combinations = np.linalg.qr((rows * sizes).T)[0].T @ (root / sizes[:, None])
    return bool(np.linalg.svd(combinations, compute_uv=False)[len(rows) - 1 :].sum() < 1e-7)


def _lacks_rank(rows: Array) -> bool:
    lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return bool(np.linalg.svd(rows / lengths, compute_uv=False)[len(rows) - 1 :].sum() < 1e-7)
