"""Figures derived from the parameters: the variance ratios, Kendall's tau, and skewness."""

import numpy as np

from frontierfit.distributions.joint import Rows
from frontierfit.distributions.moments import composed_moments
from frontierfit.models.model import Model
from frontierfit.parameters import Array
from frontierfit.results import systems
from frontierfit.results.scores import rows_at

PARTS = ("inefficiency", "noise", "dependence", "total")
#: Where the distribution varies by row, moments are averaged over this many typical rows at most.
_TYPICAL_ROWS = 24


def typical_values(natural: Model, params: Array) -> dict[str, float]:
    """The distribution's parameters, averaged over the rows."""
    values = rows_at(natural, params).values
    return {name: float(np.mean(values[name])) for name in natural.distribution.parameters}


def derived(natural: Model, params: Array) -> dict[str, float]:
    """sigma², lambda and gamma from the mean squared scales, and each dependence's strength."""
    distribution, values, typical = (
        natural.distribution,
        rows_at(natural, params).values,
        typical_values(natural, params),
    )
    u, v = (np.mean(np.square(values[name])) for name in ("sigma_u", "sigma_v"))
    found = {"sigma2": u + v, "lambda": np.sqrt(u / v), "gamma": u / (u + v)}
    for error_term in distribution.error_terms:
        if error_term.dependent or len(distribution.error_terms) == 1:
            name = "tau" if error_term.label is None else f"tau.{error_term.label}"
            found[name] = error_term.copula.tau(*(typical[name] for name in error_term.dependence))
    if natural.priced:
        found["returns_to_scale"] = params[natural.slices["e"]][1:].sum()
    return found | systems.dependence(distribution, typical)


def third_moment_parts(natural: Model, params: Array) -> Array:
    """The parts of the third central moment of e, in all the rows taken together."""
    distribution, rows = natural.distribution, rows_at(natural, params)
    names = [*distribution.shapes, *distribution.noise.shapes, *distribution.noise.dependence]
    u, v = (rows.values[name] + np.zeros(rows.count) for name in ("sigma_u", "sigma_v"))
    unit = {name: np.empty(rows.count) for name in ("mean", "var_u", "cov_uv", *PARTS, "u2v")}
    for group in _alike(rows, names):
        shapes = {name: float(np.mean((rows.values[name] + 0 * u)[group])) for name in names}
        # Each term is a product of powers of the two scales, so two ratios of scales give them all.
        one, two = (
            composed_moments(distribution, shapes | {"sigma_u": scale, "sigma_v": 1.0})
            for scale in (1.0, 2.0)
        )
        one["u2v"] = two["dependence"] / 2 - one["dependence"]
        for name, column in unit.items():
            column[group] = one[name]
    gap = u * unit["mean"] - np.mean(u * unit["mean"])
    dependence = (
        u
        * v
        * (
            unit["u2v"] * (u - v)
            + unit["dependence"] * v
            - 6 * distribution.sign * gap * unit["cov_uv"]
        )
    )
    inefficiency = u**3 * unit["inefficiency"] + 3 * gap * u * u * unit["var_u"] + gap**3
    parts = np.mean([inefficiency, v**3 * unit["noise"], dependence], axis=1)
    return np.append(parts, parts.sum())


def _alike(rows: Rows, names: list[str]) -> list[Array]:
    """Groups of rows within which these values hardly differ."""
    varying = [rows.values[name] for name in names if np.ndim(rows.values[name])]
    if not varying:
        return [slice(None)]
    _, kinds = np.unique(varying, axis=1, return_inverse=True)
    if kinds.max() < _TYPICAL_ROWS:
        return [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]
    return np.array_split(np.argsort(kinds.ravel(), kind="stable"), _TYPICAL_ROWS)


def sample_third_moment(model: Model) -> float:
    """The third central moment of the residuals of least squares."""
    residuals = model.layout.values["e"]
    return float(np.mean((residuals - residuals.mean()) ** 3) * model.unit**3)
