"""The options of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from frontierfit.distributions.rules import Laguerre, Simulation

Values: TypeAlias = Mapping[str, float] | pd.Series


@dataclass(frozen=True, kw_only=True)
class Options:
    inefficiency: Any = None
    noise: Any = "normal"
    copula: Any = None
    cost: bool = False
    determinants: Mapping[str, str] | None = None
    scaling: str | None = None
    panel: tuple[str, str] | None = None
    time_effect: str | None = None
    firm_effect: str | None = None
    persistent: Any = None
    classes: int | None = None
    membership: str | None = None
    fully_efficient: str | None = None
    selection: str | None = None
    selection_copula: Any = "gaussian"
    prices: Sequence[str] | Mapping[str, str] | None = None
    equations: Sequence[str] | None = None
    allocative: Any = "normal"
    structure: str = "vine"
    correlated_noise: bool | None = None
    subset: Any = None
    weights: Any = None
    fixed: Values | None = None
    constraints: str | Sequence[str] | None = None
    increasing: Sequence[str] | None = None
    decreasing: Sequence[str] | None = None
    start: Values | None = None
    vcov: str = "hessian"
    cluster: Any = None
    integration: Laguerre | Simulation | None = None

    @property
    def class_count(self) -> int:
        return self.classes or 1
