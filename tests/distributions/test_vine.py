import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import frontierfit as ff


def test_a_vine_equals_pyvinecopulibs():
    pv = pytest.importorskip("pyvinecopulib")

    def pair(name, theta, rotation=0):
        return pv.Bicop(getattr(pv.BicopFamily, name), rotation, np.array([[theta]]))

    ours = ff.Vine(
        [("clayton", 2.0), ("gumbel180", 1.7), ("frank", -3.0)],
        {(1, 2): 0.4, (1, 3): ("joe", 1.5), (2, 3): -0.3},
    )
    trees = [
        [pair("frank", -3.0), pair("gumbel", 1.7, 180), pair("clayton", 2.0)],
        [pair("joe", 1.5), pair("gaussian", 0.4)],
        [pair("gaussian", -0.3)],
    ]
    theirs = pv.Vinecop.from_structure(pv.CVineStructure([4, 3, 2, 1]), pair_copulas=trees)
    points = np.asfortranarray(ours.rvs(200, seed=0))
    assert_allclose(ours.pdf(points), theirs.pdf(points), rtol=1e-7)
    assert_allclose(ours.rosenblatt(points), theirs.rosenblatt(points), atol=1e-8)
    assert_allclose(ours.inverse_rosenblatt(points), theirs.inverse_rosenblatt(points), atol=1e-6)


@pytest.mark.parametrize("pair", [("aps2a", 0.45), ("aps2b", 0.9), ("folded_frank", 4.0)])
def test_u_is_uncorrelated_with_w_and_correlated_with_its_size(pair):
    draws = ff.Vine([pair, pair], {(1, 2): 0.4}).rvs(30_000, seed=1).T
    u, w = special.ndtri((1 + draws[0]) / 2), special.ndtri(draws[1:])
    assert np.abs(np.corrcoef(u, w)[0, 1:]).max() < 0.025
    assert np.corrcoef(u, np.abs(w))[0, 1:].min() > 0.15


def test_bad_pairs_and_points_are_refused():
    for first, later in [([("fgm", 2.0)], None), (["frank"], None), ([("fgm", 0)], {(1, 2): 0.1})]:
        with pytest.raises(ff.FrontierError):
            ff.Vine(first, later)
    with pytest.raises(ff.FrontierError, match="between 0 and 1"):
        ff.Vine([("fgm", 0.5)]).pdf([[0.5, 1.5]])
