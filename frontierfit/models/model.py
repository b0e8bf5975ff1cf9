"""The protocol of a model, whose log-likelihood is a sum over independent units:

log L = Σ_i w_i log L_i(coefficients).

The search, the covariance, intervals, tests, the bootstrap and the reports use nothing else.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.distributions.posterior import QUANTILES, Query
from frontierfit.errors import FrontierError
from frontierfit.models.constraints import Constraint
from frontierfit.models.plan import SearchPlan
from frontierfit.models.predictors import ParameterTable, Role
from frontierfit.models.sample import Sample
from frontierfit.models.space import SearchSpace
from frontierfit.numerics.quadrature import EXACT, ROUGH, Precision
from frontierfit.numerics.quantiles import SCORES, interpolated
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.model import Frontier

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
    "selection",
    "probit",
]
#: What a model may lack, such as one whose likelihood is no true density.
Lack: TypeAlias = Literal["posterior", "likelihood to test", "whole samples"]
#: Balances a central difference's truncation against its rounding.
_STEP = 1e-5
#: With more terms than this, as with many dummies, sampling the posterior takes minutes.
_MOST_SAMPLED = 100


def differenced(function: Callable[[Array], Array], point: Array) -> Array:
    """Central differences of a function, with one row for each coefficient."""
    steps = _STEP * np.eye(len(point))
    return np.array([function(point + e) - function(point - e) for e in steps]) / (2 * _STEP)


class Evaluation:
    """The likelihood at one point. Subclasses share work between these figures."""

    def __init__(self, model: "Model", coefficients: Array, precision: Precision) -> None:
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


@dataclass
class Restriction:
    """How many parameters a nested model loses, and which of them to a bound or irregularly."""

    df: int
    on_bound: list[str] = field(default_factory=list)
    irregular: list[str] = field(default_factory=list)


class NotNested(FrontierError):
    """Why one model is no restriction of another."""


@dataclass(frozen=True)
class Description:
    """A model in words, for the head of a report."""

    title: str
    formula: str = ""
    #: The choices that tell it from its rivals, by option, and the same as a phrase.
    choices: Mapping[str, Any] = field(default_factory=dict)
    phrase: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    cost: bool = False
    #: How a panel's u behaves over time.
    panel: str = ""
    #: If its likelihood cannot be ranked against every other: a table's mark and footnote.
    footnote: tuple[str, str] | None = None
    #: If that compares only with its own kind, of the same units: the error that says so.
    incomparable: str = ""


@dataclass(frozen=True)
class Component:
    """A frontier within a model, at its parameters, and each row's probability of lying on it."""

    name: str
    frontier: "Frontier"
    params: Array
    prior: Array
    posterior: Array
    #: From any parameters of the model to the frontier's.
    own: Callable[[Array], Array] = np.asarray


