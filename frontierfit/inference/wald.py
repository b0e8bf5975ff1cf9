"""Wald tests of linear restrictions."""

import re
from collections.abc import Sequence

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints
from scipy import special

from frontierfit.errors import FormulaError, FrontierError, unknown
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.parameters import Array
from frontierfit.results.estimates import Estimates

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
        plain.replace("==", "="),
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


def wald(result: Estimates, hypotheses: str | Sequence[str]) -> HypothesisTest:
    text = hypotheses if isinstance(hypotheses, str) else ", ".join(hypotheses)
    matrix, values = restrictions(text, result.params.index.tolist())
    used = matrix.any(axis=0)
    if (missing := result.std_errors[used].isna()).any():
        raise FrontierError(
            f"{', '.join(missing.index[missing])} has no standard error (it is fixed, on a "
            "boundary or not identified), so a Wald test does not apply. Use lrtest."
        )
    matrix, gap = matrix[:, used], matrix @ result.params.to_numpy() - values
    variance = matrix @ result.cov.to_numpy()[used][:, used] @ matrix.T
    errors = np.sqrt(np.diag(variance))
    correlation = variance / np.outer(errors, errors)
    if not len(errors) or not errors.all() or np.linalg.matrix_rank(correlation) < len(errors):
        raise FrontierError(
            f"The restrictions {text!r} are empty, or repeat or contradict each other."
        )
    statistic, df = float(gap / errors @ np.linalg.solve(correlation, gap / errors)), len(errors)
    blocks = result.estimate.model.blocks
    shaped = [
        name for name in result.params.index[used] if name in blocks and not name.startswith("rho.")
    ]
    note = (
        f"The likelihood is far from quadratic in {', '.join(shaped)}: prefer lrtest."
        if shaped
        else ""
    )
    return HypothesisTest(
        f"Wald test of {text}",
        statistic,
        float(special.chdtrc(df, statistic)),
        f"chi-square({df})",
        df,
        note,
    )
