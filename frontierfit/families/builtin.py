"""The built-in families, offered through the same hooks as any plugin's."""

from collections.abc import Sequence

from frontierfit.families.closed_form import ClosedForm
from frontierfit.families.copula import Copula
from frontierfit.families.copulas import COPULAS
from frontierfit.families.hooks import hookimpl
from frontierfit.families.inefficiencies import INEFFICIENCIES
from frontierfit.families.marginal import Inefficiency, Noise
from frontierfit.families.noises import NOISES
from frontierfit.families.normal_noise import CLOSED_FORMS


@hookimpl
def frontierfit_copulas() -> Sequence[Copula]:
    return COPULAS


@hookimpl
def frontierfit_noises() -> Sequence[Noise]:
    return NOISES


@hookimpl
def frontierfit_inefficiencies() -> Sequence[Inefficiency]:
    return INEFFICIENCIES


@hookimpl
def frontierfit_closed_forms() -> Sequence[ClosedForm]:
    return CLOSED_FORMS
