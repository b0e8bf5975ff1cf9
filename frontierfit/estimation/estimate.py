"""Estimate a model: from a design and the user's choices to the maxima of the likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

import numpy as np

from frontierfit.design import Design
from frontierfit.distributions.convolution import Rule
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.errors import FrontierError, unknown
from frontierfit.estimation.chart import LEAST_U, SearchSpace
from frontierfit.estimation.maxima import Maximum, ordinary_values
from frontierfit.estimation.search import search
from frontierfit.estimation.starts import from_moments
from frontierfit.models.blocks import SCALING, TIME
from frontierfit.models.build import Choices, build_model
from frontierfit.models.model import Model
from frontierfit.numerics.quadrature import FINE
from frontierfit.parameters import Array


@dataclass(frozen=True)
class Estimator:
    """Everything but the data, so that the same estimator can be applied to a resample."""

    choices: Choices
    fixed: Mapping[str, float] = field(default_factory=dict)
    start: Mapping[str, float] | None = None
    integration: Laguerre | Simulation | None = None

    def __call__(self, design: Design, estimate_only: bool = False) -> "Estimate":
        model = build_model(design, self.choices)
        fixed = _held(model, self.fixed)
        start = None if self.start is None else _starting_point(model, fixed, self.start)
        maxima = search(model, fixed, self.integration, start, estimate_only)
        return Estimate(self, design, maxima)


@dataclass(frozen=True, eq=False)
class Estimate:
    """The maxima that the search found, the estimate first."""

    estimator: Estimator
    design: Design
    maxima: list[Maximum]

    @property
    def best(self) -> Maximum:
        return self.maxima[0]

    @property
    def chart(self) -> SearchSpace:
        return self.best.chart

    @property
    def model(self) -> Model:
        return self.chart.model

    @property
    def rule(self) -> Rule:
        return self.estimator.integration or FINE

    @cached_property
    def params(self) -> Array:
        return self.best.vector

    @cached_property
    def natural(self) -> Model:
        """The model in the user's units, from which scores, effects and draws are made."""
        return self.natural_on(self.design)

    def natural_on(self, design: Design) -> Model:
        return build_model(design, self.estimator.choices, standardise=False)

    @cached_property
    def unit_logs(self) -> Array:
        """Each row's or firm's log-likelihood at the estimate."""
        return self.model.unit_logs(self.best.coefficients, self.rule)


def checked_values(model: Model, given: Mapping[str, float], option: str) -> dict[str, float]:
    """The values of `fixed=` or `start=` by parameter. In a system "theta" stands for each one."""
    if not isinstance(given, Mapping):
        raise FrontierError(f"{option}= takes a dict of values by name, such as {{'theta': 0.5}}.")
    owners = {name: block for block in model.blocks.values() for name in block.names}
    values: dict[str, float] = {}
    for name, value in given.items():
        if name in model.blocks and model.blocks[name].varies:
            choices = ", ".join(model.blocks[name].names)
            raise FrontierError(
                f"{name} has determinants, so in {option}= name its coefficients: {choices}."
            )
        members = (
            [name]
            if name in owners
            else [
                each
                for each, block in owners.items()
                if each.startswith(f"{name}.") and (block.plain or model.priced)
            ]
        )
        if not members:
            raise FrontierError(f"In {option}=: " + unknown("parameter", name, owners))
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise FrontierError(f"In {option}=, {name} must be a finite number, not {value!r}.")
        for member in members:
            block = owners[member]
            if block.plain and block.parameter is not None:
                block.parameter.check(value, f"In {option}=, {member}")
            values[member] = float(value)
    return values


def _held(model: Model, fixed: Mapping[str, float]) -> dict[str, float]:
    """`fixed=`. With sigma_u = 0 there is no inefficiency, so u's other parameters are held too."""
    if not isinstance(fixed, Mapping) or fixed.get("sigma_u") != 0:
        return checked_values(model, fixed, "fixed")
    held = checked_values(model, {**fixed, "sigma_u": LEAST_U * model.unit}, "fixed")
    ordinary, idle = (
        ordinary_values(SearchSpace(model, {})),
        (*model.distribution.shapes, *model.distribution.dependence, SCALING, TIME),
    )
    for key, block in model.blocks.items():
        if key in idle:
            value = ordinary[key] if block.plain and block.unit == 1 else 0.0
            held = dict.fromkeys(block.names, float(value)) | held
    return held


def _starting_point(model: Model, fixed: dict[str, float], start: Mapping[str, float]) -> Array:
    """The user's values. What they leave out comes from least squares and moments."""
    given = checked_values(model, start, "start")
    for name in given.keys() & fixed.keys():
        if given[name] != fixed[name]:
            raise FrontierError(f"{name} is {fixed[name]} in fixed= but {given[name]} in start=.")
    chart = SearchSpace(model, given | fixed)
    return chart.coefficients(next(from_moments(chart)))
