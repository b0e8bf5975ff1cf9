"""What copulas, noises and inefficiencies have in common."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.families.guard import guard_overrides
from frontierfit.numerics.roots import solve_increasing
from frontierfit.parameters import Array, Numbers, Parameter

KINK_PROBE = 1e-4 * np.arange(-2.0, 3)
#: NumPy's names for the faults of floating point. A sum that cancels to 0 ends in a division.
OVERFLOW = ("over", "under", "divide")
DIVISION = ("divide", "invalid")


class Family:
    """A named, stateless set of functions that broadcast over arguments and parameters."""

    kind: ClassVar[str]
    #: Groups of methods, of which a family defines at least one each.
    required: ClassVar[tuple[tuple[str, ...], ...]] = ()
    name: str
    parameters: tuple[Parameter, ...] = ()
    #: Other families that this one nests, by name, and the parameters at which it does.
    special_cases: Mapping[str, tuple[float, ...]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        guard_overrides(cls)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    @property
    def starting_values(self) -> tuple[float, ...]:
        return tuple(parameter.starting_values[0] for parameter in self.parameters)

    def starting_with(self, place: int, value: float) -> tuple[float, ...]:
        """The starting values, with `value` for the parameter at `place`."""
        return with_value(self.starting_values, place, value)

    @property
    def probes(self) -> list[tuple[float, ...]]:
        """A few ordinary values of the parameters, since one alone may be a special case."""
        first = self.starting_values
        return [first] + [
            self.starting_with(place, float(low + share * (high - low)))
            for place, parameter in enumerate(self.parameters)
            for low, high in [np.clip([first[place] - 1, first[place] + 1], *parameter.limits)]
            for share in (0.3, 0.8)
        ]

    def refuse_nan(
        self, method: str, result: Array, values: tuple[Numbers, ...], excused: Array | bool = False
    ) -> None:
        """Raise an error if `result` holds NaN, except where `excused` or given NaN."""
        wrong = np.isnan(result) & ~np.asarray(excused)
        for value in values:
            wrong = wrong & ~np.isnan(value)
        if wrong.any():
            where = "".join(
                f", {parameter.name} = {np.broadcast_to(value, wrong.shape)[wrong][0]:g}"
                for parameter, value in zip(self.parameters, values, strict=False)
            )
            raise FrontierError(
                f"The {self.kind} {self.name!r} ({type(self).__module__}) returned NaN from "
                f"{method}{where}. Correct the plugin, or narrow its parameters' ranges."
            )

    def validate(self) -> None:
        """Raise an error that says what is missing unless this family is complete."""
        owner = f"The {self.kind} {type(self).__qualname__}"
        if not isinstance(getattr(self, "name", None), str):
            raise FrontierError(f"{owner} needs a `name`.")
        if not isinstance(self.parameters, tuple | list) or not all(
            isinstance(parameter, Parameter) for parameter in self.parameters
        ):
            raise FrontierError(f"{owner} needs `parameters` to be a tuple of Parameter.")
        for parameter in self.parameters:
            low, high = parameter.limits
            if not all(
                parameter.lower <= value <= parameter.upper
                for value in (low, high, *parameter.starts)
            ):
                raise FrontierError(
                    f"{owner} starts or searches {parameter.name} outside {parameter.range_text}."
                )
        for choices in self.required:
            if not any(self.overrides(method) for method in choices):
                raise FrontierError(f"{owner} needs a method `{choices[0]}`.")

    def overrides(self, method: str) -> bool:
        """Whether the family defines `method` itself, rather than taking the contract's default."""
        owner = next(cls for cls in type(self).__mro__ if method in vars(cls))
        return not owner.__module__.endswith(("families.marginal", "families.copula"))


def with_value(point: tuple[float, ...], place: int, value: float) -> tuple[float, ...]:
    return (*point[:place], value, *point[place + 1 :])


def at_places(values: Numbers, chosen: Array) -> Any:
    """The chosen ones of `values`, which broadcast to that mask. One number stays one number."""
    return np.broadcast_to(values, chosen.shape)[chosen] if np.ndim(values) else values


def meets(faults: tuple[str, ...], formula: Callable[..., Array], *arguments: Any) -> bool:
    """Whether a formula meets one of these faults of floating point."""
    settings: dict[str, Any] = dict.fromkeys(faults, "raise")
    try:
        with np.errstate(all="ignore", **settings):
            formula(*arguments)
    except (ArithmeticError, ValueError):
        return True
    return False


def has_kink(log_density: Array) -> bool:
    """Whether a function sampled at -2h, -h, 0, h, 2h (last axis) bends sharply at 0."""
    near = log_density[..., 1] - 2 * log_density[..., 2] + log_density[..., 3]
    far = log_density[..., 0] - 2 * log_density[..., 2] + log_density[..., 4]
    # A second difference grows fourfold with the step where smooth, and twofold at a kink.
    return not np.all(np.abs(far - 4 * near) <= 1e-9 + 0.01 * np.abs(near))


def solve_each(
    miss: Callable[..., tuple[Array, Array]], start: Array, low: float, high: float, *given: Array
) -> Array:
    """`solve_increasing` on `miss(x, *given)`, evaluating only the points that still move."""
    shape = np.broadcast_shapes(np.shape(start), *map(np.shape, given))
    last = np.full(shape, np.inf)

    def where_moving(x: Array) -> tuple[Array, Array]:
        moving = np.abs(x - last) > 1e-9
        last[...] = x
        value, slope = np.zeros(shape), np.ones(shape)
        value[moving], slope[moving] = miss(
            last[moving], *(at_places(values, moving) for values in given)
        )
        return value, slope

    return solve_increasing(where_moving, np.broadcast_to(start, shape), low, high)
