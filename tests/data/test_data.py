from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from frontierfit.errors import DataError, FormulaError

FORMULA = "log(y) ~ log(k) + t + school + coop + region"


def marked(column, mark):
    return column.astype(object).where(column.notna(), mark)


FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda d: d.astype(object),
    "narrow": lambda d: d.astype({"k": "float32", "t": "uint8", "coop": "int8"}),
    "categories": lambda d: d.astype({"region": "category", "coop": "category", "k": "category"}),
    "text": lambda d: d.astype({"y": str, "k": str, "school": str, "coop": str}),
    "decimals": lambda d: d.assign(k=d.k.map(Decimal)),
    "marks": lambda d: d.assign(school=marked(d.school, "n/a")),
    "marks among digits": lambda d: d.assign(school=marked(d.school.astype("Int64"), "").map(str)),
    "dict": lambda d: {name: d[name].tolist() for name in d},
    "records": lambda d: d.to_records(),
    "polars": lambda d: pytest.importorskip("polars").from_pandas(d),
    "arrow table": lambda d: pytest.importorskip("pyarrow").table(d),
    "repeated index": lambda d: d.set_axis([0] * len(d)),
    "index levels": lambda d: d.set_index(["firm", "t"]),
    "gaps elsewhere": lambda d: d.assign(z=np.nan),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_data_gives_the_same_design(form, farms, build):
    clean, other = build(FORMULA), build(FORMULA, FORMS[form](farms))
    assert other.frontier.names == clean.frontier.names
    assert_array_equal(other.kept, clean.kept)
    assert_allclose(other.frontier.values, clean.frontier.values, atol=1e-6)
    assert_allclose(other.response, clean.response)
    assert_allclose(other.frontier_slopes()["log(k)"], clean.frontier_slopes()["log(k)"], atol=1e-8)


def test_gaps_leave_every_part_alike_and_take_their_levels(farms, build):
    farms.loc[3, "region"] = "island"
    farms.loc[10, "w"], farms.loc[11, "w"], farms.loc[12, "firm"] = np.nan, 0, np.nan
    before = farms.copy()
    design = build(
        "y ~ region", determinants={"sigma_u": "school"}, scaling="~ z", weights="w", cluster="firm"
    )
    aligned = design.align(design.response)
    assert np.flatnonzero(np.isnan(aligned)).tolist() == [3, 7, 10, 11, 12]
    assert design.frontier.names == ("Intercept", "region[T.north]", "region[T.west]")
    assert_array_equal(design.scaling.values[:, 1:], farms[["z"]].iloc[design.kept])
    assert design.determinants["sigma_u"].values.shape == (115, 2)
    assert design.weights.mean() == pytest.approx(1)
    pd.testing.assert_frame_equal(farms, before)


def test_a_series_from_the_scope_is_matched_by_its_labels(farms, build):
    design = build("y ~ extra", scope={"extra": farms.k[::-1]}, weights=farms.w[::-1])
    assert_array_equal(design.frontier.values[:, 1], farms.k)
    assert_allclose(design.weights, farms.w / farms.w.mean())


@pytest.mark.parametrize(
    ("value", "formula", "message"),
    [
        (0, "y ~ log(k)", r"log\(k\) takes the log of zero.* row 105\."),
        (-1, "y ~ I(np.log(k)^2)", "negative number in row 105"),
        (-1, "y ~ I(log(k) > 0)", "negative number in row 105"),
        (0, "y ~ scale(log(k))", "negative number in row 105"),
        (-1, "y ~ sqrt(k)", r"sqrt\(k\) is infinite or undefined in row 105"),
        (0, "l/k ~ w", "l/k is infinite or undefined in row 105"),
        (np.inf, "y ~ log(k)", "^k is infinite in row 105"),
        ("1.2.3", "y ~ k", r"'1\.2\.3' in row 105"),
        ("1.2.3", "y ~ I(k)", r"'1\.2\.3' in row 105"),
        ("1.2.3", "y ~ ifelse(coop, k, 0)", r"'1\.2\.3' in row 105"),
        ("1,5", "log(k) ~ l", "'1,5' in row 105"),
        (1e200, "y ~ k", "too large"),
    ],
)
def test_a_bad_value_is_named_with_its_row(value, formula, message, farms, build):
    data = farms.astype({"k": object}).set_axis(farms.index + 100)
    data.loc[105, "k"] = value
    with pytest.raises(DataError, match=message):
        build(formula, data)


def test_a_bad_value_in_a_dropped_row_does_no_harm(farms, build):
    farms.loc[3, "k"] = 0
    assert len(build("y ~ log(k) + school").kept) == 118


