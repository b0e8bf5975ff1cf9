"""What copulas, noises and inefficiencies have in common."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from frontierfit.errors import FrontierError
from frontierfit.parameters import Array, Parameter

KINK_PROBE = 1e-4 * np.arange(-2.0, 3)


class Family:
    """A named, stateless set of functions that broadcast over arguments and parameters."""

    kind: ClassVar[str]
    #: Groups of methods, of which a family defines at least one each.
    required: ClassVar[tuple[tuple[str, ...], ...]] = ()
    name: str
    parameters: tuple[Parameter, ...] = ()
    #: Other families that this one nests, by name, and the parameters at which it does.
    special_cases: Mapping[str, tuple[float, ...]] = {}

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    @property
    def starting_values(self) -> tuple[float, ...]:
        return tuple(parameter.starting_values[0] for parameter in self.parameters)

    def checked(
        self, method: str, result: Array, values: tuple[Array, ...], excused: Array = False
    ) -> Array:
        """`result`, unless it holds NaN. Where `excused` (overflow far out in a tail), NaN is 0."""
        result = np.asarray(result, dtype=float)
        missing = np.isnan(result)
        if not missing.any():
            return result
        if (missing & ~np.asarray(excused)).any():
            where = "".join(
                f", {parameter.name} = {np.mean(value):g}"
                for parameter, value in zip(self.parameters, values, strict=True)
            )
            raise FrontierError(
                f"The {self.kind} {self.name!r} ({type(self).__module__}) returned NaN from "
                f"{method}{where}. Correct the plugin, or narrow its parameters' ranges."
            )
        return np.where(missing, 0.0, result)

    def validate(self) -> None:
        """Raise an error that says what is missing unless this family is complete."""
        owner = f"The {self.kind} {type(self).__qualname__}"
        if not isinstance(getattr(self, "name", None), str):
            raise FrontierError(f"{owner} needs a `name`.")
        if not isinstance(self.parameters, tuple | list) or not all(
            isinstance(parameter, Parameter) for parameter in self.parameters
        ):
            raise FrontierError(f"{owner} needs `parameters` to be a tuple of Parameter.")
        for choices in self.required:
            if not any(self.overrides(method) for method in choices):
                raise FrontierError(f"{owner} needs a method `{choices[0]}`.")

    def overrides(self, method: str) -> bool:
        """Whether the family defines `method` itself, rather than taking the contract's default."""
        owner = next(cls for cls in type(self).__mro__ if method in vars(cls))
        return not owner.__module__.endswith(("families.marginal", "families.copula"))


def has_kink(log_density: Array) -> bool:
    """Whether a function sampled at -2h, -h, 0, h, 2h (last axis) bends sharply at 0."""
    near = log_density[..., 1] - 2 * log_density[..., 2] + log_density[..., 3]
    far = log_density[..., 0] - 2 * log_density[..., 2] + log_density[..., 4]
    # A second difference grows fourfold with the step where smooth, and twofold at a kink.
    return not np.all(np.abs(far - 4 * near) <= 1e-9 + 0.01 * np.abs(near))
