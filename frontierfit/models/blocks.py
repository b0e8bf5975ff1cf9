"""A block of coefficients, and how it makes one of the distribution's values on every row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frontierfit.design import Matrix
from frontierfit.errors import DataError
from frontierfit.parameters import Array, Link, Parameter

#: Keys of the blocks that multiply u.
SCALING, TIME = "scaling", "time"


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """The value `key` is `link.value(offset + coefficients @ basis)`, in units of `unit`.

    A plain parameter has one coefficient and no `transform`, and is reported as its value.
    Otherwise the reported coefficients are `origin + transform @ coefficients`.
    """

    key: str
    names: tuple[str, ...]
    basis: Array
    link: Link
    parameter: Parameter | None = None
    unit: float = 1.0
    offset: Array = 0.0
    transform: Array | None = None
    origin: Array = 0.0
    has_intercept: bool = True
    #: The name under which the design holds its determinants.
    source: str | None = None

    @property
    def plain(self) -> bool:
        return self.transform is None

    @property
    def varies(self) -> bool:
        """Whether it is a parameter with determinants."""
        return self.parameter is not None and not self.plain

    @cached_property
    def mean_basis(self) -> Array:
        return np.ones(1) if self.plain else self.basis.mean(axis=1)

    @cached_property
    def mean_offset(self) -> float:
        return float(np.mean(self.offset))

    def index(self, coefficients: Array) -> Array:
        return coefficients[0] if self.plain else coefficients @ self.basis + self.offset

    def report(self, coefficients: Array) -> Array:
        if self.transform is None:
            return self.unit * self.link.value(coefficients)
        return self.origin + self.transform @ coefficients

    def report_slope(self, coefficients: Array) -> Array:
        if self.transform is None:
            return np.array([[self.unit * self.link.slope(coefficients[0])]])
        return self.transform

    def coefficients(self, reported: Array) -> Array:
        if self.transform is None:
            return self.link.index(reported / self.unit)
        return self.inverse_transform @ (reported - self.origin)

    @cached_property
    def inverse_transform(self) -> Array:
        assert self.transform is not None
        return np.triu(np.linalg.inv(self.transform))

    def take(self, rows: Array) -> "LinearPredictor":
        offset = self.offset[rows] if np.ndim(self.offset) else self.offset
        return replace(self, basis=self.basis[:, rows], offset=offset)


def plain_block(key: str, parameter: Parameter, unit: float, ones: Array) -> LinearPredictor:
    link = Link() if parameter.in_units else parameter.search_link
    return LinearPredictor(key, (key,), ones, link, parameter, unit)


def _columns(matrix: Matrix, standardise: bool) -> tuple[Array, Array]:
    if standardise:
        return matrix.basis.T, matrix.to_coefficients
    return matrix.values.T, np.eye(len(matrix.names))


def residual_block(
    key: str, names: tuple[str, ...], response: Array, matrix: Matrix, standardise: bool
) -> LinearPredictor:
    """A response less its regression. Standardised, least squares is at 0, with variance 1."""
    basis, transform = _columns(matrix, standardise)
    residual, fitted, unit = response - matrix.offset, np.zeros(len(basis)), 1.0
    if standardise:
        if (
            matrix.has_intercept
        ):  # removing the mean first keeps the digits of a response far from 0
            fitted[0] = residual.mean()
            residual -= fitted[0]
        projection = basis @ residual / len(residual)
        residual -= projection @ basis
        fitted += projection
        unit = float(np.sqrt(residual @ residual / len(residual)))
    link = Link(stretch=-1.0)
    return LinearPredictor(
        key,
        names,
        basis,
        link,
        None,
        unit,
        residual / -unit,
        unit * transform,
        transform @ fitted,
        matrix.has_intercept,
    )


def determinants_block(
    plain: LinearPredictor, source: str, matrix: Matrix, standardise: bool
) -> LinearPredictor:
    """A parameter that depends on covariates through its link."""
    assert plain.parameter is not None
    basis, transform = _columns(matrix, standardise)
    offset, origin = matrix.offset, np.zeros(len(basis))
    if plain.parameter.in_units:
        offset, transform = offset / plain.unit, transform * plain.unit
    elif plain.unit != 1:
        # A scale's units are a constant on the log scale, which the columns absorb if they can.
        shift = np.log(plain.unit) - offset + np.zeros(basis.shape[1])
        projection = basis @ shift / len(shift)
        offset, origin = projection @ basis - shift, transform @ projection
    return replace(
        plain,
        names=tuple(f"{plain.key}.{name}" for name in matrix.names),
        basis=basis,
        link=plain.parameter.link,
        offset=offset,
        transform=transform,
        origin=origin,
        has_intercept=matrix.has_intercept,
        source=source,
    )


def multiplier_block(
    key: str, names: tuple[str, ...], columns: Array, offset: Array, standardise: bool
) -> LinearPredictor:
    """An index without an intercept. Its columns are whitened about their means."""
    transform = np.eye(len(names))
    if standardise:
        with_intercept = Matrix(
            np.column_stack([np.ones(len(columns)), columns]),
            ("Intercept", *names),
            role=f"the {key} effect",
        )
        transform = with_intercept.to_coefficients[1:, 1:]
        distance = np.abs(columns.mean(axis=0)) / columns.std(axis=0)
        if distance.max() > 100:
            name = names[distance.argmax()].removeprefix(f"{key}.")
            raise DataError(
                f"In scaling=, {name} lies far from 0 beside its spread, so sigma_u at 0 would "
                f"overflow. Centre it, as in I({name} - mean({name}))."
            )
    return LinearPredictor(
        key, names, (columns @ transform).T, Link(), None, 1.0, offset, transform, 0.0, False, key
    )
