"""Plots of the efficiency scores."""

import numpy as np
import pandas as pd

from frontierfit.analysis.ranking import default_ranking
from frontierfit.analysis.scores import default_draws, enough_of, point_scores
from frontierfit.analysis.scores import efficiency as efficiency_table
from frontierfit.distributions.posterior import TE, interval_levels
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.models.model import Query
from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, LIGHT, Axes

_MOST_NAMES, _MOST_FIRMS, _MOST_POINTS = 60, 100, 2000


def efficiency(estimate: Estimate, ax: Axes) -> None:
    sample, te = estimate.model.scored, point_scores(estimate.model, estimate.params)[0]
    if estimate.diagnosis.no_inefficiency:
        style.histogram(ax, te, weights=sample.row_weights, range=(0, 1))
        style.say_no_inefficiency(ax)
    else:
        style.histogram(ax, te, weights=sample.row_weights)
    ax.axvline(sample.mean(te), color=ACCENT, linestyle="--", label=f"Mean {sample.mean(te):.3f}")
    style.finish(ax, "Efficiency", _axis(estimate), "Observations")


def ranking(estimate: Estimate, ax: Axes, level: float = 0.95) -> None:
    model, query = estimate.model, Query(interval_levels(level))
    if estimate.diagnosis.no_inefficiency:
        ax.text(0.5, 0.5, "No inefficiency is found,\nso there are no ranks.", ha="center")
        ax.set(xticks=[], yticks=[])
        style.finish(ax, "Ranked scores", "Rank", _axis(estimate))
        return
    if model.scored.is_panel:
        scores = default_ranking(estimate, level)
    else:
        scores = efficiency_table(
            model, estimate.params, query, enough_of(model, default_draws(estimate))
        ).dropna(subset="te")
    scores = scores.sort_values("te", ascending=False, kind="stable")
    places = style.spread_out(len(scores))
    shown, ranks, named = scores.iloc[places], places + 1, len(scores) <= _MOST_NAMES
    if shown["te_lower"].notna().any():
        bounds, label = (shown["te_lower"], shown["te_upper"]), f"{100 * level:g}% interval"
        if len(scores) <= 100:
            ax.vlines(ranks, *bounds, color=LIGHT, label=label)
        else:
            ax.fill_between(ranks, *bounds, step="mid", color=LIGHT, linewidth=0, label=label)
    ax.plot(ranks, shown["te"], "o" if len(scores) <= 100 else "-", color=DARK, markersize=3)
    if named:
        ax.set_xticks(
            ranks,
            [style.plain(each) for each in shown.index],
            rotation=90,
            size=min(10, 230 / len(shown)),
        )
    else:
        ax.locator_params(axis="x", nbins=5 if len(scores) < 50_000 else 3, integer=True)
        ax.xaxis.set_major_formatter("{x:,.0f}")
    style.finish(
        ax, "Ranked scores", f"{'Firm' if named else 'Rank'}, most efficient first", _axis(estimate)
    )


def time(estimate: Estimate, ax: Axes) -> None:
    sample, design = (
        estimate.model.scored,
        frontiers_of(estimate.model, estimate.params)[0].frontier.design,
    )
    panel, names = design.panel, design.specification.panel
    if panel is None or names is None:
        raise FrontierError("A plot over time needs a fit with panel=(firm, period).")
    parts = _parts(estimate)
    rows = pd.DataFrame({name or "te": sample.align(te)[design.kept] for name, te in parts.items()})
    rows = rows.assign(time=panel.time, firm=panel.firm)
    rows = rows.assign(weight=1 if design.weights is None else design.weights).sort_values("time")
    count = panel.firm.max() + 1
    firms = style.spread_out(count, _MOST_FIRMS)
    label = "Firms" if len(firms) == count else f"{len(firms)} of {count:,} firms"
    for _, firm in rows[rows["firm"].isin(firms)].groupby("firm"):
        ax.plot(firm["time"], firm["te"], color=LIGHT, linewidth=0.7, label=label)
        label = "_nolegend_"
    sums = rows.mul(rows["weight"], axis=0).groupby(rows["time"]).sum()
    means = sums.div(rows.groupby("time")["weight"].sum(), axis=0)
    ax.plot(means["te"], "o-", color=DARK, markersize=3, linewidth=2, label="Mean")
    for name, line in zip(filter(None, parts), ("--", ":"), strict=False):
        ax.plot(means[name], line, color=ACCENT, label=f"Mean {name}")

    times, first = np.unique(panel.time, return_index=True)
    style.period_ticks(ax, times, panel.period[first])
    _show_whole_range_if_constant(estimate, ax)
    room = 0.1 * (1 + len(parts)) * np.ptp(ax.get_ylim())  # for the legend's lines
    ax.set_ylim(bottom=ax.get_ylim()[0] - room)
    style.finish(ax, "Efficiency over time", names[1], _axis(estimate))


def persistence(estimate: Estimate, ax: Axes) -> None:
    parts, firms = _parts(estimate), estimate.model.scored.groups
    if "persistent" not in parts:
        raise FrontierError("A plot of persistent against transient efficiency needs persistent=.")
    shown = style.spread_out(firms.units, _MOST_POINTS)
    lasting, passing = (firms.mean(parts[name])[shown] for name in ("persistent", "transient"))
    ax.plot(lasting, passing, "o", color=DARK, markersize=3, alpha=0.7)
    if estimate.diagnosis.vanished:  # an axis would otherwise magnify rounding errors
        least = min(lasting.min(), passing.min(), 0.9) - 0.02
        ax.set(xlim=(least, 1.02), ylim=(least, 1.02))
    title = "Firms" if len(shown) == firms.units else f"{len(shown):,} of {firms.units:,} firms"
    style.finish(ax, title, "Persistent efficiency", "Mean transient efficiency")


def _axis(estimate: Estimate) -> str:
    return "Cost efficiency" if estimate.model.describe().cost else "Technical efficiency"


def _parts(estimate: Estimate) -> dict[str, np.ndarray]:
    summaries = estimate.model.posteriors(estimate.params, Query())
    return {name: each[:, TE].clip(0, 1) for name, each in summaries.items()}


def _show_whole_range_if_constant(estimate: Estimate, ax: Axes) -> None:
    if estimate.diagnosis.no_inefficiency:
        ax.set_ylim(0, 1.03)
        style.say_no_inefficiency(ax)
