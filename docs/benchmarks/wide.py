"""Everything else that a user calls, at its usual size and at ten times that."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller

import bare
import calls
from designs import DETERMINANT, FRANK, SHAPES
from measure import (
    Run,
    Unmeasured,
    duration,
    isolated,
    print_head,
    print_row,
    repeat,
    timing,
    verdict,
)

import frontierfit as ff

SEEDS, BUDGET = 3, 1.5
FEW_SECONDS, SLACK, TWO_WORKERS = 5, 1.2, 1.7
QUICK = {"rows": 300, "firms": 20, "periods": 10, "levels": 20, "replications": 4, "": 1}

NOTES = f"""
A time is the median over up to {SEEDS} seeds (in brackets), after the imports. A first call of
under a second is not counted. A fit includes its standard errors; other calls exclude the fit.
Memory is the peak of the whole process, with Python, the data and any fit, but without workers.
"A few seconds" is taken as {FEW_SECONDS}. "Linear" means that time and memory grow at most {SLACK}
times as much as the size. Unless it says so, two workers' time includes starting them."""


@dataclass(frozen=True)
class Case:
    name: str
    trial: Callable
    sizes: tuple[int, ...] = (500, 5000)
    unit: str = "rows"
    seconds: float | None = FEW_SECONDS  # The goal at the first size.
    doubles: bool = False  # Whether it is the case before it, on two workers.


def families(kind, names):
    return [Case(f"{kind} `{name}`", calls.fit(**{kind: name})) for name in names]


def registered(kind):
    table = ff.available().query("package == 'frontierfit'")
    return table.loc[table["kind"] == kind, "name"]


def bootstraps(name, replications, seconds, **options):
    name, size = f"bootstrap of {name} on 500 rows", ((replications,), "replications")
    return [
        Case(f"{name}, one worker", calls.bootstrap(1, **options), *size, seconds),
        Case(f"{name}, two workers", calls.bootstrap(2, **options), *size, None, doubles=True),
    ]


def analysis(method, name, options, sizes=(500, 5000), **goal):
    trial = calls.after(methodcaller(method), **options)
    return Case(f"`{method}()`, {name}", trial, sizes, **goal)


def command(name, *arguments):
    return Case(f"`{name}`", calls.python(*arguments), (1,), "")


FRANK_DETERMINANT = {"copula": "frank", **DETERMINANT}
THOUSAND = (1000, 10**4)
FIRMS, PERIODS = ((100, 1000), "firms"), ((200, 2000), "periods")

