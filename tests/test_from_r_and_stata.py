"""The recipes of docs/from-r-and-stata.md give the other programs' likelihoods."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import frontierfit as ff

PANEL = ("firm", "year")
FROM_OWN_END = "~ I(ave(t, firm, FUN=max) - t)"


def simulated():
    """An unbalanced panel with uneven years, and some gaps in x."""
    rng = np.random.default_rng(5)
    years = [2000, 2001, 2003, 2004, 2007]
    data = pd.MultiIndex.from_product([range(80), years], names=PANEL).to_frame(index=False)
    data["x"] = rng.normal(size=len(data))
    data["z"] = rng.normal(size=len(data))
    u = np.abs(rng.normal(0.3, 0.3, 80))[data.firm] * np.exp(0.06 * (2007 - data.year))
    data["y"] = 1 + 0.5 * data.x + rng.normal(0, 0.15, len(data)) - u
    data["x"] = data.x.mask(rng.random(len(data)) < 0.1)
    return data[rng.random(len(data)) < 0.85]


@pytest.mark.parametrize(
    ("options", "llf", "mean_te"),
    [  # npsf 0.8.0: its default K1990, BC1992, and three with eff.time.invariant
        ({"time_effect": "kumbhakar"}, 63.34957, 0.62056),
        ({"scaling": FROM_OWN_END}, 64.02187, 0.61847),
        ({}, 15.91651, 0.65695),
        ({"inefficiency": "halfnormal"}, 15.85289, 0.66444),  # mean.u.0i.zero = TRUE
        ({"determinants": {"sigma_v": "~ z"}}, 16.30887, 0.65346),  # ln.var.v.it = ~ z
    ],
)
def test_the_panels_of_npsf(options, llf, mean_te):
    data = simulated().dropna().eval("t = year")
    result = ff.fit("y ~ x", data, panel=PANEL, **{"inefficiency": "truncnormal"} | options)
    assert result.llf == pytest.approx(llf, abs=1e-4)
    assert result.efficiency(uncertainty=False)["te"].mean() == pytest.approx(mean_te, abs=1e-4)


def test_bc92_counts_the_periods_in_use_back_from_each_firms_last():
    used = simulated().query("year <= 2004").dropna(subset=["y", "x"])
    used = used.assign(t=used["year"].rank(method="dense"))
    result = ff.fit("y ~ x", used, panel=PANEL, inefficiency="truncnormal", scaling=FROM_OWN_END)
    intercept, slope, mu, sigma_u, sigma_v = result.params[
        ["Intercept", "x", "mu_u", "sigma_u", "sigma_v"]
    ]
    eta = result.params.filter(like="scaling").item()
    llf = 0.0
    for _, rows in used.groupby("firm"):  # Battese and Coelli's closed form
        period = rows.year.map({2000: 1, 2001: 2, 2003: 3, 2004: 4})
        h, e = np.exp(eta * (period.max() - period)), rows.y - intercept - slope * rows.x
        variance = 1 / (1 / sigma_u**2 + h @ h / sigma_v**2)
        mean = variance * (mu / sigma_u**2 - h @ e / sigma_v**2)
        llf += stats.norm.logpdf(e, scale=sigma_v).sum() + np.log(variance**0.5 / sigma_u)
        llf += (mean**2 / variance - mu**2 / sigma_u**2) / 2
        llf += stats.norm.logcdf(mean / variance**0.5) - stats.norm.logcdf(mu / sigma_u)
    assert result.llf == pytest.approx(llf, abs=1e-6)


def test_fixed_effects_are_chen_schmidt_and_wangs_less_the_sum_of_ln_t():
    """A firm's first T - 1 deviations from its mean are closed skew normal."""
    data, sigma_u, sigma_v = simulated().dropna().query("firm < 12"), 0.3, 0.2
    held = {"sigma_u": sigma_u, "sigma_v": sigma_v}
    result = ff.fit("y ~ x", data, panel=PANEL, firm_effect="fixed", fixed=held)
    sigma, ratio, llf = np.hypot(sigma_u, sigma_v), sigma_u / sigma_v, 0.0
    for _, e in (data.y - result.params["x"] * data.x).groupby(data.firm):
        periods, within = len(e), (e - e.mean()).to_numpy()
        normal = stats.multivariate_normal(cov=sigma**2 * (np.eye(periods - 1) - 1 / periods))
        skewing = stats.multivariate_normal(cov=np.eye(periods) + ratio**2 / periods, seed=0)
        theirs = 2**periods * normal.pdf(within[:-1]) * skewing.cdf(-ratio / sigma * within)
        llf += np.log(theirs) - np.log(periods)
    assert result.llf == pytest.approx(llf, abs=0.01)
