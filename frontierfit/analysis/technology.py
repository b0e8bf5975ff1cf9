"""The technology behind a fitted formula, from the derivatives F_j of F = response - frontier.

They are in the log of each variable. With Y their sum over the outputs, and X that over the inputs
and the cost:

    returns to scale = -X / Y,   technical change = -F_t / N.

N is Y, which measures changes in output, or for a cost function -X, which measures them in cost.
Only ratios count, so neither the normalisation nor the base of the logs matters.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from frontierfit.analysis.roles import Roles
from frontierfit.formula import Design
from frontierfit.formula.surface import Linear, Surface
from frontierfit.formula.syntax import Node
from frontierfit.parameters import Array

RETURNS, TECHNICAL_CHANGE = "returns_to_scale", "technical_change"
#: Beyond these an elasticity has the wrong sign, and a curvature, whatever the rounding.
WRONG_SIGN, _WRONG_CURVATURE = -1e-7, 1e-6


class TechnologySlopes:
    """Those of F on some rows, and what follows from them for one frontier's coefficients `b`."""

    def __init__(self, roles: Roles, design: Design, known: Mapping[Node, float]) -> None:
        """`known` are the response's constant slopes, if the design has no response."""
        self.roles, self.surface, self.known = roles, Surface(design), known
        self.outputs, self.prices = [*roles.outputs.values()], [*roles.prices.values()]
        self.spent = [*roles.inputs.values(), *filter(None, [roles.cost])]
        time = {roles.time: False} if roles.time else {}
        self._slopes = self.surface.slopes(roles.levels | time)

    def first(self, b: Array) -> dict[Node, Array]:
        return {k: self.known.get(k, 0) - each.at(b) for k, each in self._slopes.items()}

    @cached_property
    def _blocks(self) -> list[list[Node]]:
        """The variables in which the technology has a curvature to obey."""
        if self.roles.cost:
            return [[*self.prices, self.roles.cost]]
        return [self.spent, self.outputs]

    @cached_property
    def _bends(self) -> dict[tuple[Node, Node], Linear]:
        blocks = ({each: self.roles.levels[each] for each in block} for block in self._blocks)
        return {k: v for block in blocks for k, v in self.surface.bends(block).items()}

    def _second(self, b: Array, block: list[Node]) -> Array:
        """(rows, variables, variables)."""
        return -np.transpose([[self._bends[i, j].at(b) for i in block] for j in block])

    def sums(self, first: Mapping[Node, Array]) -> tuple[Array, Array, Array]:
        """Y, X and N."""
        y, x = (np.sum([first[e] for e in each], axis=0) for each in (self.outputs, self.spent))
        return y, x, -x if self.roles.cost else y

    def elasticities(self, b: Array) -> dict[str, Array]:
        roles, first = self.roles, self.first(b)
        y, x, unit = self.sums(first)
        if roles.cost:
            shown = roles.outputs | roles.prices | roles.inputs
            found = {name: -first[each] / first[roles.cost] for name, each in shown.items()}
        else:
            found = {name: -first[each] / y for name, each in roles.inputs.items()}
        found[RETURNS] = -x / y
        if roles.time:  # dummies for the periods have no derivative
            lacks = roles.shifters and not self.surface.paths(roles.time)
            found[TECHNICAL_CHANGE] = (np.nan if lacks else -1) * first[roles.time] / unit
        return found

    def substitution(self, b: Array) -> tuple[Array, Array]:
        """The cost shares s, and H + s s' - diag(s), with H the Hessian of log cost."""
        first, (block,) = self.first(b), self._blocks
        shares = -np.transpose([first[each] / first[block[-1]] for each in self.prices])
        # As log prices move, log cost follows by the shares and F stays at 0.
        axes = np.eye(len(self.prices))
        along = np.concatenate([axes + 0 * shares[:, None], shares[:, None]], axis=1)
        hessian = along.mT @ self._second(b, block) @ along / -first[block[-1]][:, None, None]
        return shares, hessian + shares[:, None] * (shares[..., None] - axes)

    def regularity(self, b: Array, sign: int) -> dict[str, Array]:
        """What is feasible has s F <= 0, with s = 1 for production and -1 for cost."""
        roles, first = self.roles, self.first(b)
        size = np.abs(first[roles.cost] if roles.cost else self.sums(first)[0])
        holds = {
            name: (-1 if each in self.spent else 1) * sign * first[each] / size > WRONG_SIGN
            for name, each in (roles.outputs | roles.prices | roles.inputs).items()
        }
        matrices = {"prices": self.substitution(b)[1]} if self.prices else {}
        for name, block in zip(
            () if roles.cost else ("inputs", "outputs"), self._blocks, strict=False
        ):
            # -s F is quasi-concave: its Hessian in the levels, along the isoquant.
            slopes = -sign * np.transpose([first[each] / size for each in block])
            hessian = -sign * self._second(b, block) / size[:, None, None]
            axes, square = np.eye(len(block)), np.square(slopes).sum(axis=1)[:, None, None]
            along = axes - slopes[:, None] * slopes[..., None] / square
            matrices[name] = along @ (hessian - slopes[:, None] * axes) @ along
        curved = {
            name: np.linalg.eigvalsh(np.nan_to_num(each))[:, -1] < _WRONG_CURVATURE
            for name, each in matrices.items()
        }
        return {
            "monotone": np.all([*holds.values()], axis=0),
            "curvature_holds": np.all([size >= 0, *curved.values()], axis=0),
            **{f"monotone.{name}": each for name, each in holds.items()},
            **{f"curvature_holds.{name}": each for name, each in curved.items()},
        }


def on_new_data(roles: Roles, fitted: Design, data: Any) -> TechnologySlopes:
    """A response that is linear in logs has known slopes, so new data need not have it."""
    own = Surface(fitted).response_slopes(roles.levels)
    if all(np.allclose(each, each[0], rtol=1e-7) for each in own.values()):
        known = {each: float(np.mean(values)) for each, values in own.items()}
        return TechnologySlopes(roles, fitted.replay(data, frontier_only=True), known)
    return TechnologySlopes(roles, fitted.replay(data), {})
