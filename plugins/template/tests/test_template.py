import frontierfit_template as plugin
import numpy as np
import pytest

import frontierfit as ff
from frontierfit.testing import check_family

FAMILIES = [
    *plugin.frontierfit_copulas(),
    *plugin.frontierfit_noises(),
    *plugin.frontierfit_inefficiencies(),
]


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_it_keeps_the_contract(family):
    check_family(family)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_the_entry_point_offers_it(family):
    assert type(ff.family(family.kind, family.name)) is type(family)


def test_a_fit_recovers_simulated_parameters():
    families = {"copula": "barnett", "noise": "secant", "inefficiency": "lomax"}
    truth = {"sigma_u": 2.0, "sigma_v": 0.1, "theta": 0.5, "shape_u": 6.0}
    x = np.linspace(-1, 1, 5000)
    y = 1 + 0.5 * x + ff.ComposedError(**families, **truth).rvs(len(x), seed=0)
    result = ff.fit("y ~ x", {"y": y, "x": x}, **families, fixed={"shape_u": 6.0})
    for name in ("sigma_u", "sigma_v", "theta"):
        assert result.params[name] == pytest.approx(truth[name], abs=3 * result.std_errors[name])
