"""What systems share. With h the joint density of u and the equations' errors w,

L_i = ∫ g(e_i + s u) h(u, w_i) du.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from frontierfit.distributions.error_term import GivenU
from frontierfit.distributions.moments import joint_grid
from frontierfit.distributions.structures import AdditiveStructure, VineStructure
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.plan import FrontierPlan
from frontierfit.models.frontier.space import FrontierSpace
from frontierfit.models.model import Description
from frontierfit.models.system.joint_normal import JointNormalPlan, JointNormalStructure
from frontierfit.models.system.plan import SystemPlan
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array

STRUCTURES = {each.name: each for each in (VineStructure, AdditiveStructure, JointNormalStructure)}


class System(Frontier):
    """A subclass says what the equations are."""

    def _space(self) -> FrontierSpace:
        return FrontierSpace(self)

    def plan(self) -> FrontierPlan:
        jointly_normal = self.distribution.structure is JointNormalStructure
        return (JointNormalPlan if jointly_normal else SystemPlan)(self, self._space())

    def allocative_errors(self, params: Array) -> dict[str, Array]:
        values = self.rows_at(params).values
        return {str(each.label): values[each.residual] for each in self.distribution.errors[1:]}

    def derived(self, params: Array) -> dict[str, float]:
        """Also corr(u, |w|) for each equation, and the correlations given u."""
        distribution, values = self.distribution, self.typical_values(params)
        found = super().derived(params)
        for error in distribution.errors[1:]:
            if error.dependent:
                u, w, weights = np.broadcast_arrays(*joint_grid(distribution, error, values))
                (uu, uw), (_, ww) = np.cov(u.ravel(), np.abs(w).ravel(), aweights=weights.ravel())
                found[f"corr(u, |w.{error.label}|)"] = uw / np.sqrt(uu * ww)
        if distribution.structure.proper and len(distribution.correlations) > 1:
            own = np.eye(len(distribution.errors))
            loadings = own.copy()
            for name, (i, j) in reversed(distribution.correlations.items()):
                loadings[j] = values[name] * own[i] + np.sqrt(1 - values[name] ** 2) * loadings[j]
            for name, (i, j) in distribution.correlations.items():
                found[name.replace("rho", "corr", 1)] = loadings[i] @ loadings[j]
        return found

    def describe(self) -> Description:
        found, distribution = super().describe(), self.distribution
        phrase = f"{found.phrase}, {distribution.errors[1].marginal.name} equation errors, "
        phrase += f"{distribution.structure.name} structure"
        phrase += ", correlated noise" if distribution.correlated_noise else ""
        prices = [each.text for each in self.design.recipe.parts.prices]
        listed = {"Prices": prices, "Equations": self.design.specification.equations}
        facts = {**found.facts, **{name: ", ".join(each) for name, each in listed.items() if each}}
        title = found.title.replace("frontier", "system")
        return replace(found, title=title, phrase=phrase, facts=facts)

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        yield from super().notes(params, robust)
        if self.improper:
            yield (
                f"structure={self.distribution.structure.name!r} is not a true density: "
                f"{self._negative_mass(params):.2%} of its mass is negative. Its likelihood "
                "flatters it and cannot be ranked against true ones, and its scores have no "
                "intervals."
            )

    def _negative_mass(self, params: Array) -> float:
        from scipy.stats import qmc  # slow to import

        distribution, values = self.distribution, self.typical_values(params)
        points = qmc.Sobol(len(distribution.errors), seed=0).random_base2(16).T
        a, conditionals = Probability.from_tails(points[0]), []
        for error, b in zip(distribution.errors, points, strict=True):
            shapes = (values[name] for name in error.shapes)
            z = error.marginal.quick_quantile(Probability.from_tails(b), *shapes)
            conditionals.append(GivenU(error, a, z, values))
        correlations = {edge: values[name] for name, edge in distribution.correlations.items()}
        joint = distribution.structure(conditionals, correlations, points[0])
        return float(np.maximum(-np.asarray(joint.factor), 0).mean())
