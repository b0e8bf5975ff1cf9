"""The summary of a fit, for a terminal and for Jupyter."""

import html
import re
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from frontierfit.analysis.scores import mean_efficiency
from frontierfit.estimation.estimate import Estimate
from frontierfit.inference.likelihood_ratio import lrtest_without
from frontierfit.reports.coefficients import (
    marked_coefficients,
    sections,
    shown_constraints,
    shown_derived,
)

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
    "tau.selection": "Kendall's tau of the selection",
    "share_v": "Variance share: noise",
    "share_p": "Variance share: persistent",
    "share_a": "Variance share: firm effect",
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


def _facts(estimate: Estimate, figures: dict[str, float]) -> dict[str, str]:
    model, sample, about = estimate.model, estimate.model.sample, estimate.model.describe()
    clusters = sample.clusters_under(estimate.robust)
    left_out = {
        "dropped for missing values": len(sample.index) - sample.groups.count - sample.outside,
        "outside the subset": sample.outside,
    }
    absent = ", ".join(f"{count} {why}" for why, count in left_out.items() if count)
    efficiency = mean_efficiency(model, estimate.params)
    facts = {
        "Formula": about.formula,
        "Errors": about.phrase,
        **about.facts,
        "Constraints": shown_constraints(estimate),
        "Observations": f"{sample.groups.count}" + (f" ({absent})" if absent else ""),
        "Covariance": estimate.vcov
        + ("" if clusters is None else f", in {clusters.max() + 1} clusters"),
        "Weights": "" if sample.weights is None else "rescaled to mean 1",
        "Log-likelihood": f"{estimate.llf:.4f}   AIC: {estimate.aic:.2f}   BIC: {estimate.bic:.2f}",
        "Mean efficiency": "" if np.isnan(efficiency) else f"{efficiency:.4f}",
        **{k: f"{v:.4f}" for k, v in figures.items() if not model.parameters.split(k)[0]},
        "Status": estimate.status,
    }
    return {name: text for name, text in facts.items() if text}


def _omissions(estimate: Estimate) -> list[str]:
    return [
        f"Omitted from {role}, as other dummies or fixed effects span them: "
        f"{', '.join(map(_printable, names))}."
        for role, names in estimate.model.describe().omitted.items()
    ]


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


def _laid_out(estimate: Estimate, table: pd.DataFrame) -> pd.DataFrame:
    """A section as text. Groups, such as classes, stand side by side with one column each."""
    text = _formatted(table)
    groups, labels = zip(*map(estimate.model.parameters.split, text.index), strict=True)
    of_u = "transient" if estimate.model.describe().panel == "transient" else "lasting u"
    known = _LABELS | {"share_u": f"Variance share: {of_u}"}
    labels = tuple(known.get(label, label) for label in labels)
    if not all(groups):
        return text.set_axis(labels if not any(groups) else text.index)
    by_group = (
        _in_one_column(text)
        .set_axis(pd.MultiIndex.from_arrays([labels, groups]))
        .unstack(fill_value="")
    )
    return by_group.loc[list(dict.fromkeys(labels)), list(dict.fromkeys(groups))]


def side_by_side(estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """A column for each, or for each of its classes, and a row for each parameter."""
    columns: dict[str, dict[str, str]] = {}
    for heading, estimate in estimates.items():
        table = estimate.model.parameters
        for name, cell in _in_one_column(_formatted(marked_coefficients(estimate))).items():
            group, label = table.split(name)
            group = group or next(iter(table.groups), "")
            columns.setdefault(f"{heading} {group}".strip(), {})[label] = cell
    return pd.DataFrame(columns).rename(columns=_printable)


def _in_one_column(text: pd.DataFrame) -> pd.Series:
    errors = text["Std. Error"].str.replace(r"^([^(].*)", r"(\1)", regex=True)
    stars = text.get("", pd.Series("", text.index))
    return (
        text["Estimate"] + " " + errors.str.ljust(errors.str.len().max()) + " " + stars.str.ljust(3)
    )


def _sections(estimate: Estimate, figures: dict[str, float]) -> dict[str, pd.DataFrame]:
    tables = dict(
        list(marked_coefficients(estimate).groupby(np.array(sections(estimate)), sort=False))
    )
    tables["Derived"] = shown_derived(estimate)
    found = {heading: _laid_out(estimate, each) for heading, each in tables.items() if len(each)}
    figures = {k: v for k, v in figures.items() if estimate.model.parameters.split(k)[0]}
    if figures:
        found["Classes"] = _laid_out(
            estimate, pd.DataFrame({"estimate": figures, "std_error": np.nan})
        )
    for heading, table in estimate.model.tables(estimate.params, estimate.robust).items():
        found[heading] = table.map("{:.4g}".format).rename_axis(None)
    return found


def _as_text(
    title: str, facts: dict[str, str], sections: dict[str, pd.DataFrame], closing: list[str]
) -> str:
    lines = [title, "", *(f"{name + ':':<16} {text}" for name, text in facts.items())]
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
    parts = [f"<h3>{html.escape(title)}</h3>", f"<p>{listed}</p>"]
    parts += [f"<h4>{heading}</h4>{table.to_html(border=0)}" for heading, table in sections.items()]
    parts += [f"<p>{html.escape(paragraph)}</p>" for paragraph in (_CODES, *closing)]
    # These classes stop MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def summary(estimate: Estimate, notes: Sequence[str]) -> Summary:
    model = estimate.model
    tests = [
        str(lrtest_without(estimate, name, features, method="asymptotic"))
        for name, features in (
            {} if model.lacks("likelihood to test") else model.hypotheses()
        ).items()
    ]
    closing = [*_omissions(estimate), *tests, *(f"Note: {note}" for note in notes)]
    figures = model.figures(estimate.params)
    title, facts = model.describe().title, _facts(estimate, figures)
    return assembled(title, facts, _sections(estimate, figures), closing)


def assembled(
    title: str, facts: dict[str, str], sections: dict[str, pd.DataFrame], closing: list[str]
) -> Summary:
    made = Summary(_as_text(title, facts, sections, closing))
    made.markup = _as_html(title, facts, sections, closing)
    return made
