"""The size of the tests at 5%, and the scores under wrong skewness, on simulated data.

    python docs/examples/inference_study.py --jobs 2

`--scale 0.1` runs a tenth of the replications, and names given as arguments run only those designs.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import frontierfit as ff

FORMULA = "log_y ~ log_x1 + log_x2"
PAPER = {"inefficiency": "exponential", "noise": "genlogistic", "copula": "fgm"}


def cross_section(seed: int, rows: int, families: dict, **params: float) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    x1, x2, x3 = random.standard_normal((3, rows))
    errors = ff.ComposedError(**families, **params).rvs(rows, random, parts=True)
    y = 1 + 0.5 * x1 + 0.3 * x2 + errors["e"]
    data = pd.DataFrame({"log_y": y, "log_x1": x1, "log_x2": x2, "x3": x3, "true_u": errors["u"]})
    data.attrs["params"] = {"Intercept": 1, "log_x1": 0.5, **params}
    return data


def wrong_skew(seed: int) -> dict[str, float]:
    data = ff.datasets.wrong_skew(500, seed)
    paper, plain = ff.fit(FORMULA, data, **PAPER), ff.fit(FORMULA, data)
    found = {}
    for name, result in (("classical", plain), ("paper's", paper)):
        error = result.efficiency(uncertainty=False)["te"] - np.exp(-data["true_u"])
        found[f"{name} model finds no inefficiency"] = result.mean_efficiency > 0.999
        found[f"{name} model, mean squared error of te"] = np.mean(error**2)
        found[f"{name} model, bias of te"] = np.mean(error)
    return found


def rejects(**tests: ff.HypothesisTest) -> dict[str, float]:
    return {name: test.pvalue <= 0.05 for name, test in tests.items()}


def classical_tests(seed: int) -> dict[str, float]:
    data = cross_section(seed, 200, {}, sigma_u=0.4, sigma_v=0.2)
    shaped = ff.fit(FORMULA, data, inefficiency="truncnormal")
    small, large = ff.fit(FORMULA, data), ff.fit(f"{FORMULA} + x3", data)
    # Each of these two leaves out one of two equally important inputs.
    even = data.assign(log_y=data["log_y"] + 0.2 * data["log_x2"])
    efficient = ff.fit(FORMULA, data.assign(log_y=data["log_y"] + data["true_u"]))
    return (
        rejects(
            wald=small.wald("log_x1 + log_x2 = 0.8"),
            wald_robust=ff.fit(FORMULA, data, vcov="robust").wald("log_x1 + log_x2 = 0.8"),
            lr_coefficient=ff.lrtest(small, large, replications=19),
            lr_truncnormal=ff.lrtest(small, shaped, replications=19, seed=seed),
            lr_truncnormal_chi_square=ff.lrtest(small, shaped, method="asymptotic"),
            lr_no_inefficiency=ff.lrtest(efficient),
            vuong=ff.vuong(ff.fit("log_y ~ log_x1", even), ff.fit("log_y ~ log_x2", even)),
        )
        | (efficient.skewness_tests()["p_value"] <= 0.05).to_dict()
    )


def copula_tests(seed: int) -> dict[str, float]:
    data = cross_section(seed, 500, {}, sigma_u=0.4, sigma_v=0.2)
    small, found = ff.fit(FORMULA, data), {}
    for name in ("frank", "fgm", "clayton"):
        found[f"lr_{name}"] = ff.lrtest(small, ff.fit(FORMULA, data, copula=name), replications=19)
    return rejects(**found)


def bootstrap_test(seed: int, **families: str) -> dict[str, float]:
    """No inefficiency, against a model with a parameter that is then not identified."""
    data = cross_section(seed, 200, {}, sigma_u=0.4, sigma_v=0.2)
    result = ff.fit(FORMULA, data.assign(log_y=data["log_y"] + data["true_u"]), **families)
    return rejects(lr_bootstrap=ff.lrtest(result, replications=19, seed=seed))


def exogeneity_test(seed: int) -> dict[str, float]:
    data = ff.datasets.endogenous(300, seed, theta=(0, 0), correlation=0)
    result = ff.fit_system("y ~ x1 + x2", data, equations=["x1 ~ z1", "x2 ~ z2"])
    return rejects(exogeneity=result.exogeneity_test(replications=19, seed=seed))


def selection_tests(seed: int) -> dict[str, float]:
    """The selection is unrelated to the noise, and both groups have one frontier."""
    data, terms = (
        ff.datasets.adopters(1000, seed, ("gaussian", 0.0)),
        "~ advice + distance + log_x1",
    )
    data["log_y"] += 0.2 * (1 - data["adopted"])
    plain, corrected = (
        ff.metafrontier(FORMULA, data, "adopted", selection=s) for s in (None, terms)
    )
    found = rejects(one_technology=plain.test(), one_frontier_under_selection=corrected.test())
    gaussian = corrected.groups[1]
    clayton = gaussian.update(selection_copula="clayton")
    return found | rejects(gaussian=gaussian.selection_test(), clayton=clayton.selection_test())


def selection_bias(seed: int, copula: tuple[str, float]) -> dict[str, float]:
    data, found = ff.datasets.adopters(1500, seed, copula), {}
    options = {"selection": "adopted ~ advice + distance + log_x1", "selection_copula": copula[0]}
    for name, own in (("plain", {"subset": "adopted == 1"}), ("corrected", options)):
        result = ff.fit(FORMULA, data, **own)
        for term in ("Intercept", "log_x1", "sigma_u"):
            found[f"{name}, bias of {term}"] = result.params[term] - data.attrs["params"][term]
        found[f"{name}, covers log_x1"] = result.wald("log_x1 = 0.5").pvalue > 0.05
    return found


def constraint_tests(seed: int) -> dict[str, float]:
    """Output does not depend on x3, so that its slope is 0 on every row."""
    data = cross_section(seed, 200, {}, sigma_u=0.4, sigma_v=0.2)
    free = ff.fit("log_y ~ translog(log_x1, log_x2, x3, log=FALSE)", data)
    given = {"monotone": {"increasing": ["x3"]}, "inequality": {"constraints": "log_x1 >= 0.5"}}
    return rejects(**{name: ff.lrtest(free.update(**own), free) for name, own in given.items()})


DESIGNS = {
    "wrong_skew": (wrong_skew, 200),
    "classical_tests": (classical_tests, 500),
    "copula_tests": (copula_tests, 200),
    "exogeneity_test": (exogeneity_test, 500),
    "bootstrap_truncnormal": (partial(bootstrap_test, inefficiency="truncnormal"), 500),
    "bootstrap_fgm": (partial(bootstrap_test, copula="fgm"), 200),
    "constraint_tests": (constraint_tests, 500),
    "selection_tests": (selection_tests, 300),
    "selection_gaussian": (partial(selection_bias, copula=("gaussian", 0.7)), 100),
    "selection_clayton": (partial(selection_bias, copula=("clayton", 2.0)), 100),
}


def replicate(design: str, seed: int) -> dict[str, float]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ff.FrontierWarning)
        try:
            return DESIGNS[design][0](seed) | {"failed": False}
        except ff.ConvergenceError:
            return {"failed": True}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    for design in args.designs:
        count = max(2, round(args.scale * DESIGNS[design][1]))
        work = Parallel(args.jobs, return_as="generator")(
            delayed(replicate)(design, seed) for seed in range(count)
        )
        means = (
            pd.DataFrame(tqdm(work, desc=design, total=count, disable=None)).astype(float).mean()
        )
        print(f"{design}, {count} replications\n{means.round(4).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
