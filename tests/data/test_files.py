import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from frontierfit import read as read_table
from frontierfit.errors import DataError

CLEAN = "id,y,n,town\n007,1234.5,3,Ås\n008,0.25,NA,Bø\n010,-2e-3,5,Ås\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def table(content, name="farms.csv", saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(content.encode(saved_as))
        return read_table(tmp_path / name, **options)

    return table


def assert_clean(table):
    assert list(table) == ["id", "y", "n", "town"]
    assert table["id"].tolist() == ["007", "008", "010"]
    assert table["town"].tolist() == ["Ås", "Bø", "Ås"]
    assert_allclose(table[["y", "n"]], [[1234.5, 3], [0.25, np.nan], [-0.002, 5]])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace("1234", "1.234"),
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   ").replace("\n", " \n  "),
        CLEAN[:12] + "007,1234.5,3,Ås\n" + CLEAN[:12] + CLEAN[28:],
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("Ås", "A\u030as", 1),
        "Farms, 2020\n\n" + CLEAN + "\nSource: simulated\n",
        "Farms, all regions;;;\n" + SEMICOLONS,
    ],
)
def test_ways_to_save_the_same_table(content, read):
    assert_clean(read(content))


def test_other_formats(read, tmp_path):
    pytest.importorskip("openpyxl")
    pytest.importorskip("pyarrow")
    table = read(CLEAN)
    table.to_stata(tmp_path / "a.dta", write_index=False, version=118)
    table.to_parquet(tmp_path / "a.parquet")
    table.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    for suffix in ("dta", "parquet", "xlsx"):
        assert_clean(read_table(tmp_path / f"a.{suffix}"))
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        table.head(1).to_excel(book, sheet_name="old", index=False)
        table.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(DataError, match=r"old, new\. Set --sheet"):
        read_table(tmp_path / "b.xlsx")
    assert_clean(read_table(tmp_path / "b.xlsx", sheet="new"))
    assert_clean(read_table(tmp_path / "b.xlsx", sheet="2"))


@pytest.mark.parametrize(
    ("content", "message", "option", "expected"),
    [
        ("y;x\n1.234;2\n5.678;3\n", "--decimal", {"decimal": ","}, [1234, 5678]),
        ("out,in\ny,x\n1,2\n3,4\n", "--header-row", {"header_row": 2}, [1, 3]),
    ],
)
def test_what_is_ambiguous_names_its_option(content, message, option, expected, read):
    with pytest.raises(DataError, match=message):
        read(content)
    assert read(content, **option)["y"].tolist() == expected


def test_encoding(read):
    with pytest.raises(DataError, match="--encoding"):
        read(CLEAN, saved_as="cp1252")
    assert_clean(read(CLEAN, saved_as="cp1252", encoding="cp1252"))


def test_row_names_from_r_do_not_shift_the_columns(read):
    assert read('"y","x"\n"1",5,2\n"2",6,4\n')["y"].tolist() == [5, 6]


def test_a_stray_value_is_reported_with_its_row_in_the_file(read, build):
    with pytest.raises(DataError, match=r"'1\.2\.3' in row 4"):
        build("y ~ x", read("y;x\n1;0,5\n3;1,5\n2;1.2.3\n5;2,5\n"))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN + "011,1,5,3,Bø\n", "a.csv", "Row 5 has 5 fields"),
        (CLEAN + "Total,1234.7,8,\n", "a.csv", "Row 5 .* sums up"),
        (CLEAN.replace("Bø", '"Bø'), "a.csv", "never closed"),
        ("1,2\n3,4\n", "a.csv", "no row is the header"),
        ("", "a.csv", "no rows"),
        (CLEAN, "a.doc", "suffix"),
        (CLEAN, "a.xlsx", "Cannot read"),
        ("\0" + CLEAN, "a.dta", "Cannot read"),
        (CLEAN, "a.rds", "Cannot read"),
        (CLEAN, "a.csv.gz", "Cannot read"),
        ("y x z\n1 2 3\n4 6\n7 8 9\n", "a.txt", "Row 3 has 2 fields"),
        ("y,x\n" + "1,2\n" * 300 + "1,2,5\n", "a.csv", "Row 302 has 3 fields"),
    ],
)
def test_files_that_cannot_be_read(content, name, message, read):
    with pytest.raises(DataError, match=message):
        read(content, name)


def test_text_without_a_header_as_frontier_keeps_it(read):
    content = "  1.  1.  2.547  2.242\n  2.  1.\t3.189  1.535\n  3.  1.  3.037  1.628\n"
    for name in ("eg1.dta", "eg1-dta.txt"):
        assert read(content, name)["V3"].tolist() == [2.547, 3.189, 3.037]
    assert read("1,2\n3,4\n", header_row=0)["V2"].tolist() == [2, 4]


def test_a_compressed_file(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_clean(read_table(tmp_path / "a.csv.gz"))


def test_what_first_shows_far_down_the_file(read):
    table = read("y;x\n" + "1;2\n" * 300 + "0,5;n/a\n1.234;3\n\nSource: simulated\n")
    assert_allclose(table.loc[301:], [[1, 2], [0.5, np.nan], [1234, 3]])


def test_a_repeated_column_counts_once_if_it_agrees(read, build):
    table = read("y,x,x,z,z\n1,2,2,1,0\n3,5,5,2,2\n2,7,7,3,3\n")
    assert build("y ~ x", table).frontier.values[:, 1].tolist() == [2, 5, 7]
    with pytest.raises(DataError, match="several columns called 'z'"):
        build("y ~ z", table)


def test_text_keeps_the_spelling(read):
    assert read("id,y\n1.10,1\n1.1,2\n", text=["id"])["id"].tolist() == ["1.10", "1.1"]
