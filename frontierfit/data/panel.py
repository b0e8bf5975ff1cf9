"""A panel's firms and periods."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from frontierfit.data.columns import read_column
from frontierfit.data.groups import read_groups, renumber
from frontierfit.data.source import Source
from frontierfit.data.values import (
    Factor,
    Value,
    as_numbers,
    known_levels,
    label,
    locating,
    name_rows,
    quote,
)
from frontierfit.errors import DataError

#: Periods that are a year and then a quarter, a month or a day: 20194, 2019.4, 201912, 20191231.
_CODED = r"(19|20)\d\d(\.?[1-4]|(0[1-9]|1[0-2])([0-3]\d)?)"
#: A hole of this many steps is ambiguous. So is one of that many beyond which few rows lie.
_FAR, _NEAR, _FEW = 20, 5, 0.01


@dataclass(frozen=True, eq=False)
class Panel:
    """For each row: the firm's code from 0 and its label; the period as a number and as given."""

    names: tuple[str, str]
    firm: np.ndarray
    label: np.ndarray
    time: np.ndarray
    period: np.ndarray
    calendar: "Calendar"
    #: The fitted sample's first and last period, which also hold for new data and resamples.
    span: tuple[float, float] = (np.nan, np.nan)

    @classmethod
    def read(
        cls, source: Source, names: Any, in_use: np.ndarray, calendar: "Calendar | None"
    ) -> "Panel":
        """For all the source's rows, gaps included."""
        if not isinstance(names, tuple | list) or len(names) != 2:
            raise DataError("panel must name two columns, as in panel=('firm', 'year').")
        firms, periods = (source.option(each, "panel") for each in names)
        calendar = calendar or Calendar.of(periods, in_use)
        with locating(names[1], source.index):
            time = calendar.count(periods, names[1])
        firm = read_groups(source, names[0], "panel", in_use)
        label = firms.to_numpy(dtype=object if firms.hasnans else None)
        return cls((names[0], names[1]), firm, label, time, periods.to_numpy(), calendar)

    def take(self, rows: np.ndarray) -> "Panel":
        """A firm that is drawn twice counts as two firms."""
        is_resample = (np.diff(rows) <= 0).any()
        copy = pd.Series(rows).groupby(rows).cumcount().to_numpy() if is_resample else 0 * rows
        firm = renumber(self.firm[rows] * (copy.max(initial=0) + 1) + copy)
        label, time, period = self.label[rows], self.time[rows], self.period[rows]
        return replace(self, firm=firm, label=label, time=time, period=period)

    def with_history(self, fitted: "Panel") -> tuple["Panel", np.ndarray]:
        """These rows and then the same firms' fitted ones, and the latter's places in `fitted`.

        A new row replaces the fitted one of its period.
        """
        firms = pd.Series(self.firm, pd.Index(self.label, dtype=object))[~self.gaps]
        firms = firms[~firms.index.duplicated()]
        codes = firms.reindex(pd.Index(fitted.label, dtype=object), fill_value=-1).to_numpy(int)
        old, new = (
            pd.MultiIndex.from_arrays([firm, time.round(9)])
            for firm, time in ((codes, fitted.time), (self.firm, self.time))
        )
        rows = np.flatnonzero((codes >= 0) & ~fitted.gaps & ~old.isin(new))
        whole = replace(
            self,
            firm=np.concatenate([self.firm, codes[rows]]),
            label=np.concatenate([self.label, fitted.label[rows]], dtype=object),
            time=np.concatenate([self.time, fitted.time[rows]]),
            period=np.concatenate([self.period, fitted.period[rows]], dtype=object),
        )
        return whole, rows

    def check_repeats(self, index: pd.Index) -> None:
        if np.isinf(self.time).any():
            raise DataError(
                f"{self.names[1]} is infinite in {name_rows(index, np.isinf(self.time))}."
            )
        cells = self.firm * len(index) + pd.factorize(self.time)[0]
        if (repeated := pd.Index(cells).duplicated()).any():
            first = int(np.argmax(repeated))
            raise DataError(
                f"{self.names[0]} {self.label[first]} has {self.names[1]} {self.period[first]} "
                f"more than once, in {name_rows(index, cells == cells[first])}. A firm has one row "
                "for each period: remove or combine the duplicates."
            )

    def usual_step(self) -> float | None:
        """The median time from a firm's row to its next, if any firm has two."""
        order = np.lexsort((self.time, self.firm))
        steps = np.diff(self.time[order])[np.diff(self.firm[order]) == 0]
        return np.quantile(steps, 0.5, method="lower") if len(steps) else None

    def check_spacing(self, index: pd.Index) -> None:
        """For models that use the distances between periods, and not only their order."""
        if (step := self.usual_step()) is None:
            return
        name, rows = self.names[1], len(self.time)
        times, first, counts = np.unique(self.time, return_index=True, return_counts=True)
        shown = pd.Series(map(label, times))
        if shown.str.fullmatch(_CODED).all() and shown.str[:4].nunique() > 1:
            raise DataError(
                f"{name} looks like a code for a date ({quote(shown.tolist())}), whose differences "
                "are not lengths of time. Give dates, or count the periods 1, 2, ..."
            )
        holes = np.diff(times) / step
        below = np.cumsum(counts)[:-1] / rows
        odd = holes > np.where(np.minimum(below, 1 - below) <= max(_FEW, 1.5 / rows), _NEAR, _FAR)
        for place in np.flatnonzero(odd)[:1]:
            start, end = self.period[first[place : place + 2]]
            beyond = (self.time > times[place]) == (below[place] > 0.5)
            raise DataError(
                f"{name} jumps from {start} to {end}, "
                f"which is {holes[place]:,.0f} of the panel's usual steps. Correct "
                f"{name_rows(index, beyond)}. If the distance is real, decay over it is "
                f"scaling='~ I(max({name}) - {name})'."
            )

    @property
    def gaps(self) -> np.ndarray:
        return (self.firm < 0) | np.isnan(self.time)

    def rows_before(self, periods: float) -> np.ndarray:
        """The position of the same firm's row so many periods earlier, or -1."""
        firm = np.where(self.gaps, -1 - np.arange(len(self.firm)), self.firm)
        own, wanted = ([firm, (self.time - shift).round(9)] for shift in (0, periods))
        found = pd.MultiIndex.from_arrays(own).get_indexer(pd.MultiIndex.from_arrays(wanted))
        return np.where(self.gaps, -1, found)


