"""How a firm's inefficiency changes over time: u_it = h_it u_i."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from frontierfit.numerics.special import softplus
from frontierfit.parameters import Array, Numbers


def _same(index: Array) -> tuple[Array, Numbers, Array | None]:
    return index, 1.0, None


def _logistic(index: Array) -> tuple[Array, Numbers, Array | None]:
    share = special.expit(index)
    return -softplus(index), -share, share * (share - 1)


@dataclass(frozen=True)
class TimeEffect:
    """log h is a function of an index that is linear in the parameters."""

    names: tuple[str, ...]
    #: Whether time counts from 1, rather than back from the last period.
    counts_up: bool = False
    #: log h and its two derivatives in the index. The second is None if it vanishes.
    log_factor: Callable[[Array], tuple[Array, Numbers, Array | None]] = _same

    def columns(self, time: Array, first: float, last: float) -> Array:
        powers = np.arange(1, len(self.names) + 1)
        if self.counts_up:
            return (time - first + 1)[:, None] ** powers
        return -((time - last)[:, None] ** powers)


#: The name for a u that is drawn afresh each period, and so has no path.
TRANSIENT = "transient"
#: The name for a firm's one u without a path, as in a plain panel.
LASTING = "lasting"
TIME_EFFECTS = {
    "decay": TimeEffect(("eta",)),
    "quadratic": TimeEffect(("eta1", "eta2")),
    "kumbhakar": TimeEffect(("eta1", "eta2"), True, _logistic),
}