GROUPS = {
    "copulas": families("copula", SHAPES["copula"]),
    "noises": families("noise", registered("noise")),
    "inefficiencies": families("inefficiency", registered("inefficiency")),
    "combinations": [
        Case(
            ", ".join(f"`{name}`" for name in names),
            calls.fit(**dict(zip(("copula", "noise", "inefficiency"), names, strict=True))),
        )
        for names in (
            ("gaussian", "studentt", "truncnormal"),
            ("gumbel", "laplace", "weibull"),
            ("clayton", "skewnormal", "gamma"),
        )
    ],
    "plugins": [
        Case("bare copula", calls.fit({"copula": "fgm"}, copula=bare.BareFGM())),
        Case("bare noise", calls.fit({"noise": "logistic"}, noise=bare.BareLogistic())),
        Case(
            "bare inefficiency",
            calls.fit({"inefficiency": "exponential"}, inefficiency=bare.BareExponential()),
        ),
    ],
    "determinants": [
        Case("Frank, a determinant of sigma_u", calls.fit(**FRANK_DETERMINANT), THOUSAND, seconds=3)
    ],
    "panels": [
        Case("8 periods, decay", calls.panel(time_effect="decay"), *FIRMS),
        Case("8 periods, Frank", calls.panel(copula="frank"), *FIRMS),
        Case("20 firms, logistic noise", calls.long_panel(), *PERIODS),
        Case("`efficiency()` of the same", calls.long_panel("efficiency"), *PERIODS),
    ],
    "classes": [
        Case("two classes, with membership", calls.classes(classes=2, membership="~ rainfall")),
        Case("three classes", calls.classes(classes=3), (500,)),
        Case("zero inefficiency", calls.classes(fully_efficient="~ 1")),
    ],
    "technology": [
        Case("translog distance function, 10 periods", calls.dairies(), *FIRMS),
        Case("the same, monotone", calls.dairies(decreasing=["milk", "meat"]), *FIRMS),
        *(
            Case(f"`{method}()`", calls.dairies(methodcaller(method)), *FIRMS)
            for method in ("elasticities", "regularity", "productivity")
        ),
    ],
    "impact": [
        Case("sample selection", calls.adopters(ff.fit), (1000, 10**4, 10**5)),
        Case(
            "the same with a Clayton selection copula",
            calls.adopters(ff.fit, selection_copula="clayton"),
            THOUSAND,
        ),
        Case(
            "metafrontier of two selected groups",
            calls.adopters(ff.metafrontier, group="adopted"),
            THOUSAND,
        ),
    ],
    "systems": [
        Case("three inputs", calls.system(3), (1000, 10**4, 10**5), seconds=1.5),
        Case("six inputs", calls.system(6), (300, 3000)),
        Case("two endogenous regressors", calls.endogenous),
    ],
    "columns": [
        Case("200 regressors", calls.regressors(200), (2000, 20000)),
        Case("a factor, 10 rows a level", calls.factor(10), (50, 500), "levels"),
        Case("a factor, 100 rows a level", calls.factor(100), (500,), "levels", None),
    ],
    "efficiency": [
        analysis("efficiency", "classical", {}, (500, 5000, 10**5, 10**6), seconds=0.1),
        analysis(
            "efficiency", "Frank, generalised logistic", FRANK, (500, 5000, 10**6), seconds=1.5
        ),
        Case("`efficiency()`, three inputs", calls.system_scores),
        analysis("ranking", "classical", {}),
    ],
    "inference": [
        analysis("marginal_effects", "classical", DETERMINANT),
        analysis("marginal_effects", "Frank", FRANK_DETERMINANT, (500,)),
        analysis("conf_int", "classical", {}),
        analysis("conf_int", "Frank, generalised logistic", FRANK),
        analysis("summary", "Frank, generalised logistic", FRANK),
        Case("`select`, four models", calls.select),
    ],
    "bootstraps": [
        *bootstraps("the classical model", 999, 3),
        Case(
            "the same on two workers that are already running",
            calls.bootstrap(2, started=True),
            (999,),
            "replications",
            None,
        ),
        *bootstraps("Frank, generalised logistic", 199, 60, **FRANK),
    ],
    "plots": [
        Case("`plot()`, classical", calls.plot()),
        Case("`plot()`, Frank, generalised logistic", calls.plot(**FRANK)),
    ],
    "commands": [
        command("import frontierfit", "-c", "import frontierfit"),
        command("from frontierfit import fit", "-c", "from frontierfit import fit"),
        command("frontierfit --help", "-m", "frontierfit", "--help"),
        command("frontierfit demo", "-m", "frontierfit", "demo"),
        Case("`frontierfit fit`", calls.on_file("fit", ff.datasets.farms)),
        Case(
            "`frontierfit fit --selection`",
            calls.on_file("fit", ff.datasets.adopters, "--selection", "adopted ~ advice"),
        ),
        Case(
            "`frontierfit metafrontier`",
            calls.on_file("metafrontier", ff.datasets.adopters, "--group", "adopted"),
        ),
    ],
}


def time_case(group, index, size, budget):
    calls.fit()(100, 0)  # Loads what the package imports on first use.
    trial = GROUPS[group][index].trial
    try:
        return repeat(lambda seed: Run(trial(size, seed).seconds), SEEDS, budget)
    except ModuleNotFoundError as error:
        raise Unmeasured(f"skipped: {error.name} is not installed") from None


def goals_of(case, size, measured, before):
    """`before` is the size and the measurement of the row above, if it has any."""
    goals = {}
    if size == case.sizes[0] and case.seconds:
        goals[duration(case.seconds)] = measured.seconds <= case.seconds
    elif before and case.doubles:
        goals[f"{TWO_WORKERS} times one"] = before[1].seconds >= TWO_WORKERS * measured.seconds
    elif before and size != case.sizes[0] and case.unit != "levels":  # Levels add columns too.
        growth = max(measured.seconds / before[1].seconds, measured.megabytes / before[1].megabytes)
        goals["linear"] = growth <= SLACK * size / before[0]
    return goals


def report_group(group, options):
    print_head(group.capitalize(), "work", "size", "time", "memory", "goal", "met")
    budget, before = 0 if options.quick else BUDGET, None
    for index, case in enumerate(GROUPS[group]):
        for size in [QUICK[case.unit]] if options.quick else case.sizes:
            work = (case.name, f"{size:,} {case.unit}" if case.unit else "")
            try:
                measured = isolated(options.limit, time_case, group, index, size, budget)
            except Unmeasured as reason:
                print_row(*work, reason, "", "", "")
                before = None
                continue
            goals = {} if options.quick else goals_of(case, size, measured, before)
            # A command runs in a process of its own, which is not the one that is measured.
            memory = "" if group == "commands" else f"{measured.megabytes:.0f} MB"
            print_row(*work, timing(measured), memory, *verdict(goals, options.quick))
            before = size, measured


def report(groups, options):
    for group in groups:
        report_group(group, options)
    print(NOTES)
