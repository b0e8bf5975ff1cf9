"""Plots of the efficiency scores."""

import numpy as np
import pandas as pd

from frontierfit.errors import FrontierError
from frontierfit.inference.comparison import point_scores
from frontierfit.reports.coefficients import has_no_inefficiency
from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, EFFICIENCY, LIGHT, Axes
from frontierfit.results.analysis import Analysis

_MOST_NAMES, _MOST_FIRMS, _MOST_PERIODS = 30, 100, 6


def efficiency(result: Analysis, ax: Axes) -> None:
    te = point_scores(result)["te"].dropna().to_numpy()
    if has_no_inefficiency(result):
        style.histogram(ax, te, range=(0, 1))
        style.say_no_inefficiency(ax)
    else:
        style.histogram(ax, te)
    ax.axvline(te.mean(), color=ACCENT, linestyle="--", label=f"Mean {te.mean():.3f}")
    style.finish(ax, "Efficiency", EFFICIENCY, "Observations")


def ranking(result: Analysis, ax: Axes, level: float = 0.95) -> None:
    scores = result.efficiency(level=level).dropna(subset="te")
    # Without inefficiency the scores differ by rounding alone, and their intervals give the order.
    scores = scores.sort_values("te_lower" if has_no_inefficiency(result) else "te", kind="stable")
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
        ax.set_xticks(ranks, [style.plain(each) for each in shown.index], rotation=90)
    else:
        ax.locator_params(axis="x", nbins=5 if len(scores) < 50_000 else 3, integer=True)
        ax.xaxis.set_major_formatter("{x:,.0f}")
    _show_whole_range_if_constant(result, ax)
    style.finish(ax, "Ranked scores", "" if named else "Rank, least efficient first", EFFICIENCY)


def time(result: Analysis, ax: Axes) -> None:
    design = result.estimate.design
    panel, names = design.panel, design.specification.panel
    if panel is None or names is None:
        raise FrontierError("A plot over time needs a fit with panel=(firm, period).")
    te = point_scores(result)["te"].to_numpy()[design.kept]
    rows = pd.DataFrame({"te": te, "time": panel.time, "firm": panel.firm}).sort_values("time")
    count = panel.firm.max() + 1
    firms = style.spread_out(count, _MOST_FIRMS)
    label = "Firms" if len(firms) == count else f"{len(firms)} of {count:,} firms"
    for _, firm in rows[rows["firm"].isin(firms)].groupby("firm"):
        ax.plot(firm["time"], firm["te"], color=LIGHT, linewidth=0.7, label=label)
        label = "_nolegend_"
    means = rows.groupby("time")["te"].mean()
    ax.plot(means.index, means, "o-", color=DARK, markersize=3, linewidth=2, label="Mean")

    times, first = np.unique(panel.time, return_index=True)
    step = -(-len(times) // _MOST_PERIODS)
    periods = pd.Series(panel.period[first[::step]]).convert_dtypes().astype(str)
    ax.set_xticks(times[::step], [style.plain(each) for each in periods])
    if periods.str.len().max() > 5:
        for text in ax.get_xticklabels():
            text.set(rotation=30, horizontalalignment="right")
    _show_whole_range_if_constant(result, ax)
    ax.set_ylim(bottom=ax.get_ylim()[0] - 0.15 * np.ptp(ax.get_ylim()))  # room for the legend
    style.finish(ax, "Efficiency over time", names[1], EFFICIENCY)


def _show_whole_range_if_constant(result: Analysis, ax: Axes) -> None:
    if has_no_inefficiency(result):
        ax.set_ylim(0, 1.03)
        style.say_no_inefficiency(ax)
