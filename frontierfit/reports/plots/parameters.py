"""Plots of what the parameters imply: skewness, dependence, and the likelihood's profile."""

import numpy as np
from scipy import special

from frontierfit.distributions.posterior import interval_levels
from frontierfit.distributions.structures import JointNormalStructure
from frontierfit.reports.coefficients import (
    has_no_inefficiency,
    marked_coefficients,
    shown_skewness,
)
from frontierfit.reports.plots import style
from frontierfit.reports.plots.style import ACCENT, DARK, GREY, LIGHT, Axes
from frontierfit.results.analysis import Analysis
from frontierfit.results.derived import typical_values
from frontierfit.results.estimates import choice

#: The probability inside each contour, and its shade.
_REGIONS = {0.95: "#e3edf6", 0.75: LIGHT, 0.5: "#5f93c3", 0.25: DARK}


def skewness(result: Analysis, ax: Axes) -> None:
    parts = shown_skewness(result)
    names = ["Inefficiency", "Noise", "Dependence", "Model total", "OLS residuals"]
    bars = ax.barh(names, parts, height=0.6, color=[LIGHT, LIGHT, LIGHT, DARK, ACCENT])
    ax.bar_label(bars, [f"{x:.2g}".replace("-", "\u2212") for x in parts], padding=3, size="small")
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.4)
    ax.invert_yaxis()
    ax.locator_params(axis="x", nbins=4)
    style.finish(ax, "Sources of skewness", "Third central moment", "")


def joint(result: Analysis, ax: Axes, name: str | None = None) -> None:
    estimate = result.estimate
    distribution, values = (
        estimate.natural.distribution,
        typical_values(estimate.natural, estimate.params),
    )
    error_terms = {
        str(error_term.label): error_term for error_term in distribution.error_terms[1:]
    } | {"v": distribution.noise}
    name = choice("error", name or next(iter(error_terms)), list(error_terms))
    error_term = error_terms[name]
    if has_no_inefficiency(result):
        ax.set(xticks=[], yticks=[])
        style.say_no_inefficiency(ax)
    else:
        of_u, of_arm = (
            [values[each] for each in shapes] for shapes in (distribution.shapes, error_term.shapes)
        )
        t_low, t_high = distribution.inefficiency.ppf(np.array([1e-4, 0.997]), *of_u)
        z_low, z_high = error_term.marginal.ppf(np.array([0.001, 0.999]), *of_arm)
        t = np.linspace(t_low, t_high, 160)[None, :]
        z = np.linspace(z_low, z_high, 161)[:, None]
        a, b = distribution.inefficiency.cdf(t, *of_u), error_term.marginal.cdf(z, *of_arm)
        # If jointly normal, the copula is that of u*, whose absolute value is u.
        sides = (
            [(1 + a) / 2, (1 - a) / 2] if distribution.structure is JointNormalStructure else [a]
        )
        theta = [values[each] for each in error_term.dependence]
        copula = sum(error_term.copula.pdf(side, b, *theta) for side in sides) / len(sides)
        density = (
            copula * distribution.inefficiency.pdf(t, *of_u) * error_term.marginal.pdf(z, *of_arm)
        )

        heights = np.sort(density, axis=None)[::-1]
        inside = np.cumsum(heights) * (t[0, 1] - t[0, 0]) * (z[1, 0] - z[0, 0])
        u, error = values["sigma_u"] * t.ravel(), values[error_term.scale] * z.ravel()
        for mass, shade in _REGIONS.items():
            levels = [np.interp(mass, inside, heights), 2 * heights[0]]
            ax.contourf(u, error, density, levels, colors=[shade])
            ax.fill([], [], color=shade, label=f"{mass:.0%}")
        ax.set_xlim(0, 1.1 * u[-1])  # room for the legend
    is_noise = error_term is distribution.noise
    ylabel = "Noise v" if is_noise else f"Error w of {name}, centred"
    style.finish(ax, f"Density of u and {'v' if is_noise else 'w'}", "Inefficiency u", ylabel)


def profile(
    result: Analysis, ax: Axes, name: str | None = None, level: float = 0.95, points: int = 21
) -> None:
    chart = result.estimate.chart
    name = name or (
        chart.names[chart.levels["sigma_u"]] if "sigma_u" in chart.levels else "sigma_u"
    )
    cutoff = result.llf - special.ndtri(interval_levels(level)[1]) ** 2 / 2
    curve, estimate = result.profile(name, points), marked_coefficients(result)["estimate"][name]
    curve.loc[estimate] = result.llf
    curve = curve[np.isfinite(curve)].sort_index()
    ax.plot(curve.index, curve, color=DARK, linewidth=2)
    ax.plot(estimate, result.llf, "o", color=DARK, label="Estimate")
    ax.axhline(cutoff, color=ACCENT, linestyle="--", label=f"{100 * level:g}% cut-off")
    ax.ticklabel_format(axis="y", useOffset=False)
    style.finish(ax, "Profile likelihood", name, "Log-likelihood")
