"""Make a model from a design and the user's choices."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from frontierfit.design import Design, Matrix
from frontierfit.distributions.joint import ErrorDistribution
from frontierfit.errors import DataError, FrontierError, unknown
from frontierfit.models.blocks import (
    SCALING,
    TIME,
    LinearPredictor,
    determinants_block,
    multiplier_block,
    plain_block,
    residual_block,
)
from frontierfit.models.model import Model
from frontierfit.models.time_effects import TIME_EFFECTS
from frontierfit.parameters import Array


@dataclass(frozen=True)
class Choices:
    """What, besides its design, makes a model."""

    distribution: ErrorDistribution
    time_effect: str | None = None
    #: The fitted sample's first and last period, which also hold for new data and resamples.
    periods: tuple[float, float] = (0.0, 0.0)


def matching(name: str, names: Iterable[str]) -> list[str]:
    """The parameter `name`, or in a system all of a kind: "theta" stands for each `theta.X`."""
    names = list(names)
    found = [name] if name in names else [each for each in names if each.startswith(f"{name}.")]
    if not found:
        raise FrontierError(unknown("parameter", name, names))
    return found


def row_order(design: Design) -> Array:
    """The design's rows in the model's order."""
    return (
        slice(None) if design.panel is None else np.lexsort((design.panel.time, design.panel.firm))
    )


def build_model(design: Design, choices: Choices, standardise: bool = True) -> Model:
    """The model, in units that suit the search if `standardise`, and otherwise in the user's."""
    distribution, frontier = choices.distribution, design.frontier
    means = (
        [f"mu.{error_term.label}" for error_term in distribution.error_terms[1:]]
        if design.prices is not None
        else []
    )
    sources = _determinant_sources(design, [*distribution.parameters, *means])
    blocks = {"e": residual_block("e", frontier.names, design.response, frontier, standardise)}
    equations = _equations(design, distribution, sources, standardise)
    units = {
        error_term.scale: (blocks | equations)[error_term.residual].unit
        for error_term in distribution.error_terms
    }
    ones = np.ones((1, len(design.response)))
    for key, parameter in distribution.parameters.items():
        if len(distribution.error_terms) > 1 and key == distribution.error_terms[1].scale:
            blocks |= equations
        unit = blocks["e"].unit if key == "sigma_u" or parameter.in_units else units.get(key, 1.0)
        blocks[key] = plain_block(key, parameter, unit, ones)
        if key in sources:
            blocks[key] = determinants_block(
                blocks[key], sources[key], design.determinants[sources[key]], standardise
            )
    if (scaling := design.scaling) is not None:
        names = tuple(f"scaling.{name}" for name in scaling.names)
        blocks[SCALING] = multiplier_block(
            SCALING, names, scaling.values, scaling.offset, standardise
        )
    model = Model(distribution, blocks, weights=design.weights, priced=design.prices is not None)
    if design.panel is not None:
        model = _as_panel(model, design, choices, standardise)
    if standardise:
        _check_size(model)
    return model


def _determinant_sources(design: Design, parameters: list[str]) -> dict[str, str]:
    sources: dict[str, str] = {}
    for source in design.determinants:
        for key in matching(source, parameters):
            if sources.setdefault(key, source) != source:
                raise FrontierError(
                    f"{key} is given determinants twice: as {sources[key]} and as {source}."
                )
    return sources


def _equations(
    design: Design, distribution: ErrorDistribution, sources: dict[str, str], standardise: bool
) -> dict[str, LinearPredictor]:
    """The residuals of a system's endogenous regressors, or of its first-order conditions."""
    blocks = {}
    for j, error_term in enumerate(distribution.error_terms[1:], 1):
        if design.prices is None:
            equation = design.equations[j - 1]
            response, matrix, source = equation.response, equation.regressors, None
            names = tuple(f"{error_term.label}.{name}" for name in matrix.names)
        else:
            inputs, mean = design.frontier.values[:, 1:], f"mu.{error_term.label}"
            response = inputs[:, 0] - inputs[:, j] + design.prices[:, 0] - design.prices[:, j]
            matrix, names, source = (
                Matrix(np.ones((len(response), 1)), ("Intercept",)),
                (mean,),
                sources.get(mean),
            )
            if source is not None:
                matrix = design.determinants[source]
                names = tuple(f"{mean}.{name}" for name in matrix.names)
                if not matrix.has_intercept:
                    raise FrontierError(f"The determinants of {mean} need an intercept.")
            if standardise and matrix.spans(response):
                raise DataError(
                    f"The first-order condition of {error_term.label} holds exactly: its cost is a fixed "
                    "multiple of the first input's. Check the prices."
                )
        blocks[error_term.residual] = replace(
            residual_block(error_term.residual, names, response, matrix, standardise), source=source
        )
    return blocks


def _as_panel(model: Model, design: Design, choices: Choices, standardise: bool) -> Model:
    assert design.panel is not None
    if model.distribution.noise.bounded:
        name = model.distribution.noise.marginal.name
        raise FrontierError(f"A panel needs a noise without ends, and {name!r} is bounded.")
    blocks, effect = dict(model.blocks), None
    if choices.time_effect is not None:
        effect = TIME_EFFECTS[choices.time_effect]
        if standardise and len(np.unique(design.panel.time)) <= len(effect.names):
            raise DataError(
                f"time_effect={choices.time_effect!r} needs over {len(effect.names)} periods."
            )
        columns = effect.columns(design.panel.time, *choices.periods)
        blocks[TIME] = multiplier_block(TIME, effect.names, columns, 0.0, standardise)
    order = row_order(design)
    starts = np.flatnonzero(np.diff(design.panel.firm[order], prepend=-1))
    model = replace(
        model,
        blocks={key: block.take(order) for key, block in blocks.items()},
        starts=starts,
        time_effect=effect,
    )

    def changes_in_a_firm(columns: Array) -> bool:
        by_row = columns[order]
        return not np.allclose(by_row, model.layout.spread(by_row[starts]), rtol=1e-12, atol=0)

    # A scale that changes over time scales u. Anything else would change the distribution of one u_i.
    shaped = any(parameter.in_units for parameter in model.distribution.shapes.values())
    for key in [*model.distribution.shapes, *["sigma_u"] * shaped]:
        source = blocks[key].source
        if source is not None and changes_in_a_firm(design.determinants[source].values):
            raise DataError(
                f"A panel has one u for each firm, but the determinants of {key} change within "
                "firms. Pass them as scaling=, or drop panel= for the pooled model of Battese "
                "and Coelli (1995)."
            )
    if design.weights is None:
        return model
    if changes_in_a_firm(design.weights):
        raise DataError("In a panel the weights must be the same for all of a firm's rows.")
    return replace(model, weights=design.weights[order][starts])


def _check_size(model: Model) -> None:
    for name, count in Counter(model.names).items():
        if count > 1:
            raise DataError(
                f"{name!r} is the name of a term and of a parameter. Rename the column."
            )
    rows = model.layout.count
    if rows * len(model.distribution.error_terms) <= len(model.names):
        raise DataError(f"There are too few rows: {rows} for {len(model.names)} parameters.")
    if model.starts is not None and len(model.starts) < 2:
        raise DataError("A panel needs at least two firms.")
