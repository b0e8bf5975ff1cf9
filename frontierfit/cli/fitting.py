"""`frontierfit fit` and `frontierfit system`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from frontierfit.cli import inputs, outputs
from frontierfit.distributions.posterior import interval_levels
from frontierfit.errors import FrontierError
from frontierfit.options import prepare
from frontierfit.reports import plots


def run(
    formula: str,
    file: str,
    as_json: bool = False,
    scores: str | None = None,
    ranking: str | None = None,
    ids: Sequence[str] = (),
    level: float | None = None,
    plot: str | None = None,
    **options: Any,
) -> str:
    if scores is None and ranking is None and (ids or level is not None):
        raise FrontierError(f"{'--id' if ids else '--level'} needs --scores or --ranking.")
    level = 0.95 if level is None else level
    interval_levels(level)
    outputs.check_paths(Path(file), {"--scores": scores, "--ranking": ranking, "--plot": plot})
    firm = options["panel"][:1] if ranking is not None and options.get("panel") else ()
    data, named, options = inputs.load(file, list(dict.fromkeys([*firm, *ids])), options)
    identifiers = named[list(dict.fromkeys(ids))]
    # The scope is empty, so that a formula sees the file's columns alone.
    result = prepare({}, formula, data, **options)()
    if scores is not None:
        outputs.write_rows(result.efficiency(level=level), identifiers, Path(scores), "scores")
    if ranking is not None:
        sample = result.estimate.model.scored
        if sample.is_panel:  # a firm has the identifiers of its first row
            identifiers = named.iloc[sample.groups.first(sample.positions)]
        outputs.write_rows(result.ranking(level), identifiers, Path(ranking), "ranking")
    if plot is not None:
        outputs.write_plot(partial(plots.overview, result.estimate), Path(plot))
    return result.to_json() if as_json else result.summary()