class Model:
    """A likelihood. Set `parameters` and `sample`, and define `loglikeobs`.

    That gives a fit, a summary, intervals and tests through `fit_model`. `simulate` and `resample`
    add the bootstrap. All else is optional. The manual's architecture page has an example.

    Methods take `coefficients`, which suit the search, or `params`, which are the user's:
    `parameters.report` turns the first into the second.
    """

    parameters: ParameterTable
    sample: Sample
    #: The parameters that are held, by name.
    fixed: Mapping[str, float] = {}

    @property
    def scored(self) -> Sample:
        """The rows that have a response, and so a score."""
        return self.sample.scored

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
        return type(self).hessian is not Model.hessian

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
    def chunks(self) -> Sequence["Model"]:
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

    def _without(self, features: Sequence[Feature]) -> "Model":
        raise FrontierError(f"This model has no {features[0]}.")

    def _holding(self, values: Mapping[str, float]) -> Self:
        held = copy(self)
        held.fixed = {**self.fixed, **values}
        return held

    @property
    def free_names(self) -> list[str]:
        return [name for name in self.parameters.names if name not in self.fixed]

    def restriction_to(self, small: "Model") -> Restriction:
        """What turns this model into `small`. It raises `NotNested` if nothing does."""
        if type(small) is not type(self) or small.parameters.names != self.parameters.names:
            raise NotNested("their parameters differ, where the smaller should hold some by fixed=")
        if not self.fixed.items() <= small.fixed.items():
            raise NotNested("the larger holds a parameter that the smaller does not")
        newly = {name: self.parameters.by_name[name].parameter for name in small.fixed}
        on_bound = [
            name
            for name, each in newly.items()
            if name not in self.fixed and each and small.fixed[name] in (each.lower, each.upper)
        ]
        return Restriction(len(small.fixed) - len(self.fixed), on_bound)

    # Other samples.

    def observed(self) -> dict[str, Array]:
        """The variables whose density this is, by name and row."""
        return {}

    def simulate(self, params: Array, generator: np.random.Generator) -> "Model":
        """The same model, of a sample that is drawn from it."""
        raise FrontierError("This model cannot draw samples: it has no `simulate`.")

    def resample(self, units: Array) -> "Model":
        """The same model, of these units. One that is listed twice counts as two."""
        raise FrontierError("This model cannot be resampled: it has no `resample`.")

    def adopt(self, drawn: "Model") -> "Model":
        """What `simulate` or `resample` returned, with this model's parameters and limits."""
        model = copy(drawn)
        model.fixed, model.parameters = self.fixed, self.parameters
        model.constraints = self.constraints
        return model

    def observing(self, other: "Model") -> "Model":
        """This model, of the sample that a model nested in it has drawn."""
        return self.adopt(other)

    def for_new_data(self, data: Any) -> "Model":
        """The same model on new rows, for their scores."""
        raise FrontierError("This model takes no new data.")

    def suspect_rows(self, params: Array) -> Iterator[Array]:
        """Sets of rows that stand far from the rest."""
        return iter(())

    def without_rows(self, rows: Array) -> "Model":
        """The same model, as if some of `suspect_rows` had never been there."""
        raise NotImplementedError

    def relabel(self, params: Array, like: Array) -> Array:
        """`params`, with interchangeable parts in the order in which `like` has them."""
        return params

    # Results.

    @cached_property
    def to_natural_logs(self) -> float:
        """One unit of the response, in natural logs."""
        return 1.0

    def predict(self, params: Array, data: Any = None) -> pd.Series:
        """The frontier on each of the user's rows, or on these."""
        raise FrontierError("This model has no frontier.")

    @property
    def has_efficiency(self) -> bool:
        return type(self).posterior is not Model.posterior

    def posterior(self, params: Array, query: Query) -> Array:
        """For each row, given the data: E u, E exp(-u), log E exp(u), u's mode, and its quantiles.

        u is in natural logs.
        """
        raise FrontierError("This model has no inefficiency to score.")

    def posteriors(self, params: Array, query: Query) -> dict[str, Array]:
        """`posterior` under "", and the same for any parts of the inefficiency by name."""
        return {"": self.posterior(params, query)}

    def draw_u(self, params: Array, generator: np.random.Generator, count: int) -> Array:
        """Joint draws of every row's u given the data, as (count, rows)."""
        return self._u_at(params, generator.standard_normal((count, self.scored.groups.count)))

    def _u_at(self, params: Array, scores: Array) -> Array:
        query = Query(special.ndtr(SCORES), precision=ROUGH)
        return interpolated(self.posterior(params, query)[:, QUANTILES], SCORES, scores)

    def frontiers(self, params: Array) -> list[Component]:
        """The frontiers over which elasticities, marginal effects and moments are averaged."""
        raise FrontierError("This model has no frontier.")

    def class_probabilities(self, params: Array, data: Any, prior: bool) -> pd.DataFrame:
        """Of each of several `frontiers`, on the user's rows or on these."""
        raise FrontierError("class_probabilities() needs classes= or fully_efficient=.")

    def derived(self, params: Array) -> dict[str, float]:
        """Functions of the parameters that reports show."""
        return {}

    @property
    def has_few_units(self) -> bool:
        """Whether an equation's terms are so many that the estimate's bias spoils intervals.

        A scale is biased by about terms / sqrt(2 rows) standard errors. For a firm's lasting parts
        the firms count, but only some of the terms.
        """
        table, groups = self.parameters, self.scored.groups
        terms = max((len(table[key].names) for key in table.having(Role.REGRESSION)), default=0)
        return terms <= _MOST_SAMPLED and terms**2 > min(groups.count / 5, groups.units * 0.7)

    def profiled(self) -> list[str]:
        """The parameters whose Wald intervals cover too rarely."""
        return [name for name, each in self.parameters.by_name.items() if not each.testable]

    def hypotheses(self) -> dict[str, tuple[Feature, ...]]:
        """The tests that a summary shows, each with the features that its null lacks."""
        return {}

    def vanishing_errors(self) -> dict[str, tuple[Feature, ...]]:
        """The errors that may be 0, each with the features that its null lacks."""
        return {}

    def describe(self) -> Description:
        return Description(type(self).__name__)

    def figures(self, params: Array) -> dict[str, float]:
        """Further figures of fit. Those of a group have its name as a prefix."""
        return {}

    def tables(self, params: Array, robust: bool) -> dict[str, pd.DataFrame]:
        """Further tables for the summary, by heading."""
        return {}

    def cautions(self) -> Iterator[str]:
        """Those of `notes` that the user should hear before a long search."""
        return iter(())

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        """What the user must know about these estimates and the data."""
        return iter(())
