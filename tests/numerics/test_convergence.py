import numpy as np
import pytest

from frontierfit.numerics.convergence import convergence

FAULTS = {
    "none": lambda x: x,
    "narrow": lambda x: x / [100, 1, 1, 1],
    "stuck": lambda x: x * [0, 1, 1, 1],
    "shifted": lambda x: x + np.array([2, 0, 0, 0]),
    "drifting": lambda x: x + np.linspace(0, 3, len(x))[:, None],
    "heavy and tied": lambda x: np.round(np.sinh(3 * x)),
}


# The figures are ArviZ 0.23.4's rhat and ess.
@pytest.mark.parametrize(
    ("fault", "r_hat", "size"),
    [
        ("none", 1.00467339, 278.6),
        ("narrow", 1.50182461, 266.1),
        ("stuck", 1.53374450, 266.6),
        ("shifted", 1.27899090, 11.6),
        ("drifting", 1.21581759, 13.8),
        ("heavy and tied", 1.00449373, 277.9),
    ],
)
def test_it_agrees_with_arviz(fault, r_hat, size):
    chains = np.random.default_rng(0).normal(size=(200, 4))
    for step in range(1, len(chains)):
        chains[step] += 0.5 * chains[step - 1]
    independent = np.random.default_rng(2).normal(size=chains.shape)
    points = np.dstack([independent, FAULTS[fault](chains)])
    assert convergence(points) == (pytest.approx(size, rel=0.04), pytest.approx(r_hat))
