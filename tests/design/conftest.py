import numpy as np
import pandas as pd
import pytest

from frontierfit.design import Specification, build_design


@pytest.fixture
def farms():
    """Simulated: 20 farms in 6 years. `school` has gaps in rows 3 and 7."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(size=(120, 5)), columns=["y", "k", "l", "w", "z"])
    return frame.assign(
        firm=np.repeat(np.arange(20), 6),
        t=np.tile(np.arange(1, 7), 20),
        region=rng.choice(["west", "north", "east"], 120),
        coop=rng.random(120) < 0.5,
        school=np.where(np.isin(np.arange(120), [3, 7]), np.nan, rng.integers(4, 12, 120)),
    )


@pytest.fixture
def build(farms):
    def design(formula, data=farms, scope=None, **options):
        return build_design(Specification(formula, **options), data, scope or {})

    return design