def test_text_codes_must_be_declared(farms, build):
    farms["code"] = farms.t.map("{:02d}".format)
    with pytest.raises(DataError, match=r"factor\(\).*as\.numeric\(\)"):
        build("y ~ code")
    assert build("y ~ factor(code)").frontier.names[1] == "factor(code)[T.02]"
    assert_array_equal(build("y ~ as.numeric(code)").frontier.values[:, 1], farms.t)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ k + w + l + I(k - 2*l)", {}, r"I\(k - 2\*l\) is collinear with k, l\."),
        ("y ~ I(k + 1e9) + l + I(k + l)", {}, "collinear"),
        ("y ~ k", {"determinants": {"mu_u": "t + factor(t)"}}, "determinants of mu_u.*collinear"),
        ("y ~ k", {"scaling": "I(0*z + 2)"}, "constant.*scaling"),
        ("I(0*y) ~ k", {}, "is constant"),
        ("I(2*k + 1e9) ~ k", {}, "perfect fit"),
        ("y ~ factor(k)", {}, "too few rows.*identifier"),
        ("y ~ I(k + NA)", {}, "No rows are left"),
        ("y ~ factor(k):factor(l)", {}, "limit is 2,000 columns"),
        ("y ~ k", {"weights": np.arange(120.0) - 1}, r"negative in row 0\."),
        ("y ~ k", {"weights": np.ones(3)}, "each of 120 rows"),
        ("y ~ k", {"panel": ("firm", "coop")}, "firm 0 has coop .* more than once"),
        ("y ~ k", {"panel": ("firm", "region")}, "period region has the text"),
    ],
)
def test_data_that_cannot_be_fitted(formula, options, message, build):
    with pytest.raises(DataError, match=message):
        build(formula, **options)


def test_a_huge_expansion_is_refused_but_a_wide_model_is_not(build):
    with pytest.raises(FormulaError, match="limit of 2,000"):
        build(f"y ~ ({' + '.join('abcdefghijklmnopqrstuvwxz')})^9")
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(1500, 201))).add_prefix("x")
    data = data.assign(group=np.arange(1500) % 500)
    formula = "x0 ~ factor(group) + " + " + ".join(data.columns[1:201])
    assert build(formula, data).frontier.basis.shape == (1500, 700)


@pytest.mark.parametrize("right", ["x + l + region", "0 + region + x", "x * l"])
@pytest.mark.parametrize(("unit", "shift"), [(1e-9, 0), (1e9, 1e9), (1, 1e6), (1, 1e9)])
def test_the_basis_is_orthogonal_in_any_units(right, unit, shift, farms, build):
    if right == "x * l" and shift / unit > 1e6:
        return  # x:l is l times 1e9 to the last digits
    frontier = build(f"y ~ {right}", farms.assign(x=farms.k * unit + shift)).frontier
    basis, width = frontier.basis, len(frontier.names)
    assert basis.flags.f_contiguous
    assert_allclose(basis.T @ basis / 120, np.eye(width), atol=1e-12)
    assert_allclose(
        frontier.values @ frontier.to_coefficients, basis, atol=1e-14 * (1 + shift / unit)
    )
    assert not frontier.has_intercept or (basis[:, 0] == 1).all()


PERIODS = {
    "years": pd.date_range("2001-01-01", periods=6, freq="YS"),
    "quarter ends": pd.date_range("2001-03-31", periods=6, freq="QE", tz="Europe/Oslo"),
    "months": pd.period_range("2001-11", periods=6, freq="M"),
    "days": pd.date_range("2001-02-26", periods=6).date,
    "ISO text": pd.date_range("2001-01-31", periods=6, freq="ME").strftime("%Y-%m-%d"),
    "quarters as text": pd.period_range("2001Q3", periods=6, freq="Q").astype(str),
    "ordered": pd.Categorical(list("fedcba"), list("fedcba"), ordered=True),
}


@pytest.mark.parametrize("kind", PERIODS)
def test_periods_count_in_the_panels_own_step(kind, farms, build):
    data = farms.assign(when=PERIODS[kind][farms.t.to_numpy() - 1])
    data = data[data.t != 3].sample(frac=1, random_state=0)
    design = build("y ~ k", data, panel=("firm", "when"))
    assert_array_equal(design.panel.time, data.t)
    assert_array_equal(design.panel.firm, data.firm)
    assert_array_equal(design.replay(data[data.t == 5]).panel.time, 5)


def test_long_identifiers_stay_apart(farms, build):
    data = farms.assign(firm=farms.firm + 2**60).set_index(["firm", "t"])
    assert_array_equal(build("y ~ k", data, panel=("firm", "t")).panel.firm, farms.firm)


@pytest.mark.parametrize("slip", ["north", "North.", "\uff2eorth"])
def test_a_stray_spelling_does_not_become_a_level(slip, build):
    data = {"y": np.arange(20.0) ** 2, "region": [slip, *["North"] * 9, *["South"] * 10]}
    with pytest.raises(DataError, match=r"otherwise 'North', in row 0\. Correct the spelling"):
        build("y ~ region", data)
    assert len(build("y ~ factor(region)", data).frontier.names) == 3
