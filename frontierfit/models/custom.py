"""A model from outside the package: its coefficients are scaled, and its methods checked."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.models.likelihood import differenced
from frontierfit.models.model import Model
from frontierfit.models.predictors import LinearPredictor, ParameterTable
from frontierfit.numerics.special import quiet
from frontierfit.parameters import Array


@quiet
def prepared(model: Model) -> Model:
    logs = model.loglikeobs(np.zeros(len(model.parameters.names)))
    if np.shape(logs) != (model.sample.groups.units,):
        raise FrontierError(
            f"loglikeobs must give one value for each of the {model.sample.groups.units} units, "
            f"and not an array of shape {np.shape(logs)}."
        )
    scaled = copy(model)
    entries = [_scaled(model, each, logs) for each in model.parameters.entries]
    scaled.parameters = ParameterTable(entries, model.parameters.groups)
    _check_derivatives(scaled)
    return scaled


def _scaled(model: Model, entry: LinearPredictor, logs: Array) -> LinearPredictor:
    """An unbounded constant, in a unit so small that a change of 1 about doubles log L at most.

    `logs` is `loglikeobs` where every coefficient is 0.
    """
    if entry.link.kind != "sinh" or not entry.constant or entry.parameter is None:
        return entry
    axis = np.arange(len(model.parameters.names)) == model.parameters.slices[entry.key].start
    for unit in 10.0 ** -np.arange(13):
        if np.abs(model.loglikeobs(unit * axis) - logs).mean() <= max(np.abs(logs).mean(), 1):
            starts = tuple(np.divide(entry.parameter.starts, unit))
            return replace(entry, unit=unit, parameter=replace(entry.parameter, starts=starts))
    return entry


def _check_derivatives(model: Model) -> None:
    plan, weights = model.plan(), model.sample.weights
    point = plan.space.coefficients(next(plan.starts([])))

    def check(name: str, given: Array, integral: Callable[[Array], Array]) -> None:
        slopes = differenced(integral, point)
        if np.shape(given) != slopes.shape:
            raise FrontierError(f"{name} must have shape {slopes.shape}, not {np.shape(given)}.")
        if np.any(np.abs(given - slopes).max(axis=1) > 1e-3 * np.abs(slopes).max(axis=1) + 1e-6):
            raise FrontierError(
                f"{name} disagrees with differences of the likelihood. It must be a derivative in "
                "the coefficients, not in the params: see parameters.jacobian."
            )

    check("score_obs", model.score_obs(point), model.loglikeobs)
    if model.has_hessian:
        ones = np.ones(model.sample.groups.units) if weights is None else weights
        check("hessian", model.hessian(point, weights), lambda at: model.score_obs(at) @ ones)
