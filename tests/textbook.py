"""Textbook densities and brute-force integrals. Nothing here uses the package."""

import re
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
from scipy import integrate, interpolate, special, stats

FORMULA = "log_y ~ log_x1 + log_x2"
SYSTEM = "log_y ~ log_x1 + log_x2 + log_x3"
PRICES = ["log_p1", "log_p2", "log_p3"]
EQUATIONS = ["x1 ~ z1", "x2 ~ z2"]
PANEL = ("firm", "year")
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


def _frozen(law, *shapes, **place):
    """As `law(*shapes, **place)`, which is slow to build."""
    return SimpleNamespace(
        **{
            name: lambda x, name=name: getattr(law, name)(x, *shapes, **place)
            for name in ("pdf", "cdf", "sf", "ppf", "isf")
        }
    )


def _exponentials(weights, rates, scale):
    """A signed mixture of exponentials. Its quantiles only place the panels, so are rough."""
    parts = list(zip(weights, np.array(rates) / scale, strict=True))
    law = _frozen(stats.expon, scale=scale)
    law.pdf = lambda u: sum(w * r * np.exp(-r * u) for w, r in parts)
    law.cdf = lambda u: np.abs(sum(-w * np.expm1(-r * u) for w, r in parts))
    law.sf = lambda u: sum(w * np.exp(-r * u) for w, r in parts)
    return law


def inefficiency(name, sigma_u, mu_u=0, shape_u=None, **_):
    if name == "truncnormal":
        low = -mu_u / sigma_u
        law = _frozen(stats.truncnorm, low, np.inf, loc=mu_u, scale=sigma_u)
        log_mass = special.log_ndtr(-low)
        law.pdf = lambda u: np.exp(stats.norm.logpdf(u, mu_u, sigma_u) - log_mass)
        law.sf = lambda u: np.exp(special.log_ndtr(-low - u / sigma_u) - log_mass)
        law.cdf = lambda u: np.abs(np.expm1(special.log_ndtr(-low - u / sigma_u) - log_mass))
        return law
    if name == "genexponential":
        return _exponentials([2, -1], [1, 2], sigma_u)
    if name == "tslaplace":
        weights = np.array([2 + 2 * shape_u, -1]) / (1 + 2 * shape_u)
        return _exponentials(weights, [1, 1 + shape_u], sigma_u)
    names = {"halfnormal": "halfnorm", "exponential": "expon"}
    names |= {"weibull": "weibull_min", "lognormal": "lognorm"}
    shapes = () if shape_u is None else (shape_u,)
    return _frozen(getattr(stats, names.get(name, name)), *shapes, scale=sigma_u)


def noise(name, sigma_v, alpha_v=None, df_v=None, **_):
    names = {"normal": "norm", "studentt": "t"}
    names |= {"skewnormal": "skewnorm"}
    law = getattr(stats, names.get(name, name))
    shapes = [each for each in (alpha_v, df_v) if each is not None]
    mean = 0 if alpha_v is None else law.mean(alpha_v)
    found = _frozen(law, *shapes, loc=-sigma_v * mean, scale=sigma_v)
    if name == "skewnormal":  # SciPy integrates each point of the tail on its own
        found.cdf = lambda v: _skew_cdf(v / sigma_v + mean, alpha_v)
        found.sf = lambda v: _skew_cdf(-v / sigma_v - mean, -alpha_v)
    return found


def _skew_cdf(z, alpha):
    return special.ndtr(z) - 2 * special.owens_t(z, alpha)


def tails(law, x):
    return tuple(np.clip(each, 1e-30, 1) for each in (law.cdf(x), law.sf(x)))


def score(p):
    return np.where(p[0] < 0.5, special.ndtri(p[0]), -special.ndtri(p[1]))


def _minus_log(p):
    return np.where(p[0] < 0.5, -np.log(p[0]), -np.log1p(-np.minimum(p[1], 0.9)))


