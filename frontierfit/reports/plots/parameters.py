"""Plots of what the parameters imply: skewness, dependence, and the likelihood's profile."""

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.analysis.parameters import profile_curve
from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import choice
from frontierfit.estimation.estimate import Estimate
from frontierfit.models.frontier.view import frontiers_of
from frontierfit.models.predictors import Role
from frontierfit.reports.coefficients import (
    marked_coefficients,
    shown_skewness,
)
from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, GREY, LIGHT, Axes

#: The probability inside each contour, and its shade.
_REGIONS = {0.95: "#e3edf6", 0.75: LIGHT, 0.5: "#5f93c3", 0.25: DARK}


def skewness(estimate: Estimate, ax: Axes) -> None:
    parts = shown_skewness(estimate)
    names = ["Inefficiency", "Noise", "Dependence", "Model total", "OLS residuals"]
    bars = ax.barh(names, parts, height=0.6, color=[LIGHT, LIGHT, LIGHT, DARK, ACCENT])
    ax.bar_label(bars, [f"{x:.2g}".replace("-", "\u2212") for x in parts], padding=3, size="small")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.65)
    ax.invert_yaxis()
    ax.locator_params(axis="x", nbins=4)
    style.finish(ax, "Sources of skewness", "Third central moment", "")


def joint(estimate: Estimate, ax: Axes, name: str | None = None) -> None:
    """Of the first frontier that has any inefficiency."""
    frontiers = frontiers_of(estimate.model, estimate.params)
    part = min(frontiers, key=lambda each: each.frontier.finds_no_inefficiency(each.params))
    distribution, values = part.frontier.distribution, part.frontier.typical_values(part.params)
    errors = {str(each.label): each for each in distribution.errors[1:]} | {"v": distribution.noise}
    name = choice("error", next(iter(errors)) if name is None else name, errors)
    error, family = errors[name], distribution.inefficiency
    if part.frontier.finds_no_inefficiency(part.params):
        ax.set(xticks=[], yticks=[])
        style.say_no_inefficiency(ax)
    else:
        of_u, shapes, theta = (
            [values[each] for each in keys]
            for keys in (distribution.shapes, error.shapes, error.dependence)
        )
        t_low, t_high = family.ppf(np.array([1e-4, 0.997]), *of_u)
        z_low, z_high = error.marginal.ppf(np.array([0.001, 0.999]), *shapes)
        t, z = np.linspace(t_low, t_high, 160)[None, :], np.linspace(z_low, z_high, 161)[:, None]
        roots, b = (
            distribution.structure.to_roots(family.cdf(t, *of_u)),
            error.marginal.cdf(z, *shapes),
        )
        copula = np.mean([error.copula.pdf(a, b, *theta) for a in roots], axis=0)
        density = copula * family.pdf(t, *of_u) * error.marginal.pdf(z, *shapes)

        heights = np.sort(density, axis=None)[::-1]
        inside = np.cumsum(heights) * (t[0, 1] - t[0, 0]) * (z[1, 0] - z[0, 0])
        u, w = values["sigma_u"] * t.ravel(), values[error.scale] * z.ravel()
        for mass, shade in _REGIONS.items():
            levels = [np.interp(mass, inside, heights), 2 * heights[0]]
            ax.contourf(u, w, density, levels, colors=[shade])
            ax.fill([], [], color=shade, label=f"{mass:.0%}")
        ax.set_xlim(0, 1.1 * u[-1])  # room for the legend
    title = f"Density of u and {'w' if error.label else 'v'}" + (part.name and f", {part.name}")
    ylabel = f"Error w of {name}, centred" if error.label else "Noise v"
    style.finish(ax, title, "Inefficiency u", ylabel)


def profile(
    estimate: Estimate, ax: Axes, name: str | None = None, level: float = 0.95, points: int = 21
) -> None:
    """By default, of the scale of u."""
    table, settled = estimate.model.parameters, estimate.settled
    if name is None:
        scales = [table[key].names[0] for key in table.having(Role.SCALE, owner="u")]
        name = min([*scales, *reversed(table.names)], key=lambda each: each in settled)
    z = special.ndtri(interval_levels(level)[1])
    values, llf = profile_curve(estimate, name, points)
    drop = estimate.design_effects[name] * z**2 / 2
    curve, best = pd.Series(llf, values), marked_coefficients(estimate)["estimate"][name]
    curve.loc[best] = estimate.llf
    curve = curve[np.isfinite(curve)].sort_index()
    ax.plot(curve.index, curve, color=DARK, linewidth=2)
    ax.plot(best, estimate.llf, "o", color=DARK, label="Estimate")
    ax.axhline(estimate.llf - drop, color=ACCENT, linestyle="--", label=f"{100 * level:g}% cut-off")
    ax.ticklabel_format(axis="y", useOffset=False)
    style.finish(ax, "Profile likelihood", name, "Log-likelihood")
