"""Whether a model is a restriction of one with firm effects, and of what kind."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from frontierfit.distributions.firm_effect import FIXED, FirmEffect
from frontierfit.models.frontier import nesting
from frontierfit.models.frontier.model import Frontier
from frontierfit.models.model import Model, NotNested, Restriction

if TYPE_CHECKING:
    from frontierfit.models.firm_effects.model import FirmEffects


def restriction(small: Model, large: "FirmEffects") -> Restriction:
    if type(small) not in (Frontier, type(large)) or not isinstance(small, Frontier):
        raise NotNested("they are different kinds of model")
    small = _with_transient_u(small, type(large))
    inner, outer = small.choices.firm_effect or FirmEffect(None), large.effect
    if (inner.kind == FIXED) != (outer.kind == FIXED):
        raise NotNested("only one has fixed effects")
    firms, others = (np.asarray(each.sample.groups.first_rows) for each in (small, large))
    if small.choices.firm_effect and not np.array_equal(firms, others):
        raise NotNested("they differ in panel=")
    if inner.persistent and inner.cost != outer.cost:
        raise NotNested("they differ in cost=")
    found, table = nesting.restriction(small, large), large.parameters
    for owner in ("p", "a"):
        scale = f"sigma_{owner}"
        names = [name for key in table.having(owner=owner) for name in table[key].names]
        if scale not in small.parameters or nesting.holds_at_zero(small, owner):
            found.on_bound += [scale] if names and not nesting.holds_at_zero(large, owner) else []
            found.irregular += [name for name in names if name not in (scale, *large.fixed)]
        elif owner == "p" and inner.persistent and outer.persistent:
            found.irregular += nesting.special_case(
                inner.persistent.family, outer.persistent.family
            )
    return found


def _with_transient_u(small: Frontier, kind: type["FirmEffects"]) -> Frontier:
    """A lasting u that never changes is persistent inefficiency, without any transient part."""
    distribution = small.distribution
    if small.lasting is None or small.varying or small.fixed or distribution.dependence:
        return small
    effect = FirmEffect(None, replace(distribution.one_sided, owner="p"), distribution.cost)
    choices = replace(small.choices, firm_effect=effect, time_effect="transient")
    found = kind.of(small.design, choices).restrict("transient inefficiency")
    assert isinstance(found, Frontier)
    return found
