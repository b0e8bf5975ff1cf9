"""The second step: a frontier over the groups', of which f is that of a row's own group.

stochastic (Huang, Huang and Liu 2014):   f = x'b + v - s u, and the gap ratio is that fit's te
envelope (Battese, Rao and O'Donnell 2004):   min Σ s (x'b - f), with no term below 0
maximum:   on each row, the best of all the groups' frontiers
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from frontierfit.analysis.scores import point_scores
from frontierfit.call import Scope
from frontierfit.errors import DataError, FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.formula.syntax import split_formula
from frontierfit.meta.first_step import FirstStep, Params
from frontierfit.meta.groups import naming
from frontierfit.models.constraints import Constraint
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.space import LEAST_NOISE
from frontierfit.models.frontier.time_effects import TRANSIENT
from frontierfit.options import prepare
from frontierfit.parameters import Array

#: The options of the groups' fits that hold for this step too.
_SHARED = ("data", "cost", "panel", "weights", "cluster", "vcov", "increasing", "decreasing")
_FAMILIES = ("inefficiency", "noise")


@dataclass(frozen=True, eq=False)
class Outcome:
    #: None if the metafrontier has no coefficients.
    estimate: Estimate | None
    #: For each of the user's rows.
    gap_ratio: Array
    notes: list[str]


@dataclass(frozen=True, eq=False)
class SecondStep:
    """It holds the model of all the groups' rows, and compares any parameters of the groups."""

    name: ClassVar[str]
    #: The options of `fit` that the method settles.
    settled: ClassVar[Mapping[str, str]] = {}

    first: FirstStep
    model: Frontier
    vcov: str

    @classmethod
    def of(
        cls,
        first: FirstStep,
        scope: Scope,
        options: Mapping[str, Any],
        own: Mapping[str, Any],
        rows: Array,
        constraints: list[Constraint],
    ) -> Self:
        """`constraints` are the groups' written ones, which hold if they are on the frontier."""
        kept = {k: options[k] for k in (*_SHARED, *_FAMILIES) if k in options}
        kept |= {"formula": split_formula(options["formula"])[0], "subset": rows}
        kept |= {"time_effect": TRANSIENT} if kept.get("panel") else {}
        job = prepare(scope, **{**kept, **cls.settled, **own})
        if not isinstance(model := job.model, Frontier) or model.design.population:
            raise FrontierError("meta= takes no classes and no selection.")
        terms = set(model.design.frontier.names)
        more = [each for each in constraints if terms.issuperset(each.names)]
        return cls(first, model.rebuilt(constraints=(*model.constraints, *more)), job.vcov)

    @property
    def phrase(self) -> str:
        """What the step is, for the summary."""
        return self.model.describe().phrase

    def __call__(self, params: Params) -> Outcome:
        raise NotImplementedError

    def _of_frontiers(self, params: Params) -> Frontier:
        """The model whose response is f."""
        response = self.first.frontier(params)[self.model.design.kept]
        design = replace(self.model.design, response=response)
        if design.frontier.spans(design.response - design.frontier.offset):
            raise DataError("The groups have the very same frontier, so there is no gap to fit.")
        return self.model.rebuilt(design)

    def _ratio(self, gaps: Array) -> Array:
        """From gaps in the units of the response, on the model's rows."""
        return self.model.design.align(np.exp(-gaps * self.model.to_natural_logs))


class Maximum(SecondStep):
    name = "maximum"
    phrase = "the best of the groups' frontiers on each row"

    def __call__(self, params: Params) -> Outcome:
        design, sign = self.model.design, self.model.distribution.sign
        frontiers: list[Array] = []
        for name, group in self.first.groups.items():
            with naming(name):
                frontiers.extend(group.frontiers_on(design.frontier, params[name]))
        own = self.first.frontier(params)[design.kept]
        gaps = np.max(sign * (np.array(frontiers) - own), axis=0, initial=0)
        return Outcome(None, self._ratio(gaps), [])


class Envelope(SecondStep):
    name = "envelope"
    phrase = "linear programme"
    # A linear programme gives the likeliest frontier under exponential u and no noise.
    settled: ClassVar = {"inefficiency": "exponential", "noise": "normal"}

    def __call__(self, params: Params) -> Outcome:
        from scipy.optimize import linprog  # slow to import

        model = self._of_frontiers(params)
        design, matrix, sign = model.design, model.design.frontier, model.distribution.sign
        rows, floors = [sign * matrix.basis], [sign * (design.response - matrix.offset)]
        for each in model.constraints:
            for side in (1, -1)[: 1 + each.equal]:
                rows.append(side * each.on(matrix.names) @ matrix.to_coefficients)
                floors.append(side * each.floors)
        cost = np.average(rows[0], axis=0, weights=design.weights)
        found = linprog(cost, -np.vstack(rows), -np.concatenate(floors), bounds=(None, None))
        if not found.success:
            raise DataError(f"No frontier of this form envelops the groups': {found.message}")
        gaps = np.maximum(rows[0] @ found.x - floors[0], 0)
        held = dict(zip(matrix.names, matrix.to_coefficients @ found.x, strict=True))
        held |= {
            "sigma_u": np.average(gaps, weights=design.weights),
            "sigma_v": LEAST_NOISE * model.unit,
        }
        return Outcome(Estimate.of(model.restrict(fixed=held)), self._ratio(gaps), [])


class Stochastic(SecondStep):
    name = "stochastic"

    def _error(self) -> float:
        """The typical standard error of f."""
        design = self.model.design
        variances = self.first.variances[design.kept]
        known = np.isfinite(variances)
        weights = known * (1 if design.weights is None else design.weights)
        return float(np.sqrt(weights[known] @ variances[known] / weights.sum()))

    def __call__(self, params: Params) -> Outcome:
        model = self._of_frontiers(params)
        estimate, notes = Estimate.of(model, self.vcov), []
        noise = model.typical_values(estimate.params)["sigma_v"]
        # Only skewness tells u from v, and the gaps of a few groups need not be skewed.
        is_mostly_noise = "sigma_v" in model.free_names and noise**2 > model.unit**2 / 2
        if is_mostly_noise and noise > (error := self._error()):
            found = "no gap" if estimate.diagnosis.no_inefficiency else "little gap"
            estimate = Estimate.of(model.restrict(fixed={"sigma_v": error}), self.vcov)
            notes.append(
                f"With sigma_v free the second step finds {found}, as it takes the groups' "
                f"differences for noise ({noise:.3g}). That noise can only be the error in their "
                f"frontiers, so sigma_v is held at its size, {error:.3g}."
            )
        if estimate.diagnosis.no_inefficiency:
            notes.append(
                "The second step finds no gap: its sigma_u is 0, so every gap ratio is 1. "
                "method='envelope' counts any difference between the frontiers as a gap."
            )
        elif any(each.key == "sigma_v" for each in estimate.best.degenerate):
            notes.append("The second step finds no noise, so its frontier envelops the groups'.")
        elif estimate.best.degenerate:
            notes.append(f"The second step ends where {estimate.best.degenerate[0].what}.")
        return Outcome(estimate, model.scored.align(point_scores(model, estimate.params)[0]), notes)


METHODS = {step.name: step for step in (Stochastic, Envelope, Maximum)}