def copula(name, first, second, t=None):
    """The density. Each argument is a pair (p, 1 - p)."""
    if name.startswith("folded_"):
        folded = np.maximum(np.abs(second[0] - second[1]), 1e-30), 2 * np.minimum(*second)
        return copula(name[7:], first, folded, t)
    if turn := re.search(r"(90|180|270)$", name):
        first = first if turn[0] == "270" else first[::-1]
        second = second if turn[0] == "90" else second[::-1]
        return copula(name[: turn.start()], first, second, t)
    a, b = first[0], second[0]
    match name:
        case "independence":
            return 1.0
        case "fgm":
            return 1 + t * (1 - 2 * a) * (1 - 2 * b)
        case "aps2a":
            return 1 + t * (1 - 2 * a) * (1 - 12 * (b - 0.5) ** 2)
        case "aps2b":
            return 1 + t * (1 - 2 * a) * (1 - 4 * np.abs(b - 0.5))
        case "gaussian":
            x, y = score(first), score(second)
            return np.exp((2 * t * x * y - t * t * (x * x + y * y)) / (2 - 2 * t * t)) / np.sqrt(
                1 - t * t
            )
        case "frank":
            below = np.exp(-t * a) + np.exp(-t * b) - np.exp(-t * (a + b)) - np.exp(-t)
            return -t * np.expm1(-t) * np.exp(-t * (a + b)) / below**2
        case "clayton":
            log = -(1 + t) * np.log(a * b) - (2 + 1 / t) * np.log(a**-t + b**-t - 1)
            return (1 + t) * np.exp(log)
        case "gumbel":
            x, y = _minus_log(first), _minus_log(second)
            s = (x**t + y**t) ** (1 / t)
            return np.exp(x + y - s) * (x / s * y / s) ** (t - 1) * (s + t - 1) / s
        case "joe":
            x, y = first[1], second[1]
            s = x**t + y**t - (x * y) ** t
            return np.exp((1 / t - 2) * np.log(s) + (t - 1) * np.log(x * y)) * (t - 1 + s)
        case "amh":
            both = (1 - a) * (1 - b)
            return (1 + t * ((1 + a) * (1 + b) - 3) + t * t * both) / (1 - t * both) ** 3
        case "plackett":
            below = (1 + (t - 1) * (a + b)) ** 2 - 4 * t * (t - 1) * a * b
            return t * (1 + (t - 1) * (a + b - 2 * a * b)) / below**1.5
    raise KeyError(name)


def panels(breaks):
    """Gauss-Legendre nodes and weights between consecutive breaks."""
    breaks = np.unique(breaks)
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()


class Composed:
    """The joint density of u and e, from the arguments of `ComposedError`."""

    def __init__(self, **given):
        self.u = inefficiency(given.get("inefficiency", "halfnormal"), **given)
        self.v = noise(given.get("noise", "normal"), **given)
        self.copula, self.theta = given.get("copula", "independence"), given.get("theta")
        self.sign = -1 if given.get("cost") else 1

    def given_u(self, u, v):
        """The density of v given u."""
        if self.copula == "independence" or self.theta == 0:  # where some formulas are 0/0
            return self.v.pdf(v)
        return self.v.pdf(v) * copula(self.copula, tails(self.u, u), tails(self.v, v), self.theta)

    def joint(self, u, e):
        return self.u.pdf(u) * self.given_u(u, e + self.sign * u)

    def quad(self, e, top, function=lambda u: 1):
        cuts = np.clip([0, -self.sign * e, top], 0, top)
        return sum(
            integrate.quad(lambda u: function(u) * self.joint(u, e), *span, epsabs=0, epsrel=1e-9)[
                0
            ]
            for span in pairwise(cuts)
        )

    def posterior(self, e):
        """Nodes u and the integral's share at each, on panels at quantiles of both errors."""
        levels = np.r_[np.logspace(-15, -2, 40), np.linspace(0.015, 0.5, 60)]
        of_u = np.r_[0, self.u.ppf(levels), self.u.isf(levels)]
        median, spread = self.v.ppf(0.5), self.v.ppf(0.75) - self.v.ppf(0.25)
        steps = spread * np.r_[np.logspace(-12, -1, 24), np.sinh(np.linspace(0.1, 15, 300))]
        of_v = self.sign * (median + np.r_[0, steps, -steps] - e)
        u, weights = panels(np.r_[of_u, of_v.clip(0, of_u.max())])
        return u, weights * self.joint(u, e)


def normal_halfnormal(e, sigma_u, sigma_v):
    """Aigner, Lovell and Schmidt's (1977) log density."""
    sigma = np.hypot(sigma_u, sigma_v)
    tilt = special.log_ndtr(-e * sigma_u / sigma_v / sigma)
    return np.log(2) + stats.norm.logpdf(e, 0, sigma) + tilt


def residuals(params, data):
    frontier = params["Intercept"] + sum(
        params[name] * data[name].to_numpy()
        for name in ("log_x1", "log_x2", "log_x3", "x1", "x2")
        if name in params
    )
    return data["log_y" if "log_y" in data else "y"].to_numpy() - frontier


def value(params, name, data, link=np.exp):
    """A parameter, or its value on each row (as a column) if it has determinants."""
    if name in params:
        return params[name]
    terms = {key[len(name) + 1 :]: b for key, b in params.items() if key.startswith(f"{name}.")}
    return link(sum(b * data.assign(Intercept=1.0)[[key]].to_numpy() for key, b in terms.items()))


