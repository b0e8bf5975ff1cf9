"""The calls that `wide` times. Each function gives a trial, which takes a size and a seed.

A trial makes its data, and any fit that it starts from, before it starts the clock.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import designs
from designs import FORMULA
from measure import clock

import frontierfit as ff


def whole_fit(formula, frame, **options):
    fit = ff.fit_system if {"prices", "equations"} & set(options) else ff.fit
    return clock(lambda: fit(formula, frame, **options).std_errors)


def sum_of(terms):
    return "y ~ " + " + ".join(terms)


def fit(truth=None, **options):
    """Fit data that are drawn from the same model, or from `truth`."""
    return lambda rows, seed: whole_fit(
        FORMULA, designs.cross_section(rows, seed, **(truth or options)), **options
    )


def panel(periods=8, **options):
    def trial(firms, seed):
        frame = designs.plain(ff.datasets.panel(firms, periods, seed))
        return whole_fit("log_y ~ log_x1 + log_x2", frame, panel=("firm", "year"), **options)

    return trial


def long_panel(method=None):
    def trial(periods, seed):
        frame = designs.lasting(20, periods, seed)
        run = clock(ff.fit, FORMULA, frame, panel=("firm", "year"), noise="logistic")
        return clock(getattr(run.value, method)) if method else run

    return trial


def dairies(call=None, **options):
    """Time the fit of a translog distance function, or `call(technology)` after it."""

    def trial(firms, seed):
        formula = "-log(labour) ~ translog(milk, meat, land/labour, feed/labour) + year"
        frame = designs.plain(ff.datasets.dairies(firms, seed=seed))
        run = clock(ff.fit, formula, frame, panel=("farm", "year"), time_effect="decay", **options)
        roles = {"inputs": ["labour", "land", "feed"], "outputs": ["milk", "meat"], "time": "year"}
        return clock(lambda: call(run.value.technology(**roles))) if call else run

    return trial


def adopters(fit, **options):
    return lambda rows, seed: clock(
        fit,
        "log_y ~ log_x1 + log_x2",
        designs.plain(ff.datasets.adopters(rows, seed)),
        selection="adopted ~ advice + distance + log_x1",
        **options,
    )


def system(inputs):
    formula, prices = sum_of(designs.numbered("x", inputs)), designs.numbered("p", inputs)
    return lambda rows, seed: whole_fit(formula, designs.system(rows, seed, inputs), prices=prices)


def endogenous(rows, seed):
    frame = designs.plain(ff.datasets.endogenous(rows, seed))
    return whole_fit(FORMULA, frame, equations=["x1 ~ z1", "x2 ~ z2"])


def regressors(count):
    formula = sum_of(designs.numbered("x", count))
    return lambda rows, seed: whole_fit(formula, designs.regressors(rows, seed, count))


def factor(rows_a_level):
    return lambda levels, seed: whole_fit(
        f"{FORMULA} + factor(group)", designs.grouped(levels * rows_a_level, seed, levels)
    )


def fitted(rows, seed, options):
    return ff.fit(FORMULA, designs.cross_section(rows, seed, **options), **options)


def after(call, **options):
    """Time `call(result)` on a new result, which has nothing cached."""
    return lambda rows, seed: clock(call, fitted(rows, seed, options))


def classes(**options):
    return lambda rows, seed: whole_fit(
        "log_y ~ log_x1 + log_x2", ff.datasets.technologies(rows, seed), **options
    )


def system_scores(rows, seed):
    frame, prices = designs.system(rows, seed, 3), designs.numbered("p", 3)
    return clock(ff.fit_system("y ~ x1 + x2 + x3", frame, prices=prices).efficiency)


def bootstrap(workers, started=False, **options):
    def trial(replications, seed):
        result = fitted(500, seed, options)
        if started:
            result.bootstrap(50, n_jobs=workers)
        return clock(result.bootstrap, replications, n_jobs=workers)

    return trial


def select(rows, seed):
    grid = {"inefficiency": ["halfnormal", "exponential"], "copula": ["independence", "frank"]}
    return clock(ff.select, FORMULA, designs.cross_section(rows, seed), n_jobs=1, **grid)


def plot(**options):
    def trial(rows, seed):
        from matplotlib import pyplot

        run = after(lambda result: result.plot().savefig(io.BytesIO()), **options)(rows, seed)
        pyplot.close("all")
        return run

    return trial


def run_python(*arguments):
    return clock(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)


def python(*arguments):
    return lambda size, seed: run_python(*arguments)


def on_file(command, data, *options):
    def trial(rows, seed):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "data.csv"
            data(rows, seed).to_csv(file, index=False)
            formula = "log_y ~ log_x1 + log_x2"
            return run_python("-m", "frontierfit", command, formula, file, *options)

    return trial
