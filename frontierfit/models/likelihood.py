"""The protocol of a log-likelihood that is a sum over independent units:

log L = Σ_i w_i log L_i(coefficients).

The search, the covariance, profiles, the posterior's sampler and the bootstrap use nothing else.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.models.constraints import Constraint
from frontierfit.models.plan import SearchPlan
from frontierfit.models.predictors import ParameterTable
from frontierfit.models.sample import Sample
from frontierfit.models.space import SearchSpace
from frontierfit.numerics.quadrature import EXACT, Precision
from frontierfit.parameters import Array

#: What `restrict` can take out of a model. Without its "integral" a model has the nearest families
#: that have a closed form.
Feature: TypeAlias = Literal[
    "inefficiency",
    "dependence",
    "correlated noise",
    "determinants",
    "time effect",
    "integral",
    "transient inefficiency",
    "time-varying inefficiency",
    "persistent inefficiency",
    "firm effect",
    "selection dependence",
    "probit",
]
#: What a model may lack, such as one whose likelihood is no true density.
Lack: TypeAlias = Literal["posterior", "likelihood to test", "whole samples"]
#: Balances a central difference's truncation against its rounding.
_STEP = 1e-5


def differenced(function: Callable[[Array], Array], point: Array) -> Array:
    """Central differences of a function, with one row for each coefficient."""
    steps = _STEP * np.eye(len(point))
    return np.array([function(point + e) - function(point - e) for e in steps]) / (2 * _STEP)


class Evaluation:
    """The likelihood at one point. Subclasses share work between these figures."""

    def __init__(self, model: "Likelihood", coefficients: Array, precision: Precision) -> None:
        self.model, self.coefficients, self.precision = model, coefficients, precision

    @cached_property
    def loglikeobs(self) -> Array:
        return self.model.loglikeobs(self.coefficients, self.precision)

    @cached_property
    def score_obs(self) -> Array:
        return self.model.score_obs(self.coefficients, self.precision)

    def gradient(self, weights: Array | None) -> Array:
        return self.score_obs.sum(axis=1) if weights is None else self.score_obs @ weights

    def hessian(self, weights: Array | None) -> Array:
        return self.model.hessian(self.coefficients, weights)


class Likelihood:
    """`coefficients` suit the search. `parameters.report` turns them into the user's `params`."""

    parameters: ParameterTable
    sample: Sample
    #: The parameters that are held, by name.
    fixed: Mapping[str, float] = {}

    @cached_property
    def constraints(self) -> Sequence[Constraint]:
        """Linear equalities and inequalities that `params` must obey."""
        return ()

    # The likelihood.

    def loglikeobs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        """Each unit's log-likelihood, unweighted. `precision` is for models that integrate."""
        raise NotImplementedError

    def score_obs(self, coefficients: Array, precision: Precision = EXACT) -> Array:
        """The gradient of `loglikeobs`, as (coefficients, units). By default it is differenced."""
        return differenced(lambda at: self.loglikeobs(at, precision), coefficients)

    def hessian(self, coefficients: Array, weights: Array | None) -> Array:
        """The Hessian of the weighted sum of `loglikeobs`, for a likelihood in closed form."""
        raise NotImplementedError

    @property
    def has_hessian(self) -> bool:
        return type(self).hessian is not Likelihood.hessian

    def lacks(self, what: Lack) -> str | None:
        """Why this model has no such thing, if it has none."""
        return None

    def require(self, what: Lack) -> None:
        if reason := self.lacks(what):
            raise FrontierError(reason)

    def evaluator(self, precision: Precision) -> Callable[[Array], Evaluation]:
        """A function for a run of nearby points, which may reuse its work from one to the next."""
        return lambda coefficients: Evaluation(self, coefficients, precision)

    def llf(self, coefficients: Array, precision: Precision = EXACT) -> float:
        """The log-likelihood."""
        logs, weights = self.loglikeobs(coefficients, precision), self.sample.weights
        return float(logs.sum() if weights is None else weights @ logs)

    def llfs(self, points: Array, precision: Precision) -> Array:
        """The log-likelihood at each row of coefficients, for a sampler."""
        return np.array([self.llf(each, precision) for each in points])

    @property
    def chunks(self) -> Sequence[Self]:
        """Models of consecutive units, if evaluating these in turn is quicker."""
        return [self]

    # The search, and nested models.

    def plan(self) -> SearchPlan:
        """How to look for the maxima."""
        return SearchPlan(self, SearchSpace(self.parameters, self.fixed))

    def restrict(self, *features: Feature, fixed: Mapping[str, float] | None = None) -> Any:
        """The nested model that lacks these features, and also holds these parameters."""
        model = self._without(features) if features else self
        return model._holding(model.parameters.expand(fixed, "fixed")) if fixed else model

    def _without(self, features: Sequence[Feature]) -> "Likelihood":
        raise FrontierError(f"This model has no {features[0]}.")

    def _holding(self, values: Mapping[str, float]) -> Self:
        held = copy(self)
        held.fixed = {**self.fixed, **values}
        return held

    @property
    def free_names(self) -> list[str]:
        return [name for name in self.parameters.names if name not in self.fixed]

    def relabel(self, params: Array, like: Array) -> Array:
        """`params`, with interchangeable parts in the order in which `like` has them."""
        return params

    # Other samples.

    def observed(self) -> dict[str, Array]:
        """The variables whose density this is, by name and row."""
        return {}

    def simulate(self, params: Array, generator: np.random.Generator) -> Any:
        """The same model, of a sample that is drawn from it."""
        raise FrontierError("This model cannot draw samples: it has no `simulate`.")

    def resample(self, units: Array) -> Any:
        """The same model, of these units. One that is listed twice counts as two."""
        raise FrontierError("This model cannot be resampled: it has no `resample`.")

    def adopt(self, drawn: Any) -> Any:
        """What `simulate` or `resample` returned, with this model's parameters and limits."""
        model = copy(drawn)
        model.fixed, model.parameters = self.fixed, self.parameters
        model.constraints = self.constraints
        return model
