import csv
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import frontierfit as ff
from frontierfit.cli import fitting, main
from frontierfit.families.registry import registry

FORMULA = "log_y ~ log_x1 + log_x2"
FIT = ("fit", FORMULA, "farms.csv")
PRICES = ["log_p1", "log_p2", "log_p3"]
NAMES = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "Ås", "NA"]

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")


@pytest.fixture(autouse=True)
def farms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = ff.datasets.farms(120)
    data.loc[3, "log_x1"] = None
    codes, plots = [f"{n:03}" for n in data.index], [f"1.{n}" for n in data.index]
    data = data.assign(code=codes, plot=plots, name=NAMES * 20)
    data.to_csv("farms.csv", index=False)
    return data


@pytest.fixture
def run(capsys):
    def command(*arguments):
        status, (out, err) = main(arguments), capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    return command


@pytest.fixture
def refused(capsys):
    def command(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert (status > 0, out, err.count("\n")) == (True, "", 1)
        return err

    return command


def in_a_process(*arguments, flags=(), **options):
    command = [sys.executable, *flags, "-m", "frontierfit", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, text=True, **options)


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def assert_same_fit(text, result):
    found = strict_json(text)
    params = pd.DataFrame(found["params"]).T
    assert params.index.tolist() == result.params.index.tolist()
    assert_allclose(params["estimate"].astype(float), result.params, atol=1e-6)
    assert_allclose(params["std_error"].astype(float), result.std_errors, rtol=1e-4)
    assert (found["llf"], found["status"]) == (pytest.approx(result.llf), result.status)


def test_it_prints_the_summary(run, farms):
    assert run(*FIT) == f"{ff.fit(FORMULA, farms).summary()}\n"


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("--cost", {"cost": True}),
        ("--copula fgm --fixed theta=-0.5", {"copula": "fgm", "fixed": {"theta": -0.5}}),
        ("--determinants sigma_u=~age", {"determinants": {"sigma_u": "~age"}}),
        ("--weights age --cluster age", {"weights": "age", "cluster": "age"}),
        ("--constraints log_x1=log_x2", {"constraints": "log_x1 = log_x2"}),
        ("--decreasing log_x1", {"decreasing": ["log_x1"]}),
        ("--integration simulation:50:3", {"integration": ff.Simulation(50, 3)}),
    ],
)
def test_options_reach_the_fit(arguments, options, run, farms):
    assert_same_fit(run(*FIT, "--json", *arguments.split()), ff.fit(FORMULA, farms, **options))


def test_latent_classes(run):
    data = ff.datasets.technologies(200)
    data.to_csv("two.csv", index=False)
    text = run("fit", FORMULA, "two.csv", "--classes", "2", "--membership", "~ rainfall", "--json")
    assert_same_fit(text, ff.fit(FORMULA, data, classes=2, membership="~ rainfall"))


def test_selection_and_metafrontiers(run):
    data, terms = ff.datasets.adopters(300), "~ advice + distance"
    data.assign(farm=data.index + 1).to_csv("seeds.csv", index=False)
    text = run("fit", FORMULA, "seeds.csv", "--selection", f"adopted {terms}", "--json")
    assert_same_fit(text, ff.fit(FORMULA, data, selection=f"adopted {terms}"))
    flags = "--group adopted --method envelope --scores out.csv --id farm --plot out.png".split()  # noqa: SIM905
    expected = ff.metafrontier(FORMULA, data, "adopted", "envelope", selection=terms)
    assert (
        run("metafrontier", FORMULA, "seeds.csv", *flags, "--selection", terms)
        == f"{expected.summary()}\n"
    )
    assert_allclose(pd.read_csv("out.csv", index_col="farm"), expected.efficiency(), atol=1e-6)


def test_panels_and_systems(run):
    panel, plants = ff.datasets.panel(20, 4), ff.datasets.plants(80)
    panel.to_csv("panel.tsv", sep="\t", index=False)
    plants.to_csv("plants.csv", sep=";", decimal=",", index=False)
    assert_same_fit(
        run("fit", FORMULA, "panel.tsv", "--json", "--panel", "firm", "year"),
        ff.fit(FORMULA, panel, panel=("firm", "year")),
    )
    formula, pairs = FORMULA + " + log_x3", [f"log_x{j}=log_p{j}" for j in (2, 3, 1)]
    assert_same_fit(
        run("system", formula, "plants.csv", "--json", "--copula", "fgm", "--prices", *pairs),
        ff.fit_system(formula, plants, prices=PRICES, copula="fgm"),
    )


