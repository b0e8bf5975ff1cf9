"""`frontierfit demo`: wrong skewness, on simulated data."""

import textwrap
import warnings

import numpy as np
import pandas as pd

from frontierfit import datasets
from frontierfit.analysis.notes import on_maxima
from frontierfit.api import fit
from frontierfit.errors import FrontierWarning, check_seed
from frontierfit.numerics.special import quiet
from frontierfit.reports.coefficients import shown_skewness
from frontierfit.result import Result

_FORMULA = "log_y ~ log_x1 + log_x2"
#: Of the seeds 0 to 100, this one has the median error in mean efficiency.
TYPICAL_SEED = 72


@quiet
def run(seed: int = TYPICAL_SEED) -> str:
    check_seed(seed)
    data = datasets.wrong_skew(seed=seed)
    with warnings.catch_warnings(action="ignore", category=FrontierWarning):  # the status is shown
        classical = fit(_FORMULA, data)
        copula = fit(_FORMULA, data, inefficiency="exponential", noise="genlogistic", copula="fgm")
    fits = {"classical": classical, "copula": copula}
    skewness = pd.DataFrame({name: shown_skewness(each.estimate) for name, each in fits.items()})
    notes = [*copula.status_notes(), *on_maxima(copula.estimate)]
    parts = [
        _wrap(
            f"{data.attrs['description']} There are {len(data):,} firms, and their true mean "
            f"efficiency is {np.exp(-data['true_u']).mean():.3f}."
        ),
        f'classical = ff.fit("{_FORMULA}", data)\n'
        f'copula    = ff.fit("{_FORMULA}", data,\n'
        '                   inefficiency="exponential", noise="genlogistic", copula="fgm")',
        pd.DataFrame({name: _figures(each) for name, each in fits.items()}).to_string(col_space=10),
        _wrap(f"The classical model {_finding(classical)}. The copula model {_finding(copula)}."),
        "The third central moment of the residuals, by source:",
        skewness.to_string(float_format="{:.4f}".format, col_space=10),
        _wrap(
            "Inefficiency skews the residuals to the left. In the classical model nothing else can "
            "skew them, so a sample skewed to the right drives sigma_u to 0. The model of Bonanno, "
            "De Giovanni and Domma (2017) lets the noise and its dependence on u skew them too."
        ),
        *(_wrap(f"Note on the copula model: {note}") for note in notes),
        _wrap(
            "Such models are weakly identified. The default sample is a typical one: on half of "
            "the others the estimate is further from the truth. To see another:"
        )
        + f"\n  frontierfit demo --seed {seed + 1}",
    ]
    return "\n\n".join(parts)


def _figures(result: Result) -> dict[str, str]:
    return {
        "sigma_u": f"{result.params['sigma_u']:.3f}",
        "mean efficiency": f"{result.mean_efficiency:.3f}",
        "log-likelihood": f"{result.llf:.2f}",
        "AIC": f"{result.aic:.2f}",
        "status": result.status,
    }


def _finding(result: Result) -> str:
    if result.estimate.diagnosis.no_inefficiency:
        return "finds no inefficiency"
    return f"finds that firms lose {1 - result.mean_efficiency:.0%} of their output"


def _wrap(text: str) -> str:
    return textwrap.fill(text, 80, break_on_hyphens=False)
