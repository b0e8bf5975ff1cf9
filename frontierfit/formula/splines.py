"""formulaic's splines, with their options read as R reads them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms

from frontierfit.errors import DataError
from frontierfit.formula.functions import State
from frontierfit.formula.terms import MAX_CELLS, MAX_COLUMNS

SPLINES = {name: transforms.TRANSFORMS[name] for name in ("bs", "cr", "cc")}
_HIGHEST_DEGREE = 50


def spline(
    transform: Callable[..., Any],
    state: State,
    x: pd.Series,
    df: int | None = None,
    knots: Any = None,
    *positional: Any,
    **options: Any,
) -> pd.DataFrame:
    """Beyond the sample's range it goes on, as R's do."""
    numbers = x.to_numpy(dtype=float)
    present = np.flatnonzero(np.isfinite(numbers))
    numbers = inside = numbers[present]
    options.setdefault("extrapolation", "extend")
    if "intercept" in options:
        options["include_intercept"] = options.pop("intercept")
    if "Boundary.knots" in options:
        low, high = np.sort(options.pop("Boundary.knots"))
        options |= {"lower_bound": low, "upper_bound": high}
        inside = numbers[(low <= numbers) & (numbers <= high)]
    if knots is not None:  # R sorts them, and then ignores df
        knots = np.sort(np.atleast_1d(knots).astype(float))
        df = None
    degree = positional[0] if positional else options.get("degree", 3)
    _check_size(df or degree + np.size(knots), degree, len(x))
    if not state:  # the sample places the knots
        transform(inside, df, knots, *positional, **options, _state=state)
        if (np.diff(state["knots"]) < 0).any() or np.isnan(state["knots"]).any():
            raise ValueError("the knots must lie inside the variable's range")
    basis = transform(numbers, df, knots, *positional, **options, _state=state)
    return pd.DataFrame(dict(basis), present).reindex(range(len(x)))


def _check_size(columns: int, degree: int, rows: int) -> None:
    if degree > _HIGHEST_DEGREE:
        raise ValueError(f"the degree must be at most {_HIGHEST_DEGREE}")
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        raise DataError(
            f"The design is too large: a spline would have {rows:,} rows and {columns:,} columns, "
            f"and the limit is {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use fewer knots."
        )
