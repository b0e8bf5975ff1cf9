"""A design matrix, and the orthogonal basis in which it is checked and estimated."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from frontierfit.errors import DataError
from frontierfit.formula.terms import Product

INTERCEPT = "Intercept"
COLLINEAR = 1e-7  # the share of a column's spread that must be its own; R's lm asks the same
ROUNDING = 20 * np.finfo(float).eps
_BLOCK = 8192


class _Decomposition(NamedTuple):
    basis: np.ndarray
    to_coefficients: np.ndarray
    sizes: np.ndarray  # each column's root mean square, which sets its rounding error


@dataclass(frozen=True, eq=False)
class Matrix:
    """The columns of one linear predictor, for the rows in use."""

    values: np.ndarray
    names: tuple[str, ...]
    offset: np.ndarray | float = 0.0
    role: str = "the frontier"  # for messages
    terms: tuple[Product, ...] = ()  # the term behind each column

    @property
    def basis(self) -> np.ndarray:
        """Orthogonal columns of mean square 1 that span `values`. An intercept stays ones."""
        return self._decomposition.basis

    @property
    def to_coefficients(self) -> np.ndarray:
        """The triangular matrix for which `values @ to_coefficients` is `basis`."""
        return self._decomposition.to_coefficients

    @property
    def has_intercept(self) -> bool:
        return self.names[:1] == (INTERCEPT,)

    def take(self, rows: np.ndarray) -> "Matrix":
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        return replace(self, values=self.values.take(rows, axis=0), offset=offset)

    def without(self, names: Collection[str]) -> "Matrix":
        kept = [name not in names for name in self.names]
        if all(kept):
            return self
        return replace(
            self,
            values=self.values[:, kept],
            names=tuple(compress(self.names, kept)),
            terms=tuple(compress(self.terms, kept)),
        )

    def above(self, lower: "Matrix") -> "Matrix":
        """These rows, and then those of a matrix with the same columns."""
        offset = np.concatenate(
            [part.offset + np.zeros(len(part.values)) for part in (self, lower)]
        )
        values = np.vstack([self.values, lower.values])
        return replace(self, values=values, offset=offset if offset.any() else 0.0)

    def check_rank(self) -> None:
        """Raise a DataError that names the columns, if any are collinear."""
        _ = self._decomposition

    def spans(self, column: np.ndarray, tolerance: float = COLLINEAR) -> bool:
        """Whether the column is a combination of these, but for rounding."""
        rows, mean = len(column), column.mean()
        centred = column - mean
        spread = np.sqrt(centred @ centred / rows)
        target = centred if self.has_intercept else column
        projection = self.basis.T @ target / rows
        residual = self.basis @ projection
        residual -= target
        sizes = abs(mean) + np.abs(self.to_coefficients @ projection) @ self._decomposition.sizes
        return bool(np.sqrt(residual @ residual / rows) <= tolerance * spread + ROUNDING * sizes)

    @cached_property
    def _decomposition(self) -> _Decomposition:
        rows, width = self.values.shape
        if width == 0:
            return _Decomposition(self.values, np.empty((0, 0)), np.empty(0))
        if rows < width:
            raise DataError(f"There are too few rows: {rows} for {width} columns in {self.role}.")
        with np.errstate(over="ignore", invalid="ignore"):
            centred = np.array(self.values, order="F")
            centres = centred.mean(axis=0) * (np.arange(width) > 0) * self.has_intercept
            centred -= centres
            gram = centred.T @ centred / rows
        if not np.isfinite(gram).all():
            name = self.names[int(np.argmax(np.abs(self.values).max(axis=0)))]
            raise DataError(f"{name} is too large to compute with. Rescale it.")
        norms = np.sqrt(np.diag(gram))
        sizes = np.hypot(norms, centres)
        spreads = norms if self.has_intercept else self.values.std(axis=0)
        triangle = _triangle(centred, gram, norms)
        self._refuse(np.abs(np.diag(triangle)) <= COLLINEAR * spreads + ROUNDING * sizes, triangle)
        transform = _inverse(triangle)
        # Columns far from zero are known to few digits, and so is any combination of them.
        self._refuse(ROUNDING * sizes @ np.abs(transform) >= 1, triangle)
        basis = _multiply_in_place(centred, transform)
        if np.abs(norms[:, None] * transform).max() > 10:  # a second pass restores orthogonality
            correction = _inverse(np.linalg.cholesky(basis.T @ basis / rows).T)
            basis, transform = _multiply_in_place(basis, correction), transform @ correction
        if self.has_intercept:
            basis[:, 0], transform[0, 0] = 1.0, 1.0
            transform[0] -= centres @ transform
        return _Decomposition(basis, transform, sizes)

    def _refuse(self, dependent: np.ndarray, triangle: np.ndarray) -> None:
        if not dependent.any():
            return
        last = int(np.argmax(dependent))
        name, column = self.names[last], self.values[:, last]
        if np.ptp(column) <= ROUNDING * abs(column[0]) and (self.has_intercept or not column[0]):
            raise DataError(
                f"{name} is constant ({column[0]:g}) in the rows in use, so it is collinear with "
                f"the intercept of {self.role}. Remove it."
            )
        earlier = triangle[:last, :last]
        shares = np.abs(_inverse(earlier) @ triangle[:last, last]) * np.linalg.norm(earlier, axis=0)
        others = [self.names[i] for i in np.flatnonzero(shares > 1e-4 * shares.max(initial=0))]
        listed = ", ".join(others[:10]) + (", ..." if len(others) > 10 else "")
        raise DataError(f"In {self.role}, {name} is collinear with {listed}. Remove one of them.")


def _multiply_in_place(columns: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """In blocks of rows, which spares a copy of the largest array in a fit."""
    for start in range(0, len(columns), _BLOCK):
        block = columns[start : start + _BLOCK].T
        block[:] = transform.T @ block
    return columns


def _inverse(triangle: np.ndarray) -> np.ndarray:
    return np.triu(np.linalg.inv(triangle))


def _triangle(columns: np.ndarray, gram: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """R of the QR decomposition, for mean squares of 1: by Cholesky where that is accurate."""
    if norms.all():
        try:
            triangle = np.linalg.cholesky(gram / np.outer(norms, norms)).T
            if np.abs(_inverse(triangle)).max() < 1e4:
                return triangle * norms
        except np.linalg.LinAlgError:
            pass
    triangle = np.linalg.qr(columns, mode="r") / np.sqrt(len(columns))
    return triangle * np.where(np.diag(triangle) < 0, -1.0, 1.0)[:, None]
