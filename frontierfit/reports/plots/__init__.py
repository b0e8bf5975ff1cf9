"""Plots of a fit. matplotlib is imported when the first is drawn."""

import inspect
from collections.abc import Callable
from typing import Any

from frontierfit.errors import FrontierError, check_kind, choice, require, unknown
from frontierfit.estimation.estimate import Estimate
from frontierfit.progress import watched
from frontierfit.reports.plots import parameters, residuals, scores
from frontierfit.reports.plots.style import Axes

KINDS: dict[str, Callable[..., None]] = {
    "efficiency": scores.efficiency,
    "ranking": scores.ranking,
    "residuals": residuals.residuals,
    "qq": residuals.qq,
    "skewness": parameters.skewness,
    "joint": parameters.joint,
    "profile": parameters.profile,
    "time": scores.time,
    "persistence": scores.persistence,
}


@watched
def plot(estimate: Estimate, kind: str, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw one kind of plot, on new axes unless some are given."""
    draw = KINDS[choice("kind of plot", kind, list(KINDS))]
    known = list(inspect.signature(draw).parameters)[2:]
    for option in options.keys() - known:
        raise FrontierError(unknown(f"option of the {kind} plot", option, known))
    given = {option: value for option, value in options.items() if value is not None}
    return on_axes(lambda axes: draw(estimate, axes, **given), ax)


def on_axes(draw: Callable[[Axes], None], ax: Axes | None) -> Axes:
    if ax is not None:
        check_kind(ax, "ax", require("matplotlib.axes", "plot").Axes, "one of matplotlib's Axes")
        draw(ax)
        return ax
    pyplot = require("matplotlib.pyplot", "plot")
    figure, made = pyplot.subplots(figsize=(5, 3.6), layout="constrained")
    try:
        draw(made)
    except BaseException:
        pyplot.close(figure)  # or a notebook would show empty axes below the error
        raise
    return made


def overview(estimate: Estimate, figure: Any = None) -> Any:
    """Six plots: the scores above, and below them how well the model fits."""
    if figure is None:
        figure = require("matplotlib.pyplot", "plot").figure()
    figure.set(size_inches=(11, 6.4), layout_engine="constrained")
    third = "time" if estimate.model.scored.is_panel else "joint"
    kinds = ("efficiency", "ranking", third, "residuals", "qq", "skewness")
    for kind, ax in zip(kinds, figure.subplots(2, 3).flat, strict=True):
        plot(estimate, kind, ax)
    return figure
