"""One plain likelihood and one simulator for any set of features. Nothing here uses the package.

`features` is a set of names. `params` are named as a fit names them. The frontier is in x1 and x2,
and u and persistent inefficiency are half-normal. With "copula" the noise is logistic, and Frank's
copula ties u to it or, in a system, to each equation's error.
"""

from itertools import combinations, product

import numpy as np
import pandas as pd
import textbook
from scipy import special, stats

LAST_YEAR = 2006
#: Each endogenous variable, under the feature that makes it so.
ENDOGENOUS = {"endogenous regressor": "x1", "endogenous determinant": "q"}
LASTING = {"lasting u", "time effect"}
IN_PANEL = LASTING | {"transient u", "random effect", "fixed effect", "persistent"}
#: Nodes and weights for a standard half-normal.
HALF, _LENGTHS = textbook.panels([0, 0.4, 0.9, 1.5, 2.2, 3, 4, 5.5, 7.5])
HALF_WEIGHTS = _LENGTHS * stats.halfnorm.pdf(HALF)
EFFECT_STEP = 0.06


def endogenous(features):
    return [name for feature, name in ENDOGENOUS.items() if feature in features]


def equation_labels(features):
    return ["x2"] if "prices" in features else endogenous(features)


def _under(prefix, params):
    return {key.removeprefix(prefix): b for key, b in params.items() if key.startswith(prefix)}


def _linear(params, name, data):
    terms = _under(f"{name}.", params).items()
    columns = (b * (1 if key == "Intercept" else data[key].to_numpy()) for key, b in terms)
    return sum(columns, np.zeros(len(data)))


def _scale(params, name, data):
    return np.zeros(len(data)) + np.ravel(textbook.value(params, name, data))


def _scale_of_u(params, data):
    decay = -params.get("eta", 0) * (data["year"].to_numpy() - LAST_YEAR)
    return _scale(params, "sigma_u", data) * np.exp(_linear(params, "scaling", data) + decay)


def _price_ratio(params, data):
    return np.log(params["x1"] / params["x2"]) + (data["p2"] - data["p1"]).to_numpy()


def _units(features, data):
    """The number of each row's firm in a panel, and otherwise of the row."""
    return pd.factorize(data["firm"])[0] if features & IN_PANEL else np.arange(len(data))


def _classes(features, params, data):
    """Each class's prior probability by row, with its features and parameters."""
    if "classes" in features:
        second = special.expit(_linear(params, "membership2", data))
        shares = {"class1.": 1 - second, "class2.": second}
        return [(share, features, params | _under(k, params)) for k, share in shares.items()]
    if "zero inefficiency" in features:
        share = special.expit(_linear(params, "fully_efficient", data))
        untied = {key: b for key, b in params.items() if key not in _ties_to_u(features)}
        efficient = features - {"persistent"}, untied | {"sigma_u": 0.0}
        return [(1 - share, features, params), (share, *efficient)]
    return [(np.ones(len(data)), features, params)]


def _ties_to_u(features):
    return ["theta", *(f"theta.{label}" for label in equation_labels(features))]


def _noise(features):
    return stats.logistic if "copula" in features else stats.norm


def _frank_cdf(a, b, theta):
    """P(B ≤ b | a)."""
    x, y = np.expm1(-theta * a), np.expm1(-theta * b)
    return (x + 1) * y / (np.expm1(-theta) + x * y)


def _frank_quantile(a, level, theta):
    x = np.expm1(-theta * a)
    return -np.log1p(level * np.expm1(-theta) / (1 + x * (1 - level))) / theta


# The likelihood. Its arrays run over rows, the nodes of the firm's effects, and the nodes of u.


def _equation_errors(features, params, data):
    if "prices" in features:
        w = (data["x1"] - data["x2"]).to_numpy() - _price_ratio(params, data)
        return {"x2": w - params.get("mu.x2", 0)}
    return {x: data[x].to_numpy() - _linear(params, x, data) for x in endogenous(features)}


def _fixed_effect_nodes(params, errors, member):
    """Each error's own effect is flat. That of an equation takes Gauss and Hermite's rule."""
    sizes = member.sum(axis=1, keepdims=True)
    hermite, weights = special.roots_hermitenorm(3)
    rules = {"v": [(node, EFFECT_STEP) for node in np.arange(-7, 7, EFFECT_STEP)]}
    spreads = {"v": np.ones_like(sizes)}
    for label in list(errors)[:-1]:
        rules[label] = list(zip(hermite, weights * np.exp(hermite**2 / 2), strict=True))
        spreads[label] = params[f"sigma.{label}"] / np.sqrt(sizes)
    grid = np.array(list(product(*rules.values())))
    effects = {
        name: member.T @ (member @ errors[name][:, None] / sizes + spreads[name] * grid[:, j, 0])
        for j, name in enumerate(rules)
    }
    weights = grid[:, :, 1].prod(axis=1) * np.prod(list(spreads.values()), axis=0)
    return effects, weights, weights