def unit_loglike(errors, e, factors):
    """The log density of residuals that share one u, which `factors` multiply."""
    levels = np.r_[np.logspace(-25, -2, 24), np.linspace(0.03, 0.5, 14)]
    of_u = np.r_[0, errors.u.ppf(levels[10:]), errors.u.isf(levels)]
    median, spread = errors.v.ppf(0.5), errors.v.ppf(0.75) - errors.v.ppf(0.25)
    steps = spread * np.r_[0, np.logspace(-4, -1, 4), np.sinh(np.linspace(0.2, 12, 60))]
    kinks = errors.sign * (np.array([[median], [0]]) - e) / factors
    centre = np.average(kinks[0], weights=factors**2)
    breaks = np.r_[of_u, kinks.ravel(), centre + np.r_[steps, -steps] / np.linalg.norm(factors)]
    breaks = np.unique(breaks[np.isfinite(breaks)].clip(0, np.nanmax(of_u[np.isfinite(of_u)])))
    u, weights = panels(breaks)
    # Each panel gets its exact probability, since the density of u may be steep within it.
    shares = np.reshape(weights * errors.u.pdf(u) + 1e-320, (-1, len(_NODES)))
    lower, upper = errors.u.cdf(breaks), errors.u.sf(breaks)
    mass = np.where(lower[1:] < 0.5, np.diff(lower), -np.diff(upper)).clip(0)
    weights = (shares / shares.sum(axis=1, keepdims=True) * mass[:, None]).ravel()
    v = e[:, None] + errors.sign * factors[:, None] * u
    logs = np.log(errors.given_u(u, v)).sum(axis=0) + np.log(weights)
    return special.logsumexp(logs[np.isfinite(logs)])


def llf(params, data, determinants=(), panel=None, time_effect=None, **families):
    """The log-likelihood of a frontier in x1 and x2, by plain quadrature."""
    params, e = dict(params), residuals(params, data)
    by_row = {
        name: value(params, name, data, np.asarray if name == "mu_u" else np.exp).ravel()
        for name in determinants
    }
    factors, units = np.ones(len(data)), np.arange(len(data))
    if panel:
        units, t = (data[name].to_numpy() for name in panel)
        first, second = params.get("eta", params.get("eta1", 0)), params.get("eta2", 0)
        if time_effect == "kumbhakar":
            factors = special.expit(-first * (t - t.min() + 1) - second * (t - t.min() + 1) ** 2)
        else:
            factors = np.exp(-first * (t - t.max()) - second * (t - t.max()) ** 2)
    total = 0.0
    with np.errstate(all="ignore"):
        for rows in (np.flatnonzero(units == unit) for unit in np.unique(units)):
            own = params | {name: values[rows[0]] for name, values in by_row.items()}
            total += unit_loglike(Composed(**families, **own), e[rows], factors[rows] + 1e-300)
    return total


def firm_likelihoods(r, errors, kind, sigma_a=0.0, persistent=None):
    """For each row of `r`, a firm's residuals: its likelihood, and its mean of exp(-p).

    The density of e is a spline through plain integrals, and a and p each have a grid.
    """
    e = np.sinh(np.linspace(-3.5, 3.5, 241)) * 0.3
    with np.errstate(all="ignore"):
        logs = np.log([np.nansum(errors.posterior(each)[1]) for each in e]).clip(-200)
    near, d = interpolate.CubicSpline(e, logs), np.linspace(-4, 4, 4001)
    a, weights = panels(np.linspace(-1, 1, 61) * (4 if kind == "fixed" else 9 * sigma_a or 1e-12))
    if kind != "fixed":
        weights = weights * stats.norm.pdf(a, 0, sigma_a) if sigma_a else weights / weights.sum()
    p, shares = np.zeros(1), np.ones(1)
    if persistent is not None:
        levels = np.r_[np.logspace(-12, -2, 30), np.linspace(0.02, 0.5, 20)]
        p, shares = panels(np.r_[0, persistent.ppf(levels), persistent.isf(levels)])
        shares = shares * persistent.pdf(p)
    found = []
    for own in r:
        log = near((own[:, None] - d).clip(e[0], e[-1])).clip(-200).sum(axis=0)
        at = (a - errors.sign * p[:, None]).clip(d[0], d[-1])
        by_p = np.exp(interpolate.Akima1DInterpolator(d, log)(at)) @ weights * shares
        found.append((by_p.sum(), by_p @ np.exp(-p) / by_p.sum()))
    return np.transpose(found)


def jacobian(function, params, steps):
    """Central differences in each entry of a Series, in the last axis."""
    changes = [
        (function(params + shift) - function(params - shift)) / (2 * shift.sum())
        for shift in np.diag(steps + np.zeros(len(params)))
    ]
    return np.stack(changes, axis=-1)


def std_errors(llf, params, steps):
    """From a Hessian of second differences."""
    shifts, hessian = np.diag(steps), np.zeros((len(params),) * 2)
    centre = llf(params)
    bends = [llf(params + each) + llf(params - each) - 2 * centre for each in shifts]
    for i, j in zip(*np.triu_indices(len(params), 1), strict=True):
        both = llf(params + shifts[i] + shifts[j]) + llf(params - shifts[i] - shifts[j])
        hessian[i, j] = hessian[j, i] = (both - 2 * centre - bends[i] - bends[j]) / 2
    return np.sqrt(np.diag(np.linalg.inv(-hessian - np.diag(bends)))) * np.asarray(steps)


def assert_recovered(result, truth):
    """Within four standard errors, which are small enough for that to mean something."""
    for name, true in truth.items():
        estimate, error = result.params[name], result.std_errors[name]
        assert abs(estimate - true) < 4 * error, (name, estimate, error)
        assert error < max(0.08, 0.25 * abs(true)), (name, error)
