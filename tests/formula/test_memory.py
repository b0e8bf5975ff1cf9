import os
import subprocess
import sys

import pytest

CAPPED = """
import resource, string
import numpy as np, pandas as pd
import frontierfit as ff

letters = [f"x{letter}" for letter in string.ascii_lowercase]
data = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 27)), columns=["y", *letters])
data["id"] = np.arange(len(data))
fit = ff.fit
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 300_000_000,) * 2)
for formula in ("y ~ xa + factor(id)", f"y ~ ({' + '.join(letters)})^9"):
    try:
        fit(formula, data)
    except ff.FrontierError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_an_oversized_design_is_refused_under_a_memory_cap():
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    assert ["2,000" in line for line in done.stdout.splitlines()] == [True, True]