def _effect_nodes(features, params, errors, member):
    """Nodes of each error's firm effect, their weights, and the weights times exp(-p)."""
    if "fixed effect" in features:
        return _fixed_effect_nodes(params, errors, member)
    p, shares = np.zeros(1), np.ones(1)
    if "persistent" in features:
        p, shares = params["sigma_p"] * HALF, HALF_WEIGHTS
    shortfall = p if "cost" in features else -p
    if "random effect" not in features:
        return {"v": shortfall}, shares, shares * np.exp(-p)
    reach = 8 * params["sigma_a"] + p.max()
    d = np.arange(-reach, reach, EFFECT_STEP)
    given_p = EFFECT_STEP * stats.norm.pdf(d[:, None] - shortfall, 0, params["sigma_a"])
    return {"v": d}, given_p @ shares, given_p @ (shares * np.exp(-p))


def _density_given_u(features, params, data, errors):
    """Of a row's errors, the noise last, and of its being selected."""
    of_u, density, scores = textbook.tails(stats.halfnorm, HALF), 1.0, {}
    for name, error in errors.items():
        is_noise = name == "v"
        law = _noise(features) if is_noise else stats.norm
        scale = _scale(params, "sigma_v" if is_noise else f"sigma.{name}", data)[:, None, None]
        standard, theta = error / scale, params.get("theta" if is_noise else f"theta.{name}")
        density = density * law.pdf(standard) / scale
        if law is stats.norm and theta is None:
            scores[name] = standard
            continue
        level = textbook.tails(law, standard)
        if theta is not None:
            density = density * textbook.copula("frank", of_u, level, theta)
        if theta is not None and not is_noise:
            level = [_frank_cdf(a, b, theta) for a, b in zip(of_u, level, strict=True)]
        scores[name] = textbook.score(np.clip(level, 1e-300, 1))
    if "selection" in features:
        rho, index = params["theta.selection"], _linear(params, "selection", data)[:, None, None]
        density = density * special.ndtr((index + rho * scores["v"]) / np.sqrt(1 - rho**2))
    for one, other in combinations(errors, 2):
        if rho := params.get(f"rho.{one}.{other}"):
            given = (scores[other] - rho * scores[one]) / np.sqrt(1 - rho**2)
            log_ratio = np.minimum((scores[other] ** 2 - given**2) / 2, 600)
            density, scores[other] = density * np.exp(log_ratio) / np.sqrt(1 - rho**2), given
    return density


def _one_class(features, params, data, units):
    """Each unit's likelihood, and each row's E[exp(-u - p)] given its unit's data."""
    member = (units == np.arange(units.max() + 1)[:, None]).astype(float)
    errors = _equation_errors(features, params, data)
    errors["v"] = textbook.residuals({"Intercept": 0} | params, data)
    effects, weights, te_weights = _effect_nodes(features, params, errors, member)
    errors = {name: (e[:, None] - effects.get(name, 0))[..., None] for name, e in errors.items()}
    u = _scale_of_u(params, data)[:, None, None] * HALF
    errors["v"] = errors["v"] + (-u if "cost" in features else u)
    density = _density_given_u(features, params, data, errors) + 1e-300

    def product_in_unit(by_row):
        return np.array([by_row[rows > 0].prod(axis=0) for rows in member])

    if features & LASTING:
        joint = product_in_unit(density)
        given_effect, te = joint @ HALF_WEIGHTS, (joint[units] * np.exp(-u)) @ HALF_WEIGHTS
    else:
        by_row = density @ HALF_WEIGHTS
        given_effect = product_in_unit(by_row)
        te = given_effect[units] * ((density * np.exp(-u)) @ HALF_WEIGHTS / by_row)
    likelihood = (given_effect * weights).sum(axis=1)
    te = (te * np.broadcast_to(te_weights, given_effect.shape)[units]).sum(axis=1)
    counted = member.sum(axis=1) - ("fixed effect" in features)
    jacobian = (params["x1"] + params["x2"]) ** counted if "prices" in features else 1
    return likelihood * jacobian, te / likelihood[units]


def llf_and_te(features, params, data):
    """The log-likelihood, and the score of each row that is complete."""
    is_unseen = (data["seen"] == 0) & ("selection" in features)
    data = data[is_unseen | data.notna().all(axis=1)]
    weight = data["weight"] if "weights" in features else pd.Series(1.0, data.index)
    weight = weight / weight.mean()
    unseen, seen = data[is_unseen[data.index]], data[~is_unseen[data.index]]
    llf = weight[unseen.index] @ special.log_ndtr(-_linear(params, "selection", unseen))
    units = _units(features, seen)
    total, te = 0.0, 0.0
    for prior, own_features, own in _classes(features, params, seen):
        likelihood, own_te = _one_class(own_features, own, seen, units)
        total, te = total + prior * likelihood[units], te + prior * likelihood[units] * own_te
    llf += weight[seen.index] @ (np.log(total) / np.bincount(units)[units])
    return llf, pd.Series(te / total, seen.index)


