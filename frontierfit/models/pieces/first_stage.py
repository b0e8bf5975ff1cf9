"""An equation x_j = z'g_j + w_j for each endogenous regressor or determinant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.formula import Design, Equation
from frontierfit.formula.specification import listed
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier.build import Choices, row_order
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.piece import Piece, Regression
from frontierfit.models.likelihood import Feature
from frontierfit.models.model import Description
from frontierfit.parameters import Array

#: Staiger and Stock's (1997) rule for the first stage's F.
_WEAK = 10


@dataclass(frozen=True)
class FirstStage(Piece):
    #: For each equation, the names of its excluded instruments.
    excluded: Mapping[str, tuple[str, ...]]

    def regressions(self, design: Design, choices: Choices) -> list[Regression]:
        regressions = []
        for error, equation in zip(choices.distribution.errors[1:], design.equations, strict=True):
            matrix, label = equation.regressors, equation.name
            names = {name: f"{label}.{name}" for name in matrix.names}
            regressions.append(
                Regression(error.residual, error.owner, equation.response, matrix, names)
            )
        return regressions

    def check(self, model: Frontier) -> None:
        distribution = model.distribution
        keys = [
            key
            for error in distribution.errors[1:]
            for key in model.parameters.having(owner=error.owner)
        ]
        keys += [key for key, (_, other) in distribution.correlations.items() if other != 0]
        for key in model.choices.determinants.keys() & keys:
            model.design.refuse_endogenous(model.choices.determinants[key], key)

    def random_columns(self, model: Frontier, columns: dict[Node, Array]) -> dict[Node, Array]:
        equations = zip(model.design.recipe.parts.endogenous, model.design.equations, strict=True)
        return columns | {left: equation.response for left, equation in equations}

    def hypotheses(self, model: Frontier) -> dict[str, tuple[Feature, ...]]:
        """Exogeneity is the independence of the equations' errors from both u and v."""
        endogenous = model.distribution.dependence or model.distribution.correlated_noise
        return {"exogeneity": ("dependence", "correlated noise")} if endogenous else {}

    def tests(self, model: Frontier, robust: bool) -> pd.DataFrame:
        """For each equation, the F test and partial R² of its excluded instruments."""
        table = {eq.name: self._test(model, eq, robust) for eq in model.design.equations}
        columns = ["f", "df1", "df2", "p_value", "partial_r2"]
        return pd.DataFrame.from_dict(table, orient="index", columns=columns)

    def _test(self, model: Frontier, equation: Equation, robust: bool) -> tuple[float, ...]:
        matrix, sample, excluded = equation.regressors, model.scored, self.excluded[equation.name]
        firms, order = sample.groups, row_order(model.design)
        # The instruments come last, so that they span what the other regressors leave.
        others = [name for name in matrix.names[matrix.has_intercept :] if name not in excluded]
        places = [matrix.names.index(name) for name in (*others, *excluded)]
        columns = np.vstack([matrix.values[:, places].T, equation.response - matrix.offset])[
            :, order
        ]
        freedom = firms.count - len(places)
        if model.has_fixed_effects:
            columns = firms.within(columns)
            freedom -= firms.units
        elif matrix.has_intercept:
            columns = columns - sample.mean(columns.T)[:, None]
            freedom -= 1
        root = np.ones(firms.count) if sample.row_weights is None else np.sqrt(sample.row_weights)
        basis, response = np.linalg.qr((columns[:-1] * root).T)[0], columns[-1] * root
        count, projection = len(excluded), response @ basis
        residuals, effects = response - basis @ projection, projection[-count:]
        variance = np.eye(count) * (residuals @ residuals) / freedom
        if robust:
            scores = firms.total(basis[:, -count:].T * residuals / root**2, axis=1)
            meat = sample.variance_root(scores, robust)
            variance, freedom = meat @ meat.T, min(freedom, meat.shape[1] - 1)
        is_singular = np.linalg.matrix_rank(variance) < count  # fewer clusters than instruments
        statistic = np.nan if is_singular else effects @ np.linalg.solve(variance, effects) / count
        r2 = effects @ effects / (effects @ effects + residuals @ residuals)
        return statistic, count, freedom, special.fdtrc(count, freedom, statistic), r2

    def describe(self, model: Frontier, description: Description) -> Description:
        equations = ", ".join(listed(model.design.specification.equations, "equations"))
        return replace(description, facts={**description.facts, "Equations": equations})

    def tables(self, model: Frontier, robust: bool) -> dict[str, pd.DataFrame]:
        return {"First stage": self.tests(model, robust)}

    def notes(self, model: Frontier, params: Array, robust: bool) -> Iterator[str]:
        for name, statistic in self.tests(model, robust)["f"].items():
            if statistic < _WEAK:
                yield (
                    f"The instruments of {name} are weak (first-stage F = {statistic:.1f}), so "
                    "its coefficient is unreliable."
                )
