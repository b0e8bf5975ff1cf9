"""Broken plugins, found as real entry points by a fresh interpreter."""

import json
import subprocess
import sys

import numpy as np
import pytest

import frontierfit as ff

HEAD = """
import frontierfit as ff

class Mine(ff.Inefficiency):
    def __init__(self, name):
        self.name = name
    def pdf(self, u):
        return 5 / (1 + u) ** 6
    def cdf(self, u):
        return 1 - (1 + u) ** -5.0
"""


def offering(families, hook="frontierfit_inefficiencies()"):
    return f"\n@ff.hookimpl\ndef {hook}:\n    return {families}\n"


PLUGINS = {
    "a_sound": offering("[Mine('sound')]"),
    "b_import": "import a_module_that_is_absent",
    "c_exits": "raise SystemExit('no licence')",
    "d_raises": offering("[Mine('half')]") + offering("1 / 0", "frontierfit_noises()"),
    "e_signature": offering("[]", "frontierfit_noises(extra)"),
    "f_taken": offering("[Mine('sound'), Mine('gamma'), Mine('spared')]"),
    "g_class": offering("[Mine]"),
    "h_misspelt": offering("[]", "frontierfit_copula()"),
    "i_unmarked": "def frontierfit_noises():\n    return []",
    "j_builds": "clayton = ff.family('copula', 'clayton')\n"
    + offering("[ff.Folded(clayton, 'built')]", "frontierfit_copulas()"),
}
SCRIPT = """
import json, sys, warnings
import frontierfit as ff
early = [name for name in ("a_sound", "scipy.stats", "matplotlib") if name in sys.modules]
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    import j_builds
    table = ff.available()
    ff.available()
llf = ff.fit("log_y ~ log_x1", ff.datasets.farms(100), inefficiency="sound").llf
print(json.dumps({
    "early": early, "llf": llf, "warnings": [str(each.message) for each in caught],
    "owners": dict(zip(table["name"], table["package"])),
}))
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name, source in PLUGINS.items():
        (folder / f"{name}.py").write_text(HEAD + source)
        info = folder / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[frontierfit]\n{name} = {name}\n")
    (folder / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, folder / "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_importing_the_package_loads_no_plugin(seen):
    assert seen["early"] == []


def test_sound_families_work_beside_broken_plugins(seen):
    wanted = {"sound": "a_sound", "spared": "f_taken", "built": "j_builds", "gamma": "frontierfit"}
    assert wanted.items() <= seen["owners"].items()
    assert "half" not in seen["owners"]
    assert np.isfinite(seen["llf"])
    assert not any("j_builds" in each for each in seen["warnings"])


@pytest.mark.parametrize(
    "words",
    [
        ("b_import", "a_module_that_is_absent"),
        ("c_exits", "no licence"),
        ("d_raises", "ZeroDivisionError"),
        ("e_signature", "extra"),
        ("'sound' that f_taken asks for belongs to a_sound",),
        ("'gamma' that f_taken asks for belongs to frontierfit",),
        ("g_class", "Give an instance: Mine()"),
        ("h_misspelt", "frontierfit_copula"),
        ("i_unmarked", "hookimpl"),
    ],
)
def test_each_fault_is_reported_once(seen, words):
    assert sum(all(word in each for word in words) for each in seen["warnings"]) == 1


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ff.FrontierError, match="Did you mean 'clayton90'"):
        ff.family("copula", "claytn90")
