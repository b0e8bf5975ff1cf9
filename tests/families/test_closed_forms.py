from itertools import product

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from textbook import FORMULA

import frontierfit as ff
from frontierfit.families.closed_form import Density, Rows
from frontierfit.families.registry import registry
from frontierfit.testing import check_closed_form

SCALES = [1e-12, 1e-6, 1e-2, 1.0, 1e4]


def exact(name, e, sigma_u, sigma_v, mu_u=0):
    """The textbook's log density and E[u | e], with digits enough that nothing cancels."""
    e, sigma_u, sigma_v, mu_u = map(mp.mpf, (e, sigma_u, sigma_v, mu_u))
    if name == "exponential":
        centre, width = -e - sigma_v**2 / sigma_u, sigma_v
        log = e / sigma_u + (sigma_v / sigma_u) ** 2 / 2 - mp.log(sigma_u)
    else:
        total = mp.hypot(sigma_u, sigma_v)
        centre, width = (mu_u * sigma_v**2 - e * sigma_u**2) / total**2, sigma_u * sigma_v / total
        log = mp.log(mp.npdf(e + mu_u, 0, total) / mp.ncdf(mu_u / sigma_u))
    z = centre / width
    return log + mp.log(mp.ncdf(z)), centre + width * mp.npdf(z) / mp.ncdf(z)


@pytest.mark.parametrize(
    ("name", "mu_u"),
    [("halfnormal", None), ("exponential", None)]
    + [("truncnormal", mu_u) for mu_u in (-1e3, -0.5, 1e-9, 0.5, 50.0)],
)
def test_each_closed_form_over_the_whole_range_of_the_search(name, mu_u):
    shape = {} if mu_u is None else {"mu_u": mu_u}
    for sigma_u, sigma_v, e in product(SCALES, SCALES, (-3.0, -0.2, 0.1)):
        error = ff.ComposedError("normal", name, sigma_u=sigma_u, sigma_v=sigma_v, **shape)
        with mp.workdps(120):
            expected = [float(each) for each in exact(name, e, sigma_u, sigma_v, **shape)]
        found = error.logpdf(e), error.efficiency(e)["u"].item()
        assert_allclose(found, expected, rtol=1e-9, err_msg=repr(error), atol=1e-300)


@pytest.mark.parametrize(("sigma_u", "sigma_v"), [(1e-9, 0.3), (0.3, 1e-9), (1e-5, 1e-5)])
def test_derivatives_keep_their_digits_where_a_scale_vanishes(sigma_u, sigma_v):
    e, ratio = -0.5 - 0.7 * max(sigma_u, sigma_v), 0.5 / sigma_u

    def log(e, log_u, log_v, ratio):
        return exact("truncnormal", e, mp.exp(log_u), mp.exp(log_v), ratio * mp.exp(log_u))[0]

    values = {"e": np.array([e]), "sigma_u": sigma_u, "sigma_v": sigma_v, "mu_u": ratio}
    with np.errstate(all="ignore"):
        found = registry().closed_forms[2].derivatives(Rows(values), 1)
    with mp.workdps(120):
        point = e, mp.log(sigma_u), mp.log(sigma_v), ratio
        first = [float(mp.diff(log, point, order)) for order in np.eye(4, dtype=int).tolist()]
        second = float(mp.diff(log, point, (0, 0, 0, 2)))
    assert_allclose([found.first[name].item() for name in values], first, rtol=1e-5, atol=1e-9)
    assert found.second["mu_u", "mu_u"].item() == pytest.approx(second, rel=1e-5)


class NormalUniform(ff.ClosedForm):
    calls = 0

    def covers(self, noise, inefficiency, copula):
        return (noise.name, inefficiency.name, copula.name) == ("normal", "uniform", "independence")

    def logpdf(self, rows, sign):
        self.calls += 1
        e, sigma_u, sigma_v = (rows.values[name] for name in ("e", "sigma_u", "sigma_v"))
        low, high = sign * e / sigma_v, (sign * e + sigma_u) / sigma_v
        return np.log((special.ndtr(high) - special.ndtr(low)) / sigma_u)


class Careless(NormalUniform):
    def logpdf(self, rows, sign):
        return super().logpdf(rows, 1)


def test_an_author_can_check_one():
    model = {"inefficiency": "uniform", "sigma_u": 0.6, "sigma_v": 0.2}
    check_closed_form(NormalUniform(), **model)
    with pytest.raises(AssertionError, match=r"Careless fails at .*cost=True"):
        check_closed_form(Careless(), **model)
    with pytest.raises(AssertionError, match="does not cover"):
        check_closed_form(NormalUniform(), sigma_u=0.6, sigma_v=0.2)


@pytest.mark.parametrize(
    ("form", "cost", "sigma_u"),
    [(Careless(), True, 0.6), (NormalUniform(), False, 1e-14), (NormalUniform(), False, 0.6)],
)
def test_the_integral_serves_where_a_formula_is_wrong_or_cancels(form, cost, sigma_u, monkeypatch):
    model, e = {"cost": cost, "sigma_u": sigma_u, "sigma_v": 0.2}, np.array([-0.3, 0.1, 1.5])
    expected = ff.ComposedError(inefficiency="uniform", **model).logpdf(e)
    monkeypatch.setattr(registry(), "closed_forms", [form])
    assert_allclose(ff.ComposedError(inefficiency="uniform", **model).logpdf(e), expected, 1e-6)


def test_a_plugin_can_add_one(monkeypatch):
    data, form = ff.datasets.panel(60, 4), NormalUniform()
    options = {"inefficiency": "uniform", "determinants": {"sigma_u": "~ distance"}}
    integrated = ff.fit(FORMULA, data, **options)

    class Plugin:
        @ff.hookimpl
        def frontierfit_closed_forms(self):
            return [form]

    monkeypatch.setattr(registry(), "closed_forms", list(registry().closed_forms))
    registry().add(Plugin(), "uniform")
    ff.fit(FORMULA, data, panel=("firm", "year"), **options)
    assert form.calls == 0
    closed = ff.fit(FORMULA, data, **options)
    assert form.calls > 0
    assert closed.llf == pytest.approx(integrated.llf, abs=1e-5)
    assert_allclose(closed.std_errors, integrated.std_errors, rtol=0.01)


class Overconfident(Careless):
    """Wrong for cost, and with derivatives and scores that are always wrong."""

    has_hessian = True

    def derivatives(self, rows, sign):
        first = dict.fromkeys(rows.values, np.ones(rows.count))
        return Density(self.logpdf(rows, sign), first, {("e", "e"): -np.ones(rows.count)})

    def posterior(self, rows, sign, levels):
        return np.zeros((rows.count, 4 + len(levels)))


@pytest.mark.parametrize("cost", [False, True])
def test_a_form_with_a_hessian_is_not_taken_on_trust(cost, monkeypatch):
    formula = "-" * cost + FORMULA
    options = {"data": ff.datasets.farms(150), "inefficiency": "uniform", "cost": cost}
    integrated = ff.fit(formula, **options)

    class Plugin:
        @ff.hookimpl
        def frontierfit_closed_forms(self):
            return [Overconfident()]

    scores = integrated.efficiency(uncertainty=False)
    monkeypatch.setattr(registry(), "closed_forms", list(registry().closed_forms))
    registry().add(Plugin(), "uniform")
    closed = ff.fit(formula, **options)
    assert closed.llf == pytest.approx(integrated.llf, abs=1e-5)
    assert_allclose(closed.std_errors, integrated.std_errors, rtol=0.01)
    assert_allclose(closed.efficiency(uncertainty=False)["te"], scores["te"], atol=1e-3)
