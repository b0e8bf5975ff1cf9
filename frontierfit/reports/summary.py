"""The summary of a fit, for a terminal and for Jupyter."""

import html
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from frontierfit.results.analysis import Analysis

_HEADINGS = {
    "estimate": "Estimate",
    "std_error": "Std. Error",
    "statistic": "z value",
    "p_value": "Pr(>|z|)",
}
_LABELS = {
    "sigma2": "sigma² = sigma_u² + sigma_v²",
    "lambda": "lambda = sigma_u / sigma_v",
    "gamma": "gamma = sigma_u² / sigma²",
    "tau": "Kendall's tau",
}
_WIDTH = 88


class Summary(str):
    """The summary's text. In Jupyter it shows as HTML."""

    markup: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.markup


def describe(result: Analysis) -> str:
    """The families, in a few words."""
    law = result.estimate.model.law
    words = [f"{law.inefficiency.name} inefficiency", f"{law.noise.marginal.name} noise"]
    copulas = " and ".join(dict.fromkeys(arm.copula.name for arm in law.arms[len(law.arms) > 1 :]))
    words.append(f"{copulas} copula")
    if len(law.arms) > 1:
        words += [f"{law.arms[1].marginal.name} equation errors", f"{law.structure.name} structure"]
    return ", ".join(words + ["correlated noise"] * law.correlated_noise)


def _facts(result: Analysis) -> dict[str, str]:
    estimate = result.estimate
    design, model, specification = estimate.design, estimate.model, estimate.design.specification
    dropped = len(design.index) - result.nobs
    facts = {"Formula": specification.formula, "Errors": describe(result)}
    if specification.prices or specification.equations:
        facts["Prices" if specification.prices else "Equations"] = ", ".join(
            specification.prices or specification.equations or ()
        )
    facts["Observations"] = f"{result.nobs}" + (
        f" ({dropped} dropped for missing values)" if dropped else ""
    )
    if model.starts is not None:
        facts["Panel"] = (
            f"{len(model.starts)} firms, {estimate.estimator.choices.time_effect or 'no'} time effect"
        )
    facts["Covariance"] = (
        result.vcov if design.cluster is None else f"robust, in {design.cluster.max() + 1} clusters"
    )
    if estimate.chart.fixed:
        facts["Fixed"] = ", ".join(estimate.chart.fixed)
    return facts | {
        "Log-likelihood": f"{result.llf:.4f}   AIC: {result.aic:.2f}   BIC: {result.bic:.2f}",
        "Mean efficiency": f"{result.mean_efficiency:.4f}",
        "Status": result.status,
    }


def _number(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.5f}" if value == 0 or 1e-3 <= abs(value) < 1e5 else f"{value:.3e}"


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    text = table[["estimate", "std_error"]].map(_number)
    if "p_value" in table and table["p_value"].notna().any():
        p = table["p_value"]
        text["statistic"] = table["statistic"].map("{:.2f}".format).where(p.notna(), "")
        text["p_value"] = p.map("{:.3g}".format).mask(p < 2e-16, "<2e-16").where(p.notna(), "")
        text[""] = np.select(
            [p < 0.001, p < 0.01, p < 0.05, p < 0.1], ["***", "** ", "*  ", ".  "], ""
        )
    return text.rename(columns=_HEADINGS).rename_axis(None)


def summary(result: Analysis, tests: Sequence[object] = ()) -> Summary:
    law, coefficients, terms = (
        result.estimate.model.law,
        result.coefficient_table(),
        len(result.coef),
    )
    title = f"Stochastic {'cost' if law.cost else 'production'} {'system' if len(law.arms) > 1 else 'frontier'}"
    sections = {
        "Frontier": _formatted(coefficients.iloc[:terms]),
        "Errors": _formatted(coefficients.iloc[terms:]),
        "Derived": _formatted(result.derived().rename(index=_LABELS)),
    }
    if result.estimate.design.equations:
        sections["First stage"] = result.first_stage().map("{:.4g}".format)
    facts, closing = _facts(result), [*map(str, tests), *(f"Note: {note}" for note in result.notes)]

    lines = [title, "", *(f"{name + ':':<17}{text}" for name, text in facts.items())]
    for heading, table in sections.items():
        lines += ["", f"{heading}:", *(line.rstrip() for line in table.to_string().splitlines())]
    lines += ["---", "Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]
    for paragraph in closing:
        lines += ["", textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False)]
    made = Summary("\n".join(lines))

    parts = [
        f"<h3>{title}</h3>",
        "<p>"
        + "<br>".join(f"<b>{name}:</b> {html.escape(text)}" for name, text in facts.items())
        + "</p>",
    ]
    parts += [f"<h4>{heading}</h4>{table.to_html(border=0)}" for heading, table in sections.items()]
    parts += [f"<p>{html.escape(paragraph)}</p>" for paragraph in closing]
    # These classes stop MathJax from reading a name with dollar signs as a formula.
    made.markup = f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
    return made
