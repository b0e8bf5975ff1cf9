"""Every reference value, through the public calls with default settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import frontierfit as ff

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")


@pytest.mark.reference("composed_error")
def test_composed_error(case):
    error = ff.ComposedError(
        case["noise"], case["inefficiency"], case["copula"], case["cost"], **case["params"]
    )
    e = np.array([point["e"] for point in case["points"]])
    found = error.efficiency(e).assign(logpdf=error.logpdf(e))
    for name in ("logpdf", "u", "te"):
        assert_allclose(found[name], [point[name] for point in case["points"]], rtol=0, atol=1e-7)


@pytest.mark.reference(
    "classical",
    "determinants",
    "panels",
    "formulas",
    "copulas",
    "systems",
    "classes",
    "published",
    "firm_effects",
    "constraints",
    "selection",
    "pieces",
)
def test_fit(case, shared_data):
    if case["call"].keys() & {"two_tier", "spatial"}:
        pytest.skip("there are no two tiers or spatial lags")
    call = ff.fit_system if case["call"].keys() & {"prices", "equations"} else ff.fit
    result = call(data=shared_data(case["data"]), **case["call"])
    if case["expect"] == "at_least":
        assert result.llf >= case["llf"] - 5e-3
        if "shares_there" in case and result.llf < case["llf"] + 5e-3:
            shares = result.derived()["estimate"].filter(like="share")
            assert shares.max() in [pytest.approx(each, abs=2e-3) for each in case["shares_there"]]
            assert result.mean_efficiency == pytest.approx(case["mean_te_there"], abs=2e-3)
        return
    if case["expect"] == "listed":
        assert result.maxima["llf"].max() >= case["llf"] - 5e-3
        return
    if case["data"] == "swissrailways" and case["call"].get("firm_effect") == "random":
        # The reference is the lower of two maxima. test_firm_effects checks the higher one.
        result = result.update(start=result.maxima.iloc[1])
    assert result.llf == pytest.approx(case["llf"], abs=1e-3)
    scores = result.efficiency(uncertainty=False)
    figures = {
        "coef": (result.coef.tolist(), {"abs": 1e-3, "rel": 1e-3}),
        "std_errors": (result.std_errors[result.coef.index].tolist(), {"rel": 0.01}),
        "te_head": (scores["te"].head().tolist(), {"abs": 2e-3}),
        "u_head": (scores["u"].head().tolist(), {"abs": 2e-3}),
        "nobs": (result.nobs, {"abs": 0}),
        "ncoef": (len(result.coef), {"abs": 0}),
    }
    figures |= {f"mean_{name}": (scores[name].mean(), {"abs": 2e-3}) for name in scores}
    figures["params"] = result.params[list(case.get("params", []))].to_dict(), {"abs": 2e-3}
    if "mean_marginal_effects" in case:
        effects = result.marginal_effects(contrasts=False).mean()
        effects = effects[list(case["mean_marginal_effects"])]
        figures["mean_marginal_effects"] = effects.to_dict(), {"abs": 2e-3}
    if steps := case.get("two_step"):
        probit = result.update(selection_copula="independence").params.filter(regex="^selection")
        held = result.update(fixed=probit)
        assert_allclose(probit, steps["probit"], atol=1e-4)
        assert_allclose([held.llf, *held.coef], [steps["llf"], *steps["coef"]], atol=1e-3)
    for name in case.keys() - {"data", "call", "expect", "source", "llf", "two_step"}:
        found, tolerance = figures[name]
        assert found == pytest.approx(case[name], **tolerance), name