@dataclass(frozen=True)
class Calendar:
    """How the fitted sample's periods became numbers, so that new data count alike.

    Dates count from 1 at `origin`, in steps of so many `months`, or of a day if that is 0. Ordered
    `levels` count by their position.
    """

    origin: float | None = None
    months: int = 0
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: pd.Series, in_use: np.ndarray) -> "Calendar":
        value = read_column(column)
        times, dated = _numbers(value)
        if times is None and isinstance(value, Factor) and value.ordered:
            return cls(levels=value.levels)
        if times is None or not dated or np.isnan(times[in_use]).all():
            return cls()
        days = np.unique(times[in_use & ~np.isnan(times)])
        steps = np.diff(_months(days, days[0]))
        if not steps.all() or (np.diff(days) < 25).any():
            return cls(days[0], 0)
        return cls(days[0], next(step for step in (12, 3, 1) if not (steps % step).any()))

    def count(self, column: pd.Series, name: str) -> np.ndarray:
        value = read_column(column)
        if self.levels:
            return known_levels(value, self.levels).spread(np.arange(len(self.levels)) + 1, np.nan)
        times, dated = _numbers(value)
        if times is None:
            assert isinstance(value, Factor)
            words = [each for each in value.levels if not each.isdigit()]
            raise DataError(
                f"The period {name} has the text {quote(words)}. Give numbers, dates such as "
                "2020-03-31, or an ordered categorical."
            )
        if dated != (self.origin is not None) and not np.isnan(times).all():
            raise DataError("The periods must be dates if, and only if, the fitted ones were.")
        if self.origin is None:
            return times
        if not self.months:
            return times - self.origin + 1
        return _months(times, self.origin) / self.months + 1


def _months(days: np.ndarray, origin: float) -> np.ndarray:
    """The calendar months since the origin's.

    In UTC, summer time can move a midnight into the month before. So a time of day within an hour
    of the origin's counts as the origin's.
    """
    whole_days = np.round(days - origin)
    is_shifted = np.abs(days - origin - whole_days) < 1.01 / 24
    days = np.append(origin, np.where(is_shifted, origin + whole_days, days))
    months = np.floor(days).astype("M8[D]").astype("M8[M]")
    return (months[1:] - months[0]) / np.timedelta64(1, "M")


def _numbers(value: Value) -> tuple[np.ndarray | None, bool]:
    """The periods as numbers if they are any, and whether those are days since 1970."""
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
    if dates.isna().any():
        return None, False
    return value.spread(as_numbers(read_column(dates)), np.nan), True
