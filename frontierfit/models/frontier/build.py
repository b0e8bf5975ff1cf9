"""The entries of a frontier's table of parameters, and its sample, from a design.

Whitened, the regressors are orthonormal, least squares is at 0, and its residuals have variance 1.
The search then does not depend on the user's units. New data are not whitened.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from frontierfit.distributions.error_term import SELECTION
from frontierfit.distributions.joint import SCALE, ErrorDistribution
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.errors import DataError, FrontierError, unknown
from frontierfit.formula import Design, Matrix
from frontierfit.models.constraints import Constraint
from frontierfit.models.frontier.piece import Piece, Regression
from frontierfit.models.frontier.time_effects import TIME_EFFECTS, TRANSIENT, TimeEffect
from frontierfit.models.predictors import LinearPredictor, ParameterTable, Role
from frontierfit.models.sample import Sample
from frontierfit.numerics.groups import Groups
from frontierfit.parameters import Array, Link, Numbers, Parameter

#: The keys of the entries that multiply u. No family's parameter can have these names.
SCALING, TIME = "scaling=", "time_effect="
#: A scale that can be 0.
VANISHING_SCALE = Parameter("scale", 0)


@dataclass(frozen=True)
class Choices:
    """What, besides its design, makes a frontier."""

    distribution: ErrorDistribution
    #: For each parameter with determinants, the name under which the design holds them.
    determinants: Mapping[str, str] = field(default_factory=dict)
    scaling: bool = False
    time_effect: str | None = None
    integration: Laguerre | Simulation | None = None
    pieces: tuple[Piece, ...] = ()
    constraints: tuple[Constraint, ...] = ()

    @property
    def time_path(self) -> TimeEffect | None:
        return TIME_EFFECTS.get(self.time_effect or "")


def match_determinants(
    given: Iterable[tuple[str, str]], parameters: Iterable[str]
) -> dict[str, str]:
    """Each parameter's source, from pairs of name and source. "theta" stands for each "theta.X"."""
    parameters, found = list(parameters), dict[str, str]()
    for name, source in given:
        keys = [name] if name in parameters else [k for k in parameters if k.startswith(f"{name}.")]
        if not keys:
            raise FrontierError(unknown("parameter", name, parameters))
        for key in keys:
            if found.setdefault(key, source) != source:
                raise FrontierError(
                    f"{key} is given determinants twice: as {found[key]} and as {source}."
                )
    return found


def row_order(design: Design) -> Array | slice:
    """The design's rows in the model's order, in which a firm's stand together."""
    panel = design.panel
    return slice(None) if panel is None else np.lexsort((panel.time, panel.firm))


def make_sample(design: Design) -> Sample:
    order = row_order(design.population or design)
    if design.population is not None:
        return replace(make_sample(design.population), seen=design.population.response[order] == 1)
    if design.panel is None:
        groups, kept = Groups(len(design.kept)), design.kept
        return Sample(groups, design.index, kept, design.weights, design.cluster, design.outside)
    groups = Groups(len(design.kept), np.flatnonzero(np.diff(design.panel.firm[order], prepend=-1)))

    def by_firm(by_row: Array | None, problem: str) -> Array | None:
        if by_row is not None and groups.varies_within(by_row[order]):
            raise DataError(problem)
        return None if by_row is None else groups.first(by_row[order])

    weights = by_firm(
        design.weights, "In a panel the weights must be the same for all of a firm's rows."
    )
    clusters = by_firm(
        design.cluster,
        "Each firm must lie within one cluster. Cluster by firm, or by groups of firms.",
    )
    labels = pd.Index(groups.first(design.panel.label[order]), name=design.panel.names[0])
    return Sample(
        groups,
        design.index,
        design.kept[order],
        weights,
        clusters,
        design.outside,
        labels.infer_objects(),
    )


def columns_of(matrix: Matrix, whiten: bool) -> tuple[Array, Array]:
    """A predictor's basis, and the transform that turns its coefficients into the matrix's."""
    if whiten:
        return matrix.basis.T, matrix.to_coefficients
    return matrix.values.T, np.eye(len(matrix.names))


