"""The summary of a fit, for a terminal and for Jupyter."""

import html
import re
import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from frontierfit.reports.coefficients import marked_coefficients, shown_derived
from frontierfit.results.analysis import Analysis

_HEADINGS = {
    "estimate": "Estimate",
    "std_error": "Std. Error",
    "statistic": "z value",
    "p_value": "Pr(>|z|)",
}
_LABELS = {
    "sigma2": "sigma^2 = sigma_u^2 + sigma_v^2",
    "lambda": "lambda = sigma_u / sigma_v",
    "gamma": "gamma = sigma_u^2 / sigma^2",
    "tau": "Kendall's tau",
}
_STARS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: "."}
_CODES = "Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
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
    distribution = result.estimate.model.distribution
    words = [
        f"{distribution.inefficiency.name} inefficiency",
        f"{distribution.noise.marginal.name} noise",
    ]
    copulas = " and ".join(
        dict.fromkeys(
            error_term.copula.name
            for error_term in distribution.error_terms[len(distribution.error_terms) > 1 :]
        )
    )
    words.append(f"{copulas} copula")
    if len(distribution.error_terms) > 1:
        words += [
            f"{distribution.error_terms[1].marginal.name} equation errors",
            f"{distribution.structure.name} structure",
        ]
    return ", ".join(words + ["correlated noise"] * distribution.correlated_noise)


def _facts(result: Analysis) -> dict[str, str]:
    estimate = result.estimate
    design, model, specification = estimate.design, estimate.model, estimate.design.specification
    dropped = len(design.index) - result.nobs
    facts = {"Formula": specification.formula, "Errors": describe(result)}
    sides = {**specification.determinants, "scaling": specification.scaling}
    if shown := [f"{name} ~ {side.lstrip('~ ')}" for name, side in sides.items() if side]:
        facts["Determinants"] = "; ".join(shown)
    if specification.prices or specification.equations:
        facts["Prices" if specification.prices else "Equations"] = ", ".join(
            specification.prices or specification.equations or ()
        )
    facts["Observations"] = f"{result.nobs}" + (
        f" ({dropped} dropped for missing values)" if dropped else ""
    )
    if model.starts is not None:
        effect = estimate.estimator.choices.time_effect or "no"
        facts["Panel"] = f"{len(model.starts)} firms, {effect} time effect"
    facts["Covariance"] = (
        result.vcov if design.cluster is None else f"robust, in {design.cluster.max() + 1} clusters"
    )
    if design.weights is not None:
        facts["Weights"] = "rescaled to mean 1"
    return facts | {
        "Log-likelihood": f"{result.llf:.4f}   AIC: {result.aic:.2f}   BIC: {result.bic:.2f}",
        "Mean efficiency": f"{result.mean_efficiency:.4f}",
        "Status": result.status,
    }


def _number(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value + 0.0:.5f}" if value == 0 or 1e-3 <= abs(value) < 1e5 else f"{value:.3e}"


def _printable(name: str) -> str:
    """A factor's level may hold a line break or a tab, which would break the table."""
    return re.sub(r"[\x00-\x1f]", lambda found: repr(found[0])[1:-1], name)


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    """The figures as text. A mark stands in for the standard error that a parameter lacks."""
    text = table[["estimate", "std_error"]].map(_number)
    if "mark" in table:
        text["std_error"] = text["std_error"].mask(table["mark"] != "", "(" + table["mark"] + ")")
    if "p_value" in table and table["p_value"].notna().any():
        p = table["p_value"]
        text["statistic"] = table["statistic"].map("{:.2f}".format).where(p.notna(), "")
        text["p_value"] = p.map("{:.3g}".format).mask(p < 2e-16, "<2e-16").where(p.notna(), "")
        text[""] = np.select([p < level for level in _STARS], list(_STARS.values()), "")
    return text.rename(index=_printable, columns=_HEADINGS).rename_axis(None)


def _sections(result: Analysis) -> dict[str, pd.DataFrame]:
    coefficients, terms = marked_coefficients(result), len(result.coef)
    sections = {
        "Frontier": _formatted(coefficients.iloc[:terms]),
        "Errors": _formatted(coefficients.iloc[terms:]),
        "Derived": _formatted(shown_derived(result).rename(index=_LABELS)),
    }
    if result.estimate.design.equations:
        sections["First stage"] = result.first_stage().map("{:.4g}".format).rename_axis(None)
    return sections


def _as_text(
    title: str, facts: dict[str, str], sections: dict[str, pd.DataFrame], closing: list[str]
) -> str:
    lines = [title, "", *(f"{name + ':':<17}{text}" for name, text in facts.items())]
    # One set of widths, so that the columns line up from section to section.
    stub = max(len(name) for heading, table in sections.items() for name in (heading, *table.index))
    widths: dict[str, int] = {}
    for table in sections.values():
        for name, cells in table.items():
            widths[name] = max(widths.get(name, 0), len(name), *map(len, cells))
    for heading, table in sections.items():
        lines.append("")
        for label, *cells in [(f"{heading}:", *table.columns), *table.itertuples(name=None)]:
            padded = (
                cell.rjust(widths[name] + 1) if name else cell
                for name, cell in zip(table.columns, cells, strict=True)
            )
            lines.append(" ".join([label.ljust(stub + 1), *padded]).rstrip())
    lines += ["---", _CODES]
    for paragraph in closing:
        lines += ["", textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False)]
    return "\n".join(lines)


def _as_html(
    title: str, facts: dict[str, str], sections: dict[str, pd.DataFrame], closing: list[str]
) -> str:
    listed = "<br>".join(f"<b>{name}:</b> {html.escape(text)}" for name, text in facts.items())
    parts = [f"<h3>{title}</h3>", f"<p>{listed}</p>"]
    parts += [f"<h4>{heading}</h4>{table.to_html(border=0)}" for heading, table in sections.items()]
    parts += [f"<p>{html.escape(paragraph)}</p>" for paragraph in (_CODES, *closing)]
    # These classes stop MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def summary(result: Analysis, tests: Sequence[object] = ()) -> Summary:
    distribution = result.estimate.model.distribution
    kind = "cost" if distribution.cost else "production"
    title = f"Stochastic {kind} {'system' if len(distribution.error_terms) > 1 else 'frontier'}"
    closing = [*map(str, tests), *(f"Note: {note}" for note in result.notes)]
    content = title, _facts(result), _sections(result), closing
    made = Summary(_as_text(*content))
    made.markup = _as_html(*content)
    return made
