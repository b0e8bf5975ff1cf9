"""A frontier with an equation x_j = z'g_j + w_j for each endogenous regressor."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.formula import Design, Equation
from frontierfit.formula.syntax import Node
from frontierfit.models.frontier import build
from frontierfit.models.frontier.build import Choices
from frontierfit.models.model import Feature
from frontierfit.models.predictors import LinearPredictor
from frontierfit.models.system.checks import excluded_instruments
from frontierfit.models.system.model import System
from frontierfit.parameters import Array

#: Staiger and Stock's (1997) rule for the first stage's F.
_WEAK = 10


class EndogenousSystem(System):
    @classmethod
    def _equations(cls, design: Design, choices: Choices, whiten: bool) -> list[LinearPredictor]:
        found = []
        for error, each in zip(choices.distribution.errors[1:], design.equations, strict=True):
            given = each.response, each.regressors, design.weights, whiten
            entry = build.regression(error.residual, each.name, *given)
            found.append(replace(entry, names=tuple(f"{each.name}.{n}" for n in entry.names)))
        return found

    @cached_property
    def excluded(self) -> dict[str, tuple[int, ...]]:
        return excluded_instruments(self.design)

    def random_columns(self) -> dict[Node, Array]:
        design = self.design
        equations = zip(design.recipe.parts.endogenous, design.equations, strict=True)
        return super().random_columns() | {left: equation.response for left, equation in equations}

    def hypotheses(self) -> dict[str, tuple[Feature, ...]]:
        """Exogeneity is the independence of the equations' errors from both u and v."""
        endogenous = self.distribution.dependence or self.distribution.correlated_noise
        return {"exogeneity": ("dependence", "correlated noise")} if endogenous else {}

    def first_stage(self, robust: bool) -> pd.DataFrame:
        """For each endogenous regressor, the F test and partial R² of its excluded instruments."""
        table = {each.name: self._first_stage(each, robust) for each in self.design.equations}
        columns = ["f", "df1", "df2", "p_value", "partial_r2"]
        return pd.DataFrame.from_dict(table, orient="index", columns=columns)

    def _first_stage(self, equation: Equation, robust: bool) -> tuple[float, ...]:
        matrix, sample = equation.regressors, self.sample
        root = np.ones(len(matrix.values)) if sample.weights is None else np.sqrt(sample.weights)
        excluded, columns = (
            list(self.excluded[equation.name]),
            np.linalg.inv(matrix.to_coefficients),
        )
        count, rest = len(excluded), len(root) - len(matrix.names)
        # Orthonormal columns, of which the last span the instruments net of the other regressors.
        ordered = np.hstack([np.delete(columns, excluded, axis=1), columns[:, excluded]])
        basis = np.linalg.qr(matrix.basis @ np.linalg.qr(ordered)[0] * root[:, None])[0]
        response = equation.response - matrix.offset
        response = (response - response.mean() * matrix.has_intercept) * root
        projection = response @ basis
        residuals, effects = response - basis @ projection, projection[-count:]
        variance = np.eye(count) * (residuals @ residuals) / rest
        if robust:
            meat = sample.variance_root(basis[:, -count:].T * residuals / root**2, robust)
            variance, rest = meat @ meat.T, min(rest, meat.shape[1] - 1)
        is_singular = np.linalg.matrix_rank(variance) < count  # fewer clusters than instruments
        statistic = np.nan if is_singular else effects @ np.linalg.solve(variance, effects) / count
        r2 = effects @ effects / (effects @ effects + residuals @ residuals)
        return statistic, count, rest, special.fdtrc(count, rest, statistic), r2

    def tables(self, params: Array, robust: bool) -> dict[str, pd.DataFrame]:
        return {"First stage": self.first_stage(robust)}

    def notes(self, params: Array, robust: bool) -> Iterator[str]:
        yield from super().notes(params, robust)
        for name, statistic in self.first_stage(robust)["f"].items():
            if statistic < _WEAK:
                yield (
                    f"The instruments of {name} are weak (first-stage F = {statistic:.1f}), so "
                    "its coefficient is unreliable."
                )
