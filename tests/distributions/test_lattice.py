import numpy as np
import pytest
import textbook
from numpy.testing import assert_allclose
from scipy import special
from textbook import FORMULA, PANEL

import frontierfit as ff
from frontierfit.distributions import lattice
from frontierfit.models.likelihood import differenced

pytestmark = pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
VALUES = {"Intercept": 1.0, "log_x1": 0.5, "log_x2": 0.3, "sigma_u": 0.3, "sigma_v": 0.25}
CASES = [
    ((400, 8), {"copula": "frank"}, {"theta": 2.0}),
    ((20, 300), {"noise": "logistic"}, {}),
    ((400, 8), {"noise": "studentt", "inefficiency": "weibull"}, {"df_v": 5.0, "shape_u": 1.5}),
    ((400, 8), {"copula": "fgm", "cost": True}, {"theta": -0.5}),
]


def unbalanced(firms, periods):
    data = ff.datasets.panel(firms, periods)
    lasting = data.groupby("firm")["true_u"].transform("last")
    data["log_y"] += data["true_u"] - lasting
    return data.sample(frac=0.9, random_state=0).sort_index()


@pytest.mark.parametrize(("size", "families", "shapes"), CASES)
@np.errstate(all="ignore")
def test_a_panel_read_from_the_table_has_the_right_likelihood(size, families, shapes, monkeypatch):
    data = unbalanced(*size)
    values, served, batches = VALUES | shapes, [], lattice.batches

    def watched(*arguments):
        served.append((yield from batches(*arguments)))
        return served[-1]

    monkeypatch.setattr(lattice, "batches", watched)
    estimate = ff.fit(FORMULA, data, panel=PANEL, fixed=values, **families).estimate
    model, point = estimate.model, estimate.best.coefficients
    served.clear()
    found, scores = model.loglikeobs(point), model.score_obs(point)
    assert set(served) == {True}

    law, e = textbook.Composed(**families, **values), textbook.residuals(values, data)
    u, weights = textbook.panels(np.r_[0, np.geomspace(1e-6, 0.02, 8), np.linspace(0.04, 2.5, 80)])
    for firm in range(0, size[0], size[0] // 10):
        v = e[data["firm"] == data["firm"].unique()[firm], None] + law.sign * u
        logs = np.log(law.given_u(u, v)).sum(axis=0)
        expected = special.logsumexp(logs, b=weights * law.u.pdf(u))
        assert found[firm] == pytest.approx(expected, abs=2e-6 * size[1])
    assert_allclose(scores, differenced(model.loglikeobs, point), atol=2e-3, rtol=2e-3)
