"""`frontierfit metafrontier`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from frontierfit.call import Scope
from frontierfit.cli import inputs, outputs
from frontierfit.errors import FrontierError
from frontierfit.meta.result import build


def run(
    formula: str,
    file: str,
    group: str | None = None,
    method: str = "stochastic",
    as_json: bool = False,
    scores: str | None = None,
    ids: Sequence[str] = (),
    plot: str | None = None,
    **options: Any,
) -> str:
    if scores is None and ids:
        raise FrontierError("--id needs --scores.")
    outputs.check_paths(Path(file), {"--scores": scores, "--plot": plot})
    data, identifiers, options = inputs.load(file, ids, options)
    found = build(Scope({}), group, method, None, formula=formula, data=data, **options)
    if scores is not None:
        outputs.write_rows(found.efficiency(), identifiers, Path(scores), "scores")
    if plot is not None:
        outputs.write_plot(lambda figure: found.plot(figure.subplots()), Path(plot))
    return found.to_json() if as_json else found.summary()
