"""The second step: a frontier whose response is each row's group frontier, f.

stochastic (Huang, Huang and Liu 2014):   f = x'b + v - s u, and the gap ratio is that fit's te
envelope (Battese, Rao and O'Donnell 2004):   min Σ s (x'b - f), with no term below 0
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from frontierfit.analysis.scores import point_scores
from frontierfit.call import Scope
from frontierfit.errors import DataError, FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.formula.syntax import split_formula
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
    estimate: Estimate
    #: For each of the user's rows.
    gap_ratio: Array
    notes: list[str]


@dataclass(frozen=True, eq=False)
class SecondStep:
    """It holds the model of all the groups' rows, and fits it to any response."""

    model: Frontier
    vcov: str
    is_envelope: bool

    @classmethod
    def of(
        cls,
        scope: Scope,
        options: Mapping[str, Any],
        own: Mapping[str, Any],
        rows: Array,
        constraints: list[Constraint],
        is_envelope: bool,
    ) -> "SecondStep":
        """`constraints` are the groups' written ones, which hold if they are on the frontier."""
        kept = {k: options[k] for k in (*_SHARED, *_FAMILIES) if k in options}
        kept |= {"formula": split_formula(options["formula"])[0], "subset": rows}
        kept |= {"time_effect": TRANSIENT} if kept.get("panel") else {}
        # A linear programme gives the likeliest frontier under exponential u and no noise.
        kept |= {"inefficiency": "exponential", "noise": "normal"} if is_envelope else {}
        job = prepare(scope, **(kept | dict(own)))
        if not isinstance(model := job.model, Frontier) or model.full_sample is not model.sample:
            raise FrontierError("meta= takes no classes and no selection.")
        terms = set(model.design.frontier.names)
        more = [each for each in constraints if terms.issuperset(each.names)]
        return cls(model.rebuilt(constraints=(*model.constraints, *more)), job.vcov, is_envelope)

    def __call__(self, frontiers: Array, error: Callable[[], float]) -> Outcome:
        """`error` gives the typical standard error of the groups' `frontiers`."""
        design = replace(self.model.design, response=frontiers[self.model.design.kept])
        if design.frontier.spans(design.response - design.frontier.offset):
            raise DataError("The groups have the very same frontier, so there is no gap to fit.")
        model = self.model.rebuilt(design)
        return self._envelope(model) if self.is_envelope else self._stochastic(model, error)

    def _envelope(self, model: Frontier) -> Outcome:
        from scipy.optimize import linprog  # slow to import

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
        ratio = design.align(np.exp(-gaps * model.to_natural_logs))
        return Outcome(Estimate.of(model.restrict(fixed=held)), ratio, [])

    def _stochastic(self, model: Frontier, error: Callable[[], float]) -> Outcome:
        estimate, notes = Estimate.of(model, self.vcov), []
        noise = model.typical_values(estimate.params)["sigma_v"]
        # Only skewness tells u from v, and the gaps of a few groups need not be skewed.
        is_mostly_noise = "sigma_v" in model.free_names and noise**2 > model.unit**2 / 2
        if is_mostly_noise and noise > error():
            found = "no gap" if estimate.diagnosis.no_inefficiency else "little gap"
            estimate = Estimate.of(model.restrict(fixed={"sigma_v": error()}), self.vcov)
            notes.append(
                f"With sigma_v free the second step finds {found}, as it takes the groups' "
                f"differences for noise ({noise:.3g}). That noise can only be the error in their "
                f"frontiers, so sigma_v is held at its size, {error():.3g}."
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
        return Outcome(estimate, model.sample.align(point_scores(model, estimate.params)[0]), notes)
