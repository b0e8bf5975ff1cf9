import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "frontierfit"
LAYERS = """
    habits progress errors parameters numerics families distributions data formula models estimation
    analysis inference reports result declared conflicts options call api model_choice
    meta datasets testing public __init__ cli __main__
""".split()  # noqa: SIM905


def test_imports_run_one_way():
    for path in PACKAGE.rglob("*.py"):
        own = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("frontierfit."):
                assert LAYERS.index(node.module.split(".")[1]) <= own, (path, node.module)


def test_the_public_names_load_nothing_heavy():
    code = """
import sys, frontierfit
frontierfit.fit
assert not {"matplotlib", "scipy.stats", "joblib", "maketables"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_all_that_is_printed_is_ascii_so_that_any_console_shows_it():
    for path in PACKAGE.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        if (
            path.name not in ("columns.py", "spelling.py", "delimited.py")
            and "plots" not in path.parts
        ):
            assert all(text.isascii() for text in texts if isinstance(text, str)), path
