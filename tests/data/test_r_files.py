"""Files that R wrote, by r/make.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import frontierfit as ff

pytest.importorskip("rdata")
pytestmark = pytest.mark.filterwarnings("error")
FILES = Path(__file__).parent / "r"


@pytest.fixture(scope="module")
def table():
    return ff.read(FILES / "columns.rds")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("codes", [1, np.nan, np.nan, 2]),
        ("range", [1, np.nan, np.nan, 2]),
        ("series", [5, 6, 7, 8]),
        ("named", [5, 6, 7, 8]),
        ("scaled", [-1.5, -0.5, 0.5, 1.5]),
        ("matrix.a", [1, 2, 3, 4]),
        ("matrix.b", [2, np.nan, 1, 1]),
        ("inner.a", [4, 3, 2, 1]),
    ],
)
def test_numbers_are_those_of_r(table, name, expected):
    assert_array_equal(table[name].astype(float), expected)


def test_labels_and_factors(table, build):
    assert table.attrs["value_labels"] == {"codes": {"1": "no", "2": "yes", "9": "refused"}}
    assert table["ordered"].cat.codes.tolist() == [0, -1, 1, 0]
    assert table["ordered"].cat.ordered
    assert build("y ~ kept", table).frontier.names[1:] == ("kept[T.b]", "kept[T.<NA>]")


@pytest.mark.parametrize("name", ["date", "zoned", "parsed"])
def test_times_are_those_on_the_clock(table, name):
    expected = ["2021-03-01 00:00:00", "2021-04-01 00:00:00", "NaT", "2021-06-01 00:00:00"]
    assert list(map(str, table[name])) == expected


@pytest.mark.parametrize("zone", ["Europe/London", "Australia/Sydney", "America/New_York"])
@pytest.mark.parametrize("start", ["2021-01-01", "2021-05-01"])
def test_months_that_were_turned_into_utc_still_count_as_months(zone, start, farms, build):
    months = pd.date_range(start, periods=6, freq="MS", tz=zone).tz_convert("UTC")
    design = build("y ~ k", farms.assign(when=months[farms.t - 1]), panel=("firm", "when"))
    assert_array_equal(design.panel.time, farms.t)


def test_a_workspace_may_hold_other_things():
    assert ff.read(FILES / "workspace.RData")["y"].to_dict() == {2: 2.0, 3: 3.0}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("function.RData", "holds no data frame"),
        ("promise.RData", "save the data frame alone with saveRDS"),
        ("unmarked.rds", "Set --encoding"),
    ],
)
def test_what_cannot_be_read_says_why(name, message):
    with pytest.raises(ff.DataError, match=message):
        ff.read(FILES / name)


def test_unmarked_text_has_the_encoding_given():
    assert ff.read(FILES / "unmarked.rds", encoding="latin-1")["town"].tolist() == ["Köln"]
