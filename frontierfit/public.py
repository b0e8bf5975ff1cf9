"""The public names, which `frontierfit` loads on first use."""

import frontierfit.datasets as datasets
from frontierfit.api import fit, fit_model, fit_system
from frontierfit.data.files import read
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
    ClosedForm,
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
from frontierfit.inference.hausman import hausman
from frontierfit.inference.hypothesis import HypothesisTest
from frontierfit.inference.likelihood_ratio import lrtest
from frontierfit.inference.posterior import Posterior
from frontierfit.inference.vuong import vuong
from frontierfit.meta.bootstrap import MetafrontierBootstrap
from frontierfit.meta.result import Metafrontier, metafrontier
from frontierfit.model_choice import Selection, select
from frontierfit.models.model import Model
from frontierfit.models.predictors import ParameterTable
from frontierfit.models.sample import Sample
from frontierfit.numerics.probability import Probability
from frontierfit.parameters import Parameter
from frontierfit.reports.tables import table
from frontierfit.reports.technology import Technology
from frontierfit.result import Result

__all__ = [
    "Bootstrap",
    "ClosedForm",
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
    "Metafrontier",
    "MetafrontierBootstrap",
    "Model",
    "Noise",
    "Parameter",
    "ParameterTable",
    "Posterior",
    "Probability",
    "Result",
    "Rotated",
    "Sample",
    "Selection",
    "Simulation",
    "Technology",
    "Vine",
    "available",
    "compare",
    "datasets",
    "family",
    "fit",
    "fit_model",
    "fit_system",
    "from_scipy",
    "hausman",
    "hookimpl",
    "hypergeometric",
    "lrtest",
    "metafrontier",
    "read",
    "select",
    "table",
    "vuong",
]
