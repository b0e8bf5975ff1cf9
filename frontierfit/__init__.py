"""Stochastic frontier analysis with any noise, inefficiency and copula."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0.dev0"

if TYPE_CHECKING:
    from frontierfit.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # The names load on first use, so that the command line can print its help at once.
    if name.startswith("__") and name != "__all__":
        raise AttributeError(name)
    try:
        value = getattr(import_module("frontierfit.public"), name)
    except AttributeError:
        raise AttributeError(f"module 'frontierfit' has no attribute {name!r}") from None
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted([*__getattr__("__all__"), "__version__"])
