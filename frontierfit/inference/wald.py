"""Wald tests of linear restrictions."""

import re
from collections.abc import Sequence

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints
from scipy import special

from frontierfit.errors import FormulaError, FrontierError, unknown
from frontierfit.estimation.estimate import Estimate
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.parameters import Array

_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def restrictions(text: str, names: Sequence[str]) -> tuple[Array, Array]:
    """R and r in R b = r. formulaic parses them once names and signs are in its own form."""
    places = {re.sub(r"\s", "", name): place for place, name in enumerate(names)}
    pattern = "|".join(re.escape(name) for name in sorted(places, key=len, reverse=True))
    plain = re.sub(
        rf"(?<![\w.])(?:{pattern})(?![\w.(\[:])",
        lambda found: f"_{places[found[0]]}_",
        re.sub(r"\s", "", text),
    )
    rest = re.sub(rf"_\d+_|{_NUMBER}", "", plain)
    if stray := re.search(r"[^-+*/=(),][^-+*/=,]*", rest):
        raise FormulaError(unknown("parameter", stray[0], names))
    plain = re.sub(
        _NUMBER,
        lambda found: np.format_float_positional(float(found[0]), trim="0"),
        _unchained(plain.replace("==", "=")),
    )
    plain = re.sub(
        r"(^|[=(,])([-+])", r"\g<1>0\2", re.sub(r"([*/])-(_\d+_|[\d.]+)", r"\1(-\2)", plain)
    )
    try:
        parsed = LinearConstraints.from_spec(plain, [f"_{place}_" for place in range(len(names))])
    except (FormulaicError, RuntimeError, ValueError, ZeroDivisionError) as error:
        raise FormulaError(
            f"{text!r} is not a set of linear restrictions, such as 'x1 + x2 = 1'."
        ) from error
    return parsed.constraint_matrix, parsed.constraint_values


def _unchained(text: str) -> str:
    """`a = b = 0` as `a = b, b = 0`. Names are in formulaic's form, so hold no comma."""
    return re.sub(r"=([^=,]*)(?==)", r"=\1,\1", text)


def wald(estimate: Estimate, hypotheses: str | Sequence[str]) -> HypothesisTest:
    text = hypotheses if isinstance(hypotheses, str) else ", ".join(hypotheses)
    table, covariance = estimate.model.parameters, estimate.covariance
    matrix, values = restrictions(text, table.names)
    used, names = matrix.any(axis=0), np.array(table.names)
    if (missing := used & covariance.missing).any():
        raise FrontierError(
            f"{', '.join(names[missing])} has no standard error (it is fixed, on a boundary, not "
            "identified or rests on too few clusters), so a Wald test does not apply."
        )
    sizes = np.linalg.norm(covariance.root[used], axis=1)
    if not len(matrix) or not used.any() or _lacks_rank(matrix[:, used] * sizes):
        raise FrontierError(
            f"The restrictions {text!r} are empty, or repeat or contradict each other."
        )
    root, df = matrix @ covariance.root, len(matrix)
    if _lacks_rank(root):
        raise FrontierError(f"There are too few clusters to test {df} restrictions at once.")
    errors = np.linalg.norm(root, axis=1)
    root, gap = root / errors[:, None], (matrix @ estimate.params - values) / errors
    statistic = float(gap @ np.linalg.solve(root @ root.T, gap))
    shaped = ", ".join(name for name in names[used] if not table.by_name[name].testable)
    note = shaped and f"The likelihood is far from quadratic in {shaped}: prefer lrtest."
    pvalue = float(special.chdtrc(df, statistic))
    return HypothesisTest(f"Wald test of {text}", statistic, pvalue, f"chi-square({df})", df, note)


def _lacks_rank(rows: Array) -> bool:
    lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return bool(np.linalg.svd(rows / lengths, compute_uv=False)[len(rows) - 1 :].sum() < 1e-7)
