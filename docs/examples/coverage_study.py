"""How often the default 95% intervals hold the truth, and how accurate the scores are.

    python docs/examples/coverage_study.py [DESIGN ...] [--scale 0.1] [--jobs 2] [--data DIR]

Every sample is simulated. Those named after a public file keep its regressors, and take their
parameters from our fit to it.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from inference_study import FORMULA, PAPER, cross_section
from joblib import Parallel, delayed

import frontierfit as ff

README = {"copula": "frank", "noise": "genlogistic"}
RICE = "log(PROD) ~ translog(AREA, LABOR, NPK)"
FARMS, FOUR = (
    {"panel": ("FARMERCODE", "YEARDUM")},
    {"firm_effect": "random", "persistent": "halfnormal"},
)
#: A public file, and a model of it.
REAL = {
    "swissrailways": (
        "swissrailways",
        "log(CT/PE) ~ translog(Q2, Q3, NETWORK, PL/PE, PK/PE) + log(STOPS) + T",
        {"panel": ("ID", "YEAR"), "cost": True},
    ),
    "utility": (
        "utility",
        "log(tc/wf) ~ translog(y, wl/wf, wk/wf) + year",
        {"panel": ("firm", "year"), "cost": True},
    ),
    "ricephil": ("ricephil", RICE, {}),
    "ricephil_panel": ("ricephil", RICE, FARMS),
    "usbanks": (
        "usbanks",
        "log(TC) ~ translog(Y1, Y2, W1, W2) + year",
        {"panel": ("id", "year"), "cost": True},
    ),
    "ricephil_random": ("ricephil", RICE, FARMS | {"firm_effect": "random"}),
    "ricephil_fixed": ("ricephil", RICE, FARMS | {"firm_effect": "fixed"}),
}


def judged(result, truth, u, firms=None):
    """The share of intervals that hold the truth. `usual` ones are Wald's, or take it as known."""
    found, te, truth = {}, np.exp(-u), pd.Series(truth)
    for label, uncertainty in (("scores", None), ("usual scores", False)):
        scores = result.efficiency(uncertainty=uncertainty)
        found[label] = te.between(scores["te_lower"], scores["te_upper"]).mean()
    ranking, ranks = (
        result.ranking(),
        (te if firms is None else te.groupby(firms).mean()).rank(ascending=False),
    )
    found["ranks"] = ranks.between(ranking["rank_lower"], ranking["rank_upper"]).mean()
    slopes = truth.index.isin(result.coef.index) & ~truth.index.str.endswith("Intercept")
    for label, method in (("", "auto"), ("usual ", "wald")):
        interval = result.conf_int(method=method, names=truth.index)
        inside = truth.between(interval["lower"], interval["upper"])
        found[f"{label}slopes"] = inside[slopes].mean()
        found |= inside[~slopes].add_prefix(label).to_dict()
    return found


def from_real(name, seed, folder):
    (file, formula, options), random = REAL[name], np.random.default_rng(seed)
    data = ff.read(folder / f"{file}.csv")
    source = ff.fit(formula, data, **options)
    params = source.params
    firms = data[options["panel"][0]] if "panel" in options else None
    units = (
        np.arange(len(data))
        if firms is None or "firm_effect" in options
        else pd.factorize(firms)[0]
    )
    u = pd.Series(np.abs(random.normal(0, params["sigma_u"], len(data)))[units], data.index)
    y = (
        source.fitted
        + random.normal(0, params["sigma_v"], len(data))
        + (u if options.get("cost") else -u)
    )
    if "sigma_a" in params:  # new effects, in place of the fitted ones
        old = source.firm_effects()["effect"]
        y += (random.normal(0, params["sigma_a"], len(old)) - old)[firms].to_numpy()
    return judged(source.update("simulated ~ .", data=data.assign(simulated=y)), params, u, firms)


def simulated(make, seed, folder, names=None, formula=FORMULA, call=ff.fit, **options):
    data = make(seed=seed)
    result, truth = call(formula, data, **options), data.attrs["params"]
    firms = data["firm"] if "panel" in options else None
    return judged(result, {name: truth[name] for name in names or truth}, data["true_u"], firms)


def villages(seed):
    """40 villages of 12 farms. Half the noise's variance is the village's, as is an input."""
    data, random = ff.datasets.farms(480, seed), np.random.default_rng([seed, 1])
    data["village"] = np.arange(480) // 12
    shock, data["log_x2"] = random.standard_normal((2, 40))[:, data["village"]]
    noise = 0.2 * (shock + random.standard_normal(480)) / np.sqrt(2)
    data["log_y"] = 1 + 0.5 * data["log_x1"] + 0.3 * data["log_x2"] + noise - data["true_u"]
    return data


