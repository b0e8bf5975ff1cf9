"""Marginal effects of the determinants on the moments of u."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from frontierfit.analysis.rows import RowFigures
from frontierfit.distributions.joint import OneSided
from frontierfit.distributions.moments import marginal_moments
from frontierfit.errors import FrontierError
from frontierfit.estimation.estimate import Estimate
from frontierfit.formula.contrasts import Contrast, Determinants, Move
from frontierfit.formula.specification import SCALING as SCALING_ROLE
from frontierfit.formula.specification import determinants_role
from frontierfit.models.frontier.build import SCALING
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.model import Component
from frontierfit.models.predictors import ParameterTable, Role
from frontierfit.numerics.interpolation import tabulate
from frontierfit.parameters import Array, Numbers

MOMENTS = ("mean", "variance")
#: The owners of the parameters of each part of the inefficiency.
PARTS = {"whole": ("u", "p"), "transient": ("u",), "persistent": ("p",)}
_STEP = 1e-4


def marginal_effects(
    estimate: Estimate,
    components: list[Component],
    moment: str = "mean",
    average: bool = True,
    part: str = "whole",
    contrasts: bool = True,
) -> pd.DataFrame:
    design, owners = components[0].frontier.design, PARTS[part]
    roles = (role for each in components for role in _roles(each.frontier, owners).values())
    moves = Determinants(design, roles).moves(contrasts)
    if not moves:
        raise FrontierError("This model has no determinants of u. See determinants= and scaling=.")

    def effects(component: Component, params: Array) -> dict[str, Array]:
        of_u = _Moment(component.frontier, params, MOMENTS.index(moment), owners)
        columns: dict[str, Array] = {}
        for name, move in moves.items():
            if isinstance(move, Contrast):
                columns |= of_u.changes(move)
            else:
                columns[name] = of_u.derivative(move)
        return columns

    table = RowFigures(estimate, components, design).table(effects, average)
    lacks_u = average and estimate.diagnosis.no_inefficiency
    return table.assign(std_error=np.nan) if lacks_u else table


def has_determinants(components: list[Component]) -> bool:
    return any(_roles(each.frontier, PARTS["whole"]) for each in components)


def _roles(frontier: Frontier, owners: Sequence[str]) -> dict[str, str]:
    """For each of these owners' entries that has determinants, the role of their formula."""
    sources = frontier.choices.determinants
    roles = {key: determinants_role(source) for key, source in sources.items()}
    roles[SCALING] = SCALING_ROLE
    table = frontier.parameters
    return {key: role for key, role in roles.items() if key in table and table[key].owner in owners}


class _Moment:
    """Each row's mean (order 0) or variance (1) of u, as a function of its parameters' indices.

    Rows are in the design's order. The parts of u are independent, so their moments add up.
    """

    def __init__(self, frontier: Frontier, params: Array, order: int, owners: Sequence[str]):
        self.model = frontier.natural
        self.params = params
        self.order = order
        self.owners = owners
        self.roles = _roles(frontier, owners)

    def _values(self, shifts: Mapping[str, Numbers]) -> dict[str, Array]:
        """The distribution's parameters, with these added to the indices of their entries."""
        table, design = self.model.parameters, self.model.design
        entries = dict(table)
        for key, shift in shifts.items():
            by_row = design.align(np.broadcast_to(shift, len(design.kept)))
            offset = table[key].offset + by_row[self.model.scored.positions]
            entries[key] = replace(table[key], offset=offset)
        moved = replace(self.model, parameters=ParameterTable(entries.values()))
        return moved.values(table.coefficients(self.params), residuals=False)[0]

    def _at(self, shifts: Mapping[str, Numbers], owners: Sequence[str]) -> Array:
        values = self._values({key: np.nan_to_num(shift) for key, shift in shifts.items()})
        parts = (part for part in self.model.one_sided if part.owner in owners)
        total = sum(_moment(part, values, self.order) for part in parts)
        by_row = total + np.zeros(self.model.scored.groups.count)
        by_row = self.model.scored.align(by_row)[self.model.design.kept]
        return np.where(np.isnan(sum(shifts.values())), np.nan, by_row)

    def _shifts(self, move: Move) -> dict[str, Array]:
        slices = self.model.parameters.slices
        return {
            key: move[role].at(self.params[slices[key]])
            for key, role in self.roles.items()
            if role in move
        }

    @cached_property
    def _slopes(self) -> dict[str, Array]:
        """In the index of each entry, by central differences."""
        slopes = {}
        for key in self.roles:
            entry, step = self.model.parameters[key], _STEP
            if entry.role is Role.LOCATION:
                step *= np.mean(self._values({})[f"sigma_{entry.owner}"])
            above, below = (self._at({key: by}, [entry.owner]) for by in (step, -step))
            slopes[key] = (above - below) / (2 * step)
        return slopes

    def derivative(self, slope: Move) -> Array:
        """By the chain rule."""
        terms = (self._slopes[key] * shift for key, shift in self._shifts(slope).items())
        return sum(terms, np.zeros(len(self.model.design.kept)))

    def changes(self, contrast: Contrast) -> dict[str, Array]:
        """From the base to each other level."""
        to_base = self._shifts(contrast.to_base)
        base = self._at(to_base, self.owners)
        changes = {}
        for level, move in contrast.to_levels.items():
            shifts = {key: to_base[key] + shift for key, shift in self._shifts(move).items()}
            changes[level] = self._at(shifts, self.owners) - base
        return changes


def _moment(part: OneSided, values: dict[str, Array], order: int) -> Array:
    family, shapes = part.family, [values[name] for name in part.shapes]
    if len(shapes) == 1 and np.ndim(shapes[0]):
        link = family.parameters[0].search_link

        def log_moment(index: Array) -> Array:
            return np.log(marginal_moments(family, link.value(index))[order])[:, None]

        standard = np.exp(tabulate(log_moment, link.index(shapes[0]), 100, 1e-11)[:, 0])
    else:
        standard = marginal_moments(family, *shapes)[order]
    return values[part.scale] ** (order + 1) * standard
