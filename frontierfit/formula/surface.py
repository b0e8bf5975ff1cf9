"""G = frontier - response as a function of the variables behind both, and its derivatives.

Each derivative is linear in the frontier's coefficients, so it is kept as columns.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from frontierfit.data.values import as_numbers
from frontierfit.errors import FormulaError, unknown
from frontierfit.formula.design import Design
from frontierfit.formula.layout import Atoms
from frontierfit.formula.slopes import slope_name
from frontierfit.formula.specification import FRONTIER
from frontierfit.formula.syntax import Node
from frontierfit.parameters import Array

_STEP = 1e-3  # balances a second difference's truncation against its rounding


class Linear(NamedTuple):
    """`values` times some of the coefficients and a last 1, which `columns` count from the end."""

    columns: Array
    values: Array

    @classmethod
    def of(cls, matrix: Array) -> "Linear":
        used = np.flatnonzero(matrix.any(axis=0))
        return cls(used - matrix.shape[1], matrix[:, used])

    def at(self, coefficients: Array) -> Array:
        return self.values @ np.append(coefficients, 1)[self.columns]


class Surface:
    def __init__(self, design: Design) -> None:
        self.design, self._slopes, parts = design, design.slopes(), design.recipe.parts
        self.terms, self.response = parts.sides[FRONTIER], parts.response
        #: For each variable that moves them smoothly, the chains of expressions through which.
        self.in_frontier = self._slopes.paths(self.terms.atoms)
        self.in_response = self._slopes.paths(filter(None, [self.response]))

    def paths(self, *variables: Node) -> list[tuple[Node, ...]]:
        sides = self.in_frontier, self.in_response
        return [path for each in variables for side in sides for path in side.get(each, ())]

    def values(self, variable: Node) -> Array:
        return self._slopes.values(variable)[self.design.kept]

    def variable(self, name: str, option: str, in_frontier: bool = False) -> Node:
        """By its column's name, or as log(name)."""
        known = self.in_frontier if in_frontier else self.in_frontier | self.in_response
        for each, paths in known.items():
            if name in (each.text, each.text.strip("`"), slope_name(paths)):
                return each
        kind = f"numeric variable of the {'frontier' if in_frontier else 'formula'}"
        raise FormulaError(f"In {option}: " + unknown(kind, name, (each.text for each in known)))

    def refuse_hidden_products(self, variables: Iterable[Node]) -> None:
        """A derivative would miss a square or a product that was computed beforehand."""
        own = {path[0] for path in self.paths(*variables)}
        if found := hidden_product(self.design, own):
            raise FormulaError(
                f"The column {found} is a square or a product of others, which a derivative cannot "
                "follow. Write it in the formula, as translog(x1, x2, log=FALSE) does."
            )

    def _matrices(self, cases: Sequence[Atoms]) -> Iterator[Array]:
        for case, matrix in zip(cases, self._slopes.matrices(self.terms, cases), strict=True):
            matrix[:, -1] -= as_numbers(case[self.response]) if self.response else 0
            yield matrix

    def slopes(self, variables: Mapping[Node, bool]) -> dict[Node, Linear]:
        """The derivative in each variable or, where it is marked, in its log."""
        found = dict.fromkeys(variables, Linear.of(np.zeros((len(self.design.kept), 1))))
        ways = {
            each: self._slopes.both_ways(self.paths(each), logged)
            for each, logged in variables.items()
            if self.paths(each)
        }
        matrices = self._matrices([case for each in ways.values() for case in each[:2]])
        for each, (*_, run) in ways.items():
            found[each] = Linear.of((next(matrices) - next(matrices)) / run[:, None])
        return found

    def response_slopes(self, variables: Mapping[Node, bool]) -> dict[Node, Array]:
        """`slopes` of the response alone."""
        inside = (each for each in variables if each in self.in_response)
        return {e: self._slopes.of_atom(self.in_response[e], variables[e]) for e in inside}

    def bends(self, variables: Mapping[Node, bool]) -> dict[tuple[Node, Node], Linear]:
        """The second derivatives in the logs. A variable that is not marked holds a log."""

        def bend(*moving: Node) -> Array:
            """Along the sum of these variables' logs."""
            cases, moving = [], tuple(each for each in moving if self.paths(each))
            for step in (_STEP, -_STEP):
                values = {each: self._slopes.values(each) for each in moving}
                values = {
                    k: v * np.exp(step) if variables[k] else v + step for k, v in values.items()
                }
                cases.append(self._slopes.moved(self.paths(*moving), values))
            above, below = self._matrices(cases)
            return ((above - centre) + (below - centre)) / _STEP**2

        (centre,) = self._matrices([self._slopes.atoms])
        own = {each: bend(each) for each in variables}
        found = {(each, each): Linear.of(matrix) for each, matrix in own.items()}
        for a, b in combinations(variables, 2):
            found[a, b] = found[b, a] = Linear.of((bend(a, b) - own[a] - own[b]) / 2)
        return found

    def shift(self, atoms: Iterable[Node], rows: Array, others: Array) -> Linear:
        """The change on each of `rows`, if it took these atoms from its row among `others`."""
        return self._change(rows, {atom: self._slopes.atoms[atom][others] for atom in atoms})

    def shift_around(
        self, variables: Sequence[Node], atoms: Collection[Node], rows: Array, others: Array
    ) -> Linear:
        """As `shift`, if it took everything except these variables and these atoms."""
        kept, lent = self.design.kept, {}
        variables = [variable for variable in variables if self.paths(variable)]
        for variable in variables:
            lent[variable] = self._slopes.values(variable).copy()
            lent[variable][kept[others]] = lent[variable][kept[rows]]
        moved = self._slopes.moved(self.paths(*variables), lent)
        return self._change(
            rows, {a: value[others] for a, value in moved.items() if a not in atoms}
        )

    def _change(self, rows: Array, replacements: Atoms) -> Linear:
        own = {atom: value[rows] for atom, value in self._slopes.atoms.items()}
        after, before = self._matrices([{**own, **replacements}, own])
        return Linear.of(after - before)

    def by_period(self, node: Node) -> Array | None:
        """Its value or level in each period of a panel, if that is the same for all firms."""
        panel, atoms = self.design.panel, self._slopes.atoms
        if panel is None:
            return None
        _, first, period = np.unique(panel.time, return_index=True, return_inverse=True)
        value = atoms[node] if node in atoms else self.values(node)
        numbers = value if isinstance(value, np.ndarray) else value.codes
        is_common = np.allclose(numbers, numbers[first[period]], rtol=1e-12, atol=0)
        return numbers[first] if is_common else None

    def is_set_by_period(self, node: Node) -> bool:
        return self.by_period(node) is not None


def hidden_product(design: Design, atoms: set[Node]) -> str | None:
    """A bare column of the frontier that is a square or a product of those of these atoms."""
    terms, names = design.frontier.terms, design.frontier.names
    single = [i for i, term in enumerate(terms) if len(term) == 1]
    bare = [i for i in single if terms[i][0].kind == "name"]
    columns = design.frontier.values[:: max(len(design.kept) // 200, 1)]
    factors = [i for i in single if terms[i][0] in atoms and len(np.unique(columns[:, i])) > 2]
    centred = columns[:, bare] - columns[:, bare].mean(axis=0)
    for a, b in combinations_with_replacement(factors if bare else (), 2):
        product = columns[:, a] * columns[:, b]
        product -= product.mean()
        agrees = (product @ centred) ** 2 > (1 - 1e-8) * (product @ product) * (centred**2).sum(0)
        for place in set(np.compress(agrees, bare).tolist()) - {a, b}:
            return names[place]
    return None
