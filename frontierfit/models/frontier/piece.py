"""What a piece can add to a frontier: equations, a probit, a firm effect.

A piece overrides the steps that it has a part in, and by default leaves each as it is. It holds its
options and no data, so it is handed the model.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from frontierfit.distributions.integral import Integral
from frontierfit.distributions.joint import OneSided
from frontierfit.formula import Design, Matrix
from frontierfit.formula.syntax import Node
from frontierfit.models.likelihood import Feature, Lack
from frontierfit.models.maximum import Maximum
from frontierfit.models.model import Description, Model, NotNested
from frontierfit.models.plan import Searcher
from frontierfit.models.predictors import LinearPredictor
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.models.frontier.build import Choices
    from frontierfit.models.frontier.likelihood import FrontierLikelihood
    from frontierfit.models.frontier.model import Frontier
    from frontierfit.models.frontier.plan import FrontierPlan


@dataclass(frozen=True)
class Regression:
    """An equation whose residual is one of the errors, on the design's rows."""

    key: str
    owner: str
    response: Array
    matrix: Matrix
    #: The names of its coefficients, by column, where they are not the columns' own.
    names: Mapping[str, str] = field(default_factory=dict)
    #: As in `LinearPredictor`.
    less_log_ratio: tuple[str, str] | None = None


#: A piece's own term of the log-likelihood. From the coefficients of its entry, it gives each
#: unit's term and the gradient of that, as (coefficients, units).
Term: TypeAlias = Callable[[Array], tuple[Array, Array]]


class Piece:
    # Its entries in the table of parameters.

    @property
    def one_sided(self) -> list[OneSided]:
        """The inefficiencies that it adds beside u."""
        return []

    def prepared(self, design: Design) -> Design:
        return design

    def regressions(self, design: Design, choices: "Choices") -> list[Regression]:
        """The equations that it adds beside the frontier."""
        return []

    def regression_entry(
        self, regression: Regression, design: Design, whiten: bool
    ) -> LinearPredictor | None:
        """A regression's entry, if it is not that of least squares."""
        return None

    def entries(self, design: Design, unit: float, whiten: bool) -> list[LinearPredictor]:
        """Its other parameters. `unit` is the spread of the frontier's residuals."""
        return []

    def check(self, model: "Frontier") -> None:
        """Refuse a model that it leaves undefined or unidentified."""

    def lacks(self, model: "Frontier", what: Lack) -> str | None:
        """Why a model with this piece has no such thing, if it has none."""
        return None

    # Its part in the likelihood.

    def integral(self, integral: Integral) -> Integral:
        """How the errors' density is worked out, once this piece is added."""
        return integral

    def terms(self, model: "FrontierLikelihood") -> dict[str, Term]:
        """What it adds to the errors' log density, by the key of the entry that this depends on."""
        return {}

    # Its part in a draw.

    def random_columns(self, model: "Frontier", columns: dict[Node, Array]) -> dict[Node, Array]:
        """The expressions whose density this is, on the design's rows: one for each error."""
        return columns

    def moves(self, model: "Frontier", params: Array, changes: Array) -> Array:
        """The changes in `random_columns` that make these changes in the errors."""
        return changes

    # The models that it nests.

    def without(self, model: "Frontier", features: Sequence[Feature]) -> "Frontier":
        """The model without those of these features that are this piece's."""
        return model

    def restrictions(self, model: "Frontier") -> Iterator[tuple[str, Model]]:
        """As in `SearchPlan`."""
        return iter(())

    def hypotheses(self, model: "Frontier") -> dict[str, tuple[Feature, ...]]:
        return {}

    def scales(self, model: "FrontierLikelihood") -> dict[str, Feature]:
        """The scales that may be 0, each with the feature that then vanishes."""
        return {}

    def comparable(self, small: "Frontier", large: "Frontier") -> "Frontier":
        """`small`, in a form whose parameters are among those of `large`, which has this piece."""
        if small.piece(type(self)) is None:
            raise NotNested("they are different kinds of model")
        return small

    def guide(self, plan: "FrontierPlan") -> "Guide":
        return Guide(plan)

    # Its part in the results.

    def ols_residuals(self, model: "FrontierLikelihood", residuals: Array) -> Array:
        """Those whose skew shows u."""
        return residuals

    def predicted(self, model: "Frontier", params: Array, data: object) -> Array | float:
        """What it adds to x'b on each of the user's rows, or on those of new data."""
        return 0.0

    def derived(self, model: "Frontier", params: Array) -> dict[str, float]:
        return {}

    def describe(self, model: "Frontier", description: Description) -> Description:
        return description

    def tables(self, model: "Frontier", robust: bool) -> dict[str, pd.DataFrame]:
        return {}

    def notes(self, model: "Frontier", params: Array, robust: bool) -> Iterator[str]:
        return iter(())


class Guide:
    """A piece's part in one search. Each method revises what the plan would do without it."""

    #: As in `SearchPlan`.
    resolution = 0.0

    def __init__(self, plan: "FrontierPlan") -> None:
        self.plan, self.model, self.space = plan, plan.model, plan.space

    def ordinary(self) -> dict[str, float]:
        """First values of its own parameters."""
        return {}

    def simplifications(self, usual: list[Feature]) -> list[Feature]:
        return usual

    def starts(
        self, nested: Sequence[Sequence[Maximum]], usual: Iterator[Array]
    ) -> Iterator[Array]:
        return usual

    def random_starts(self, usual: int) -> int:
        return usual

    def random_start(self, usual: Array, generator: np.random.Generator) -> Array:
        return usual

    def probe(self, climber: Searcher, maxima: list[Maximum], thorough: bool) -> list[Maximum]:
        return maxima

    def start_without_u(self, best: Maximum, usual: Array) -> Array:
        return usual

    def revived(self, usual: Array) -> Array:
        return usual

    def likeness(self, usual: Array) -> Array:
        """A figure for each unit, by which like units stand in for one another in a subsample."""
        return usual

    def held_in_subsample(self, usual: Array) -> Array:
        return usual
