"""Draw the pictures of docs/families.md: `python docs/examples/family_pictures.py [folder]`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import frontierfit as ff

BUILT_IN = ff.available().query("package == 'frontierfit'")


def names(kind):
    return BUILT_IN.loc[BUILT_IN["kind"] == kind, "name"].tolist()


def panels(count, columns, height):
    rows = count // columns
    figure = Figure(figsize=(10, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, sharex=True, sharey=True).ravel()


def marginals(kind, x, columns, top):
    figure, axes = panels(len(names(kind)), columns, 2.1)
    for name, axis in zip(names(kind), axes, strict=True):
        family = ff.family(kind, name)
        for shape in family.parameters:
            for value in sorted(shape.starting_values):
                axis.plot(x, family.pdf(x, value), label=f"{value:g}")
            axis.legend(title=shape.name, frameon=False, fontsize=8, title_fontsize=8)
        if not family.parameters:
            axis.plot(x, family.pdf(x))
        axis.set(title=name, ylim=(0, top))
    figure.supxlabel(f"{kind}, at scale 1")
    figure.supylabel("density")
    return figure


def copulas():
    shown = [*names("copula"), "clayton90", "clayton180", "clayton270", "folded_frank"]
    figure, axes = panels(len(shown), 5, 2.3)
    x, y = np.meshgrid(*[np.linspace(-2.8, 2.8, 141)] * 2)
    a, b, margins = stats.norm.cdf(x), stats.norm.cdf(y), stats.norm.pdf(x) * stats.norm.pdf(y)
    for name, axis in zip(shown, axes, strict=True):
        copula = ff.family("copula", name)
        theta = copula.with_tau(0.5 if copula.tau_range[1] > 0.01 else -0.5)
        density = copula.pdf(a, b, *theta) * margins
        axis.contourf(x, y, density, [0.01, 0.03, 0.06, 0.1, 0.15, 0.2], cmap="Blues", extend="max")
        axis.set_title(f"{name}\ntau = {copula.tau(*theta):.2f}", fontsize=10)
    figure.supxlabel("normal score of u")
    figure.supylabel("normal score of v")
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "images"
    figures = {
        "noises": marginals("noise", np.linspace(-5, 5, 401), 3, 0.8),
        "inefficiencies": marginals("inefficiency", np.linspace(0.005, 4, 400), 5, 1.6),
        "copulas": copulas(),
    }
    for name, figure in figures.items():
        figure.savefig(folder / f"families-{name}.png", dpi=100)
