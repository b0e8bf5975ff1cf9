"""Whole fits beside the peers'."""

from dataclasses import dataclass, field, replace
from math import inf, isfinite

import designs
import peers
from designs import BANKS, DECAY, DETERMINANT, FORMULA, FRANK, SELECTION
from measure import (
    Run,
    Unmeasured,
    clock,
    duration,
    isolated,
    print_head,
    print_row,
    repeat,
    timing,
    verdict,
)

import frontierfit as ff

SEEDS, BUDGET, QUICK_ROWS = 5, 15, 200
TOLERANCE = 1e-4

NOTES = f"""
A time is the median over up to {SEEDS} seeds (in brackets) of a whole call, with its standard
errors, after the imports. A first call of under a second is not counted. Memory is the peak of our
whole process, with Python and the data. The likelihood is ours less the peer's, on the seed that
is worst for us, and is reached above -{TOLERANCE:g}. FronPy, sfaR's gamma, frontier,
panelsfa and the baseline approximate theirs, so the exact one is taken at their estimates. The
baseline has normal noise, so it is held against the highest of the `maxima` of our untimed fit of
Frank with normal noise. On these data that point has reversed scores, and is not our estimate."""


@dataclass(frozen=True)
class Case:
    name: str
    source: int | str  # A number of simulated rows, or a public file.
    peer: peers.Peer
    times_faster: float
    options: dict = field(default_factory=dict)
    formula: str = FORMULA
    seconds: float = inf
    megabytes: float = inf
    peer_rows: int | None = None
    peer_model: dict | None = None  # The options that fit the peer's model, if ours is another.
    method: str | None = None  # A method of the result to time, in place of the fit.

    def data(self, seed, folder):
        if isinstance(self.source, str):
            return designs.public(folder, self.source)
        if "panel" in self.options:
            return designs.plain(ff.datasets.unlike_firms(self.source // 10, 10, seed))
        return designs.cross_section(self.source, seed, **self.options)


def classical(rows, peer, times_faster):
    return Case("normal/half-normal", rows, peer, times_faster)


def determinant(rows, times_faster, **goals):
    peer = peers.in_r("sfaR", "determinant")
    return Case("half-normal, a determinant", rows, peer, times_faster, DETERMINANT, **goals)


def frank(rows, times_faster, **more):
    return Case("Frank, generalised logistic", rows, peers.BASELINE, times_faster, FRANK, **more)


def banks(name, peer=peers.NOBODY, times_faster=1, seconds=inf, **options):
    formula = f"{BANKS_COST} + year"
    return Case(name, "usbanks.csv", peer, times_faster, BANKS | options, formula, seconds)


def classes(file, formula, cost=False):
    peer = peers.in_r("sfaR", "cost_classes" if cost else "classes")
    return Case("two classes", file, peer, 2, {"classes": 2, "cost": cost}, formula)


def many_firms(name, rows, **options):
    formula, options = "log_y ~ log_x1 + log_x2", {"panel": ("firm", "year"), **options}
    return Case(name, rows, peers.NOBODY, 1, options, formula, rows / 5e4, 1000)


BANKS_COST = "log(TC) ~ log(Y1) + log(Y2) + log(W1) + log(W2)"
FOUR = {"firm_effect": "random", "persistent": "halfnormal"}
GROUPS = {
    "firms": [
        banks("random effects", peers.panelsfa("random"), 30, firm_effect="random"),
        banks("fixed effects", peers.panelsfa("fixed"), 100, firm_effect="fixed"),
        banks("four components", seconds=1, **FOUR),
        banks(
            "random effects, Frank, generalised logistic", seconds=5, firm_effect="random", **FRANK
        ),
        banks("fixed effects, the same", seconds=5, firm_effect="fixed", **FRANK),
        banks("four components, the same", seconds=5, **FOUR, **FRANK),
        many_firms("random effects, 10 periods", 10**5, firm_effect="random"),
        many_firms("random effects, 10 periods", 10**6, firm_effect="random"),
        many_firms("fixed effects, 10 periods", 10**6, firm_effect="fixed"),
        many_firms("four components, 10 periods", 10**6, **FOUR),
    ],
    "railways": [
        Case(
            f"`{method}()`, a translog cost panel",
            "swissrailways.csv",
            peers.NOBODY,
            1,
            {"panel": ("ID", "YEAR"), "cost": True},
            "log(CT/PE) ~ translog(Q2, Q3, NETWORK, PL/PE, PK/PE) + log(STOPS) + T",
            seconds=1.5,
            method=method,
        )
        for method in ("efficiency", "ranking")
    ],
    "classical": [
        classical(rows, peers.SFA, goal)
        for rows, goal in ((500, 1), (10**4, 3), (10**5, 20), (10**6, 15))
    ],
    "sfar": [
        classical(500, peers.in_r("sfaR", "halfnormal"), 5),
        classical(10**5, peers.in_r("sfaR", "halfnormal"), 20),
        determinant(500, 3),
        determinant(10**5, 20, seconds=0.3),
    ],
    "mixtures": [
        classes("worldprod.csv", "ly ~ lk + ll + yr"),
        classes("dairyspain.csv", "YIT ~ X1 + X2 + X3 + X4"),
        classes("usbanks.csv", BANKS_COST, cost=True),
    ],
    "gamma": [
        Case("normal/gamma", 1000, peer, goal, {"inefficiency": "gamma"})
        for peer, goal in ((peers.FRONPY, 3), (peers.in_r("sfaR", "gamma"), 30))
    ],
    "frank": [
        frank(500, 5, seconds=1, peer_model={"copula": "frank"}),
        frank(5000, 120, peer_model={"copula": "frank"}),
        frank(10**6, 1, seconds=10, megabytes=1000, peer_rows=500),
    ],
    "vine": [
        Case(
            "APS-2B vine",
            "steamplants.csv",
            peers.AUTHORS,
            100,
            {"prices": ["log(P1)", "log(P2)", "log(P3)"], "copula": "aps2b"},
            "y ~ X1 + X2 + X3",
            seconds=0.7,
        )
    ],
    "selection": [
        Case(
            "sample selection",
            "adopters.csv",
            peers.in_r("sfaR", "selection"),
            5,
            SELECTION,
            "log_y ~ log_x1 + log_x2",
        )
    ],
    "decay": [
        Case(
            "decay panel",
            "dairynorway.csv",
            peers.in_r("frontier", "decay"),
            5,
            DECAY,
            "log(y1) ~ " + " + ".join(f"log({x})" for x in designs.numbered("x", 6)),
            seconds=0.05,
        )
    ],
}


def time_ours(case, folder, budget):
    fit = ff.fit_system if "prices" in case.options else ff.fit

    def whole(frame):
        result = fit(case.formula, frame, **case.options)
        return result.llf, result.std_errors

    def trial(seed):
        if case.method:
            result = fit(case.formula, case.data(seed, folder), **case.options)
            return Run(clock(getattr(result, case.method)).seconds, result.llf)
        run = clock(whole, case.data(seed, folder))
        return Run(run.seconds, run.value[0])

    measured = repeat(trial, SEEDS, budget)
    if case.peer_model:
        for seed, run in enumerate(measured.runs):
            run.value = fit(
                case.formula, case.data(seed, folder), **case.peer_model
            ).maxima.llf.max()
    return measured


def time_peer(case, folder, budget):
    case = replace(case, source=case.peer_rows or case.source)
    return repeat(lambda seed: case.peer.fit(case.formula, case.data(seed, folder)), SEEDS, budget)


def compare(case, ours, theirs):
    """The cells on the peer's figures, and the goals that rest on them."""
    ratio = theirs.seconds / ours.seconds
    goal = "no slower" if case.times_faster == 1 else f"{case.times_faster} times"
    goals, likelihood = {goal: ratio >= case.times_faster}, "other data"
    if not case.peer_rows:
        gaps = [a.value - b.value for a, b in zip(ours.runs, theirs.runs, strict=False)]
        finite = list(filter(isfinite, gaps))
        likelihood = f"{min(finite):+.2g}" if finite else ""
        if len(finite) < len(gaps):
            likelihood += f" (the peer gave none to compare on {len(gaps) - len(finite)})"
        if finite:
            goals["its likelihood"] = min(finite) > -TOLERANCE
    return [timing(theirs), f"{ratio:.1f}", likelihood], goals


def cells(case, options):
    arguments = (case, options.data, 0 if options.quick else BUDGET)
    try:
        ours = isolated(options.limit, time_ours, *arguments)
    except Unmeasured as reason:
        return [reason, *[""] * 7]
    label = ""
    try:
        label = case.peer.label() + (f" at {case.peer_rows} rows" if case.peer_rows else "")
        figures, goals = compare(case, ours, isolated(options.limit, time_peer, *arguments))
    except Unmeasured as reason:
        figures, goals = [reason, "", ""], {}
    if case.seconds < inf:
        goals[duration(case.seconds)] = ours.seconds <= case.seconds
    if case.megabytes < inf:
        goals[f"{case.megabytes} MB"] = ours.megabytes < case.megabytes
    memory = f"{ours.megabytes:.0f} MB"
    return [timing(ours), memory, label, *figures, *verdict(goals, options.quick)]


def report(groups, options):
    columns = ("ours", "memory", "peer", "its time", "times faster", "likelihood", "goal", "met")
    print_head("Beside the peers", "work", "rows", *columns)
    for case in (case for group in groups for case in GROUPS[group]):
        simulated = isinstance(case.source, int)
        if options.quick and simulated:
            case = replace(case, source=QUICK_ROWS, peer_rows=case.peer_rows and QUICK_ROWS)
        source = f"{case.source:,}" if simulated else f"`{case.source}`"
        print_row(case.name, source, *cells(case, options))
    print(NOTES)
