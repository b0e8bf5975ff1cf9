"""Standard errors where the likelihood has kinks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")


@pytest.mark.parametrize("sigma_u", [0, 0.01])
@pytest.mark.parametrize("vcov", ["hessian", "robust"])
def test_laplace_noise_has_the_errors_of_a_median_regression(sigma_u, vcov):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.standard_normal(3000), "y": random.laplace(0, 0.2, 3000)})
    result = ff.fit("y ~ x", data, noise="laplace", fixed={"sigma_u": sigma_u}, vcov=vcov)
    assert_allclose(result.std_errors[["Intercept", "x"]], 0.2 / np.sqrt(3000), rtol=0.15)


@pytest.mark.slow
def test_a_folded_copula_has_errors_like_those_of_least_squares(shared_data):
    prices = "log(wl) + log(wf) + log(wk)"
    result = ff.fit_system(
        "log(y) ~ translog(fuel, labor, k, center=TRUE) + year",
        shared_data("utility"),
        equations=[f"log(fuel) ~ {prices}", f"log(labor) ~ {prices}"],
        cluster="firm",
    )
    assert result.std_errors["log(labor).center(log(k))"] == pytest.approx(0.053, rel=0.2)


@pytest.mark.slow
def test_laplace_noise_in_a_panel_has_the_errors_of_repeated_samples():
    firm, t = np.divmod(np.arange(300), 5)
    random, results = np.random.default_rng(0), []
    for _ in range(60):
        x, u = random.standard_normal(300), 0.3 * np.abs(random.standard_normal(60))
        y = x + random.laplace(0, 0.15, 300) - u[firm]
        data = {"y": y, "x": x, "firm": firm, "t": t}
        results.append(ff.fit("y ~ x", data, noise="laplace", panel=("firm", "t")))
    reported = pd.DataFrame([result.std_errors for result in results]).median()
    # A standard deviation over 60 samples is itself good to 9%.
    assert_allclose(reported, pd.DataFrame([result.params for result in results]).std(), rtol=0.27)
