"""What the groups' fits hand to the second step: their frontiers, scores and errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from frontierfit.analysis.parameters import with_errors
from frontierfit.analysis.rows import RowFigures, coefficients_of
from frontierfit.analysis.scores import point_scores
from frontierfit.errors import DataError
from frontierfit.formula import Design, Matrix
from frontierfit.models.model import Component
from frontierfit.parameters import Array
from frontierfit.result import Result

#: Each group's parameters, by its name.
Params: TypeAlias = Mapping[Any, Array]


@dataclass(frozen=True, eq=False)
class Group:
    """Whatever it gives by row is for the rows at `positions` among the user's."""

    result: Result
    positions: Array
    #: The frontiers that those rows lie on: one, unless the group has classes of its own.
    components: list[Component]

    @property
    def design(self) -> Design:
        return self.components[0].frontier.design

    @cached_property
    def weights(self) -> Array:
        weights = self.design.weights
        return self.design.align(1 if weights is None else weights)[self.positions]

    def _chances(self, params: Array) -> Array:
        """(frontiers, rows)."""
        chances = RowFigures(self.result.estimate, self.components, self.design).chances(params)
        return self.design.align(chances.T)[self.positions].T

    def _regressions(self, params: Array) -> Array:
        """x'b, as (frontiers, rows)."""
        return np.array(
            [
                part.frontier.frontier_on(self.design, part.own(params))[self.positions]
                for part in self.components
            ]
        )

    def _effects(self, params: Array) -> Array:
        """The effect of each row's firm, as (frontiers, rows). It is 0 in a model without any."""
        fitted = [part.frontier.predict(part.own(params)) for part in self.components]
        return np.array(fitted)[:, self.positions] - self._regressions(params)

    def _levels(self, params: Array) -> Array:
        """Firms' effects are no part of the technology, so each frontier takes their mean."""
        weights = self._chances(params) * self.weights
        return np.average(self._effects(params), axis=1, weights=weights)

    @cached_property
    def _effects_set_the_level(self) -> bool:
        """Whether they stand in for the intercept, as fixed effects do."""
        has_effects = self._effects(self.result.estimate.params).any()
        return bool(has_effects) and not self.design.frontier.has_intercept

    def frontier(self, params: Array) -> Array:
        frontiers = self._regressions(params) + self._levels(params)[:, None]
        return np.sum(self._chances(params) * frontiers, axis=0)

    def frontiers_on(self, matrix: Matrix, params: Array) -> Array:
        """(frontiers, rows) for the rows of all groups, whose terms `matrix` holds."""
        own = self.design.frontier.names
        lacking = [name for name in matrix.names if name not in own]
        if lacking and not self._effects_set_the_level:
            raise DataError(
                f"Its rows do not determine {lacking[0]}, so its frontier is unknown at some of "
                "the other groups' rows. Merge some levels, or remove the term."
            )
        slopes = np.array([coefficients_of(part, part.own(params)) for part in self.components])
        columns = matrix.values[:, [matrix.names.index(name) for name in own]]
        return slopes @ columns.T + matrix.offset + self._levels(params)[:, None]

    def variances(self) -> Array:
        """Of the estimated frontier on each row."""
        estimate, design = self.result.estimate, self.design

        def at(params: Array) -> pd.Series:
            if self._effects_set_the_level:
                return pd.Series(self.frontier(params))
            return pd.Series(np.sum(self._chances(params) * self._regressions(params), axis=0))

        variances = with_errors(estimate, at)["std_error"].to_numpy() ** 2
        if self._effects_set_the_level:  # their mean is also that of the residuals' noise
            residuals = self.result.residuals.to_numpy()[self.positions]
            noise = np.cov(residuals, aweights=self.weights, ddof=0)
            variances = variances + noise / len(residuals)
        if design.cluster is not None:
            return variances
        # Weights have mean 1, so a weighted row counts once. A repeated row must do so too.
        rows = pd.DataFrame(np.column_stack([design.response, design.frontier.values]))
        return variances / np.mean(~rows.duplicated())

    def te(self, params: Array) -> Array:
        scores = [
            part.frontier.scored.align(point_scores(part.frontier, part.own(params))[0])
            for part in self.components
        ]
        return np.sum(self._chances(params) * np.array(scores)[:, self.positions], axis=0)


@dataclass(frozen=True, eq=False)
class FirstStep:
    """All the groups. Whatever it gives by row is for the user's rows, and NaN outside them."""

    groups: dict[Any, Group]

    @property
    def index(self) -> pd.Index:
        return next(iter(self.groups.values())).design.index

    @property
    def params(self) -> Params:
        return {name: group.result.estimate.params for name, group in self.groups.items()}

    def _by_row(self, values: Mapping[Any, Array]) -> Array:
        column = np.full(len(self.index), np.nan)
        for name, group in self.groups.items():
            column[group.positions] = values[name]
        return column

    def frontier(self, params: Params) -> Array:
        return self._by_row({k: group.frontier(params[k]) for k, group in self.groups.items()})

    def te(self, params: Params) -> Array:
        return self._by_row({k: group.te(params[k]) for k, group in self.groups.items()})

    @cached_property
    def variances(self) -> Array:
        return self._by_row({k: group.variances() for k, group in self.groups.items()})

    def means(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Each group's weighted mean of each column, over the rows that have it."""
        means = {}
        for name, group in self.groups.items():
            own = scores.iloc[group.positions]
            totals = own.mul(group.weights, axis=0).sum()
            means[name] = totals / own.notna().mul(group.weights, axis=0).sum()
        return pd.DataFrame.from_dict(means, "index").rename_axis("group")
