"""How the index of a parameter moves with each determinant: by a slope, or by a contrast.

A contrast sets a dummy or a factor to one level on every row, in every term that uses it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from frontierfit.data.values import as_factor, as_numbers, is_kind, labels_of
from frontierfit.formula.design import Design
from frontierfit.formula.functions import SHIFTS
from frontierfit.formula.layout import Atoms
from frontierfit.formula.slopes import slope_name
from frontierfit.formula.surface import Linear
from frontierfit.formula.syntax import Node

#: A move in the index of each right-hand side, by its role. It is NaN where it is not estimable.
Move = dict[str, Linear]
#: Expressions, from a term's atom down to something inside it.
Chain = tuple[Node, ...]


class Contrast(NamedTuple):
    """The move from each row's own level to the base, and from the base to each other level."""

    to_base: Move
    to_levels: dict[str, Move]


class _Switch(NamedTuple):
    """What a contrast sets: the expression at which these chains end."""

    chains: list[Chain]
    #: That expression, or a term that renames its values. It gives the names and the base.
    shown: Node


class Determinants:
    """The variables behind some right-hand sides."""

    def __init__(self, design: Design, roles: Iterable[str]) -> None:
        self._slopes = design.slopes()
        self._redundancies = design.recipe.redundancies
        # With their redundant dummies, which show whether a move is estimable.
        self._sides = {role: replace(design.recipe.parts.sides[role], omitted=()) for role in roles}
        atoms = (atom for terms in self._sides.values() for atom in terms.atoms)
        self._atoms = list(dict.fromkeys(atoms))
        self._smooth = self._slopes.paths(self._atoms)
        moving = {path[0] for paths in self._smooth.values() for path in paths}
        #: The atoms that no variable moves smoothly, such as factor(year) and round(x).
        self._steps = [atom for atom in self._atoms if atom not in moving]

    def moves(self, contrasts: bool) -> dict[str, Move | Contrast]:
        """Each determinant's slope or, with `contrasts` and if it is discrete, its contrast."""
        switches = self._switches() if contrasts else {}
        moves: dict[str, Move | Contrast] = {}
        for variable, paths in self._smooth.items():
            if switch := switches.pop(variable, None):
                moves[switch.shown.text] = self._contrast(switch)
            else:
                moves[slope_name(paths)] = self._slope(paths)
        for switch in switches.values():
            moves[switch.shown.text] = self._contrast(switch)
        steps = [atom for atom in self._steps if not (contrasts and self._is_discrete(atom))]
        per_unit: dict[str, Move] = {}
        for role, terms in self._sides.items():
            for name, slope in self._slopes.in_steps(terms, steps):
                per_unit.setdefault(name, {})[role] = self._linear(role, slope)
        return moves | per_unit

    def _slope(self, paths: list[Chain]) -> Move:
        slopes = self._slopes.in_variable(paths, list(self._sides.values()))
        pairs = zip(self._sides, slopes, strict=True)
        return {role: self._linear(role, slope) for role, slope in pairs}

    def _linear(self, role: str, change: np.ndarray) -> Linear:
        return Linear.of(self._redundancies[role].reduce(change))

    def _has_labels(self, node: Node) -> bool:
        """Whether it is a factor, and not numbers or truths."""
        return is_kind(self._slopes.evaluate(node), "factor", "text") and node not in self._smooth

    def _order(self, node: Node) -> np.ndarray:
        """For each row of the sample, a number by which its value sorts."""
        value = self._slopes.evaluate(node)[self._slopes.kept]
        return as_factor(value).codes if self._has_labels(node) else as_numbers(value)

    def _is_column(self, node: Node) -> bool:
        value = self._slopes.evaluate(node)
        is_matrix = isinstance(value, np.ndarray) and value.ndim > 1
        return len(value) == len(self._slopes.evaluate.source.index) and not is_matrix

    def _is_discrete(self, node: Node) -> bool:
        """Whether it is a factor, or a column with two values."""
        if not self._is_column(node):
            return False
        return self._has_labels(node) or len(np.unique(self._order(node))) == 2

    def _alias(self, node: Node) -> Node | None:
        """A discrete term that only renames its values, as factor(year) and I(age > 40) do."""
        if not self._is_column(node):
            return None
        for atom in self._steps:
            if node in atom.walk() and self._is_discrete(atom):
                own, renamed = (pd.factorize(self._order(each))[0] for each in (node, atom))
                if np.array_equal(own, renamed):
                    return atom
        return None

    def _chains(self, node: Node) -> list[Chain]:
        """Those down to the innermost discrete expressions, such as `coop` and `age > 40`."""
        evaluate = self._slopes.evaluate
        if node in evaluate.memory.constants or not evaluate.variables.keys() & node.names():
            return []
        # What reads other rows is a variable of its own.
        arguments = () if node.calls("ave", *SHIFTS) else node.arguments
        chains = [(node, *chain) for argument in arguments for chain in self._chains(argument)]
        if not chains and (self._is_discrete(node) or self._alias(node)):
            return [(node,)]
        return chains

    def _switches(self) -> dict[Node, _Switch]:
        """By the expression that each sets."""
        by_end: dict[Node, list[Chain]] = {}
        for atom in self._atoms:
            for chain in self._chains(atom):
                by_end.setdefault(chain[-1], []).append(chain)
        switches = {}
        for end, chains in by_end.items():
            users = {chain[0] for chain in chains}
            if len(users) == 1 and users <= set(self._steps):
                # Its only term may join its levels, as I(region == "west") does.
                if self._is_discrete(term := users.pop()):
                    switches[term] = _Switch([(term,)], term)
            elif self._is_discrete(end) and (end in self._smooth or end in users):
                switches[end] = _Switch(chains, end)
            elif alias := self._alias(end):
                switches[end] = _Switch(chains, alias)
            elif end.kind == "name" or not users.isdisjoint(self._steps):
                # That leaves out a comparison that only makes a kink, as in I((z > 0) * z).
                switches[end] = _Switch(chains, end)
        return switches

    def _contrast(self, switch: _Switch) -> Contrast:
        chains, shown = switch
        # A row of the input with each level, the base first.
        rows = self._slopes.kept[np.unique(self._order(shown), return_index=True)[1]]
        names = [shown.text]
        if self._has_labels(shown):
            labels = labels_of(self._slopes.evaluate(shown)[rows[1:]])
            names = [f"{shown.text}[T.{label}]" for label in labels]
        cases = [self._slopes.atoms, *(self._set_as_on(row, chains) for row in rows)]
        contrast = Contrast({}, {level: {} for level in names})
        for role, terms in self._sides.items():
            matrices = self._slopes.matrices(terms, cases)
            observed = next(matrices)
            base = next(matrices)
            contrast.to_base[role] = self._linear(role, base - observed)
            for move, matrix in zip(contrast.to_levels.values(), matrices, strict=True):
                move[role] = self._linear(role, matrix - base)
        return contrast

    def _set_as_on(self, row: int, chains: list[Chain]) -> Atoms:
        """The atoms, if the expression at the chains' end had this row's value on every row."""
        end = chains[0][-1]
        value = self._slopes.evaluate(end)
        return self._slopes.moved(chains, {end: value[np.full(len(value), row)]})