def test_a_system_takes_a_panel_and_ranks_its_firms(run):
    data = ff.datasets.endogenous(120).assign(firm=[*range(30)] * 4, year=sorted([1, 2, 3, 4] * 30))
    data.to_csv("firms.csv", index=False)
    flags = "--equations x1~z1 --copula independence --panel firm year --ranking ranks.csv --json"
    expected = ff.fit_system(
        "y ~ x1 + x2", data, equations=["x1~z1"], copula="independence", panel=("firm", "year")
    )
    assert_same_fit(run("system", "y ~ x1 + x2", "firms.csv", *flags.split()), expected)
    assert_allclose(pd.read_csv("ranks.csv", index_col="firm"), expected.ranking(), atol=1e-6)


def test_selection_in_a_panel_ranks_the_firms_that_are_seen(run):
    data = ff.datasets.adopters(150).assign(firm=[*range(50)] * 3, year=sorted([1, 2, 3] * 50))
    data = data.sample(frac=1, random_state=0)
    data.to_csv("seeds.csv", index=False)
    flags = "--selection adopted~advice --panel firm year --scores te.csv --ranking ranks.csv"
    run("fit", FORMULA, "seeds.csv", *flags.split())
    seen = data["adopted"] == 1
    scores, ranks = pd.read_csv("te.csv"), pd.read_csv("ranks.csv", index_col="firm")
    assert scores["te"].notna().tolist() == seen.tolist()
    by_firm = scores["te"].groupby(data["firm"].to_numpy()).mean().dropna()
    assert ranks.index.tolist() == by_firm.index.tolist() and len(ranks) < 50
    assert_allclose(ranks["te"], by_firm, atol=1e-3)


@pytest.mark.parametrize(("command", "call"), [("fit", ff.fit), ("system", ff.fit_system)])
def test_every_option_of_python_is_offered(command, call, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    offered = set(re.findall(r"--([\w-]+)", capsys.readouterr().out))
    assert {n.replace("_", "-") for n in list(inspect.signature(call).parameters)[2:]} < offered


def test_scores_keep_rows_and_identifiers(run, farms):
    run(*FIT, "--scores", "out.csv", "--id", "code", "plot", "name", "--level", "0.9")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[7]["code"], rows[1]["plot"], rows[10]["plot"]) == ("007", "1.1", "1.10")
    assert [row["name"] for row in rows[:6]] == [*(f"'{name}" for name in NAMES[:4]), "Ås", "NA"]
    expected = ff.fit(FORMULA, farms).efficiency(level=0.9)
    assert_allclose(pd.read_csv("out.csv")[expected.columns], expected, atol=1e-6)
    run(*FIT, "--scores", "out.csv")
    assert pd.read_csv("out.csv")["row"].tolist() == list(range(2, 122))


def test_identifiers_beside_row_names_from_r(run, farms):
    farms.to_csv("r.csv", index_label=False)
    run("fit", FORMULA, "r.csv", "--scores", "out.csv", "--id", "plot")
    assert pd.read_csv("out.csv", dtype=str)["plot"].tolist() == farms["plot"].tolist()


def test_a_workbook_of_scores_and_a_plot(run):
    openpyxl = pytest.importorskip("openpyxl")
    pytest.importorskip("matplotlib")
    run(*FIT, "--scores", "out.xlsx", "--id", "code", "name", "--plot", "out.png")
    first = openpyxl.load_workbook("out.xlsx")["scores"][2][:2]
    assert [(cell.value, cell.data_type) for cell in first] == [("000", "s"), ("=1+1", "s")]
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "required"),
        (("fit", FORMULA, "none.csv"), "Cannot read none.csv"),
        (("fit", "log_y ~ level", "farms.csv"), "Unknown column 'level'"),  # a variable of ours
        (("fit", "log_y ~ Path(log_x1)", "farms.csv"), "Unknown function 'Path'"),
        ((*FIT, "--copula", "frnk"), "Did you mean 'frank'"),
        ((*FIT, "--fixed", "theta"), "theta=0.5"),
        ((*FIT, "--fixed", "sigma_u=1", "sigma_u=2"), "twice"),
        ((*FIT, "--integration", "gauss"), "laguerre:NODES"),
        ((*FIT, "--encoding", "klingon"), "encoding"),
        (("system", FORMULA, "farms.csv"), "--prices"),
        (("system", FORMULA, "farms.csv", "--prices", "p", "--selection", "s~z"), "not defined"),
    ],
)
def test_errors_are_one_line(arguments, message, refused):
    assert message in refused(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--scores ./farms.csv", "overwrite the input"),
        ("--scores soft.csv", "overwrite the input"),
        ("--plot hard.png", "overwrite the input"),
        ("--scores none/out.csv", "no folder"),
        ("--scores folder.csv", "is a folder"),
        ("--plot out.doc", ".png"),
        ("--plot out.png", "frontierfit[plot]"),
        ("--id code", "needs --scores"),
        ("--scores out.csv --id cod", "Unknown column 'cod'"),
        ("--scores out.csv --level 95", "between 0 and 1"),
    ],
)
def test_outputs_are_checked_before_the_fit(arguments, message, refused, monkeypatch):
    os.symlink("farms.csv", "soft.csv")
    os.link("farms.csv", "hard.png")
    os.mkdir("folder.csv")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setattr(fitting, "prepare", lambda *_, **__: pytest.fail("It went on to fit."))
    assert message in refused(*FIT, *arguments.split())


