import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import frontierfit as ff
from frontierfit.formula import Specification, build_design

# The tests' own formulas, in textbook.py, are imported from every folder.
sys.path.append(str(Path(__file__).parent))

SHARED = Path(__file__).resolve().parents[2] / "shared"
ABSENT = "the public data and reference values in ../shared are absent"


def pytest_configure():
    # The workers inherit this. With one for each core, their own threads would only compete.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """Read a public data set by name, or skip."""

    def read(name):
        if not SHARED.is_dir():
            pytest.skip(ABSENT)
        path = SHARED / "data" / name
        return ff.read(path) if path.suffix else pd.read_csv(f"{path}.csv")

    return read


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


def pytest_generate_tests(metafunc):
    """Run a test marked `reference("classical")` once for each `case` in that file."""
    marker = metafunc.definition.get_closest_marker("reference")
    if marker is None:
        return
    cases = [
        pytest.param(case, id=f"{name}-{number}")
        for name in marker.args
        if SHARED.is_dir()
        for number, case in enumerate(
            json.loads((SHARED / "reference" / f"{name}.json").read_text())
        )
    ]
    metafunc.parametrize("case", cases or [pytest.param(None, marks=pytest.mark.skip(ABSENT))])
