"""Figures derived from the parameters: the variance ratios, Kendall's tau, and skewness."""

import numpy as np

from frontierfit.assembly.law import Rows
from frontierfit.assembly.moments import composed_moments
from frontierfit.models.model import Model
from frontierfit.parameters import Array
from frontierfit.results import systems
from frontierfit.results.scores import rows_at

PARTS = ("inefficiency", "noise", "dependence", "total")
#: Where the law varies by row, moments are averaged over this many typical rows at most.
_TYPICAL_ROWS = 24


def typical_values(natural: Model, params: Array) -> dict[str, float]:
    """The law's parameters, averaged over the rows."""
    values = rows_at(natural, params).values
    return {name: float(np.mean(values[name])) for name in natural.law.parameters}


def derived(natural: Model, params: Array) -> dict[str, float]:
    """sigma², lambda and gamma from the mean squared scales, and the strength of each dependence."""
    law, values, typical = (
        natural.law,
        rows_at(natural, params).values,
        typical_values(natural, params),
    )
    u, v = (np.mean(np.square(values[name])) for name in ("sigma_u", "sigma_v"))
    found = {"sigma2": u + v, "lambda": np.sqrt(u / v), "gamma": u / (u + v)}
    for arm in law.arms:
        if arm.dependent or len(law.arms) == 1:
            name = "tau" if arm.label is None else f"tau.{arm.label}"
            found[name] = arm.copula.tau(*(typical[name] for name in arm.dependence))
    if natural.priced:
        found["returns_to_scale"] = params[natural.slices["e"]][1:].sum()
    return found | systems.dependence(law, typical)


def third_moment_parts(natural: Model, params: Array) -> Array:
    """The parts of the third central moment of e, averaged over the rows."""
    law, rows = natural.law, rows_at(natural, params)
    names = ["sigma_u", "sigma_v", *law.shapes, *law.noise.shapes, *law.noise.dependence]
    scales = np.array([rows.values[name] + np.zeros(rows.count) for name in names[:2]])
    total = np.zeros(3)
    for group in _alike(rows, names[2:]):
        shapes = {
            name: float(np.mean(np.broadcast_to(rows.values[name], rows.count)[group]))
            for name in names[2:]
        }
        # Each term is a product of powers of the two scales, so two ratios of scales give them all.
        one, two = (
            composed_moments(law, shapes | {"sigma_u": scale, "sigma_v": 1.0})
            for scale in (1.0, 2.0)
        )
        twice_in_u = two["dependence"] / 2 - one["dependence"]
        u, v = scales[:, group]
        mixed = twice_in_u * (u * u) @ v + (one["dependence"] - twice_in_u) * u @ (v * v)
        total += one["inefficiency"] * np.sum(u**3), one["noise"] * np.sum(v**3), mixed
    return np.append(total, total.sum()) / rows.count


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
