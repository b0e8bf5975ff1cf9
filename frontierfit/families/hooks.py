"""The hooks that a plugin implements. It is found through the entry point group `frontierfit`."""

from collections.abc import Sequence

import pluggy

from frontierfit.families.closed_form import ClosedForm
from frontierfit.families.copula import Copula
from frontierfit.families.marginal import Inefficiency, Noise

hookspec = pluggy.HookspecMarker("frontierfit")
hookimpl = pluggy.HookimplMarker("frontierfit")


@hookspec
def frontierfit_copulas() -> Sequence[Copula]:  # type: ignore[empty-body]
    """Return the plugin's copulas. Each can then also be rotated and folded by name."""


@hookspec
def frontierfit_noises() -> Sequence[Noise]:  # type: ignore[empty-body]
    """Return the plugin's noises. They also serve as the errors of a system's equations."""


@hookspec
def frontierfit_inefficiencies() -> Sequence[Inefficiency]:  # type: ignore[empty-body]
    """Return the plugin's inefficiencies."""


@hookspec
def frontierfit_closed_forms() -> Sequence[ClosedForm]:  # type: ignore[empty-body]
    """Return formulas that take the place of the integral for some families."""
