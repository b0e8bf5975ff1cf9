"""The properties. Each takes a case, and yields a verdict on every comparison that it makes."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from properties.case import PANEL

SOUND, EXEMPT = "sound", "exempt"
#: For log-likelihoods, and for scores at two estimates that are the same.
TOLERANCE, SCORE_TOLERANCE = 5e-3, 1e-2
SPECIAL_CASES = {
    "noise": {"studentt": ["normal"], "skewnormal": ["normal"], "genlogistic": ["logistic"]},
    "inefficiency": {
        "truncnormal": ["halfnormal", "exponential"],
        "gamma": ["exponential"],
        "weibull": ["exponential", "rayleigh"],
        "tslaplace": ["exponential"],
    },
}


def verdict(holds, fault):
    return SOUND if holds else fault


def is_limit(result):
    return result.maxima["kind"].iloc[0] == "limit"


def scores(result, data=None):
    return result.efficiency(data, uncertainty=False)


def same_fit(one, other, log_jacobian=0.0):
    gap = other.llf + log_jacobian - one.llf
    if not abs(gap) < TOLERANCE:
        return f"llf moves by {gap:.3f}"
    if is_limit(one):  # the level of u may be arbitrary there
        return SOUND
    change = (scores(one)["te"] - scores(other)["te"]).abs().max()
    return verdict(change < SCORE_TOLERANCE, f"a score moves by {change:.3f}")


def truth(case):
    """The search lists a point as high as the true parameters."""
    if case.truth:
        gap = case.using(fixed=case.truth).result.llf - case.result.maxima["llf"].max()
        yield verdict(gap < TOLERANCE, f"{gap:.3f} below the truth")


def quadrature(case):
    """The likelihood equals that of the tests' plain formulas, which cover single frontiers."""
    if case.truth:
        sys.path.append(str(Path(__file__).resolve().parents[3] / "tests"))
        import textbook

        gap = case.result.llf - textbook.llf(case.result.params, case.data, **case.options)
        yield verdict(abs(gap) < TOLERANCE, f"llf is off by {gap:.3f}")


def direction(case):
    """A copula of u with the noise does not reverse the scores."""
    if case.options.get("copula", "independence") != "independence" and not case.is_system:
        u, sign = scores(case.result)["u"], -1 if case.options.get("cost") else 1
        yield verdict(u.std() < 1e-4 or sign * u.corr(case.result.residuals) < 0, "reversed")


def one_step_smaller(options):
    """The changes of options that give a nested model."""
    determinants = options.get("determinants") or {}
    for name in determinants:
        yield {"determinants": {key: z for key, z in determinants.items() if key != name}}
    for part, special_cases in SPECIAL_CASES.items():
        for family in special_cases.get(options.get(part), ()):
            kept = {key: z for key, z in determinants.items() if key != "mu_u" or part == "noise"}
            yield {part: family, "determinants": kept}
    if options.get("scaling"):
        yield {"scaling": None}
    for name in ("copula", "selection_copula"):
        if options.get(name, "independence") != "independence":
            yield {name: "independence"}
    if options.get("time_effect") in ("decay", "quadratic", "kumbhakar"):
        yield {"time_effect": None}
    if options.get("time_effect") == "quadratic":
        yield {"time_effect": "decay"}
    lasting = [name for name in ("firm_effect", "persistent") if options.get(name)]
    for name in lasting if options.get("firm_effect") != "fixed" else ():
        yield {name: None} | ({"time_effect": "transient"} if len(lasting) == 1 else {})
    if options.get("membership"):
        yield {"membership": None}
    if options.get("classes"):
        yield {"classes": None, "membership": None}
    if options.get("fully_efficient"):
        yield {"fully_efficient": None}
    if options.get("fully_efficient") not in (None, "~ 1"):
        yield {"fully_efficient": "~ 1"}
    if options.get("equations"):
        yield {"correlated_noise": False}


def nesting(case):
    """No fit is below one that it nests, unless that one's own estimate is a limit."""
    for change in one_step_smaller(case.options):
        smaller = case.using(**change).result
        gap = smaller.llf - case.result.llf
        if gap > TOLERANCE and is_limit(smaller):
            yield EXEMPT
        else:
            yield verdict(gap <= TOLERANCE, f"{gap:.3f} below {change}")


