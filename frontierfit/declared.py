"""Every option of a fit, declared once.

The signatures of `fit` and `fit_system`, the command line's flags and the lists that `select` takes
all come from these classes. The command line's help must not wait for pandas, so the types are
imported for checkers alone.
"""

# ruff: noqa: RUF009
from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from frontierfit.distributions.rules import Laguerre, Simulation
    from frontierfit.families import Copula, Inefficiency, Noise

NO_SELECTION = (
    "A system with selection is not defined, since the equations' variables are not seen on the "
    "rows that are not selected."
)


def _option(usage: str, text: str, default: Any = None, grid: bool = False) -> Any:
    """`usage` is what follows the flag, and `text` its help. With `grid`, `select` takes a list."""
    return field(default=default, metadata={"usage": usage, "help": text, "grid": grid})


@dataclass(frozen=True)
class Options:
    """Those that `fit` and `fit_system` share."""

    formula: str
    data: Any = None
    _: KW_ONLY
    inefficiency: str | Inefficiency | Any = _option(
        "NAME", "default: halfnormal, or truncnormal with '| z'", grid=True
    )
    noise: str | Noise | Any = _option("NAME", "see 'frontierfit plugins'", "normal", grid=True)
    cost: bool = _option("", "a cost frontier: u raises the response", False)
    determinants: Mapping[str, str] | None = _option("NAME=FORMULA ...", "as 'sigma_u=~ age'")
    scaling: str | None = _option("FORMULA", "z in u = exp(z'd) u*")
    panel: tuple[str, str] | None = _option("FIRM PERIOD", "the columns of a panel")
    time_effect: str | None = _option(
        "NAME", "lasting, decay, quadratic, kumbhakar or transient", grid=True
    )
    firm_effect: str | None = _option("KIND", "random or fixed", grid=True)
    persistent: str | Inefficiency | Any = _option(
        "NAME", "the family of a firm's persistent inefficiency", grid=True
    )
    classes: int | None = _option("COUNT", "of latent classes, each with a frontier", grid=True)
    membership: str | None = _option("FORMULA", "the classes' log odds, as '~ z'")
    fully_efficient: str | None = _option("FORMULA", "the log odds that u = 0, as '~ 1'")
    subset: Any = _option("CONDITION", "the rows to use, as 'year > 2001'")
    weights: Any = _option("COLUMN", "rescaled to mean 1")
    fixed: Mapping[str, float] | pd.Series | None = _option("NAME=VALUE ...", "parameters to hold")
    constraints: str | Sequence[str] | None = _option("RELATION ...", "as 'k + l = 1' or 'k >= 0'")
    increasing: Sequence[str] | None = _option("COLUMN ...", "the frontier is so at every row")
    decreasing: Sequence[str] | None = _option("COLUMN ...", "likewise")
    start: Mapping[str, float] | pd.Series | None = _option("NAME=VALUE ...", "the only start")
    vcov: str = _option("NAME", "hessian, opg or robust", "hessian")
    cluster: Any = _option("COLUMN", "cluster-robust standard errors")
    integration: Laguerre | Simulation | None = _option(
        "RULE", "laguerre:NODES or simulation:DRAWS[:SEED]"
    )

    @property
    def class_count(self) -> int:
        return self.classes or 1


@dataclass(frozen=True, kw_only=True)
class FitOptions(Options):
    copula: str | Copula = _option("NAME", "between u and v", "independence", grid=True)
    selection: str | None = _option("FORMULA", "a probit for who is seen, as 'adopted ~ z1 + z2'")
    selection_copula: str | Copula = _option("NAME", "of v with its error", "gaussian", grid=True)


@dataclass(frozen=True, kw_only=True)
class SystemOptions(Options):
    prices: Sequence[str] | Mapping[str, str] | None = _option(
        "TERM ...", "each input's log price: in order, or as INPUT=PRICE"
    )
    equations: Sequence[str] | None = _option("FORMULA ...", "one for each endogenous variable")
    copula: str | Copula | Sequence[str | Copula] | None = _option(
        "NAME ...",
        "one, or one for each equation (default: aps2b, or independence with fixed effects)",
        grid=True,
    )
    allocative: str | Noise | Any = _option("NAME", "the equations' noise", "normal", grid=True)
    structure: str = _option("NAME", "vine, apst or jointnormal", "vine", grid=True)
    correlated_noise: bool | None = _option(
        "", "whether v is correlated with the equations' errors (it is with --equations)"
    )


#: A system is given by one of these.
SYSTEM_KINDS = ("prices", "equations")


def declaration_for(names: Collection[str]) -> type[FitOptions | SystemOptions]:
    return SystemOptions if any(kind in names for kind in SYSTEM_KINDS) else FitOptions
