"""The two kinds of value that an expression has: float arrays with NaN for gaps, and factors.

A constant has length one, as in R.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from frontierfit.errors import DataError


@dataclass(frozen=True, eq=False)
class Factor:
    """Whatever is not plain numbers: codes into `levels`, with -1 for a gap."""

    codes: np.ndarray
    levels: tuple[str, ...]
    #: Dates and labelled numbers are their `numbers`, until factor() asks for their levels.
    kind: Literal["factor", "logical", "text", "date", "labelled"] = "factor"
    numbers: np.ndarray | None = None  # what each level is in arithmetic, NaN if nothing
    ordered: bool = False
    contrasts: Any = None  # formulaic's; dummies against the first level if None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> "Factor":
        return replace(self, codes=self.codes[rows])

    def spread(self, by_level: Any, gap: Any) -> np.ndarray:
        """For each row, its level's entry in `by_level`."""
        return np.append(by_level, gap)[self.codes]

    def with_levels(self, levels: Sequence[str]) -> "Factor":
        """Recode to `levels`. Any other level becomes a gap."""
        if tuple(levels) == self.levels and len(set(levels)) == len(levels):
            return replace(self, numbers=None)
        position = {level: code for code, level in enumerate(levels)}
        recoded = np.array([position.get(level, -1) for level in self.levels], dtype=np.intp)
        return replace(self, codes=self.spread(recoded, -1), levels=tuple(levels), numbers=None)

    def counts(self) -> np.ndarray:
        """The number of rows at each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def used_levels(self) -> tuple[str, ...]:
        return tuple(compress(self.levels, self.counts()))


Value = np.ndarray | Factor


class UnusableRows(DataError):
    """A problem, a mask of the rows that have it, and its remedy. `locating` words them."""


@contextmanager
def locating(what: str, index: pd.Index) -> Iterator[None]:
    """Add the expression and the rows' labels to an `UnusableRows`."""
    try:
        yield
    except UnusableRows as error:
        problem, rows, remedy = error.args
        place = f" in {name_rows(index, rows)}" if len(rows) == len(index) else ""
        raise DataError(f"{what} {problem}{place}. {remedy}") from None


def name_rows(index: pd.Index, rows: np.ndarray) -> str:
    """The first few of the rows, given as a mask or as positions, by their labels."""
    labels = index[rows]
    shown = ", ".join(str(label) for label in labels[:5].tolist())
    more = f" and {len(labels) - 5:,} more" if len(labels) > 5 else ""
    return f"row{'s' * (len(labels) > 1)} {shown}{more}"


def quote(labels: Sequence[str]) -> str:
    return ", ".join(repr(label) for label in labels[:5]) + (", ..." if len(labels) > 5 else "")


def gaps(value: Value) -> np.ndarray:
    if isinstance(value, Factor):
        return value.codes < 0
    return _in_any_column(np.isnan(value))


def not_finite(value: Value) -> np.ndarray:
    return gaps(value) if isinstance(value, Factor) else _in_any_column(~np.isfinite(value))


def _in_any_column(mask: np.ndarray) -> np.ndarray:
    return mask if mask.ndim == 1 else np.asarray(mask.any(axis=1))


def logical(truth: np.ndarray, gap: np.ndarray | bool = False) -> Factor:
    codes = np.where(gap, -1, truth).astype(np.intp)
    return Factor(codes, ("FALSE", "TRUE"), "logical", np.array([0.0, 1.0]))


TRUE, FALSE = logical(np.array([True])), logical(np.array([False]))


def is_kind(value: Value, *kinds: str) -> bool:
    return isinstance(value, Factor) and value.kind in kinds


def collation(label: str) -> tuple[str, str]:
    """Alphabetical: a, A, b, B, with accents ignored at first."""
    if label.isascii():
        return label.lower(), label.swapcase()
    plain = unicodedata.normalize("NFD", label.casefold())
    return "".join(c for c in plain if not unicodedata.combining(c)), label.swapcase()


def parse_numbers(labels: Iterable[str]) -> np.ndarray:
    """NaN for a label that is not a number."""
    texts = np.array(list(labels), dtype=object)
    numbers = np.array(pd.to_numeric(texts, errors="coerce"), dtype=float)
    # pandas may be a unit in the last place off; Python's float is exact.
    readable = ~np.isnan(numbers)
    numbers[readable] = texts[readable].astype(float)
    return numbers


def text(labels: Any) -> Factor:
    """Text from a sequence of strings, with None for a gap."""
    codes, found = pd.factorize(np.asarray(labels, dtype=object))
    factor = Factor(codes, tuple(found), "text").with_levels(sorted(found, key=collation))
    return replace(factor, numbers=parse_numbers(factor.levels))


def label(number: float) -> str:
    return f"{number + 0.0:.0f}" if float(number).is_integer() else f"{number:.15g}"


def as_factor(value: Value) -> Factor:
    if isinstance(value, Factor):
        return value
    codes, found = pd.factorize(value, sort=True)
    levels = tuple(label(number) for number in found.tolist())
    # Numbers that agree to 15 digits are one level, as in R.
    return Factor(codes, levels).with_levels(tuple(dict.fromkeys(levels)))


def stacked(upper: Value, lower: Value) -> Value:
    """The rows of one value and then of another. Levels keep their order in `lower`."""
    if isinstance(upper, np.ndarray) and isinstance(lower, np.ndarray):
        return np.concatenate([upper, lower])
    upper, lower = as_factor(upper), as_factor(lower)
    levels = tuple(dict.fromkeys(lower.levels + upper.levels))
    codes = np.concatenate([part.with_levels(levels).codes for part in (upper, lower)])
    if upper.numbers is None or lower.numbers is None:
        return replace(lower, codes=codes, levels=levels, numbers=None)
    numbers = dict(zip(lower.levels + upper.levels, [*lower.numbers, *upper.numbers], strict=True))
    return replace(lower, codes=codes, levels=levels, numbers=np.array([*numbers.values()]))


def labels_of(value: Value) -> np.ndarray:
    factor = as_factor(value)
    return factor.spread(np.array(factor.levels, dtype=object), None)


def as_numbers(value: Value) -> np.ndarray:
    if not isinstance(value, Factor):
        return value
    if value.numbers is None:
        raise TypeError("a factor is not a number; as.numeric(as.character(f)) gives its labels")
    numbers = value.spread(value.numbers, np.nan)
    stray = np.isnan(numbers) & (value.codes >= 0)
    if stray.any():
        raise UnusableRows(
            f"needs numbers, but has the text {quote(value[stray].used_levels())}",
            stray,
            "Correct the values, or use factor() if they are categories.",
        )
    return numbers


def unlabelled(value: Value) -> Value:
    return as_numbers(value) if is_kind(value, "labelled") else value


def as_scalar(value: Value) -> float:
    if len(value) != 1 or gaps(value).any():
        raise TypeError("an option needs a single value")
    return float(as_numbers(value)[0])


def known_levels(value: Value, levels: Sequence[str]) -> Factor:
    """Recode to the levels that the model was fitted with, and refuse any other."""
    factor = as_factor(value)
    recoded = factor.with_levels(levels)
    unseen = (recoded.codes < 0) & (factor.codes >= 0)
    if unseen.any():
        raise UnusableRows(
            f"has the unseen level {quote(factor[unseen].used_levels())}",
            unseen,
            f"The model was fitted with {quote(levels)}; leave these rows out.",
        )
    return recoded
