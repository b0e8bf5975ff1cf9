import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import frontierfit as ff
from frontierfit.errors import FrontierError
from frontierfit.reports.tables import table

docx = pytest.importorskip("docx")


def rows_of(results, **options):
    cells = [
        [c.text for c in row.cells] for row in table(results, "docx", **options).tables[0].rows
    ]
    return {row[0]: row[1:] for row in cells}


def texts_of(markup):
    parser, found = HTMLParser(), []
    parser.handle_data = lambda data: found.append(data.strip())
    parser.feed(markup)
    return found


def test_figures_stars_and_boundaries(classical, boundary, dependent):
    rows = rows_of({"A": classical, "B": boundary, "C": dependent})
    estimates, errors = classical.params, classical.std_errors
    assert rows[""] == ["A", "B", "C"]
    assert rows["log_x1"][0] == f"{estimates['log_x1']:.3f}***\n({errors['log_x1']:.3f})"
    assert rows["sigma_u"][0] == f"{estimates['sigma_u']:.3f}\n({errors['sigma_u']:.3f})"
    assert rows["sigma_u"][1] == "0\n(boundary)"
    assert rows["theta"] == ["", "", "0.500\n(fixed)"]
    assert rows["N"] == ["300"] * 3
    assert rows["AIC"][0] == f"{10 - 2 * classical.llf:.2f}"
    assert rows["Mean efficiency"][1] == "1.000"
    assert rows["Status"][:2] == ["interior", "boundary"]
    assert "*" not in str(rows_of(classical, stars=False))


def test_parameters_can_be_left_out(awkward):
    rows, all_rows = rows_of(awkward, omit=["I(t^2)", "log(k):"]), rows_of(awkward)
    assert set(list(all_rows)[:-1]) - set(rows) == {"I(t^2)", "log(k):log(l)"}
    assert list(rows)[-1].endswith("Parameters not shown: 2.")
    with pytest.raises(FrontierError, match="'AIC', which is in no parameter's name"):
        table(awkward, omit="AIC")


def test_an_improper_likelihood_is_flagged(system, improper):
    rows = rows_of([system, improper])
    assert [cell.endswith("(a)") for cell in rows["Log-likelihood"]] == [False, True]
    assert "not a true likelihood" in list(rows)[-1]


def test_names_stay_text(awkward, awkward_name):
    names = awkward.params.index.tolist()
    assert {"I(t^2)", "log(k):log(l)", "sigma_u"} < set(names)
    assert set(names) < set(rows_of(awkward))
    found = texts_of(table({awkward_name + "1": awkward}, "html", caption=awkward_name + "2"))
    assert {*names, awkward_name + "1", awkward_name + "2"} < set(found)
    latex = table({awkward_name: awkward}, caption=awkward_name)
    escaped = (
        r"a\_b \& \textless{}c\textgreater{} \$\textbackslash{}bad\{x\}\$ \% \# \textasciitilde{}"
    )
    assert latex.count(escaped) == 3
    for name in (r"sigma\_u &", r"I(t\textasciicircum{}2) &", "log(k):log(l) &"):
        assert name in latex


def test_the_suffix_chooses_the_format(classical, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("t.tex", "t.html", "t.docx"):
        table(classical, path=name, labels={"log_x1": "Größe"})
    assert "Größe &" in (tmp_path / "t.tex").read_text("utf-8")
    assert "Größe" in texts_of((tmp_path / "t.html").read_text("utf-8"))
    assert docx.Document("t.docx").tables[0].cell(2, 0).text == "Größe"


def test_errors(classical, monkeypatch):
    with pytest.raises(FrontierError, match="Unknown format 'pdf'"):
        table(classical, path="t.pdf")
    with pytest.raises(FrontierError, match="Did you mean 'log_x1'"):
        table(classical, labels={"logx1": "Land"})
    monkeypatch.setitem(sys.modules, "maketables", None)
    with pytest.raises(FrontierError, match=r"frontierfit\[tables\]"):
        table(classical)


def test_the_notes_on_a_status_stay_with_the_table(classical, boundary):
    notes = list(rows_of({"A": classical, "B": boundary}))[-1]
    assert f"B: {boundary.notes[0]}" in notes and "A:" not in notes


def test_rows_that_describe_the_model_and_least_squares(panel):
    data = ff.datasets.panel(30, 5)
    options = {"panel": ("firm", "year"), "determinants": {"sigma_u": "~ distance"}}
    fixed = ff.fit("log_y ~ log_x1 + log_x2", data, firm_effect="fixed", cluster="firm", **options)
    rows = rows_of([panel, fixed], ols=True, elasticities=True, marginal_effects=True, digits=5)
    x = np.column_stack([np.ones(150), data[["log_x1", "log_x2"]]])
    b, squares = np.linalg.lstsq(x, data["log_y"])[:2]
    error = np.sqrt(squares[0] / 147 * np.linalg.inv(x.T @ x)[1, 1])
    assert rows["log_x1"][0] == f"{b[1]:.5f}***\n({error:.5f})"
    assert rows["Panel model"] == ["", "decay", "transient"] and rows["Firm effect"][2] == "fixed"
    assert rows["Firms"] == ["30"] * 3 and rows["Inefficiency"][1] == "halfnormal"
    assert rows["Standard errors"][1:] == ["conventional", "30 clusters"]
    assert rows["Sum of elasticities"][1].startswith(f"{panel.coef[1:].sum():.5f}")
    assert rows["Effect on E[u]: distance"][1] == "" != rows["Effect on E[u]: distance"][2]
    assert rows["Log-likelihood"][2].endswith("(b)")
    within = np.linalg.lstsq(np.c_[x[:, 1:], pd.get_dummies(data["firm"])], data["log_y"])[0]
    assert rows_of(fixed, ols=True)["log_x1"][0].startswith(f"{within[0]:.3f}")


def test_markdown_csv_and_excel_keep_text_as_text(classical, tmp_path):
    options = {"labels": {"log_x1": "=1+1 | *a*"}, "caption": "@cmd"}
    lines = table(classical, "markdown", **options).splitlines()
    assert lines[5].startswith(r"| =1+1 \| \*a\* | 0.") and lines[3] == "|:---|---:|"
    table(classical, path=tmp_path / "t.csv", **options)
    found = pd.read_csv(tmp_path / "t.csv", index_col=0)
    expected = [classical.params["log_x1"], classical.std_errors["log_x1"]]
    assert found.loc["'=1+1 | *a*", ["(1)", "(1) SE"]].astype(float).tolist() == pytest.approx(
        expected, abs=5e-4
    )
    assert "'@cmd" in found.index
    table(classical, path=tmp_path / "t.xlsx", **options)
    cell = pytest.importorskip("openpyxl").load_workbook(tmp_path / "t.xlsx").active["A3"]
    assert (cell.value, cell.data_type) == ("=1+1 | *a*", "s")


@pytest.mark.parametrize("roles", [True, {"inputs": ["log_x1", "log_x2"]}])
def test_each_class_has_its_own_elasticities(roles, classes):
    rows = rows_of(classes, elasticities=roles, stars=False)
    assert rows["Elasticity: log_x1"] == rows["log_x1"]
    assert rows["log_x1"][0] != rows["log_x1"][1]


@pytest.fixture(scope="module")
def classes():
    return ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.technologies(200), classes=2)
