import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import frontierfit as ff

LABELS = {
    "age": {999: "refused"},
    "female": {0: "male", 1: "female"},
    "wave": {1: "first", 2: "second", 6: "last"},
    "area": {1: "North", 2: "other", 3: "other"},
}


@pytest.fixture(params=["dta", "sav"])
def survey(request, farms, tmp_path):
    data = farms[farms.t.isin([1, 2, 6])].reset_index(drop=True)
    data = data[["y", "firm"]].assign(
        age=data.firm + 30, female=1 * data.coop, wave=data.t, area=data.firm % 4 + 1
    )
    path = tmp_path / f"survey.{request.param}"
    if request.param == "dta":
        data.to_stata(path, write_index=False, value_labels=LABELS)
    else:
        pytest.importorskip("pyreadstat").write_sav(data, path, variable_value_labels=LABELS)
    return ff.read(path)


def test_a_labelled_number_is_a_number(survey, build):
    formula = "y ~ age + I(female == 1) + I(area %in% 2:3) + I(area == 'North') + np.log(wave)"
    design = build(formula, survey, panel=("firm", "wave"))
    expected = survey.age, survey.female, survey.area.isin([2, 3]), survey.area == 1
    assert_array_equal(design.frontier.values[:, 1:5], np.transpose(expected))
    assert set(design.panel.time) == {1, 2, 6}
    assert_allclose(design.frontier_slopes()["age"][:, 1], 1)


def test_factor_shows_the_labels_also_for_bare_codes_in_new_data(survey, build):
    design = build("y ~ factor(area) + factor(wave, levels=c(6, 2, 1))", survey[1:])
    shown = [name.partition("[T.")[2][:-1] for name in design.frontier.names[1:]]
    assert shown == ["other (2)", "other (3)", "4", "2", "1"]
    new = design.replay({"area": [3], "wave": [6]}, frontier_only=True)
    assert new.frontier.values.tolist() == [[1, 0, 1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("form", "frequency"),
    [("ty", "YS"), ("th", "6MS"), ("tq", "QS"), ("tm", "MS"), ("td", "YE"), ("tc", "YS")],
)
def test_statas_times_count_in_their_own_step(form, frequency, farms, build, tmp_path):
    when = pd.date_range("2001-01-01", periods=6, freq=frequency)[farms.t - 1]
    data = farms[["y", "k", "firm"]].assign(when=when)
    data.to_stata(tmp_path / "a.dta", convert_dates={"when": form})
    design = build("y ~ when", ff.read(tmp_path / "a.dta"), panel=("firm", "when"))
    assert_array_equal(design.panel.time - design.panel.time.min() + 1, farms.t)
    trend = np.diff(design.frontier.values[:2, 1])
    assert trend == (365 if form in ("td", "tc") else 1)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_spreadsheets_error_is_no_gap(suffix, tmp_path, build):
    path = tmp_path / f"a.{suffix}"
    table = pd.DataFrame({"y": [1, 3, 2, 5], "a": [1, "#N/A", 2, 4], "b": [1, 2, "#DIV/0!", 4]})
    if suffix == "xls":
        book = pytest.importorskip("xlwt").Workbook()
        sheet = book.add_sheet("data")
        for (i, j), cell in np.ndenumerate(np.vstack([table.columns, table])):
            row = sheet.row(i)
            (row.set_cell_error if str(cell)[0] == "#" else row.write)(
                j, {"#N/A": 42}.get(cell, cell)
            )
        book.save(path)
    else:
        table.to_excel(path, index=False)
    assert build("y ~ a", ff.read(path)).kept.tolist() == [0, 2, 3]
    with pytest.raises(ff.DataError, match="'#DIV/0!' in row 4"):
        build("y ~ b", ff.read(path))


def test_files_of_r(farms, tmp_path):
    rdata = pytest.importorskip("rdata")
    data = farms[["y", "school"]].assign(
        region=pd.Categorical(farms.region, ["west", "north", "east"])
    )
    data.columns = data.columns.astype(object)
    rdata.write_rds(tmp_path / "a.rds", data)
    rdata.write_rda(tmp_path / "a.RData", {"all": data, "few": data.head(), "note": "x"})
    for table in (ff.read(tmp_path / "a.rds"), ff.read(tmp_path / "a.RData", sheet="all")):
        assert_allclose(table[["y", "school"]].astype(float), data[["y", "school"]])
        assert table["region"].cat.categories.tolist() == ["west", "north", "east"]
    with pytest.raises(ff.DataError, match=r"all, few\. Set --sheet"):
        ff.read(tmp_path / "a.RData")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Тула", "cp1251"), ("Köln", "latin-1"), ("Köln", "mac_roman"), ("Łódź", "utf_8")],
)
@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_the_encoding_of_stata_and_spss(word, encoding, suffix, tmp_path):
    path, stored = tmp_path / f"a.{suffix}", word.encode(encoding)
    blank = "q" * len(stored)
    table, labels = pd.DataFrame({"town": [blank], "code": [1]}), {"code": {1: blank}}
    if suffix == "dta":
        table.to_stata(path, write_index=False, value_labels=labels, version=117)
    else:
        pytest.importorskip("pyreadstat").write_sav(table, path, variable_value_labels=labels)
    path.write_bytes(path.read_bytes().replace(blank.encode(), stored))
    read = ff.read(path, encoding=encoding)
    assert read["town"][0] == read.attrs["value_labels"]["code"]["1"] == word
    with pytest.raises(ff.DataError, match="Set --encoding"):
        ff.read(path, encoding="ascii")


def test_a_format_that_has_one_encoding_takes_no_other(farms, tmp_path):
    farms.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ff.DataError, match=r"--encoding.*does not apply"):
        ff.read(tmp_path / "a.parquet", encoding="cp1252")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_spreadsheets_dates_and_whole_numbers(suffix, tmp_path):
    when = pd.to_datetime(["2020-01-31 00:00", "2020-02-29 12:30"])
    table = pd.DataFrame({"id": [7, 8], "y": [0.5, 2.0], "when": when, "coop": [True, False]})
    table.to_excel(tmp_path / f"a.{suffix}", index=False, startrow=1)
    read = ff.read(tmp_path / f"a.{suffix}")
    assert read.to_dict("list") == table.to_dict("list")
    assert read.index.tolist() == [3, 4]
    assert read["id"].dtype == np.int64


def test_statas_single_precision_is_known_to_spoil_long_identifiers(farms, build, tmp_path):
    data = farms[["y", "k"]].assign(id=np.float32(10**8 + farms.firm))
    data.to_stata(tmp_path / "a.dta")
    with pytest.raises(ff.DataError, match="digits"):
        build("y ~ k", ff.read(tmp_path / "a.dta"), cluster="id")