def forms(case):
    """The same rows in other forms."""
    import polars

    data = case.data
    columns = {name: column.to_numpy() for name, column in data.items()}
    yield "frame", data
    yield "dict", columns
    yield "polars", polars.DataFrame({name: list(column) for name, column in data.items()})
    yield "other labels", data.set_axis([f"row {label}" for label in data.index])
    if "panel" in case.options:
        yield "firm in the index", data.set_index("firm")
        yield "firm and period in the index", data.set_index(list(PANEL))
        yield "firm as text", data.assign(firm=data["firm"].astype(str).str.lower() + " ")
        yield "firm as a category", data.astype({"firm": "category", "t": float})
        if pd.api.types.is_integer_dtype(data["firm"]):
            yield "firm as a float", data.astype({"firm": float})


def by_row(case, data=None):
    result = case.result
    tables = [result.predict(data), scores(result, data)]
    if case.options.get("classes") or case.options.get("fully_efficient"):
        tables.append(result.class_probabilities(data))
    return pd.concat([table.reset_index(drop=True) for table in tables], axis=1).astype(float)


def new_data(case):
    """The fitted rows, passed as new data, give the fitted results."""
    fitted = by_row(case)
    # A row that the fit left out, for want of a lag or a response, may still have a frontier.
    known = fitted.notna().to_numpy()
    tables = {name: by_row(case, data) for name, data in forms(case)}
    tables["reversed rows"] = by_row(case, case.data.iloc[::-1]).iloc[::-1]
    for name, table in tables.items():
        same = np.isclose(table.to_numpy(), fitted.to_numpy(), rtol=1e-5, atol=1e-5)
        yield verdict(same[known].all(), f"{name}: {list(fitted.columns[(known & ~same).any(0)])}")


def origin(case):
    """The origins of the regressors, the determinants and the period change nothing."""
    shifts = {"x1": -30, "x2": 2000, "z1": 50, "z2": -5, "t": 1990}
    moved = {name: case.data[name] + shift for name, shift in shifts.items() if name in case.data}
    yield same_fit(case.result, case.on(case.data.assign(**moved)).result)


def units(case):
    """Neither do the variables' units and the rows' order."""
    data, densities = case.data, case.result.residuals.count()
    if case.options.get("firm_effect") == "fixed":  # of the deviations from each firm's mean
        densities -= data["firm"].nunique()
    if "prices" in case.options:  # of the inputs, given the output
        densities = 0
    # A system has densities or conditions in its regressors.
    x1 = data["x1"] if case.is_system else data["x1"] / 50
    moved = data.assign(y=1000 * data["y"], x1=x1, z1=20 * data["z1"]).iloc[::-1]
    gap = case.on(moved).result.llf + densities * np.log(1000) - case.result.llf
    yield verdict(abs(gap) < TOLERANCE, f"llf moves by {gap:.3f}")


def constraint(case):
    """A constraint equals its substitution. In a system, that is a coefficient which is held."""
    slopes = case.result.coef.filter(regex=r"x[12]$")
    if case.is_system:
        value = round(1.05 * slopes["x2"], 4)
        constrained = case.using(constraints=f"x2 = {value:f}")
        substituted = case.using(fixed={"x2": value})
    else:
        total = round(2 * slopes.mean(), 2)
        constrained = case.using(constraints=f"x1 + x2 = {total}")
        formula = case.formula.replace("y ~ x1 + x2", f"I(y - ({total}) * x2) ~ I(x1 - x2)")
        substituted = replace(case, formula=formula)
    yield same_fit(constrained.result, substituted.result)


def recovery(case):
    """A refit of `simulate()` does not reject the parameters of the draw, at the level 1e-4."""
    if is_limit(case.result):
        yield EXEMPT
        return
    params, drawn = case.result.params, pd.DataFrame(case.result.simulate(seed=1))
    # A row that only supplies a lag keeps its response, and one that is not chosen has none.
    data = case.data.assign(**(drawn if "selection" in case.options else drawn.fillna(case.data)))
    refit, at_truth = case.on(data).result, case.on(data).using(fixed=params).result
    ratio = 2 * (refit.llf - at_truth.llf)
    if refit.maxima["llf"].max() < at_truth.llf - TOLERANCE:
        yield f"{-ratio / 2:.3f} below the parameters of the draw"
    else:
        yield verdict(stats.chi2.sf(ratio, len(params)) > 1e-4, f"likelihood ratio {ratio:.1f}")


PROPERTIES = {
    check.__name__: check
    for check in (
        truth,
        quadrature,
        direction,
        nesting,
        new_data,
        origin,
        units,
        constraint,
        recovery,
    )
}
