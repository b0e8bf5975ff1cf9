"""The errors and the warning that the package raises, and the checks that word them."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

from frontierfit.habits import translation

P = ParamSpec("P")
T = TypeVar("T")


class FrontierError(ValueError):
    """A call that cannot be carried out. The message names the cause."""


class FormulaError(FrontierError):
    """A formula that cannot be read, or that asks for something unsupported."""


class DataError(FrontierError):
    """Data on which the model cannot be fitted."""


class UnknownOption(FrontierError, TypeError):
    """A keyword that the call does not take."""


class ConvergenceError(FrontierError):
    """The search found no maximum of the likelihood."""


class FrontierWarning(UserWarning):
    """An estimate that is not a regular interior maximum, or a plugin that was left out."""


def check_count(count: object, name: str, least: int, most: int) -> None:
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise FrontierError(
            f"{name} must be a whole number from {least} to {most:,}, not {_described(count)}."
        )


def check_kind(value: object, name: str, kind: Any, wanted: str) -> None:
    """`wanted` says in words what `isinstance` takes for this `kind`."""
    if not isinstance(value, kind):
        raise FrontierError(f"{name} must be {wanted}, not {_described(value)}.")


def _described(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 and "\n" not in text else f"a {type(value).__name__}"


def check_flag(value: object, name: str, wanted: str = "True or False") -> None:
    import numpy as np  # the command line's help must not wait for it

    check_kind(value, name, Integral | np.bool_ | None, wanted)


def check_seed(seed: Any) -> None:
    import numpy as np

    try:
        np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise FrontierError(
            f"seed must be a whole number, 0 or more, or None, not {_described(seed)}."
        ) from None


def refuse(condition: bool, message: str) -> None:
    if condition:
        raise FrontierError(message)


def choice(option: str, value: object, known: Iterable[str]) -> str:
    """`value`, if it is one of `known`."""
    known = list(known)
    if not isinstance(value, str) or value not in known:
        raise FrontierError(unknown(option, value, known))
    return str(value)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """Say that there is no `kind` called `name`. Offer only a name that means the same."""
    names = [str(each) for each in known]
    if ours := translation(kind, str(name)):
        return f"Unknown {kind} {name!r}. Here that is {ours}."
    mistyped = [each for each in names if _is_slip(str(name), each)]
    if len(mistyped) == 1:
        return f"Unknown {kind} {name!r}. Did you mean {mistyped[0]!r}?"
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"Unknown {kind} {name!r}." + (f" Choose from: {listed}." if names else "")


def _is_slip(typed: str, name: str) -> bool:
    """Other case or spacing, two letters swapped, or one amiss in a word of five or more.

    A prefix, a number or a short suffix makes another variable: lwage, x2, price_k.
    """
    a, b = typed.lower(), name.lower()
    same = max(i for i in range(min(len(a), len(b)) + 1) if a[:i] == b[:i])
    x, y = a[same:], b[same:]
    joined = {re.sub(r"[_. ](?=\D)|(?<=\D)[_. ]", "", each) for each in (a, b)}
    if len(joined) == 1 or (len(a) > 2 and x[:2].isalpha() and x == y[1::-1] + y[2:]):
        return True
    changed = [(x[:i] + y[:j]) for i, j in ((1, 0), (0, 1), (1, 1)) if x[i:] == y[j:]]
    word = re.split(r"[^a-z]", a[:same])[-1] + re.split(r"[^a-z]", max(x, y, key=len))[0]
    return same > 1 and len(word) > 4 and any(each.isalpha() for each in changed)


def checks_its_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Answer an unknown keyword with ours, and refuse a bad flag, `seed`, `n_jobs` or `alpha`."""

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> T:
        positional = dict(zip(_parameters(function), arguments, strict=False))
        check_arguments(positional | options, function)
        return function(*arguments, **options)

    return checked


def check_arguments(given: Mapping[str, Any], function: Callable[..., Any]) -> None:
    check_options(given.keys() - {"self"}, function)
    for name, value in given.items():
        if _parameters(function)[name].annotation in (bool, bool | None):
            check_flag(value, name)
        elif name == "seed":
            check_seed(value)
        elif name == "n_jobs":
            check_jobs(value)
        elif name == "alpha":
            check_kind(value, name, Real | None, "a number, such as 0.05")


def check_jobs(n_jobs: object) -> None:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise FrontierError(
            f"n_jobs must be a number of workers, or -1 for all cores, not {_described(n_jobs)}."
        )


@cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def check_options(options: Iterable[str], function: Callable[..., Any]) -> None:
    names = [name for name in _parameters(function) if name != "self"]
    for name in options:
        if name not in names:
            raise UnknownOption(unknown("option", name, names))


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FrontierError(
            f"This needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f"It is in the extra frontierfit[{extra}]: in the checkout, pip install '.[{extra}]'"
        ) from error
