"""Seeded examples. All of them are simulated, and hold the true inefficiency as `true_u`.

Each frame says so in `attrs["description"]`, and has its true parameters in `attrs["params"]`.
"""

import numpy as np
import pandas as pd
from scipy import special

from frontierfit.distributions.composed_error import ComposedError
from frontierfit.distributions.vine import Vine
from frontierfit.errors import check_count, check_seed
from frontierfit.parameters import Array

_FRONTIER = {"Intercept": 1.0, "log_x1": 0.5, "log_x2": 0.3}


def _generator(seed: int, **sizes: int) -> np.random.Generator:
    for name, size in sizes.items():
        check_count(size, name, 1, 1_000_000_000)
    check_seed(seed)
    return np.random.default_rng(seed)


def _simulated(columns: dict[str, Array], what: str, params: dict[str, float]) -> pd.DataFrame:
    frame = pd.DataFrame(columns)
    frame.attrs = {"description": f"Simulated data: {what}.", "params": params}
    return frame


def _cobb_douglas(generator: np.random.Generator, u: Array, v: Array) -> dict[str, Array]:
    x1, x2 = generator.standard_normal((2, len(u)))
    return {"log_y": 1 + 0.5 * x1 + 0.3 * x2 + v - u, "log_x1": x1, "log_x2": x2, "true_u": u}


def farms(rows: int = 500, seed: int = 0) -> pd.DataFrame:
    """Simulated farms with normal noise and half-normal inefficiency. `age` has no effect.

    Examples
    --------
    >>> farms().columns.tolist()
    ['log_y', 'log_x1', 'log_x2', 'true_u', 'age']
    """
    generator = _generator(seed, rows=rows)
    u, v = generator.normal(0, [[0.4], [0.2]], (2, rows))
    columns = _cobb_douglas(generator, np.abs(u), v) | {"age": generator.integers(20, 70, rows)}
    return _simulated(
        columns,
        "normal noise and half-normal inefficiency",
        _FRONTIER | {"sigma_u": 0.4, "sigma_v": 0.2},
    )


