"""NaN from any method of a plugin is an error that names it."""

import numpy as np
import pytest

import frontierfit as ff

SOURCES = {"copula": "frank", "noise": "logistic", "inefficiency": "weibull"}
CONTRACTS = {"copula": ff.Copula, "noise": ff.Noise, "inefficiency": ff.Inefficiency}


def spoilt(kind, method):
    """A copy of a built-in family, in which one method gives NaN for a part of its results."""
    source = ff.family(kind, SOURCES[kind])

    def broken(self, *arguments):
        result = getattr(source, method)(*arguments)
        if isinstance(result, ff.Probability):
            return ff.Probability.from_tails(np.where(result.lower > 0.6, np.nan, result.lower))
        return np.where(result >= np.median(result), np.nan, result)

    required = ("pdf", "cdf", "hfunc") if kind == "copula" else ("pdf", "cdf")
    members = {name: staticmethod(getattr(source, name)) for name in required}
    members |= {"name": "spoilt", "parameters": source.parameters, method: broken}
    return type("Spoilt", (CONTRACTS[kind],), members)()


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
@pytest.mark.parametrize(
    ("kind", "method"),
    [("copula", each) for each in ("pdf", "hfunc", "log_density", "conditional", "tau")]
    + [("copula", "conditional_quantile")]
    + [
        (kind, each)
        for kind in ("noise", "inefficiency")
        for each in ("pdf", "cdf", "logpdf", "tails", "quantile")
    ],
)
def test_nan_is_an_error(kind, method):
    options = {"copula": "fgm", kind: spoilt(kind, method)}
    with pytest.raises(ff.FrontierError, match=f"{kind} 'spoilt' .* NaN from {method}"):
        ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms(100), **options).simulate(seed=0)


def test_nan_in_part_of_a_range_is_an_error_rather_than_a_narrower_search():
    fgm = ff.family("copula", "fgm")

    class Partial(ff.Copula):
        name, parameters = "partial", fgm.parameters
        cdf, hfunc = staticmethod(fgm.cdf), staticmethod(fgm.hfunc)

        def pdf(self, a, b, theta):
            return np.where(theta < -0.5, np.nan, fgm.pdf(a, b, theta))

    with pytest.raises(ff.FrontierError, match="NaN from pdf, theta = -"):
        ff.fit("log_y ~ log_x1 + log_x2", ff.datasets.farms(100), copula=Partial())