def serial(seed):
    """30 firms in 20 years. The noise and an input are autocorrelated, at 0.8."""
    data, random = ff.datasets.farms(600, seed), np.random.default_rng([seed, 1])
    data["firm"], data["year"] = np.divmod(np.arange(600), 20)
    root = np.linalg.cholesky(0.8 ** np.abs(np.subtract.outer(*2 * [np.arange(20)])))
    noise, data["log_x2"] = (random.standard_normal((2, 30, 20)) @ root.T).reshape(2, -1)
    data["true_u"] = data.groupby("firm")["true_u"].transform("first")
    data["log_y"] = 1 + 0.5 * data["log_x1"] + 0.3 * data["log_x2"] + 0.2 * noise - data["true_u"]
    return data


def survey(seed):
    """Small farms are sampled about four times as often as large ones, and weighted for that."""
    data, random = ff.datasets.farms(1500, seed), np.random.default_rng([seed, 1])
    data["weight"] = np.where(data["log_x1"] + random.standard_normal(1500) > 0, 4, 1)
    return data[random.random(1500) < 0.5 / data["weight"]]


def accuracy(families, seed, folder, **params):
    """The mean squared error of te, and the coverage of the README's model."""
    data = cross_section(seed, 500, families, **params)
    te, plain, rich = (
        np.exp(-data["true_u"]),
        ff.fit(FORMULA, data),
        ff.fit(FORMULA, data, **README),
    )
    scores = rich.efficiency()
    found = {"classical": plain.efficiency(uncertainty=False)["te"], "te": scores["te"]}
    found["te_posterior"] = scores["te_posterior"]
    squares = {f"squared error, {name}": np.mean((each - te) ** 2) for name, each in found.items()}
    return squares | {"scores": te.between(scores["te_lower"], scores["te_upper"]).mean()}


SCALES, PANEL = {"sigma_u": 0.4, "sigma_v": 0.2}, {"panel": ("firm", "year")}
FEW = ["Intercept", "log_x1", "sigma_u"]
DESIGNS = {
    **{
        name: (partial(from_real, name), 40 if "firm_effect" in REAL[name][2] else 100)
        for name in REAL
    },
    "classical_500": (partial(simulated, ff.datasets.farms), 100),
    "classical_100": (
        partial(simulated, partial(cross_section, rows=100, families={}, sigma_u=0.3, sigma_v=0.3)),
        100,
    ),
    "decay": (
        partial(
            simulated,
            ff.datasets.panel,
            **PANEL,
            time_effect="decay",
            determinants={"sigma_u": "~ distance"},
        ),
        60,
    ),
    "clusters": (partial(simulated, villages, cluster="village"), 200),
    "serial": (partial(simulated, serial, **PANEL, vcov="robust"), 100),
    "weights": (partial(simulated, survey, weights="weight", vcov="robust"), 100),
    "four_components": (
        partial(simulated, partial(ff.datasets.unlike_firms, 60, 6), **PANEL, **FOUR),
        40,
    ),
    "classes": (
        partial(
            simulated,
            ff.datasets.technologies,
            names=["class1.log_x1", "class2.log_x1", "class1.sigma_u"],
            classes=2,
            membership="~ rainfall",
        ),
        40,
    ),
    "frank": (
        partial(
            simulated,
            partial(cross_section, rows=500, families={"copula": "frank"}, **SCALES, theta=3),
            names=[*FEW, "theta"],
            copula="frank",
        ),
        40,
    ),
    "wrong_skew": (partial(simulated, ff.datasets.wrong_skew, names=[*FEW, "theta"], **PAPER), 40),
    "vine": (
        partial(
            simulated,
            partial(ff.datasets.plants, 200),
            names=[*FEW, "theta.log_x2"],
            formula=f"{FORMULA} + log_x3",
            call=ff.fit_system,
            prices=["log_p1", "log_p2", "log_p3"],
        ),
        40,
    ),
    "accuracy_independent": (partial(accuracy, {}, **SCALES), 30),
    "accuracy_noisy": (partial(accuracy, {}, sigma_u=0.25, sigma_v=0.25), 30),
    "accuracy_positive": (partial(accuracy, {"copula": "gaussian"}, **SCALES, theta=0.5), 30),
    "accuracy_negative": (partial(accuracy, {"copula": "gaussian"}, **SCALES, theta=-0.5), 30),
    "accuracy_heavy_tails": (
        partial(accuracy, {"noise": "studentt"}, sigma_u=0.3, sigma_v=0.2 * 0.6**0.5, df_v=5),
        30,
    ),
}


def replicate(design, seed, folder):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = DESIGNS[design][0](seed, folder)
    return found | {"not converged": any("not converged" in str(e.message) for e in caught)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    args = parser.parse_args()
    for design in args.designs:
        count = max(2, round(args.scale * DESIGNS[design][1]))
        rows = Parallel(args.jobs)(
            delayed(replicate)(design, seed, args.data) for seed in range(count)
        )
        means = pd.DataFrame(rows).astype(float).mean()
        means = {
            name.replace("squared", "root mean squared"): value**0.5 if "squared" in name else value
            for name, value in means.items()
        }
        print(
            f"{design}, {count} replications:",
            "; ".join(f"{k} {v:.3f}" for k, v in means.items()),
            flush=True,
        )


if __name__ == "__main__":
    main()
