"""Equations beside the frontier, whose errors w join u in a vine. With h their joint density,

L_i = ∫ g(e_i + s u) h(u, w_i) du.

`first_stage` or `price_conditions` says what the equations are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from frontierfit.distributions.control_function import ControlFunction, has_control_function
from frontierfit.distributions.error_term import GivenU
from frontierfit.distributions.integral import Integral
from frontierfit.distributions.moments import joint_grid
from frontierfit.errors import FrontierError
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.piece import Piece
from frontierfit.models.likelihood import Lack
from frontierfit.models.model import Description
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array

_NO_DENSITY = "(a)", "This is not a true likelihood, and cannot be ranked against the others."


@dataclass(frozen=True)
class Equations(Piece):
    def check(self, model: Frontier) -> None:
        distribution = model.distribution
        if not model.has_fixed_effects:
            return
        if not has_control_function(distribution):
            raise FrontierError(
                "With firm_effect='fixed' each equation has an effect of its own, and the within "
                "likelihood of such a system is defined only for copula='independence', "
                "structure='vine' and normal equation errors, with a noise that is normal or has "
                "correlated_noise=False. Use those, or firm_effect='random'."
            )
        keys = [*(error.scale for error in distribution.errors[1:]), *distribution.correlations]
        for key in keys + ["sigma_v"] * distribution.correlated_noise:
            if model.scored.groups.varies_within(model.parameters[key].basis.T, 1e-9):
                raise FrontierError(
                    "With firm_effect='fixed' the within likelihood of a system is defined only if "
                    f"{key} is the same on all of a firm's rows. Use each firm's mean of its "
                    "determinants, as in ave(z, firm)."
                )

    def lacks(self, model: Frontier, what: Lack) -> str | None:
        structure = model.distribution.structure
        return None if structure.proper else structure.lacks(what)

    def integral(self, integral: Integral) -> Integral:
        if has_control_function(integral.distribution):
            return ControlFunction(integral.distribution, integral.lasts, integral)
        return integral

    def derived(self, model: Frontier, params: Array) -> dict[str, float]:
        """corr(u, |w|) for each equation, and the correlations given u."""
        distribution, values = model.distribution, model.typical_values(params)
        figures = {}
        for error in distribution.errors[1:]:
            if error.dependent:
                u, w, weights = np.broadcast_arrays(*joint_grid(distribution, error, values))
                (uu, uw), (_, ww) = np.cov(u.ravel(), np.abs(w).ravel(), aweights=weights.ravel())
                figures[f"corr(u, |w.{error.label}|)"] = uw / np.sqrt(uu * ww)
        if distribution.structure.proper and len(distribution.correlations) > 1:
            own = np.eye(len(distribution.errors))
            loadings = own.copy()
            for name, (i, j) in reversed(distribution.correlations.items()):
                loadings[j] = values[name] * own[i] + np.sqrt(1 - values[name] ** 2) * loadings[j]
            for name, (i, j) in distribution.correlations.items():
                figures[name.replace("rho", "corr", 1)] = loadings[i] @ loadings[j]
        return figures

    def describe(self, model: Frontier, description: Description) -> Description:
        distribution = model.distribution
        phrase = f"{description.phrase}, {distribution.errors[1].marginal.name} equation errors, "
        phrase += f"{distribution.structure.name} structure"
        phrase += ", correlated noise" if distribution.correlated_noise else ""
        title = description.title.replace("frontier", "system")
        if not distribution.structure.proper:
            description = replace(description, footnote=_NO_DENSITY)
        return replace(description, title=title, phrase=phrase)

    def notes(self, model: Frontier, params: Array, robust: bool) -> Iterator[str]:
        if not (structure := model.distribution.structure).proper:
            yield (
                f"structure={structure.name!r} is not a true density: "
                f"{_negative_mass(model, params):.2%} of its mass is negative. Its likelihood "
                "flatters it and cannot be ranked against true ones, and its scores have no "
                "intervals."
            )


def _negative_mass(model: Frontier, params: Array) -> float:
    from scipy.stats import qmc  # slow to import

    distribution, values = model.distribution, model.typical_values(params)
    points = qmc.Sobol(len(distribution.errors), seed=0).random_base2(16).T
    a, conditionals = Probability.from_tails(points[0]), []
    for error, b in zip(distribution.errors, points, strict=True):
        shapes = (values[name] for name in error.shapes)
        z = error.marginal.quick_quantile(Probability.from_tails(b), *shapes)
        conditionals.append(GivenU(error, a, z, values))
    correlations = {edge: values[name] for name, edge in distribution.correlations.items()}
    joint = distribution.structure(conditionals, correlations, points[0])
    return float(np.maximum(-np.asarray(joint.factor), 0).mean())
