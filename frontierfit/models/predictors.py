"""A model's table of parameters. Each entry makes one value on every row:

value = link(offset + coefficients @ basis).

The coefficients are in units that suit the search. `report` turns them into the user's `params`.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from numbers import Real

import numpy as np

from frontierfit.errors import FrontierError, unknown
from frontierfit.parameters import Array, Link, Numbers, Parameter


class Role(Enum):
    """What an entry is to its owner."""

    REGRESSION = auto()
    SCALE = auto()
    #: A shape that is in the units of the response.
    LOCATION = auto()
    SHAPE = auto()
    DEPENDENCE = auto()
    CORRELATION = auto()
    #: The log of a factor on its owner.
    MULTIPLIER = auto()
    LOG_ODDS = auto()
    PROBIT = auto()


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """One entry of the table: a regression, or a parameter with or without determinants."""

    key: str
    role: Role
    #: What it describes: "u", "v", a firm's "a" or "p", or an equation by its label.
    owner: str
    #: Of its coefficients, as `params` shows them.
    names: tuple[str, ...]
    #: (coefficients, rows).
    basis: Array
    link: Link
    parameter: Parameter | None = None
    #: One unit of the value, in the user's units.
    unit: float = 1.0
    offset: Numbers = 0.0
    #: `params` are `origin + transform @ coefficients`. Without one, `params` holds the value.
    transform: Array | None = None
    origin: Numbers = 0.0
    has_intercept: bool = True
    #: The heading under which reports list it.
    section: str = "Errors"
    #: Whether the rows of `basis` are orthogonal, with mean squares of 1, once it is whitened.
    orthonormal: bool = True
    #: Whether latent classes all have the same one.
    shared: bool = False
    #: The names of two parameters a and b, if `params` show its intercept less ln |a / b|.
    less_log_ratio: tuple[str, str] | None = None

    @property
    def constant(self) -> bool:
        """Whether it is one parameter, the same on every row."""
        return self.transform is None

    @property
    def has_determinants(self) -> bool:
        return self.parameter is not None and not self.constant

    @property
    def can_vanish(self) -> bool:
        """Whether it is a scale for which 0 is an ordinary boundary."""
        return self.role is Role.SCALE and self.parameter is not None and self.parameter.closed[0]

    @property
    def testable(self) -> bool:
        """Whether 0 is an ordinary value, so that a z test holds."""
        return not self.constant or self.role in (Role.REGRESSION, Role.CORRELATION)

    @cached_property
    def mean_basis(self) -> Array:
        return np.ones(1) if self.constant else self.basis.mean(axis=1)

    @cached_property
    def mean_offset(self) -> float:
        return float(np.mean(self.offset)) if np.ndim(self.offset) else float(self.offset)

    def index(self, coefficients: Array) -> Array:
        return coefficients[0] if self.constant else coefficients @ self.basis + self.offset

    def report(self, coefficients: Array) -> Array:
        if self.transform is None:
            return self.unit * self.link.value(coefficients)
        return self.origin + coefficients @ self.transform.T

    def jacobian(self, coefficients: Array) -> Array:
        """Of `report`."""
        if self.transform is None:
            return np.array([[self.unit * self.link.slope(coefficients[0])]])
        return self.transform

    def coefficients(self, params: Array) -> Array:
        """The inverse of `report`."""
        if self.transform is None:
            return self.link.index(params / self.unit)
        return self.inverse_transform @ (params - self.origin)

    @cached_property
    def inverse_transform(self) -> Array:
        assert self.transform is not None
        return np.triu(np.linalg.inv(self.transform))

    def take(self, rows: Array | slice) -> "LinearPredictor":
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        return replace(self, basis=self.basis[:, rows], offset=offset)


class ParameterTable(Mapping[str, LinearPredictor]):
    """The entries by key. Their coefficients form one vector, entry after entry.

    `groups` are prefixes of names, such as "class1", for parameters that a model has several of.
    """

    def __init__(self, entries: Iterable[LinearPredictor], groups: tuple[str, ...] = ()) -> None:
        self.entries, self.groups = list(entries), groups
        self._by_key = {each.key: each for each in self.entries}
        self.names: list[str] = []
        self.slices: dict[str, slice] = {}
        for each in self.entries:
            self.slices[each.key] = slice(len(self.names), len(self.names) + len(each.names))
            self.names += each.names

    @classmethod
    def of(cls, *parameters: Parameter) -> "ParameterTable":
        """A table of constants. Towards an open end their search goes as far as floats allow."""
        entries = []
        for each in parameters:
            link = each.search_link
            far = link.value(np.array([-1.0, 1.0]) * (10 if link.kind == "tanh" else 30))
            low, high = np.where(each.closed, (each.lower, each.upper), far)
            searched = replace(each, search=each.search or (low, high))
            role = Role.REGRESSION if link.kind == "sinh" else Role.SHAPE
            entry = LinearPredictor(each.name, role, "", (each.name,), np.ones((1, 1)), link)
            entries.append(replace(entry, parameter=searched, section="Parameters"))
        return cls(entries)

    def __getitem__(self, key: str) -> LinearPredictor:
        return self._by_key[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_key)

    def __len__(self) -> int:
        return len(self.entries)

    def having(self, *roles: Role, owner: str | None = None) -> list[str]:
        """The keys of the entries with one of these roles, if any are given, and this owner."""
        return [
            each.key
            for each in self.entries
            if (not roles or each.role in roles) and owner in (None, each.owner)
        ]

    @cached_property
    def by_name(self) -> dict[str, LinearPredictor]:
        return {name: each for each in self.entries for name in each.names}

    def split(self, name: str) -> tuple[str, str]:
        """A name's group, or "", and the rest of it."""
        group, _, rest = name.partition(".")
        return (group, rest) if group in self.groups else ("", name)

    def take(self, rows: Array | slice) -> "ParameterTable":
        return type(self)((each.take(rows) for each in self.entries), self.groups)

    @cached_property
    def _ratios(self) -> dict[int, list[int]]:
        """For each intercept that is shown less a log ratio, the places of that ratio's two."""
        return {
            self.slices[entry.key].start: [self.names.index(name) for name in entry.less_log_ratio]
            for entry in self.entries
            if entry.less_log_ratio
        }

    def log_ratios(self, params: Array) -> Array:
        """Each in the place of its intercept. Only the `params` in the ratios are read."""
        logs = np.zeros((*params.shape[:-1], len(self.names)))
        for place, (a, b) in self._ratios.items():
            logs[..., place] = np.log(np.abs(params[..., a] / params[..., b]))
        return logs

    def report(self, coefficients: Array) -> Array:
        """The parameters in the user's units, for one point or for rows of them."""
        parts = [each.report(coefficients[..., self.slices[each.key]]) for each in self.entries]
        params = np.concatenate(parts, axis=-1)
        return params - self.log_ratios(params) if self._ratios else params

    def coefficients(self, params: Array) -> Array:
        """The inverse of `report`."""
        params = params + self.log_ratios(params) if self._ratios else params
        parts = [each.coefficients(params[self.slices[each.key]]) for each in self.entries]
        return np.concatenate(parts)

    def jacobian(self, coefficients: Array) -> Array:
        """Of `report`."""
        jacobian = np.zeros((len(coefficients),) * 2)
        for each in self.entries:
            part = self.slices[each.key]
            jacobian[part, part] = each.jacobian(coefficients[part])
        params = self.report(coefficients) if self._ratios else coefficients
        for place, (a, b) in self._ratios.items():
            jacobian[place] -= jacobian[a] / params[a] - jacobian[b] / params[b]
        return jacobian

    def expand(self, given: Mapping[str, float], option: str) -> dict[str, float]:
        """The checked values of `fixed=` or `start=`, one for each parameter that they name."""
        values: dict[str, float] = {}
        for name, value in sorted(given.items(), key=lambda pair: pair[0] in self.by_name):
            if not isinstance(value, Real) or not np.isfinite(float(value)):
                raise FrontierError(f"In {option}=, {name} must be a finite number, not {value!r}.")
            for member in self._named_by(name, option):
                entry = self.by_name[member]
                if entry.constant and entry.parameter is not None:
                    entry.parameter.check(float(value), f"In {option}=, {member}")
                values[member] = float(value)
        return values

    def _named_by(self, name: str, option: str) -> list[str]:
        """A name stands for that parameter in every group, and "theta" for each "theta.X"."""
        if name in self.by_name:
            return [name]
        for each in self.entries:
            if each.has_determinants and name in (each.key, self.split(each.key)[1]):
                raise FrontierError(
                    f"{name} has determinants, so in {option}= name its coefficients: "
                    f"{', '.join(each.names)}."
                )
        members = [each for each in self.names if self.split(each)[1] == name] or [
            each
            for each, entry in self.by_name.items()
            if each.startswith(f"{name}.") and not (entry.has_determinants or name in self.groups)
        ]
        if not members:
            raise FrontierError(f"In {option}=: " + unknown("parameter", name, self.names))
        return members
