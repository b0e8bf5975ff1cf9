"""The errors and the warning that the package raises."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class FrontierError(ValueError):
    """A call that cannot be carried out. The message names the cause."""


class FormulaError(FrontierError):
    """A formula that cannot be read, or that asks for something unsupported."""


class DataError(FrontierError):
    """Data on which the model cannot be fitted."""


class ConvergenceError(FrontierError):
    """The search found no maximum of the likelihood."""


class FrontierWarning(UserWarning):
    """An estimate that is not a regular interior maximum, or a plugin that was left out."""


def check_count(count: object, name: str, least: int, most: int) -> None:
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise FrontierError(
            f"{name} must be a whole number from {least} to {most:,}, not {count!r}."
        )


def choice(option: str, value: object, known: Iterable[str]) -> str:
    """`value`, if it is one of `known`."""
    known = list(known)
    if value not in known:
        raise FrontierError(unknown(option, value, known))
    return str(value)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """Say that there is no `kind` called `name`, and offer the nearest match."""
    names = [str(each) for each in known]
    by_lower_case = {each.lower(): each for each in names}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    if nearest:
        return f"Unknown {kind} {name!r}. Did you mean {by_lower_case[nearest[0]]!r}?"
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return f"Unknown {kind} {name!r}." + (f" Choose from: {listed}." if names else "")
