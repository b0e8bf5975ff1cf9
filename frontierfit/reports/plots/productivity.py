"""The plot of productivity over time."""

import numpy as np
import pandas as pd

from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, GREY, LIGHT, Axes

_LINES = {
    "growth": ("Productivity", DARK, "o-"),
    "technical_change": ("Technology", ACCENT, "--"),
    "scale_change": ("Scale", GREY, "-."),
    "efficiency_change": ("Efficiency", DARK, ":"),
    "noise": ("Noise", LIGHT, "-"),
    "controls": ("Controls", GREY, ":"),
}


def indices(changes: pd.DataFrame, ax: Axes) -> None:
    """`changes` are in logs, by period. The first period has none."""
    levels, places = 100 * np.exp(changes.fillna(0).cumsum()), np.arange(len(changes))
    for name, (label, colour, line) in _LINES.items():
        if name == "controls" and not changes[name].any():
            continue
        ax.plot(places, levels[name], line, color=colour, markersize=3, label=label)
    first = style.period_ticks(ax, places, changes.index.to_numpy())
    style.finish(ax, "Productivity and its parts", changes.index.name, f"Index, {first} = 100")
