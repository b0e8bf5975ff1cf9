"""A parameter's name, range and link."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from frontierfit.errors import FrontierError

Array: TypeAlias = NDArray[Any]
#: One number, or an array of them that broadcasts.
Numbers: TypeAlias = Array | float
_Same = TypeVar("_Same", Array, float)


@dataclass(frozen=True)
class Link:
    """A smooth increasing map from an index on the real line: `shift + stretch * f(index)`."""

    kind: Literal["identity", "exp", "negative_exp", "tanh", "sinh"] = "identity"
    shift: float = 0.0
    stretch: float = 1.0

    def value(self, index: _Same) -> _Same:
        return self.shift + self.stretch * _MAPS[self.kind][0](index)

    def slope(self, index: _Same) -> _Same:
        return self.stretch * _MAPS[self.kind][1](index)

    def index(self, value: _Same) -> _Same:
        return _MAPS[self.kind][2]((value - self.shift) / self.stretch)


_MAPS: dict[str, tuple[Any, Any, Any]] = {
    "identity": (lambda x: x, lambda x: 1.0, lambda y: y),
    "exp": (np.exp, np.exp, np.log),
    "negative_exp": (lambda x: -np.exp(-x), lambda x: np.exp(-x), lambda y: -np.log(-y)),
    "tanh": (np.tanh, lambda x: np.cosh(x) ** -2, np.arctanh),
    "sinh": (np.sinh, np.cosh, np.arcsinh),
}
_FAR_INDEX = 5.0


@dataclass(frozen=True)
class Parameter:
    """A parameter of a family.

    Parameters
    ----------
    name
        As it appears in results.
    lower, upper
        Its range.
    attainable
        Whether the family exists on a finite bound: one flag, or one for each end.
    starts
        Values from which the search sets out, the most ordinary first.
    search
        How far the search goes towards each end. The default is the bound itself where it is
        attainable, and otherwise 5 on the link scale.
    degenerate
        For each end, whether the model stops being a composed error there. Such a limit is the
        estimate only when no other maximum exists.
    in_units
        Whether it is a location in the units of y. The family receives it divided by its scale,
        and `starts` and `search` refer to that ratio.
    prior
        Its log density for `Result.posterior`, up to a constant, in place of the default.

    Examples
    --------
    >>> Parameter("theta", lower=-1, upper=1).limits
    (-1.0, 1.0)
    """

    name: str
    lower: float = -math.inf
    upper: float = math.inf
    attainable: bool | tuple[bool, bool] = True
    starts: tuple[float, ...] = ()
    search: tuple[float, float] | None = None
    degenerate: tuple[bool, bool] = (False, False)
    in_units: bool = False
    prior: Callable[[Array], Array] | None = None

    def __post_init__(self) -> None:
        if not self.lower < self.upper:
            raise FrontierError(f"The lower bound of {self.name} must be below its upper bound.")

    @property
    def closed(self) -> tuple[bool, bool]:
        """Whether each bound belongs to the range."""
        flags = self.attainable
        low, high = (flags, flags) if isinstance(flags, bool) else flags
        return low and math.isfinite(self.lower), high and math.isfinite(self.upper)

    @property
    def link(self) -> Link:
        """The link through which determinants act, and which keeps the value in range."""
        if math.isfinite(self.lower) and math.isfinite(self.upper):
            return Link("tanh", (self.upper + self.lower) / 2, (self.upper - self.lower) / 2)
        if math.isfinite(self.lower):
            return Link("exp", self.lower)
        return Link("negative_exp", self.upper) if math.isfinite(self.upper) else Link()

    @property
    def search_link(self) -> Link:
        """Like `link`, but an attainable bound lies at a finite index, so a climb can leave it."""
        link = self.link
        if link.kind == "identity":
            return Link("sinh")
        if not any(self.closed):
            return link
        if link.kind == "tanh":
            return Link("identity", link.shift, link.stretch)
        return Link(link.kind, link.shift - 1 if link.kind == "exp" else link.shift + 1)

    @property
    def limits(self) -> tuple[float, float]:
        """The range that the search covers."""
        if self.search is not None:
            return self.search
        link = Link("sinh") if self.link.kind == "identity" else self.link
        low = self.lower if self.closed[0] else link.value(-_FAR_INDEX)
        high = self.upper if self.closed[1] else link.value(_FAR_INDEX)
        return float(low), float(high)

    @property
    def starting_values(self) -> tuple[float, ...]:
        return self.starts or tuple(float(self.link.value(index)) for index in (0.5, -0.8, 1.8))

    @property
    def landmarks(self) -> list[float]:
        """Where a family tends to become a simpler one: at a bound, at 0 or at 1."""
        values = sorted({self.lower, 0.0, 1.0, self.upper} - {-math.inf, math.inf})
        return [float(value) for value in values if self.lower <= value <= self.upper]

    @property
    def range_text(self) -> str:
        left, right = "(["[self.closed[0]], ")]"[self.closed[1]]
        return f"{left}{self.lower:g}, {self.upper:g}{right}"

    def step(self, value: Array, size: float) -> Array:
        """A step of relative `size` for finite differences, which points away from the bounds."""
        link = self.search_link
        step = size * link.slope(link.index(value))
        return step if self.upper == math.inf else np.where(value + step > self.upper, -step, step)

    def check(self, value: Numbers, name: str | None = None) -> None:
        """Raise an error that names the parameter unless `value` lies in its range."""
        above = value >= self.lower if self.closed[0] else value > self.lower
        below = value <= self.upper if self.closed[1] else value < self.upper
        if not np.all(above & below):
            raise FrontierError(f"{name or self.name} = {value} is outside {self.range_text}.")
