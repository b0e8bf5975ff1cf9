import json
import sys
from pathlib import Path

import pandas as pd
import pytest

# The tests' own formulas, in textbook.py, are imported from every folder.
sys.path.append(str(Path(__file__).parent))

SHARED = Path(__file__).resolve().parents[2] / "shared"
ABSENT = "the public data and reference values in ../shared are absent"


@pytest.fixture(scope="session")
def shared_data():
    """Read a public data set by name, or skip."""

    def read(name):
        if not SHARED.is_dir():
            pytest.skip(ABSENT)
        return pd.read_csv(SHARED / "data" / f"{name}.csv")

    return read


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
