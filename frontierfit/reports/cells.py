"""What a table of fits shows, whatever its format."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.analysis import effects
from frontierfit.analysis.elasticities import SUM, elasticities
from frontierfit.analysis.least_squares import least_squares_table
from frontierfit.analysis.notes import on_status
from frontierfit.analysis.roles import named as named_roles
from frontierfit.analysis.scores import mean_efficiency
from frontierfit.analysis.technology import RETURNS, TECHNICAL_CHANGE
from frontierfit.errors import FrontierError, choice
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.reports.coefficients import marked_coefficients, sections, shown_constraints
from frontierfit.reports.technology import Technology

_LABELS = {
    SUM: "Sum of elasticities",
    RETURNS: "Returns to scale",
    TECHNICAL_CHANGE: "Technical change",
}
_STARS = (0.1, 0.05, 0.01)
#: The sections that stand last, in this order.
_LAST = ("elasticities", "effects", "model", "fit")


class Cell(NamedTuple):
    text: str = ""
    stars: str = ""
    #: A standard error, or the reason for none.
    below: str = ""


Column = dict[tuple[str, str], Cell]


class Layout(NamedTuple):
    """The options of `table` that choose its content."""

    digits: int
    stars: bool
    ols: bool
    elasticities: bool | Mapping[str, Any]
    marginal_effects: bool


def cells(named: dict[str, Estimate], layout: Layout) -> pd.DataFrame:
    """Rows by section and name."""
    columns: dict[str, Column] = {}
    if layout.ols:
        columns["Least squares"] = _least_squares(next(iter(named.values())), layout)
    for label, estimate in named.items():
        for group, column in _columns(estimate, layout).items():
            heading = " ".join(filter(None, [str(label), group]))
            if heading in columns:
                raise FrontierError(f"Two columns would be headed {heading!r}. Rename a fit.")
            columns[heading] = column
    ordered = sorted(columns.values(), key=len, reverse=True) if layout.ols else columns.values()
    keys = list(dict.fromkeys(key for column in ordered for key in column))
    order = [*(section for section, _ in keys if section not in _LAST), *_LAST]
    keys.sort(key=lambda key: order.index(key[0]))
    found = {
        name: pd.Series([each.get(key, Cell()) for key in keys]) for name, each in columns.items()
    }
    return pd.DataFrame(found).set_axis(pd.MultiIndex.from_tuples(keys))


def _least_squares(estimate: Estimate, layout: Layout) -> Column:
    rows = least_squares_table(estimate).iterrows()
    column = {("Frontier", name): _cell(row, layout) for name, row in rows}
    shared = ("N", "Firms", "Standard errors")
    return column | {key: cell for key, cell in _about(estimate).items() if key[1] in shared}


def _columns(estimate: Estimate, layout: Layout) -> dict[str, Column]:
    """One for each class. What a fit with classes has once is in the first."""
    model, table = estimate.model, estimate.model.parameters
    columns: dict[str, Column] = {group: {} for group in table.groups or [""]}
    first = next(iter(columns.values()))
    rows = marked_coefficients(estimate).iterrows()
    for section, (name, row) in zip(sections(estimate), rows, strict=True):
        group, label = table.split(name)
        columns.get(group, first)[section, label] = _cell(row, layout)
    for group, column in columns.items():
        column.update((key, _cell(row, layout)) for key, row in _averages(estimate, group, layout))
    for name, value in model.figures(estimate.params).items():
        group, label = table.split(name)
        columns.get(group, first)["fit", label] = Cell(f"{value:.{layout.digits}f}")
    first.update(_about(estimate))
    return columns


def omitted(grid: pd.DataFrame, texts: Sequence[str]) -> np.ndarray:
    """Which rows are of a parameter with one of these texts in its name."""
    hidden = np.zeros(len(grid), dtype=bool)
    for text in texts:
        found = [section not in _LAST and text in name for section, name in grid.index]
        if not any(found):
            raise FrontierError(f"omit= has {text!r}, which is in no parameter's name.")
        hidden |= found
    return hidden


def _averages(
    estimate: Estimate, group: str, layout: Layout
) -> Iterator[tuple[tuple[str, str], pd.Series]]:
    """Those of one class, as if it held every row, or without a `group` those of the whole fit."""
    if not (layout.elasticities or layout.marginal_effects):
        return
    components = frontiers_of(estimate.model, estimate.params)
    components = [part for part in components if part.name == group] or components
    if layout.elasticities:
        if isinstance(layout.elasticities, Mapping):
            for option in layout.elasticities:
                choice("option", option, ("inputs", "outputs", "prices", "time", "logs"))
            roles = named_roles(components[0].frontier, **layout.elasticities)
            table = Technology(estimate, roles, lambda _: components).elasticities(average=True)
        else:
            table = elasticities(estimate, components, average=True)
        for name, row in table.iterrows():
            yield ("elasticities", _LABELS.get(name, f"Elasticity: {name}")), row
    if layout.marginal_effects and effects.has_determinants(components):
        table = effects.marginal_effects(estimate, components)
        table["p_value"] = 2 * special.ndtr(-np.abs(table["estimate"] / table["std_error"]))
        yield from ((("effects", f"Effect on E[u]: {name}"), row) for name, row in table.iterrows())


def _cell(row: pd.Series, layout: Layout) -> Cell:
    def number(value: float) -> str:
        vanishes = layout.digits > 0 and 0 < abs(value) < 0.5 * 10.0**-layout.digits
        return (
            "" if np.isnan(value) else f"{value:.1e}" if vanishes else f"{value:.{layout.digits}f}"
        )

    if mark := row.get("mark"):
        # On a boundary it can be 0, or the point at which the search stops short of infinity.
        value = row["estimate"]
        return Cell(f"{value:g}" if value == 0 or abs(value) >= 1e5 else number(value), "", mark)
    if row["std_error"] == 0:
        return Cell(number(row["estimate"]), "", "constrained")
    count = sum(row.get("p_value", 1) < level for level in _STARS) if layout.stars else 0
    return Cell(number(row["estimate"]), "*" * count, number(row["std_error"]))


def _about(estimate: Estimate) -> Column:
    model, sample, about = estimate.model, estimate.model.sample, estimate.model.describe()
    flag = f" {about.footnote[0]}" if about.footnote else ""
    efficiency, clusters = (
        mean_efficiency(model, estimate.params),
        sample.clusters_under(estimate.robust),
    )
    kind = {"hessian": "conventional", "opg": "outer product"}.get(estimate.vcov, estimate.vcov)
    choices = {
        name.replace("_", " ").capitalize(): str(each) for name, each in about.choices.items()
    }
    fit = {
        "N": f"{sample.groups.count:,}",
        "Firms": f"{sample.groups.units:,}" if sample.is_panel else "",
        "Standard errors": kind if clusters is None else f"{clusters.max() + 1:,} clusters",
        "Log-likelihood": f"{estimate.llf:.2f}{flag}",
        "AIC": f"{estimate.aic:.2f}{flag}",
        "Mean efficiency": "" if np.isnan(efficiency) else f"{efficiency:.3f}",
        "Status": estimate.status,
    }
    choices |= {"Panel model": about.panel, "Constraints": shown_constraints(estimate)}
    parts = {"model": choices, "fit": fit}
    return {(part, k): Cell(text) for part, own in parts.items() for k, text in own.items() if text}


def notes(named: dict[str, Estimate], stars: bool) -> str:
    said = "Standard errors in parentheses."
    if stars:
        said += " " + ", ".join(f"{'*' * n} p < {level}" for n, level in enumerate(_STARS, 1))
        said += ". The errors' scales, shapes and copula parameters are not starred."
    if any(each.model.parameters.groups for each in named.values()):
        said += " Figures that only the first class shows are those of the whole fit."
    footnotes = {estimate.model.describe().footnote for estimate in named.values()}
    said += "".join(f" {mark} {text}" for mark, text in sorted(filter(None, footnotes)))
    for heading, estimate in named.items():
        if status := " ".join(on_status(estimate)):
            said += f" {heading}: {status}"
    return said
