"""NaN from a plugin is an error that names it. The built-in families skip these checks."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Array

if TYPE_CHECKING:
    from frontierfit.families.base import Family

#: The optional methods, and how many arguments each takes before the parameters.
_OVERRIDES = {
    "logpdf": 1,
    "tails": 1,
    "quantile": 1,
    "log_density": 2,
    "conditional": 2,
    "conditional_quantile": 2,
    "tau": 0,
}
#: The normal score of a probability of 1e-15.
_REMOTE_SCORE = 7.9


def guard_overrides(cls: type) -> None:
    """Wrap each optional method that a plugin's class defines, or takes from a mixin."""
    for method in _OVERRIDES:
        function = getattr(cls, method, None)
        if function is None or hasattr(function, "is_guarded"):
            continue
        owner = next(base for base in cls.__mro__ if method in vars(base))
        if not owner.__module__.startswith("frontierfit.families."):
            setattr(cls, method, _guarded(method, vars(owner)[method]))


def _guarded(method: str, function: Any) -> Callable[..., Any]:
    @wraps(function)
    def call(family: "Family", *arguments: Any, **named: Any) -> Any:
        result = function.__get__(family, type(family))(*arguments, **named)
        numbers = result.lower + result.upper if isinstance(result, Probability) else result
        if np.isnan(numbers).any():
            count = _OVERRIDES[method]
            excused: Array | bool = False
            for point in arguments[:count]:
                excused = excused | _is_remote(family, point)
            family.refuse_nan(method, numbers, (*arguments[count:], *named.values()), excused)
        return result

    call.is_guarded = True  # type: ignore[attr-defined]
    return call


def _is_remote(family: Any, point: Any) -> Array:
    if isinstance(point, Probability):
        return ~(np.abs(point.score) < _REMOTE_SCORE)
    return family.is_remote(point)
