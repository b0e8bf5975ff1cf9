"""A likelihood, with what tests, scores and reports may ask of it. All of that has a default."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.distributions.posterior import QUANTILES, Query
from frontierfit.errors import FrontierError
from frontierfit.models.likelihood import Feature, Likelihood
from frontierfit.models.sample import Sample
from frontierfit.numerics.quadrature import ROUGH
from frontierfit.numerics.quantiles import SCORES, interpolated
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.model import Frontier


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
    #: The redundant dummies, by the role of the matrix that leaves them out.
    omitted: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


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


class Model(Likelihood):
    """A likelihood. Set `parameters` and `sample`, and define `loglikeobs`.

    That gives a fit, a summary, intervals and tests through `fit_model`. `simulate` and `resample`
    add the bootstrap. All else is optional. The manual's page on plugins has an example.

    Methods take `coefficients`, which suit the search, or `params`, which are the user's:
    `parameters.report` turns the first into the second.
    """

    @property
    def scored(self) -> Sample:
        """The rows that have a response, and so a score."""
        return self.sample.scored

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

    # Scores and predictions. Elasticities, effects and plots go through `frontiers`.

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
        known = self.posterior(params, Query(special.ndtr(SCORES), precision=ROUGH))[:, QUANTILES]
        return interpolated(known, SCORES, generator.standard_normal((count, len(known))))

    def frontiers(self, params: Array) -> list[Component]:
        """The frontiers over which elasticities, marginal effects and moments are averaged."""
        raise FrontierError("This model has no frontier.")

    def class_probabilities(self, params: Array, data: Any, prior: bool) -> pd.DataFrame:
        """Of each of several `frontiers`, on the user's rows or on these."""
        raise FrontierError("class_probabilities() needs classes= or fully_efficient=.")

    # Reports.

    def derived(self, params: Array) -> dict[str, float]:
        """Functions of the parameters that reports show."""
        return {}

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
