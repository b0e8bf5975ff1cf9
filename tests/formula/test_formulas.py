"""The expected columns and names were checked against R's model.matrix."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from frontierfit.data.source import caller_scope
from frontierfit.errors import DataError, FormulaError, FrontierWarning
from frontierfit.formula import split_formula
from frontierfit.formula.syntax import updated


@pytest.mark.reference("formulas")
def test_reference_shapes(case, shared_data, build):
    design = build(case["call"]["formula"], shared_data(case["data"]))
    assert design.frontier.values.shape == (case["nobs"], case["ncoef"])


EXPRESSIONS = {
    "I(t^2)": lambda d: d.t**2,
    "I(t^40)": lambda d: d.t.astype(float) ** 40,
    "I(-k^2)": lambda d: -(d.k**2),
    "I(2^-1 * k^2^0.5)": lambda d: d.k ** (2**0.5) / 2,
    "I(-t %% 4 + t %/% 2 * 1e-3 + 5L)": lambda d: -d.t % 4 + d.t // 2 * 1e-3 + 5,
    "I(!t > 3 && coop == T)": lambda d: (d.t <= 3) & d.coop,
    "I(t %in% -1:2)": lambda d: d.t <= 2,
    "I(school %in% c(4, 8))": lambda d: d.school.isin([4, 8]),
    "I(region %in% c('west', \"east\"))": lambda d: d.region != "north",
    "I(coop + (t > 3))": lambda d: 1 * d.coop + (d.t > 3),
    "I(ordered(region) > 'north')": lambda d: d.region == "west",
    "log(base=3, k)": lambda d: np.log(d.k) / np.log(3),
    "ifelse(is.na(school), 0, school)": lambda d: d.school.fillna(0),
    "ifelse(k > 1, log(k - 1), 0)": lambda d: np.log((d.k - 1).where(d.k > 1, 1)),
    "pmax(school, 6, na.rm=TRUE)": lambda d: d.school.fillna(6).clip(lower=6),
    "I(k / mean(school, na.rm=TRUE) - sd(l))": lambda d: d.k / d.school.mean() - d.l.std(),
    "I(k > quantile(k, 0.25))": lambda d: d.k > d.k.quantile(0.25),
    "scale(k)": lambda d: (d.k - d.k.mean()) / d.k.std(),
    "round(k * pi, 1)": lambda d: (d.k * np.pi).round(1),
    "as.integer(-k)": lambda d: np.ceil(-d.k),
    "as.numeric(factor(t * 10))": lambda d: d.t,
    "as.numeric(as.character(factor(t * 10)))": lambda d: d.t * 10,
    "cut(t, c(0, 2, 6), labels=FALSE)": lambda d: 1 + (d.t > 2),
    "I(k - ave(k))": lambda d: d.k - d.k.mean(),
    "ave(k, firm)": lambda d: d.groupby("firm").k.transform("mean"),
    "ave(k, region, coop, FUN=max)": lambda d: d.groupby(["region", "coop"]).k.transform("max"),
    "I(3*t // 2 + 5*t % 4)": lambda d: 3 * d.t // 2 + 5 * d.t % 4,
    "I(3*t %/% 2 + 5*t %% 4)": lambda d: 3 * (d.t // 2) + 5 * (d.t % 4),
    "np.log(k)": lambda d: np.log(d.k),
    "I(k**2 - k.mean() + t % 2 + (coop == True))": lambda d: d.k**2 - d.k.mean() + d.t % 2 + d.coop,
}


@pytest.mark.parametrize("term", EXPRESSIONS)
def test_expressions_mean_what_they_do_in_r(term, farms, build):
    frontier = build(f"y ~ {term}").frontier
    assert frontier.names == ("Intercept", term)
    assert_allclose(frontier.values[:, 1], EXPRESSIONS[term](farms).astype(float))


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("k:l + w + k", "Intercept w k k:l"),
        ("(k + l + w)^2 - k:l - 1", "k l w k:w l:w"),
        ("0 + k + 1", "Intercept k"),
        ("k * l %in% w", "Intercept k l:w k:l:w"),
        ("(k + l)/w", "Intercept k l k:l:w"),
        ("k^2 + l:k + k:l", "Intercept k l:k"),
        ("k +  # capital\n  l", "Intercept k l"),
        ("region + coop", "Intercept region[T.north] region[T.west] coop"),
        ("0 + coop + region", "coop[FALSE] coop[TRUE] region[T.north] region[T.west]"),
        ("k %in% coop", "Intercept k:coop[FALSE] k:coop[TRUE]"),
        ("k:l + k:region", "Intercept k:l k:region[T.north] k:region[T.west]"),
        ("0 + k:l + k:coop", "k:l k:coop[FALSE] k:coop[TRUE]"),
        ("poly(k,2)", "Intercept poly(k,2)[1] poly(k,2)[2]"),
        ("ordered(region)", "Intercept ordered(region)[.L] ordered(region)[.Q]"),
        ("C(region,Sum)", "Intercept C(region,Sum)[S.east] C(region,Sum)[S.north]"),
        (". - region - school - firm - t - coop - z", "Intercept k l w"),
    ],
)
@pytest.mark.filterwarnings("ignore:The formula crosses")
def test_terms_and_their_names(right, names, build):
    assert build(f"log(y) ~ {right}").frontier.names == tuple(names.split())


@pytest.mark.parametrize(
    ("term", "levels", "rows"),
    [
        ("factor(t * 2)", "2 4 6 8 10 12", 120),
        ("factor(t, levels=c(3, 1, 9))", "3 1", 40),
        ("factor(t, 1:4, labels=c('a', 'a', 'b', 'b'))", "a b", 80),
        ("relevel(factor(region), ref='west')", "west east north", 120),
        ("C(region, Treatment('north'))", "north east west", 120),
        ("C(t, contr.treatment(6))", "1 2 3 4 5 6", 120),
        ("C(t + 1, contr.treatment(6, base=3))", "4 2 3 5 6 7", 120),
        ("C(t, Treatment(5))", "5 1 2 3 4 6", 120),
        ("cut(t, 2)", "(0.995,3.5] (3.5,6]", 120),
        ("cut(t, c(1, 3, Inf))", "(1,3] (3,Inf]", 100),
        ("cut(t, c(1, 3, 6), right=F, include.lowest=T)", "[1,3) [3,6]", 120),
        ("ifelse(t > 4, 'b', ifelse(t > 2, 'B', 'a'))", "a b B", 120),
        ("interaction(coop, t > 3)", "FALSE.FALSE TRUE.FALSE FALSE.TRUE TRUE.TRUE", 120),
    ],
)
def test_levels(term, levels, rows, build):
    frontier = build(f"y ~ 0 + {term}").frontier
    assert frontier.names == tuple(f"{term}[{level}]" for level in levels.split())
    assert frontier.values.sum() == len(frontier.values) == rows


def test_logic_has_three_values(farms, build):
    farms.loc[[3, 7], "coop"] = [True, False]
    for term, dropped in [
        ("I(school > 6)", {3, 7}),
        ("scale(school)", {3, 7}),
        ("I(coop | school > 6)", {7}),
        ("I(coop & school > 6)", {3}),
    ]:
        assert set(range(120)) - set(build(f"y ~ {term}").kept) == dropped


def test_the_response_is_arithmetic_and_offsets_add(farms, build):
    design = build("y/w - l ~ k + offset(2 * z) + offset(t)")
    assert_allclose(design.response, farms.y / farms.w - farms.l)
    assert_allclose(design.frontier.offset, 2 * farms.z + farms.t)
    assert design.frontier.names == ("Intercept", "k")


@pytest.mark.parametrize("name", ["C", "I", "log", "lambda", "class", "T", "np", "a.b", "`a b`"])
def test_awkward_column_names(name, farms, build):
    data = farms.rename(columns={"k": name.strip("`")})
    values = build(f"y ~ {name} + I(log({name})) + np.log(l) + C(coop)", data).frontier.values
    assert_allclose(values[:, 1:3], np.c_[farms.k, np.log(farms.k)])


def test_translog(farms, build):
    frontier = build("y ~ translog(k, log(l))").frontier
    squares = ("I(0.5 * log(k)^2)", "I(0.5 * log(l)^2)")
    assert frontier.names == ("Intercept", "log(k)", "log(l)", *squares, "log(k):log(l)")
    logs = pd.DataFrame({"y": farms.y, "a": np.log(farms.k), "b": np.log(farms.l)})
    assert_allclose(build("y ~ translog(a, b, log=FALSE)", logs).frontier.values, frontier.values)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ regoin", "Did you mean 'region'"),
        ("y ~ . - regoin", "Did you mean 'region'"),
        ("y ~ lgo(k)", "Unknown function 'lgo'"),
        ("y ~ k##l + w", r"a##b is a\*b"),
        ("y ~ c.k##c.k", r"I\(k\^2\).*translog"),
        ("y ~ C(t, contr.sum, base=2)", "only contr.treatment"),
        ("y ~ log(k)#l", "a#b is a:b"),
        ("y k l", "Join terms with"),
        ("y ~ k if t > 2", "subset="),
        ("y ~ i.t", r"Here that is factor\(t\)"),
        ("y ~ L2.k", r"Here that is lag\(k, 2\)"),
        ("y ~ ln(k)", r"Here that is log\(\)"),
        ("y ~ lschool", "Choose from"),
        ("y ~ school2", "Choose from"),
        ("y ~ C(t, contr.treatment(5))", "counts the levels, which are 6"),
        ("y ~ I(region == 1)", "no number can equal"),
        ("y ~ I(t %in% c('a', 'b'))", "no number can equal"),
        ("y ~ k +", "ends too early"),
        ("k + l", "needs a response"),
        ("y ~ 2 * k", "not a term"),
        ("y ~ k^0.5", "power"),
        ("y ~ k + (1 | firm)", "Unexpected"),
        ("y ~ k + l > 2", "single term"),
        ("y ~ k:offset(l)", "can only be added"),
        ("y ~ I(t == c(1, 2))", "differ in length"),
        ("y ~ I(k - mean(k, trim=0.1))", "trim"),
        ("y ~ log(factor(t))", "not a number"),
        ("y ~ poly(k, l)", "one variable"),
        ("cbind(y, w) ~ k", "one column"),
        ("y ~ " + "(" * 2000 + "k" + ")" * 2000, "too deeply"),
    ],
    ids=lambda each: each[:30],
)
def test_what_is_not_supported_is_refused(formula, message, build):
    with pytest.raises(FormulaError, match=message):
        build(formula)


def test_translog_centred_with_a_trend(farms, build):
    values = build("y ~ translog(k, center=TRUE, trend=t)").frontier.values
    k, t = np.log(farms.k) - np.log(farms.k).mean(), farms.t - 3.5
    assert_allclose(values[:, 1:], np.c_[k, t, k**2 / 2, t**2 / 2, k * t], atol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("y ~ a + b", "~ . + c", "y ~ a + b + c"),
        ("y ~ a + b", ". ~ c * .", "y ~ c * (a + b)"),
        ("y - l ~ a", "2 * . ~ (.)^2", "2 * (y - l) ~ (a)^2"),
        ("y ~ a | z", ". ~ . | . + w", "y ~ a | z + w"),
        ("y ~ a | z", ". ~ b", "y ~ b"),
        ("y ~ a.b", ". ~ . + I(.5 * c) | z", "y ~ a.b + I(.5 * c) | z"),
    ],
)
def test_updated(old, new, expected):
    assert updated(old, new) == expected


def test_split_formula():
    assert split_formula("y ~ x | z - 1") == ("y ~ x", "~ z - 1")
    assert split_formula("y ~ I(a | b) + `c|d`") == ("y ~ I(a | b) + `c|d`", None)
    with pytest.raises(FormulaError, match="more than one"):
        split_formula("y ~ x | z | w")


def test_names_come_from_the_callers_scope(farms, build):
    def fit(formula):
        return build(formula, None, caller_scope(1))

    output, power, half = farms.y.set_axis(farms.index + 5), 2, lambda x: x / 2
    design = fit("output ~ half(farms$k^power)")
    assert design.index.equals(output.index)
    assert_allclose(design.frontier.values[:, 1], half(farms.k**power))


ATOMS = st.sampled_from("k t region coop school 0 1 2 -1 Inf NA TRUE 'west' . nowhere".split(" "))  # noqa: SIM905
CALLS = "I log c factor cut poly scale mean ifelse offset relevel C translog seq ave np.sqrt "
CALLS += "bs cr lag as.numeric interaction pmin quantile round cbind paste is.na ordered"
INFIX = "+ - * / : ^ %in% %% == > & |"
GRAMMAR = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(INFIX.split()), inner)
        | st.builds(
            "{}({})".format,
            st.sampled_from(CALLS.split()),
            st.lists(inner, max_size=3).map(", ".join),
        )
    ),
    max_leaves=5,
)
NOISE = st.text(max_size=12) | st.text("ykt~+-:^()[]`'$%|=,.1 ", max_size=12)


@settings(
    max_examples=300,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(text=GRAMMAR | NOISE, frame=st.sampled_from(["{}", "y ~ {}", "y ~ l + {}", "{} ~ l"]))
def test_any_string_gives_a_design_or_an_error(text, frame, farms, build):
    design = None
    with contextlib.suppress(FormulaError, DataError):
        design = build(frame.format(text))
    if design is not None:
        assert np.isfinite(design.frontier.values).all() and np.isfinite(design.response).all()
        assert_allclose(design.replay(farms).frontier.values, design.frontier.values)
        assert all(len(slope) == len(design.kept) for slope in design.frontier_slopes().values())


@pytest.mark.parametrize("right", ["k:k", "k * k", "k^2", "(k + l) * (k + w)", "k + k:k:region"])
def test_a_number_crossed_with_itself_is_that_number_with_a_warning(right, build):
    with pytest.warns(FrontierWarning, match=r"crosses k with itself.*I\(k\^2\)"):
        assert "k" in build(f"y ~ {right}").frontier.names


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("right", ["(k + l)^2", "region * region", "translog(k, l)", "k * I(k^2)"])
def test_other_crossings_have_no_warning(right, build):
    build(f"y ~ {right}")


@pytest.mark.parametrize(
    ("term", "dummies"),
    [
        ("C(factor(region), base=2)", ["east", "west"]),
        ("C(region, contr.treatment, base=3)", ["east", "north"]),
        ("C(region, contr.SAS)", ["east", "north"]),
    ],
)
def test_the_base_level_of_a_coding(term, dummies, farms, build):
    expected = pd.get_dummies(farms.region)[dummies]
    assert_allclose(build(f"y ~ {term}").frontier.values[:, 1:], expected)


@pytest.mark.parametrize(
    ("subset", "hint"),
    [
        ("t in [1, 2]", "%in%"),
        ("region not in ('east', 'west')", r"!\(x %in%"),
        ("t.isin([1, 2])", "%in%"),
        ("~(t > 2)", "! for 'not'"),
        ("t > 2 & ~coop", "! for 'not'"),
        ("not coop", "! for 'not'"),
        ("t ~= 2", "!="),
        ("school.notna()", "!is.na"),
    ],
)
def test_a_subset_in_another_language_gets_the_spelling_of_r(subset, hint, build):
    with pytest.raises(FormulaError, match=hint):
        build("y ~ k", subset=subset)


@pytest.mark.parametrize("shift", ["lag", "lead", "diff"])
def test_a_lag_that_reaches_no_row_says_why(shift, farms, build):
    data, panel = farms.assign(t=2 * farms.t), ("firm", "t")
    with pytest.raises(DataError, match=rf"usually 2 apart, so one row is {shift}\(k, 2\)"):
        build(f"y ~ I({shift}(k) * l)", data, panel=panel)
    assert len(build(f"y ~ {shift}(k, 2)", data, panel=panel).kept) == 100
