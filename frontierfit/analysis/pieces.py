"""Results that only a frontier with a certain piece has. Classes are weighed as for the scores."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.errors import FrontierError
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.frontier.piece import Piece
from frontierfit.models.frontier.view import frontiers_if_any
from frontierfit.models.model import Component, Model
from frontierfit.models.pieces.equations import Equations
from frontierfit.models.pieces.firm_effect import FirmEffects
from frontierfit.models.pieces.first_stage import FirstStage
from frontierfit.models.pieces.price_conditions import PriceConditions
from frontierfit.numerics.quantiles import SCORES, mixture_quantiles
from frontierfit.parameters import Array

P = TypeVar("P", bound=Piece)


def _having(model: Model, params: Array, kind: type[P], refusal: str) -> tuple[list[Component], P]:
    components = frontiers_if_any(model, params)
    piece = components[0].frontier.piece(kind) if components else None
    if piece is None:
        raise FrontierError(refusal)
    return components, piece


def _averaged(
    components: list[Component], by_row: Callable[[Frontier, Array], dict[str, Array]]
) -> dict[str, Array]:
    columns = [by_row(component.frontier, component.params) for component in components]
    chances = np.array([component.posterior for component in components])
    return {name: np.sum(chances * [own[name] for own in columns], axis=0) for name in columns[0]}


def firm_effects(model: Model, params: Array, levels: Array) -> pd.DataFrame:
    """Each firm's mean effect given the data, and then its quantiles."""
    components, piece = _having(model, params, FirmEffects, "firm_effects() needs firm_effect=.")
    if len(components) == 1:
        return piece.effects(components[0].frontier, components[0].params, levels)
    known = special.ndtr(SCORES) if len(levels) else levels
    effects = np.array([piece.effects(part.frontier, part.params, known) for part in components])
    chances = np.array([model.scored.groups.first(part.posterior) for part in components])
    columns = [np.sum(chances * effects[..., 0], axis=0)]
    if len(levels):
        columns.append(mixture_quantiles(effects[..., 1:], SCORES, chances, levels))
    return pd.DataFrame(np.column_stack(columns), model.scored.labels)


def allocative_errors(model: Model, params: Array) -> dict[str, Array]:
    def errors(frontier: Frontier, own: Array) -> dict[str, Array]:
        if conditions := frontier.piece(PriceConditions):
            return conditions.allocative_errors(frontier, own)
        values, equations = frontier.rows_at(own).values, frontier.distribution.errors[1:]
        return {str(error.label): values[error.residual] for error in equations}

    components, _ = _having(model, params, Equations, "allocative_errors() needs fit_system.")
    return _averaged(components, errors)


def cost_shares(model: Model, params: Array) -> dict[str, Array]:
    refusal = "cost_shares() needs a system with prices=."
    components, piece = _having(model, params, PriceConditions, refusal)
    return _averaged(components, piece.cost_shares)


def first_stage(model: Model, params: Array, robust: bool) -> pd.DataFrame:
    """Over all the rows, whatever their class."""
    refusal = "first_stage() needs a system with equations=."
    components, piece = _having(model, params, FirstStage, refusal)
    return piece.tests(components[0].frontier, robust)