def test_a_sheet_of_notes_is_passed_over(run, farms):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter("farms.xlsx") as book:
        pd.Series(["Simulated", "In logs"]).to_excel(book, sheet_name="Read me", index=False)
        farms.to_excel(book, index=False)
    assert_same_fit(run("fit", FORMULA, "farms.xlsx", "--json"), ff.fit(FORMULA, farms))


def test_firm_effects(tmp_path, capsys):
    ff.datasets.unlike_firms(30, 5).to_csv(tmp_path / "a.csv")
    flags = "--panel firm year --firm-effect random --persistent exponential --subset year>2011"
    files = [str(tmp_path / "a.csv"), "--scores", str(tmp_path / "b.csv")]
    files += ["--ranking", str(tmp_path / "c.csv")]
    assert main(["fit", "log_y ~ log_x1", *files, *flags.split()]) == 0
    assert "exponential persistent inefficiency" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "b.csv")["te_persistent"].count() == 120
    ranking = pd.read_csv(tmp_path / "c.csv")
    assert ranking["firm"].tolist() == sorted(ranking["rank"]) == list(range(1, 31))


def test_invisible_characters_are_shown_or_refused(run, refused, farms):
    farms.replace({"name": {"Ås": "Øvre\nÅs"}}).to_csv("farms.csv", index=False)
    assert r"name[T.Øvre\nÅs]" in run("fit", "log_y ~ log_x1 + name", "farms.csv")
    farms.replace({"name": {"Ås": "Ås\x1b[0m"}}).to_csv("farms.csv", index=False)
    assert "Row 6 has an invisible character" in refused(*FIT)


def test_ctrl_c(refused, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "prepare", interrupt)
    assert "interrupted" in refused(*FIT)


def test_an_ascii_terminal_and_a_closed_pipe(farms):
    farms.rename(columns={"age": "größe"}).to_csv("farms.csv")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = in_a_process(
        "fit", "log_y ~ .  - code - plot - name - true_u", "farms.csv", env=environment
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert r"gr\xf6\xdfe" in done.stdout
    reader, writer = os.pipe()
    os.close(reader)
    done = in_a_process(*FIT, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_the_version_does_not_wait_for_pandas():
    done = in_a_process("--version", flags=("-X", "importtime"))
    assert done.stdout == f"frontierfit {ff.__version__}\n"
    assert "pandas" not in done.stderr


def test_plugins_lists_families_and_problems(run, monkeypatch):
    monkeypatch.setattr(registry(), "problems", ["The plugin rusty failed to load."])
    out = run("plugins")
    assert re.search(r"copula +fgm +theta .* -0\.222 +0\.222 +frontierfit", out)
    assert "Problem: The plugin rusty" in out


def test_the_demo_tells_its_story_without_extras(run, monkeypatch):
    for extra in ("matplotlib", "maketables", "openpyxl"):
        monkeypatch.setitem(sys.modules, extra, None)
    out = " ".join(run("demo").split())
    assert out.startswith("Simulated data")
    assert "The classical model finds no inefficiency. The copula model finds that firms" in out
    true, found = re.search(r"is (0\.\d+)\..* mean efficiency 1\.000 (0\.\d+)", out).groups()
    assert 0.004 < abs(float(found) - float(true)) < 0.027  # the quartiles over 101 samples
