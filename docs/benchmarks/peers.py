"""The peers' own calls. Each takes a formula and a frame, and gives a time and a log-likelihood.

Where a peer approximates the likelihood, the figure is the exact one at the peer's estimates.
"""

import contextlib
import io
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata, util
from pathlib import Path

import numpy as np
from designs import BANKS, DECAY, SELECTION
from formulaic import model_matrix
from measure import SLOW, Run, Unmeasured, clock

import frontierfit as ff


@dataclass(frozen=True)
class Peer:
    """`label` gives the name and version, or raises `Unmeasured` if the peer cannot run."""

    label: Callable[[], str]
    fit: Callable[..., Run] | None = None


def python_package(name):
    try:
        return f"{name} {metadata.version(name)}"
    except metadata.PackageNotFoundError:
        raise Unmeasured(f"skipped: {name} is not installed") from None


@cache
def r_package(name):
    if shutil.which("Rscript"):
        script = f"cat(format(packageVersion('{name}')), 'on R', format(getRversion()))"
        found = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
        if not found.returncode:
            return f"{name} {found.stdout}"
    raise Unmeasured(f"skipped: R's {name} is not installed")


def baseline():
    if not util.find_spec("simulated_frank"):
        raise Unmeasured("skipped: simulated_frank.py is absent")
    return "simulated likelihood"


def authors_code():
    raise Unmeasured("skipped: the authors' code (APS_Vine_copula_SFA) needs MATLAB")


def arrays(frame):
    return frame["y"].to_numpy(), np.column_stack([np.ones(len(frame)), frame[["x1", "x2"]]])


def exact_llf(frame, coef, **law):
    y, x = arrays(frame)
    if not np.isfinite(coef).all():
        return np.nan
    try:
        return ff.ComposedError(**law).logpdf(y - x @ coef).sum()
    except ff.FrontierError:  # The peer's estimates are out of range.
        return np.nan


def fit_sfa(formula, frame):
    from sfa import sf_model

    y, x = arrays(frame)
    run = clock(sf_model.fit, x, y, len(y), sfa_opt=2)
    return Run(run.seconds, run.value.l_max)


def fit_fronpy(formula, frame):
    import fronpy

    y, x = arrays(frame)
    # Its starting values take the last column for the constant.
    table = np.column_stack([y, x[:, ::-1]])
    with contextlib.redirect_stdout(io.StringIO()):
        run = clock(fronpy.estimate, table, model="ng", approximation="fft")
    coef, logs = np.split(run.value.theta, [3])
    law = dict(zip(("sigma_v", "sigma_u", "shape_u"), np.exp(logs), strict=True))
    return Run(run.seconds, exact_llf(frame, coef[::-1], inefficiency="gamma", **law))


def fit_baseline(formula, frame):
    import simulated_frank

    run = clock(simulated_frank.fit, *arrays(frame))
    coef, logs, (theta,) = np.split(run.value.x, [3, 5])
    law = dict(zip(("sigma_u", "sigma_v"), np.exp(logs), strict=True), theta=theta)
    return Run(run.seconds, exact_llf(frame, coef, copula="frank", **law))


def fit_panelsfa(kind, formula, frame):
    import panelsfa

    y, x = (each.to_numpy() for each in model_matrix(formula, frame))
    # It is quicker, and ends higher, with standardised regressors.
    means, spreads = x[:, 1:].mean(axis=0), x[:, 1:].std(axis=0)
    x = np.column_stack([x[:, 0], (x[:, 1:] - means) / spreads])
    if kind == "fixed":  # by dummies, whose likelihood is another
        model = panelsfa.TrueFixedEffectsSFA(model_type="cost")
        return Run(clock(model.fit, x[:, 1:], y[:, 0], frame["id"]).seconds, np.nan)
    model = panelsfa.TrueRandomEffectsSFA(model_type="cost")
    seconds = clock(model.fit, x, y[:, 0], frame["id"]).seconds
    variances = [*(model.sigma_sq_ * np.array([model.gamma_, 1 - model.gamma_])), model.sigma_w_sq_]
    result = ff.fit(formula, frame, firm_effect=kind, **BANKS)
    slopes = model.coef_[1:] / spreads
    fixed = dict(
        zip(
            result.params.index,
            [model.coef_[0] - slopes @ means, *slopes, *np.sqrt(variances)],
            strict=True,
        )
    )
    return Run(seconds, result.update(fixed=fixed).llf)


def panelsfa(kind):
    return Peer(partial(python_package, "panelsfa"), partial(fit_panelsfa, kind))


def nobody():
    raise Unmeasured("none")


def fit_in_r(model, formula, frame):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "data.csv"
        frame.to_csv(file, index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), model, formula, file, str(SLOW)]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Unmeasured(f"failed in R: {done.stderr[-200:]}")
    seconds, llf, *params = map(float, done.stdout.splitlines()[-1].replace("NA", "nan").split())
    if model == "gamma":
        # sfaR estimates the logs of squared scales.
        sigma_u, sigma_v = np.exp(np.array(params[3:5]) / 2)
        law = {"sigma_u": sigma_u, "sigma_v": sigma_v, "shape_u": params[5]}
        llf = exact_llf(frame, params[:3], inefficiency="gamma", **law)
    elif model == "selection":
        # sfaR holds the probit, and reports the selected rows' part of the likelihood.
        apart = ff.fit(formula, frame, selection_copula="independence", **SELECTION).params
        apart.iloc[:5] = [*params[:3], *np.exp(np.array(params[3:5]) / 2)]
        llf = ff.fit(formula, frame, fixed={**apart, "theta.selection": params[5]}, **SELECTION).llf
    elif model == "decay":
        # frontier rounds its constants, which raises its figure in the fifth decimal.
        *coef, variance, gamma, eta = params
        sigma_u, sigma_v = np.sqrt([variance * gamma, variance * (1 - gamma)])
        names = ff.fit(formula, frame, **DECAY).params.index
        fixed = dict(zip(names, [*coef, sigma_u, sigma_v, eta], strict=True))
        llf = ff.fit(formula, frame, fixed=fixed, **DECAY).llf
    return Run(seconds, llf)


def in_r(package, model):
    return Peer(partial(r_package, package), partial(fit_in_r, model))


SFA = Peer(partial(python_package, "stochastic-frontier-analysis"), fit_sfa)
FRONPY = Peer(partial(python_package, "fronpy"), fit_fronpy)
BASELINE = Peer(baseline, fit_baseline)
NOBODY = Peer(nobody)
AUTHORS = Peer(authors_code)
