"""The benchmark's data. All but `public` are simulated, and all are plain frames."""

import numpy as np
import pandas as pd
from measure import Unmeasured
from scipy import special

import frontierfit as ff

FORMULA = "y ~ x1 + x2"
FRANK = {"copula": "frank", "noise": "genlogistic"}
DETERMINANT = {"determinants": {"sigma_u": "~ z"}}
DECAY = {"panel": ("farmid", "year"), "time_effect": "decay"}
SELECTION = {"selection": "adopted ~ z1 + z2 + log_x1"}
BANKS = {"panel": ("id", "year"), "cost": True}

# The true value of every parameter other than the two scales.
SHAPES = {
    "copula": {
        "fgm": {"theta": 0.5},
        "gaussian": {"theta": 0.4},
        "frank": {"theta": 3},
        "clayton": {"theta": 1},
        "gumbel": {"theta": 1.5},
        "joe": {"theta": 1.5},
        "amh": {"theta": 0.5},
        "plackett": {"theta": 3},
        "aps2a": {"theta": 0.3},
        "aps2b": {"theta": 0.5},
        "clayton90": {"theta": 1},
        "folded_frank": {"theta": 3},
    },
    "noise": {
        "studentt": {"df_v": 5},
        "skewnormal": {"alpha_v": 2},
        "genlogistic": {"alpha_v": 2},
    },
    "inefficiency": {
        "truncnormal": {"mu_u": 0.2},
        "gamma": {"shape_u": 1.5},
        "weibull": {"shape_u": 1.5},
        "lognormal": {"shape_u": 0.6},
        "tslaplace": {"shape_u": 1},
    },
}


def cross_section(rows, seed, determinants=None, **families):
    """y = 1 + 0.5 x1 + 0.3 x2 + v - u, with sigma_u = 0.4 and sigma_v = 0.2.

    With `determinants`, sigma_u = 0.4 exp(0.3 z).
    """
    generator = np.random.default_rng(seed)
    params = {"sigma_u": 0.4, "sigma_v": 0.2}
    for kind, name in families.items():
        params |= SHAPES[kind].get(name, {})
    errors = ff.ComposedError(**families, **params).rvs(rows, generator, parts=True)
    x1, x2, z = generator.standard_normal((3, rows))
    u = errors["u"] * np.exp(0.3 * z) if determinants else errors["u"]
    y = 1 + 0.5 * x1 + 0.3 * x2 + errors["v"] - u
    return pd.DataFrame({"y": y, "x1": x1, "x2": x2, "z": z})


def regressors(rows, seed, count):
    """The cross-section with further regressors, `count` in all."""
    extra = np.random.default_rng([seed, 1]).standard_normal((rows, count - 2))
    frame = cross_section(rows, seed)
    frame["y"] += 0.05 * extra.sum(axis=1)
    return frame.join(pd.DataFrame(extra, columns=[f"x{j}" for j in range(3, count + 1)]))


def grouped(rows, seed, levels):
    """The cross-section with an effect for each level of `group`."""
    effects = np.random.default_rng([seed, 1]).normal(0, 0.3, levels)
    frame = cross_section(rows, seed).assign(group=np.arange(rows) % levels)
    return frame.assign(y=frame["y"] + effects[frame["group"]])


def lasting(firms, periods, seed):
    """A panel of the same frontier, with logistic noise and a u that does not change."""
    generator = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(firms * periods), periods)
    x1, x2 = generator.standard_normal((2, len(firm)))
    u, v = np.abs(generator.normal(0, 0.4, firms))[firm], generator.logistic(0, 0.11, len(firm))
    y = 1 + 0.5 * x1 + 0.3 * x2 + v - u
    return pd.DataFrame({"y": y, "x1": x1, "x2": x2, "firm": firm, "year": year})


def system(rows, seed, inputs):
    """Plants that minimise the cost of Cobb-Douglas inputs, with errors from the APS-2B vine."""
    generator = np.random.default_rng(seed)
    draws = ff.Vine([("aps2b", 0.5)] * (inputs - 1), {(1, 2): 0.4}).rvs(rows, generator).T
    u, v = 0.4 * special.ndtri((1 + draws[0]) / 2), generator.normal(0, 0.2, rows)
    allocative = np.vstack([np.zeros(rows), 0.3 * special.ndtri(draws[1:])])
    slopes = np.linspace(1.2, 0.6, inputs) / inputs
    prices, y = generator.normal(0, 0.3, (inputs, rows)), generator.normal(3, 1, rows)
    ratios = allocative + np.log(slopes[0] / slopes)[:, None] + prices - prices[0]
    x = (y - 1 - v + u + slopes @ ratios) / slopes.sum() - ratios
    columns = ["y", *numbered("x", inputs), *numbered("p", inputs)]
    return pd.DataFrame(np.column_stack([y, *x, *prices]), columns=columns)


def numbered(prefix, count):
    return [f"{prefix}{j + 1}" for j in range(count)]


def plain(frame):
    """pandas copies `attrs` at every step, and a user's own frame has none."""
    frame.attrs.clear()
    return frame


def public(folder, name):
    if not (folder / name).exists():
        raise Unmeasured(f"skipped: {name} is absent")
    return pd.read_csv(folder / name)