def table(design: Design, choices: Choices, whiten: bool) -> ParameterTable:
    """On the design's rows: the frontier, the errors with any equations, and the pieces' own."""
    regressions = [Regression("e", "", design.response, design.frontier)]
    regressions += [each for piece in choices.pieces for each in piece.regressions(design, choices)]
    frontier, *equations = (
        _regression_entry(each, design, choices, whiten) for each in regressions
    )
    units = {entry.key: entry.unit for entry in (frontier, *equations)}
    entries = [frontier]
    for entry in constants(choices.distribution, units, len(design.kept)):
        if equations and entry.role is Role.SCALE and entry.owner == equations[0].owner:
            entries += equations
        entries.append(entry)
    entries += multipliers(design, choices, whiten)
    entries += [e for piece in choices.pieces for e in piece.entries(design, frontier.unit, whiten)]
    sources = choices.determinants
    return ParameterTable(
        with_determinants(entry, design.determinants[sources[entry.key]], whiten)
        if entry.key in sources
        else entry
        for entry in entries
    )


def _regression_entry(
    regression: Regression, design: Design, choices: Choices, whiten: bool
) -> LinearPredictor:
    own = (piece.regression_entry(regression, design, whiten) for piece in choices.pieces)
    return next(filter(None, own), None) or least_squares(regression, design.weights, whiten)


def least_squares(regression: Regression, weights: Array | None, whiten: bool) -> LinearPredictor:
    """The entry whose value is a response less its regression."""
    key, response, matrix = regression.key, regression.response, regression.matrix
    names = tuple(regression.names.get(name, name) for name in matrix.names)
    basis, transform = columns_of(matrix, whiten)
    residual, fitted, unit = response - matrix.offset, np.zeros(len(basis)), 1.0
    if whiten:
        if matrix.has_intercept:  # removing the mean first keeps the digits of a large response
            fitted[0] = residual.mean()
            residual -= fitted[0]
        if weights is None:
            projection = basis @ residual / len(residual)
        else:
            projection = np.linalg.lstsq((basis * weights) @ basis.T, basis @ (weights * residual))[
                0
            ]
        residual -= projection @ basis
        fitted += projection
        unit = float(
            np.sqrt(
                residual @ (residual if weights is None else weights * residual) / len(residual)
            )
        )
    return LinearPredictor(
        *(key, Role.REGRESSION, regression.owner, names, basis, Link(stretch=-1.0)),
        unit=unit,
        offset=residual / -unit,
        transform=unit * transform,
        origin=transform @ fitted,
        has_intercept=matrix.has_intercept,
        section="Frontier" if key == "e" else "Errors",
        less_log_ratio=regression.less_log_ratio,
    )


def constants(
    distribution: ErrorDistribution, units: Mapping[str, float], rows: int
) -> list[LinearPredictor]:
    """The distribution's parameters without determinants. `units` are those of each residual."""
    kinds = {"sigma_u": (Role.SCALE, "u", units["e"])}
    for name, each in distribution.shapes.items():
        kinds[name] = (Role.LOCATION, "u", units["e"]) if each.in_units else (Role.SHAPE, "u", 1.0)
    for error in distribution.errors:
        owner = error.owner
        kinds[error.scale] = Role.SCALE, owner, units[error.residual]
        kinds |= dict.fromkeys(error.shapes, (Role.SHAPE, owner, 1.0))
        kinds |= dict.fromkeys(error.dependence, (Role.DEPENDENCE, owner, 1.0))
        kinds |= dict.fromkeys(error.selection_error.dependence, (Role.DEPENDENCE, SELECTION, 1.0))
    parameters = distribution.parameters | {"sigma_u": VANISHING_SCALE}
    entries = []
    for key in (key for key in parameters if key != SELECTION):  # that is the probit's own entry
        role, owner, unit = kinds.get(key, (Role.CORRELATION, "", 1.0))
        entries.append(constant(key, role, owner, parameters[key], unit, rows))
    return entries


