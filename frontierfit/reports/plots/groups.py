"""The plot of a metafrontier's scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, GREY, Axes

_SCORES = {
    "te": ("Against its group", GREY, "o"),
    "gap_ratio": ("Gap ratio", ACCENT, "s"),
    "te_meta": ("Against the metafrontier", DARK, "D"),
}


def scores_by_group(scores: Mapping[Any, pd.DataFrame], ax: Axes) -> None:
    places = np.arange(len(scores))
    for shift, (name, (label, colour, marker)) in zip((-0.2, 0, 0.2), _SCORES.items(), strict=True):
        levels = [0.05, 0.25, 0.5, 0.75, 0.95]
        low, lower, median, upper, high = np.transpose(
            [e[name].quantile(levels) for e in scores.values()]
        )
        ax.vlines(places + shift, low, high, color=colour, linewidth=1)
        ax.vlines(places + shift, lower, upper, color=colour, linewidth=4)
        ax.plot(places + shift, median, marker, color=colour, markerfacecolor="white", label=label)
    ax.set_xticks(places, [style.plain(name) for name in scores])
    ax.set_xlim(-0.5, len(scores) - 0.5)
    ax.set_ylim(bottom=ax.get_ylim()[0] - 0.3 * np.ptp(ax.get_ylim()))  # room for the legend
    style.finish(ax, "Medians, with the middle 50% and 90% of rows", "Group", "Score")