# The simulator.


def _exogenous(firms, rng):
    """Firms seen in one to five of six years. The first is seen once, and the second has a gap."""
    years = np.arange(LAST_YEAR - 5, LAST_YEAR + 1)
    seen_in = [years[2:3], years[[0, 1, 4, 5]]]
    seen_in += [rng.choice(years, rng.integers(2, 6), replace=False) for _ in range(firms - 2)]
    firm = np.repeat(np.arange(firms), [len(each) for each in seen_in])
    data = pd.DataFrame({"firm": firm, "year": np.concatenate(seen_in)})
    for name in ("y", "x1", "x2", "q", "z", "age", "for_x1", "for_q", "p1", "p2", "distance"):
        data[name] = rng.normal(size=len(data))
    return data.assign(
        size=rng.normal(size=firms)[firm], weight=rng.uniform(0.5, 2.5, firms)[firm], seen=1
    )


def _draw_errors(features, params, data, level_of_u, rng):
    """The equations' errors and the noise, and the noise's normal score."""
    names = [*equation_labels(features), "v"]
    fresh = {name: rng.normal(size=len(data)) for name in names}
    scores, errors = dict(fresh), {}
    for one, other in reversed(list(combinations(names, 2))):
        rho = params.get(f"rho.{one}.{other}", 0)
        scores[other] = rho * fresh[one] + np.sqrt(1 - rho**2) * scores[other]
    for name in names:
        is_noise, level = name == "v", special.ndtr(scores[name])
        if theta := params.get("theta" if is_noise else f"theta.{name}"):
            level = _frank_quantile(level_of_u, level, theta)
        scale = _scale(params, "sigma_v" if is_noise else f"sigma.{name}", data)
        errors[name] = scale * (_noise(features) if is_noise else stats.norm).ppf(level)
    return errors, special.ndtri(level)


def _draw_class(features, params, data, rng):
    """The data, if every firm were in this class."""
    data, firm = data.copy(), data["firm"].to_numpy()

    def by_firm():
        return rng.normal(size=firm.max() + 1)[firm]

    standard_u = np.abs(by_firm() if features & LASTING else rng.normal(size=len(data)))
    errors, score_of_v = _draw_errors(features, params, data, stats.halfnorm.cdf(standard_u), rng)
    if "fixed effect" in features:  # which are related to the exogenous variables
        related = data.groupby("firm")[["y", "x2", "for_x1", "p2"]].transform("mean").sum(axis=1)
        errors = {name: e + 0.3 * (related.to_numpy() + by_firm()) for name, e in errors.items()}
    for name in endogenous(features):
        data[name] = _linear(params, name, data) + errors[name]
    u = _scale_of_u(params, data) * standard_u
    if "persistent" in features:
        u = u + params["sigma_p"] * np.abs(by_firm())
    e = errors["v"] + params.get("sigma_a", 0) * by_firm() + (u if "cost" in features else -u)
    level, a1, a2 = params.get("Intercept", 0) + e, params["x1"], params["x2"]
    if "prices" in features:  # output is given, and the inputs follow
        log_ratio = _price_ratio(params, data) + params.get("mu.x2", 0) + errors["x2"]
        data["x1"] = (data["y"] - level + a2 * log_ratio) / (a1 + a2)
        data["x2"] = data["x1"] - log_ratio
    else:
        data["y"] = level + a1 * data["x1"] + a2 * data["x2"]
    if "selection" in features:
        rho = params["theta.selection"]
        w = rho * score_of_v + np.sqrt(1 - rho**2) * rng.normal(size=len(data))
        data["seen"] = (_linear(params, "selection", data) + w > 0).astype(int)
        data["y"] = data["y"].where(data["seen"] == 1)
    return data


def simulate(features, params, firms, seed=0):
    """A shuffled, unbalanced panel, in which a row in a hundred lacks y, and another lacks x2."""
    rng = np.random.default_rng(seed)
    exogenous = _exogenous(firms, rng)
    units = _units(features, exogenous)
    lot, below, parts = rng.random(units.max() + 1)[units], 0, []
    for prior, own_features, own in _classes(features, params, exogenous):
        is_member = (below <= lot) & (lot < below + prior)
        parts.append(_draw_class(own_features, own, exogenous, rng)[is_member])
        below = below + prior
    data = pd.concat(parts).sort_index()
    data.loc[7::100, "y"] = np.nan
    data.loc[12::100, "x2"] = np.nan
    return data.iloc[rng.permutation(len(data))]