def constant(
    key: str, role: Role, owner: str, parameter: Parameter, unit: float, rows: int
) -> LinearPredictor:
    link = {Role.LOCATION: Link(), Role.SCALE: SCALE.link}.get(role) or parameter.search_link
    return LinearPredictor(key, role, owner, (key,), _ones(rows), link, parameter, unit)


@lru_cache(maxsize=1)
def _ones(rows: int) -> Array:
    return np.ones((1, rows))


def with_determinants(constant: LinearPredictor, matrix: Matrix, whiten: bool) -> LinearPredictor:
    """A parameter that depends on covariates through its link."""
    assert constant.parameter is not None
    basis, transform = columns_of(matrix, whiten)
    offset, origin = matrix.offset, np.zeros(len(basis))
    if constant.role is Role.LOCATION:
        offset, transform = offset / constant.unit, transform * constant.unit
    elif constant.unit != 1:
        # A scale's units are a constant on the log scale, which the columns absorb if they can.
        shift = np.log(constant.unit) - offset + np.zeros(basis.shape[1])
        projection = basis @ shift / len(shift)
        offset, origin = projection @ basis - shift, transform @ projection
    return replace(
        constant,
        names=tuple(f"{constant.key}.{name}" for name in matrix.names),
        basis=basis,
        link=constant.parameter.link,
        offset=offset,
        transform=transform,
        origin=origin,
        has_intercept=matrix.has_intercept,
    )


def multipliers(design: Design, choices: Choices, whiten: bool) -> list[LinearPredictor]:
    """The entries for scaling and for the time effect."""
    found, scaling, panel, path = [], design.scaling, design.panel, choices.time_path
    if choices.scaling and scaling is not None:
        columns = scaling.values[:, 1:]
        distance = np.abs(columns.mean(axis=0)) / columns.std(axis=0)
        if whiten and distance.max() > 100:
            name = scaling.names[1 + distance.argmax()]
            raise DataError(
                f"In scaling=, {name} lies far from 0 beside its spread, so sigma_u at 0 would "
                f"overflow. Centre it, as in I({name} - mean({name}))."
            )
        names = tuple(f"scaling.{name}" for name in scaling.names[1:])
        found.append(_multiplier(SCALING, names, columns, scaling.offset, whiten))
    if path is not None and panel is not None:
        if whiten and len(np.unique(panel.time)) <= len(path.names):
            raise DataError(
                f"time_effect={choices.time_effect!r} needs over {len(path.names)} periods."
            )
        found.append(
            _multiplier(TIME, path.names, path.columns(panel.time, *panel.span), 0, whiten)
        )
    return found


def _multiplier(
    key: str, names: tuple[str, ...], columns: Array, offset: Numbers, whiten: bool
) -> LinearPredictor:
    """An index without an intercept. Its columns are whitened about their means."""
    transform = np.eye(len(names))
    if whiten:
        values = np.column_stack([np.ones(len(columns)), columns])
        transform = Matrix(values, ("Intercept", *names), role=key).to_coefficients[1:, 1:]
    return LinearPredictor(
        *(key, Role.MULTIPLIER, "u", names, (columns @ transform).T, Link()),
        offset=offset,
        transform=transform,
        has_intercept=False,
    )


def check_panel(entries: Mapping[str, LinearPredictor], choices: Choices, firms: Groups) -> None:
    """Refuse what a firm's one lasting u rules out."""
    distribution = choices.distribution
    if choices.time_effect == TRANSIENT:
        return
    if distribution.noise.bounded:
        name = distribution.noise.marginal.name
        raise FrontierError(f"A panel needs a noise without ends, and {name!r} is bounded.")
    # A scale that changes over time scales u. Anything else would change the distribution of u_i.
    keys = list(distribution.shapes)
    if any(entries[key].role is Role.LOCATION for key in keys):
        keys.append("sigma_u")
    for key in keys:
        if firms.varies_within(entries[key].basis.T, 1e-12):
            raise DataError(
                f"A panel has one u for each firm, but the determinants of {key} change within "
                "firms. Pass them as scaling=, or use time_effect='transient' for the model of "
                "Battese and Coelli (1995)."
            )
