import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import frontierfit as ff


@pytest.mark.parametrize("form", ["polars", "pyarrow", "parquet", "csv", "list", "nullable"])
def test_long_identifiers_with_a_gap_stay_apart(form, farms, build, tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    ids = [None, *(10**17 + int(each) for each in farms.firm[1:])]
    data = {"y": farms.y.tolist(), "k": farms.k.tolist(), "id": ids}
    nullable = pd.DataFrame(data | {"id": pd.array(ids, "Int64")})
    if form == "parquet":
        pytest.importorskip("pyarrow.parquet").write_table(
            pyarrow.table(data), tmp_path / "a.parquet"
        )
    nullable.to_csv(tmp_path / "a.csv", index=False)
    makers = {"polars": pytest.importorskip("polars").DataFrame, "pyarrow": pyarrow.table}
    makers |= {"list": dict, "nullable": lambda _: nullable}
    data = makers[form](data) if form in makers else ff.read(tmp_path / f"a.{form}")
    design = build("y ~ ave(k, id)", data, cluster="id", determinants={"sigma_u": "factor(id)"})
    assert_array_equal(design.cluster, farms.firm[1:])
    assert len(np.unique(design.frontier.values[:, 1])) == 20
    assert len(design.determinants["sigma_u"].names) == 20


def test_identifiers_that_have_lost_digits_are_refused(farms, build):
    with pytest.raises(ff.DataError, match="lost its last digits"):
        build("y ~ k", farms.assign(id=farms.firm + 1e17), cluster="id")


@pytest.mark.parametrize(
    ("pattern", "slip"),
    [
        *(("Farm {}", each) for each in ("FARM 7", "Farm\xa07", "Farm  7", "Farm 7\u200b")),
        *(("{}", each) for each in ("007", "7.0")),
    ],
)
@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ k", {"cluster": "id"}), ("y ~ k", {"panel": ("id", "t")}), ("y ~ ave(k, id)", {})],
)
def test_two_spellings_do_not_make_two_groups(pattern, slip, formula, options, farms, build):
    farms["id"] = farms.firm.map(pattern.format)
    farms.loc[[44, 45], "id"] = slip
    try:
        design = build(formula, **options)
    except ff.DataError as error:
        assert "which is otherwise" in str(error) and "rows 44, 45" in str(error)
    else:  # as numbers, 7.0 is 7
        assert len(np.unique(design.frontier.values[:, 1])) == 20


def test_identifiers_that_only_look_alike_are_kept(farms, build):
    ids = farms.firm.map("1.{}".format)  # 1.1 and 1.10
    assert build("y ~ k", cluster=ids).cluster.max() == 19
    assert (
        build("y ~ k", cluster=farms.firm.astype(str).mask(farms.firm == 0, "NA")).cluster.max()
        == 18
    )


CODED = {
    "months": [201910, 201911, 201912, 202001, 202002, 202003],
    "quarters": [20193, 20194, 20201, 20202, 20203, 20204],
    "decimal quarters": [2019.3, 2019.4, 2020.1, 2020.2, 2020.3, 2020.4],
    "year ends": [20151231 + 10000 * k for k in range(6)],
    "a jump": [1, 2, 3, 101, 102, 103],
}


@pytest.mark.parametrize("kind", CODED)
def test_periods_that_are_no_distances_are_refused_where_distance_counts(kind, farms):
    farms["when"] = np.array(CODED[kind])[farms.t - 1]
    for formula, effect in (("log(y) ~ k", "decay"), ("log(y) ~ lag(k)", None)):
        with pytest.raises(ff.DataError, match=r"code for a date|jumps from 3 to 101"):
            ff.fit(formula, farms, panel=("firm", "when"), time_effect=effect)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
@pytest.mark.parametrize("slip", [199, 1979, 19930])
def test_a_mistyped_year_is_named_but_uneven_waves_are_not(slip, farms):
    farms["year"] = np.array([1990, 1991, 1992, 1993, 2001, 2002])[farms.t - 1]
    options = {"panel": ("firm", "year"), "time_effect": "decay"}
    assert ff.fit("log(y) ~ k", farms, **options).nobs == 120
    farms.loc[9, "year"] = slip
    with pytest.raises(ff.DataError, match=r"usual steps\. Correct row 9\."):
        ff.fit("log(y) ~ k", farms, **options)


def test_new_data_with_fewer_ordered_periods_count_alike(farms, build):
    farms["when"] = pd.Categorical.from_codes(farms.t - 1, list("fedcba"), ordered=True)
    design, late = build("y ~ k", panel=("firm", "when")), farms[farms.t > 4]
    for when in (late.when.cat.remove_unused_categories(), late.when.astype(str)):
        assert_array_equal(design.replay(late.assign(when=when)).panel.time, late.t)
