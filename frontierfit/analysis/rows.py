"""Figures that a frontier gives each row: by row or on average, with standard errors."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.analysis.parameters import with_errors
from frontierfit.estimation.estimate import Estimate
from frontierfit.formula import Design
from frontierfit.models.model import Component
from frontierfit.parameters import Array

#: From one frontier and its parameters to figures by name, each with a value for every row.
Figures = Callable[[Component, Array], Mapping[str, Array]]


def coefficients_of(component: Component, params: Array) -> Array:
    return params[component.frontier.parameters.slices["e"]]


class RowFigures:
    """A design's rows. Where a row may lie on several frontiers, its probabilities weigh them."""

    def __init__(
        self, estimate: Estimate, components: list[Component], design: Design, data: Any = None
    ) -> None:
        self.estimate, self.components, self.design, self.data = estimate, components, design, data

    def chances(self, params: Array) -> Array:
        """(frontiers, rows)."""
        if len(self.components) == 1:
            return np.ones((1, len(self.design.kept)))
        table = self.estimate.model.class_probabilities(params, self.data, prior=False)
        return table.to_numpy()[self.design.kept].T

    def values(self, figures: Figures, params: Array) -> dict[str, Array]:
        found: dict[str, Any] = {}
        for component, chance in zip(self.components, self.chances(params), strict=True):
            for name, values in figures(component, component.own(params)).items():
                found[name] = found.get(name, 0) + chance * values
        return found

    def frame(self, columns: Mapping[str, Array]) -> pd.DataFrame:
        design = self.design
        return pd.DataFrame({k: design.align(v) for k, v in columns.items()}, design.index)

    def mean(self, by_row: Array) -> float:
        return float(np.average(by_row, weights=self.design.weights)) if len(by_row) else np.nan

    def table(self, figures: Figures, average: bool, std_errors: bool = False) -> pd.DataFrame:
        """By row, or their means with standard errors."""
        if average:
            return with_errors(
                self.estimate,
                lambda at: pd.Series(
                    {k: self.mean(v) for k, v in self.values(figures, at).items()}
                ),
            )
        found = self.values(figures, self.estimate.params)
        if std_errors:
            errors = with_errors(
                self.estimate, lambda at: pd.Series(np.hstack([*self.values(figures, at).values()]))
            )
            by_name = np.split(errors["std_error"].to_numpy(), len(found))
            found |= {f"{name}_se": each for name, each in zip(found, by_name, strict=True)}
        return self.frame(found)
