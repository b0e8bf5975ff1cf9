"""What the plots share."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from frontierfit.parameters import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any

#: These differ in lightness too, so that they survive printing in grey.
DARK, LIGHT, ACCENT, GREY = "#1f4e79", "#a9c6e2", "#d55e00", "#808080"
_MOST_POINTS, _MOST_PERIODS = 500, 6


def plain(text: object) -> str:
    """The user's text, which matplotlib would read as maths between dollar signs."""
    return str(text).replace("$", r"\$")


def finish(ax: Axes, title: str, xlabel: str, ylabel: str) -> None:
    ax.set_title(plain(title), loc="left")
    ax.set(xlabel=plain(xlabel), ylabel=plain(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small", loc="best")


def histogram(ax: Axes, values: Array, density: bool = False, **options: Any) -> None:
    bins = int(np.clip(2 * len(values) ** 0.4, 8, 60))
    ax.hist(values, bins, density=density, color=LIGHT, edgecolor="white", linewidth=0.4, **options)


def period_ticks(ax: Axes, places: Array, periods: Array) -> str:
    """Label a few of the periods, and return the first one's label."""
    step = -(-len(places) // _MOST_PERIODS)
    labels = pd.Series(periods[::step]).convert_dtypes().astype(str)
    ax.set_xticks(places[::step], [plain(each) for each in labels])
    if labels.str.len().max() > 5:
        for text in ax.get_xticklabels():
            text.set(rotation=30, horizontalalignment="right")
    return str(labels[0])


def spread_out(count: int, most: int = _MOST_POINTS) -> Array:
    """Up to `most` evenly spaced positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def say_no_inefficiency(ax: Axes) -> None:
    text = "No inefficiency:\n$\\sigma_u = 0$"
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GREY)
