"""Every Python example in the manual and the README runs, and prints the output that is shown."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(
    r"^```text\n(.*?)^```|^<!-- printed -->(.*?)^<!-- end", re.MULTILINE | re.DOTALL
)
NUMBER = re.compile(r"-?\d+\.\d+(?:e-\d+)?")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


def run(arguments, folder, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    command = [sys.executable, "-W", "error::RuntimeWarning", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    (tmp_path / "page.py").write_text("\n".join(BLOCK.findall(text)), "utf-8")
    printed = run(["page.py"], tmp_path, monkeypatch)
    if shown := "\n".join(map("".join, OUTPUT.findall(text))):
        # The output shown is real. Its last digits may differ from machine to machine.
        assert NUMBER.sub("", shown).split() == NUMBER.sub("", printed).split()
        for expected, actual in zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True):
            assert float(actual) == pytest.approx(float(expected), rel=0.02, abs=0.002)


@pytest.mark.parametrize(
    ("script", "arguments", "expected"),
    [
        ("vine_study.py", ["--replications", 1], "reduction"),
        ("inference_study.py", ["wrong_skew", "--scale", 0.004], "bias of te"),
        ("coverage_study.py", ["classical_500", "--scale", 0.01], "ranks"),
        ("sweep.py", ["--cases", 1, "--first-seed", 10002, "--kinds", "frontier"], "sound"),
    ],
)
def test_studies_run(script, arguments, expected, tmp_path, monkeypatch):
    assert expected in run(
        [ROOT / "docs/examples" / script, *arguments, "--jobs", 1], tmp_path, monkeypatch
    )
