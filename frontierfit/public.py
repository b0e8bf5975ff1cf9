"""The public names, which `frontierfit` loads on first use."""

import frontierfit.datasets as datasets
from frontierfit.api import fit, fit_system
from frontierfit.distributions.composed_error import ComposedError
from frontierfit.distributions.hypergeometric import hypergeometric
from frontierfit.distributions.rules import Laguerre, Simulation
from frontierfit.distributions.vine import Vine
from frontierfit.errors import (
    ConvergenceError,
    DataError,
    FormulaError,
    FrontierError,
    FrontierWarning,
)
from frontierfit.families import (
    Copula,
    Folded,
    Inefficiency,
    Noise,
    Rotated,
    available,
    family,
    from_scipy,
    hookimpl,
)
from frontierfit.inference.bootstrap import Bootstrap
from frontierfit.inference.comparison import compare
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.inference.likelihood_ratio import lrtest, vuong
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Parameter
from frontierfit.reports.tables import table
from frontierfit.result import Result
from frontierfit.selection import Selection, select

__all__ = [
    "Bootstrap",
    "ComposedError",
    "ConvergenceError",
    "Copula",
    "DataError",
    "Folded",
    "FormulaError",
    "FrontierError",
    "FrontierWarning",
    "HypothesisTest",
    "Inefficiency",
    "Laguerre",
    "Noise",
    "Parameter",
    "Probability",
    "Result",
    "Rotated",
    "Selection",
    "Simulation",
    "Vine",
    "available",
    "compare",
    "datasets",
    "family",
    "fit",
    "fit_system",
    "from_scipy",
    "hookimpl",
    "hypergeometric",
    "lrtest",
    "select",
    "table",
    "vuong",
]
