"""The way from any model to its frontiers, for elasticities, effects, residuals and plots."""

from frontierfit.errors import FrontierError
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.model import Component, Model
from frontierfit.parameters import Array


def frontiers_of(model: Model, params: Array) -> list[Component]:
    """One `Frontier`, or one for each class. A model of another kind gets a clear error."""
    components = model.frontiers(params)
    if not (components and all(isinstance(part.frontier, Frontier) for part in components)):
        raise FrontierError(
            "This model has no frontier. Residuals, elasticities, effects and plots need a fit "
            "from a formula, or a model whose `frontiers` are those of such a fit."
        )
    return components


def frontiers_if_any(model: Model, params: Array) -> list[Component]:
    """The same, but none for a model of another kind."""
    try:
        return frontiers_of(model, params)
    except FrontierError:
        return []
