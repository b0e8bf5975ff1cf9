"""The contracts for copulas, noises and inefficiencies, the built-in ones, and their registry."""

from frontierfit.families.closed_form import ClosedForm
from frontierfit.families.copula import Copula
from frontierfit.families.copulas.constructions import Folded, Rotated
from frontierfit.families.hooks import hookimpl
from frontierfit.families.marginal import Inefficiency, Noise
from frontierfit.families.registry import available, family
from frontierfit.families.scipy_adapter import from_scipy

__all__ = [
    "ClosedForm",
    "Copula",
    "Folded",
    "Inefficiency",
    "Noise",
    "Rotated",
    "available",
    "family",
    "from_scipy",
    "hookimpl",
]