def wrong_skew(rows: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Simulated inefficient firms, whose skewed noise gives the residuals the wrong skew.

    Examples
    --------
    >>> wrong_skew().attrs["params"]["sigma_u"]
    0.18
    """
    generator = _generator(seed, rows=rows)
    params = {"sigma_u": 0.18, "sigma_v": 0.2, "theta": -0.5, "alpha_v": 8.0}
    errors = ComposedError("genlogistic", "exponential", "fgm", False, **params).rvs(
        rows, generator, parts=True
    )
    what = "generalised-logistic noise, exponential inefficiency and the FGM copula"
    return _simulated(_cobb_douglas(generator, errors["u"], errors["v"]), what, _FRONTIER | params)


def panel(firms: int = 80, periods: int = 8, seed: int = 0) -> pd.DataFrame:
    """A simulated panel whose inefficiency decays, and is higher for firms far from a market.

    Examples
    --------
    >>> panel().shape
    (640, 7)
    """
    generator = _generator(seed, firms=firms, periods=periods)
    firm, period = np.divmod(np.arange(firms * periods), periods)
    distance = generator.standard_normal(firms)
    u = (0.3 * np.exp(0.4 * distance) * np.abs(generator.standard_normal(firms)))[firm] * np.exp(
        0.05 * (periods - 1 - period)
    )
    columns = {"firm": firm + 1, "year": 2011 + period, "distance": distance[firm]}
    columns |= _cobb_douglas(generator, u, generator.normal(0, 0.15, len(u)))
    params = {
        "sigma_u.Intercept": float(np.log(0.3)),
        "sigma_u.distance": 0.4,
        "sigma_v": 0.15,
        "eta": 0.05,
    }
    return _simulated(columns, "a panel with decaying half-normal inefficiency", _FRONTIER | params)


def unlike_firms(firms: int = 100, periods: int = 8, seed: int = 0) -> pd.DataFrame:
    """A simulated panel with a firm effect `true_a`, and inefficiency of which `true_p` lasts.

    Examples
    --------
    >>> unlike_firms().shape
    (800, 8)
    """
    generator = _generator(seed, firms=firms, periods=periods)
    firm, period = np.divmod(np.arange(firms * periods), periods)
    a, p = generator.normal(0, [[0.1], [0.3]], (2, firms))[:, firm]
    u, v = generator.normal(0, [[0.2], [0.1]], (2, len(firm)))
    columns = {"firm": firm + 1, "year": 2011 + period}
    columns |= _cobb_douglas(generator, np.abs(p) + np.abs(u), a + v)
    params = {"sigma_u": 0.2, "sigma_v": 0.1, "sigma_p": 0.3, "sigma_a": 0.1}
    return _simulated(
        columns | {"true_p": np.abs(p), "true_a": a},
        "a panel with firm effects, and persistent and transient half-normal inefficiency",
        _FRONTIER | params,
    )


def dairies(firms: int = 120, periods: int = 10, seed: int = 0) -> pd.DataFrame:
    """A simulated panel that makes `milk` and `meat` from `labour`, `land` and `feed`.

    Its input distance function has returns to scale near 1.2 that fall with size, and saves 1.25%
    of all inputs each year. Inefficiency decays.

    Examples
    --------
    >>> dairies().columns.tolist()
    ['farm', 'year', 'milk', 'meat', 'labour', 'land', 'feed', 'true_u']
    """
    generator = _generator(seed, firms=firms, periods=periods)
    firm, period = np.divmod(np.arange(firms * periods), periods)
    size = generator.normal(0, 0.5, firms)[firm] + 0.05 * (period - periods / 2)
    mixes = generator.normal(0, 0.25, (4, firms))[:, firm] + generator.normal(
        0, 0.1, (4, len(firm))
    )
    milk, meat, land, feed = mixes + np.outer([1, 1, 0, 0.3], size)  # the last two, over labour
    u = (
        0.15
        * np.abs(generator.standard_normal(firms))[firm]
        * np.exp(0.06 * (periods - 1 - period))
    )
    frontier = -0.6 * milk - 0.23 * meat - 0.05 * milk**2 + 0.25 * land + 0.4 * feed
    frontier -= 0.15 * (milk - meat) ** 2  # which makes the set of outputs convex
    labour = u - frontier - 0.0125 * period - generator.normal(0, 0.05, len(u))
    logs = {"milk": milk, "meat": meat, "labour": labour, "land": labour + land}
    columns = {name: np.exp(each) for name, each in (logs | {"feed": labour + feed}).items()}
    return _simulated(
        {"farm": firm + 1, "year": 2011 + period, **columns, "true_u": u},
        "a panel with two outputs, technical progress and decaying half-normal inefficiency",
        {"year": 0.0125, "sigma_u": 0.15, "sigma_v": 0.05, "eta": 0.06},
    )


def technologies(rows: int = 600, seed: int = 0) -> pd.DataFrame:
    """Simulated farms on two frontiers. `true_class` 2 is likelier where `rainfall` is high.

    Examples
    --------
    >>> technologies().columns.tolist()
    ['log_y', 'log_x1', 'log_x2', 'true_u', 'rainfall', 'true_class']
    """
    generator = _generator(seed, rows=rows)
    rainfall = generator.standard_normal(rows)
    second = generator.random(rows) < special.expit(-0.5 + rainfall)
    u = np.where(second, 0.2, 0.4) * np.abs(generator.standard_normal(rows))
    columns = _cobb_douglas(generator, u, generator.normal(0, 0.1, rows))
    columns["log_y"] += second * (0.4 - 0.3 * columns["log_x1"] + 0.4 * columns["log_x2"])
    frontiers = _FRONTIER, {"Intercept": 1.4, "log_x1": 0.2, "log_x2": 0.7}
    params = {
        f"class{k}.{name}": value
        for k, (frontier, sigma_u) in enumerate(zip(frontiers, (0.4, 0.2), strict=True), 1)
        for name, value in (frontier | {"sigma_u": sigma_u, "sigma_v": 0.1}).items()
    }
    params |= {"membership2.Intercept": -0.5, "membership2.rainfall": 1.0}
    columns |= {"rainfall": rainfall, "true_class": 1 + second}
    return _simulated(columns, "two latent classes with half-normal inefficiency", params)


def adopters(
    rows: int = 1500, seed: int = 0, copula: tuple[str, float] = ("gaussian", 0.7)
) -> pd.DataFrame:
    """Simulated farms. Those that `adopted` a new seed have a frontier that is higher by 0.2.

    Adoption rises with `advice` and falls with `distance`. Its error has this copula with the
    noise, so farms with better luck or land adopt more often.

    Examples
    --------
    >>> adopters().columns.tolist()
    ['log_y', 'log_x1', 'log_x2', 'true_u', 'advice', 'distance', 'adopted']
    """
    generator = _generator(seed, rows=rows)
    v, w = special.ndtri(Vine([copula]).rvs(rows, generator).T)
    u, advice, distance = generator.standard_normal((3, rows))
    columns = _cobb_douglas(generator, 0.35 * np.abs(u), 0.2 * v)
    adopted = 0.8 * advice - 0.5 * distance + 0.5 * columns["log_x1"] + w > 0
    columns["log_y"] -= 0.2 * ~adopted
    probit = {"Intercept": 0.0, "advice": 0.8, "distance": -0.5, "log_x1": 0.5}
    params = _FRONTIER | {"sigma_u": 0.35, "sigma_v": 0.2, "theta.selection": copula[1]}
    return _simulated(
        columns | {"advice": advice, "distance": distance, "adopted": 1 * adopted},
        "farms that choose between two technologies; the parameters are the adopters'",
        params | {f"selection.{name}": value for name, value in probit.items()},
    )


def _system_errors(
    rows: int, generator: np.random.Generator, theta: tuple[float, float], correlation: float = 0
) -> Array:
    """Half-normal u and normal w1, w2 and v, of scale 1, from the APS-2B vine with rho = 0.4."""
    vine = Vine(
        [("aps2b", theta[0]), ("aps2b", theta[1]), "independence"],
        {(1, 2): 0.4, (1, 3): correlation},
    )
    draws = vine.rvs(rows, generator).T
    return special.ndtri([(1 + draws[0]) / 2, *draws[1:]])


def plants(rows: int = 300, seed: int = 0) -> pd.DataFrame:
    """Simulated plants that minimise the cost of three inputs, with errors tied to inefficiency.

    Examples
    --------
    >>> plants().columns.tolist()
    ['log_y', 'log_x1', 'log_x2', 'log_x3', 'log_p1', 'log_p2', 'log_p3', 'true_u']
    """
    generator = _generator(seed, rows=rows)
    u, w2, w3, v = _system_errors(rows, generator, (0.6, 0.4)) * [[0.3], [0.3], [0.4], [0.12]]
    errors, slopes = np.array([0 * u, w2 + 0.1, w3 - 0.2]), np.array([0.3, 0.4, 0.2])
    prices, output = generator.normal(0, 0.3, (3, rows)), generator.normal(3, 1, rows)
    ratios = errors + np.log(slopes[0] / slopes)[:, None] + prices - prices[0]
    inputs = (output - 1 - v + u + slopes @ ratios) / slopes.sum() - ratios
    columns = {"log_y": output} | {
        f"log_{kind}{j + 1}": values[j]
        for kind, values in (("x", inputs), ("p", prices))
        for j in range(3)
    }
    params = {
        "Intercept": 1.0,
        "log_x1": 0.3,
        "log_x2": 0.4,
        "log_x3": 0.2,
        "sigma_u": 0.3,
        "sigma_v": 0.12,
    }
    params |= {"theta.log_x2": 0.6, "theta.log_x3": 0.4, "mu.log_x2": 0.1, "mu.log_x3": -0.2}
    params |= {"sigma.log_x2": 0.3, "sigma.log_x3": 0.4, "rho.log_x2.log_x3": 0.4}
    return _simulated(columns | {"true_u": u}, "a Cobb-Douglas system on the APS-2B vine", params)


def endogenous(
    rows: int = 500,
    seed: int = 0,
    theta: tuple[float, float] = (0.8, 0.7),
    correlation: float = 0.5,
) -> pd.DataFrame:
    """Simulated firms whose inputs `x1` and `x2` are endogenous, with instruments `z1` and `z2`.

    `correlation` is that of the noise with the error of `x1`. At 0 this is the design of Zhai,
    James and Prokhorov (2022).

    Examples
    --------
    >>> endogenous().columns.tolist()
    ['y', 'x1', 'x2', 'z1', 'z2', 'true_u']
    """
    generator = _generator(seed, rows=rows)
    u, w1, w2, v = _system_errors(rows, generator, theta, correlation)
    z1, z2 = generator.chisquare(2, (2, rows))
    x1, x2 = z1 + w1, z2 + w2
    columns = {
        "y": 0.5 + 0.5 * x1 + 0.5 * x2 + v - u,
        "x1": x1,
        "x2": x2,
        "z1": z1,
        "z2": z2,
        "true_u": u,
    }
    params = dict.fromkeys(["Intercept", "x1", "x2"], 0.5) | dict.fromkeys(
        ["sigma_u", "sigma_v", "x1.z1", "x2.z2", "sigma.x1", "sigma.x2"], 1.0
    )
    params |= {
        "theta.x1": theta[0],
        "theta.x2": theta[1],
        "rho.x1.x2": 0.4,
        "rho.x1.v": correlation,
    }
    return _simulated(columns, "a frontier with two endogenous inputs on the APS-2B vine", params)
