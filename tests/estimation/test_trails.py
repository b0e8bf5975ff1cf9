import numpy as np
import pytest

import frontierfit as ff
from frontierfit.estimation.trails import Trails


def test_a_trail_is_met_only_near_a_step_and_from_below():
    trails = Trails(2)
    assert not trails.meets(np.zeros(2), -9)
    trails.add([(np.array([0.0, 0]), -3), (np.array([1.0, 0]), -2), (np.array([1.0, 1]), -1)])
    assert trails.meets(np.array([0.5, 0.05]), -2.5)
    assert not trails.meets(np.array([0.5, 0.05]), -1.5)
    assert not trails.meets(np.array([0.5, 0.5]), -9)
    assert not trails.meets(np.array([2.0, 0]), -9)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
@pytest.mark.parametrize("seed", range(3))
def test_sharing_trails_loses_no_maximum(seed, monkeypatch):
    def regular_maxima():
        farms = ff.datasets.farms(300, seed)
        result = ff.fit("log_y ~ log_x1 + log_x2", farms, copula="frank", noise="genlogistic")
        return result.maxima.query(f"kind != 'limit' and llf > {result.llf - 2}")["llf"].to_numpy()

    shared = regular_maxima()
    monkeypatch.setattr(Trails, "meets", lambda *arguments: False)
    np.testing.assert_allclose(shared, regular_maxima(), atol=2e-3)
