"""Dummies that other dummies, or the firms' fixed effects, already span.

A redundant column is a combination of earlier ones, so X d = 0 for some weights d. It is left
out, as in R and Stata. A new row x then has an estimable x'b only if x'd = 0 too. Beside fixed
effects X d may instead be a constant of each firm, which the firm's new rows must share.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frontierfit.data.panel import Panel
from frontierfit.data.values import Factor, name_rows
from frontierfit.errors import DataError
from frontierfit.formula.layout import Atoms
from frontierfit.formula.matrix import Matrix
from frontierfit.formula.syntax import Node

_OWN_SHARE = 1e-10  # of a column's sum of squares; a dummy that differs on one row has 1 / n
_TOLERANCE = 1e-6  # of x'd, as a share of the size of its terms


@dataclass(frozen=True, eq=False)
class Redundancy:
    """The weights d of each omitted column. They have a row for each of the whole matrix's."""

    names: tuple[str, ...]
    places: list[int]
    among_dummies: np.ndarray  # X d = 0
    within_firms: np.ndarray  # X d = `constants`
    constants: pd.DataFrame | None  # by the firm's label

    @classmethod
    def of(cls, matrix: Matrix, atoms: Atoms, firms: Panel | None) -> "Redundancy":
        """`firms` are given if each has a fixed effect."""
        width = len(matrix.names)
        plain: dict[int, np.ndarray] = {}
        absorbed: dict[int, np.ndarray] = {}
        for numbers, places in _by_numeric_part(matrix, atoms).items():
            plain |= _dependent(matrix.values[:, places], places, width)
            if firms is not None and not numbers:
                rest = [place for place in places if matrix.terms[place] and place not in plain]
                dummies = pd.DataFrame(matrix.values[:, rest])
                within = dummies - dummies.groupby(firms.firm).transform("first")
                absorbed = _dependent(within.to_numpy(), rest, width)
        among_dummies = np.reshape(list(plain.values()), (len(plain), width)).T
        within_firms = np.reshape(list(absorbed.values()), (len(absorbed), width)).T
        constants = None
        if firms is not None and absorbed:
            constants = pd.DataFrame(matrix.values @ within_firms).groupby(firms.label).first()
        # A column without a factor is the user's own choice, so the rank check refuses it.
        omitted = [
            place
            for place in sorted(plain | absorbed)
            if any(isinstance(atoms[atom], Factor) for atom in matrix.terms[place])
        ]
        names = tuple(matrix.names[place] for place in omitted)
        return cls(names, omitted, among_dummies, within_firms, constants)

    def reduce(self, change: np.ndarray) -> np.ndarray:
        """A change in the whole matrix and its offset, as one in the columns that are kept.

        It is NaN on the rows where its effect is not estimable.
        """
        estimable = _agrees(change[:, :-1], self.among_dummies, 0.0)
        return np.where(estimable[:, None], np.delete(change, self.places, axis=1), np.nan)

    def check_new_rows(self, matrix: Matrix, firms: np.ndarray | None, index: pd.Index) -> None:
        if not (estimable := _agrees(matrix.values, self.among_dummies, 0.0)).all():
            raise DataError(
                f"The fit cannot estimate {matrix.role} in {name_rows(index, ~estimable)}: its "
                "sample had no such combination of levels. Leave these rows out."
            )
        if firms is None or self.constants is None:
            return
        # A new firm's effect takes up whatever its first row has.
        own = pd.DataFrame(matrix.values @ self.within_firms).groupby(firms).first()
        constants = self.constants.combine_first(own).reindex(firms).to_numpy()
        if not (estimable := _agrees(matrix.values, self.within_firms, constants)).all():
            raise DataError(
                f"The fit cannot estimate {matrix.role} in {name_rows(index, ~estimable)}: the "
                "firm changes a level that its fixed effect absorbed. Leave these rows out, or "
                "give them the name of a new firm."
            )


def _by_numeric_part(matrix: Matrix, atoms: Atoms) -> dict[frozenset[Node], list[int]]:
    """The columns that are dummies times the same numbers, as those of x, f:x and g:x are.

    Any collinearity between two such sets, or inside a basis such as poly(), lies in the numbers.
    """
    factors = {atom for atom, value in atoms.items() if isinstance(value, Factor)}
    bases = {
        atom
        for atom, value in atoms.items()
        if isinstance(value, np.ndarray) and value.size > len(value)
    }
    sets: dict[frozenset[Node], list[int]] = {}
    for place, term in enumerate(matrix.terms):
        if bases.isdisjoint(term):
            sets.setdefault(frozenset(term) - factors, []).append(place)
    return {
        numbers: places
        for numbers, places in sets.items()
        if any(factors.intersection(matrix.terms[place]) for place in places)
    }


def _dependent(columns: np.ndarray, places: list[int], width: int) -> dict[int, np.ndarray]:
    """The weights d of each column that those before it span, by its place in the whole matrix."""
    with np.errstate(over="ignore", invalid="ignore"):
        gram = columns.T @ columns
    if not np.isfinite(gram).all():  # the rank check reports it
        return {}
    # Cholesky's factor, with a column of zeros wherever nothing is left of a pivot.
    factor = np.zeros_like(gram)
    for j in range(len(gram)):
        left = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if left[0] > _OWN_SHARE * gram[j, j]:
            factor[j:, j] = left / np.sqrt(left[0])
    kept = np.diag(factor) > 0
    slopes = np.linalg.solve(factor[np.ix_(kept, kept)].T, factor[np.ix_(~kept, kept)].T)
    positions = np.array(places, dtype=int)
    weights = np.zeros((len(slopes.T), width))
    weights[:, positions[kept]] = -slopes.T.round(9)  # so that a weight of 0 is exact
    weights[np.arange(len(weights)), positions[~kept]] = 1
    return dict(zip(positions[~kept].tolist(), weights, strict=True))


def _agrees(values: np.ndarray, weights: np.ndarray, target: np.ndarray | float) -> np.ndarray:
    """Whether each row's x'd is the target for every d. A gap in the target passes."""
    sizes = np.abs(values) @ (weights != 0)
    return ~(np.abs(values @ weights - target) > _TOLERANCE * (1 + sizes)).any(axis=1)
