"""A panel's firms and periods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frontierfit.data.columns import read_column
from frontierfit.data.values import Factor, as_numbers, collation, name_rows, quote
from frontierfit.errors import DataError


@dataclass(frozen=True, eq=False)
class Panel:
    """For each row: the firm's code from 0 and its label; the period as a number and as given."""

    firm: np.ndarray
    label: np.ndarray
    time: np.ndarray
    period: np.ndarray
    #: The fitted sample's first and last period, which also hold for new data and resamples.
    span: tuple[float, float]

    def take(self, rows: np.ndarray) -> "Panel":
        """A firm that is drawn twice counts as two firms."""
        copy = pd.Series(rows).groupby(rows).cumcount().to_numpy()
        firm = renumber(self.firm[rows] * (copy.max(initial=0) + 1) + copy)
        return Panel(firm, self.label[rows], self.time[rows], self.period[rows], self.span)


@dataclass(frozen=True)
class Calendar:
    """Counts dates from 1 in steps of so many months, or of a day if `months` is 0."""

    origin: float
    months: int

    @classmethod
    def of(cls, days: np.ndarray) -> "Calendar":
        distinct = np.unique(days)
        steps = np.diff(_months(distinct))
        if not steps.all() or (np.diff(distinct) < 25).any():
            return cls(distinct[0], 0)
        return cls(distinct[0], next(step for step in (12, 3, 1) if not (steps % step).any()))

    def count(self, days: np.ndarray) -> np.ndarray:
        if not self.months:
            return days - self.origin + 1
        return (_months(days) - _months(np.array([self.origin]))) / self.months + 1


def _months(days: np.ndarray) -> np.ndarray:
    return np.floor(days).astype(np.int64).astype("M8[D]").astype("M8[M]").astype(np.int64)


def renumber(codes: np.ndarray) -> np.ndarray:
    return pd.factorize(codes, sort=True)[0]


def group_codes(column: pd.Series) -> np.ndarray:
    """Codes in the sorted order of the labels, with -1 for a gap.

    Labels are not read as numbers: long identifiers differ beyond a float's digits.
    """
    codes, found = pd.factorize(column)
    labels = np.asarray(found)
    if labels.dtype.kind in "biufMm":
        return np.append(renumber(labels), -1)[codes]
    names = [str(each).strip() for each in labels]
    ordered = sorted({name for name in names if name}, key=collation)
    return Factor(codes, tuple(names)).with_levels(ordered).codes


def read_periods(column: pd.Series, name: str) -> tuple[np.ndarray, bool]:
    """The periods as numbers, and whether those are days since 1970."""
    value = read_column(column)
    if not isinstance(value, Factor):
        return value, False
    if value.numbers is not None and not np.isnan(value.numbers).any():
        return as_numbers(value), value.kind == "date"
    levels = pd.Series(value.levels, dtype=object)
    if levels.str.fullmatch(r"\d{4}-?[Qq][1-4]").all():
        levels = levels.map(lambda level: pd.Period(level.upper(), "Q").start_time)
    elif levels.str.fullmatch(r"\d{4}[Mm]\d\d?").all():
        levels = levels.str.replace("[Mm]", "-", regex=True)
    dates = pd.to_datetime(levels, format="ISO8601", errors="coerce", utc=True)
    if dates.notna().all():
        return value.spread(as_numbers(read_column(dates)), np.nan), True
    if value.ordered:
        return value.spread(np.arange(len(value.levels)) + 1.0, np.nan), False
    raise DataError(
        f"The period {name} has the text {quote(levels[dates.isna()].tolist())}. Give numbers, "
        "dates such as 2020-03-31, or an ordered categorical."
    )


def check_periods(panel: Panel, names: tuple[str, str], firms: pd.Series, index: pd.Index) -> None:
    if np.isinf(panel.time).any():
        raise DataError(f"{names[1]} is infinite in {name_rows(index, np.isinf(panel.time))}.")
    cells = panel.firm * len(index) + pd.factorize(panel.time)[0]
    repeated = pd.Index(cells).duplicated()
    if repeated.any():
        first = int(np.argmax(repeated))
        raise DataError(
            f"{names[0]} {firms.iloc[first]} has {names[1]} {panel.period[first]} more than once, "
            f"in {name_rows(index, cells == cells[first])}. A firm has one row for each period: "
            "remove or combine the duplicates."
        )
