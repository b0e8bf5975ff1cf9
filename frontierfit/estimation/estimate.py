"""An estimate: a model's maxima, the covariance at the first, and its status."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frontierfit.errors import FrontierError, FrontierWarning
from frontierfit.estimation.covariance import Covariance, covariance, inflation
from frontierfit.estimation.sampling import Draws, sample
from frontierfit.estimation.search import search
from frontierfit.estimation.tolerances import FLAT
from frontierfit.models.constraints import Constraint, held, settles
from frontierfit.models.maximum import Diagnosis, Maximum
from frontierfit.models.model import Model
from frontierfit.parameters import Array

#: The effective sample size that places a score's quantiles to about a tenth of its deviation.
_ENOUGH_FOR_SCORES = 150


@dataclass(frozen=True, eq=False)
class Estimate:
    model: Model
    #: The estimate first.
    maxima: list[Maximum]
    vcov: str = "hessian"

    @classmethod
    def of(
        cls, model: Model, vcov: str = "hessian", start: Mapping[str, float] | None = None
    ) -> "Estimate":
        """Search for it, or climb from `start` alone."""
        point = None if start is None else starting_point(model, start)
        return cls(model, search(model.plan(), point), vcov)

    @property
    def best(self) -> Maximum:
        return self.maxima[0]

    @property
    def params(self) -> Array:
        return self.best.params

    @property
    def llf(self) -> float:
        return float(self.best.llf)

    @property
    def nparams(self) -> int:
        return self.best.dimensions

    @property
    def aic(self) -> float:
        return 2 * self.nparams - 2 * self.llf

    @property
    def bic(self) -> float:
        return float(self.nparams * np.log(self.model.sample.groups.count) - 2 * self.llf)

    @property
    def diagnosis(self) -> Diagnosis:
        return self.best.diagnosis

    @cached_property
    def covariance(self) -> Covariance:
        return covariance(self.best, self.vcov)

    @property
    def settled(self) -> list[str]:
        """The parameters that `fixed` or the equalities leave one value."""
        model = self.model
        equalities = [each for each in self.best.plan.constraints if each.equal]
        names = {name for each in equalities for name in each.names} - model.fixed.keys()
        alone = (Constraint.on_one(name, name, 0, 0) for name in sorted(names))
        known = [*equalities, *held(model.fixed)]
        return [
            *model.fixed,
            *(e.label for e in alone if settles(known, e, model.parameters.names)),
        ]

    @property
    def status(self) -> str:
        if self.best.kind != "interior":
            return "boundary"
        is_flat = self.covariance.flat.any() or self.diagnosis.unidentified.any()
        return "flat" if is_flat else "interior"

    @property
    def robust(self) -> bool:
        return self.vcov == "robust"

    @property
    def has_design_effect(self) -> bool:
        """Whether clusters or sampling weights keep a likelihood ratio from its usual scale."""
        sample = self.model.sample
        return self.robust and not (sample.weights is None and sample.clusters_under(True) is None)

    @cached_property
    def design_effects(self) -> dict[str, float]:
        """By how much they inflate each variance. The median stands in where one is missing."""
        names = self.model.parameters.names
        if not self.has_design_effect:
            return dict.fromkeys(names, 1.0)
        ratios = (self.covariance.std_errors / covariance(self.best, "hessian").std_errors) ** 2
        known = np.isfinite(ratios)
        ratios[~known] = np.median(ratios[known]) if known.any() else 1.0
        return dict(zip(names, ratios.tolist(), strict=True))

    @cached_property
    def coordinates_root(self) -> Array | None:
        """A root of the covariance in the search's coordinates, if all of them are regular."""
        best, (values, vectors) = self.best, np.linalg.eigh(self.best.information)
        is_regular = best.free.all() and not best.degenerate and best.nested_moves is None
        if not is_regular or values.min(initial=1) < FLAT:
            return None
        root = best.directions @ vectors / np.sqrt(values)
        return inflation(best) @ root if self.has_design_effect else root

    def posterior(self, count: int, wanted: float, seed: int | None) -> Draws:
        """`count` draws, with an effective size of `wanted`."""
        self.model.require("posterior")
        draws = sample(self, count, wanted, np.random.default_rng(seed))
        if not draws.converged:
            warnings.warn(
                "The posterior's sampler has not converged (effective sample size "
                f"{draws.effective_size:.0f}), so its intervals are rough. posterior(draws=4000) "
                "runs longer. Or simplify the model.",
                FrontierWarning,
                stacklevel=2,
            )
        return draws

    @cached_property
    def draws(self) -> Draws:
        """Those behind the default intervals of scores and ranks."""
        return self.posterior(1000, _ENOUGH_FOR_SCORES, 0)


def starting_point(model: Model, start: Mapping[str, float]) -> Array:
    """The user's values, as coefficients. What they leave out is as in the plan's first start."""
    given = model.parameters.expand(start, "start")
    holding = model.restrict(fixed=given)
    for name, value in model.fixed.items():
        if holding.fixed[name] != value:
            raise FrontierError(f"{name} is {value} in fixed= but {holding.fixed[name]} in start=.")
    plan = holding.plan()
    return plan.space.coefficients(next(plan.starts([])))
