"""The contract for closed forms of the composed error's density,

f(e) = ∫ f_u(u) g(e + s u) c(F(u), G(e + s u)) du,   s = 1 for production and -1 for cost.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from frontierfit.families.copula import Copula
from frontierfit.families.marginal import Inefficiency, Noise
from frontierfit.numerics.groups import Groups
from frontierfit.parameters import Array


class Rows(Groups):
    """The residuals `e` and the parameters by name: each a number, or one for each row.

    `sigma_u` includes any factor that scales u, and a shape in the units of y is divided by it.
    A unit is what shares one u: a row, or in a panel a firm.
    """

    def __init__(self, values: Mapping[str, Any], first_rows: Array | None = None) -> None:
        super().__init__(len(values["e"]), first_rows)
        self.values = values

    @property
    def differ_only_in_e(self) -> bool:
        arrays = sum(isinstance(each, np.ndarray) and each.ndim for each in self.values.values())
        return arrays == 1 and self.first_rows is None

    def changed(self, values: Mapping[str, Any]) -> "Rows":
        return Rows({**self.values, **values}, self.first_rows)

    def take(self, rows: Array | slice) -> "Rows":
        """Some rows, each as its own unit."""
        return Rows({k: each[rows] if np.ndim(each) else each for k, each in self.values.items()})

    def columns(self, units: Array) -> tuple[Array, "Rows"]:
        """The positions of these units' rows, and their values shaped to broadcast on nodes."""
        rows, first_rows = self.positions(units)
        taken = {
            name: value[rows, None] if isinstance(value, np.ndarray) and value.ndim else value
            for name, value in self.values.items()
        }
        return rows, Rows(taken, first_rows)


@dataclass
class Density:
    """Each unit's log density, and its derivatives by row. Those in scales are in their logs."""

    log: Array
    first: dict[str, Array] = field(default_factory=dict)
    #: Where known, the Hessian is `second` within rows plus, for each of `outer`, the outer
    #: product of its sum over the unit's rows.
    second: dict[tuple[str, str], Array] = field(default_factory=dict)
    outer: list[dict[str, Array]] = field(default_factory=list)


class ClosedForm:
    """A formula that takes the place of the integral for some families.

    Define `covers` and `logpdf`. Each result is checked on its most extreme rows, and the integral
    serves wherever they disagree. A fit takes nothing else from a plugin's form, since nothing
    else can be checked so: derivatives are differenced, and scores integrated.

    Examples
    --------
    >>> from scipy import special
    >>> class NormalUniform(ClosedForm):
    ...     def covers(self, noise, inefficiency, copula):
    ...         names = noise.name, inefficiency.name, copula.name
    ...         return names == ("normal", "uniform", "independence")
    ...     def logpdf(self, rows, sign):
    ...         e, sigma_u, sigma_v = (rows.values[name] for name in ("e", "sigma_u", "sigma_v"))
    ...         low, high = sign * e / sigma_v, (sign * e + sigma_u) / sigma_v
    ...         return np.log((special.ndtr(high) - special.ndtr(low)) / sigma_u)
    """

    #: Whether it also serves panels, in which a unit has several rows.
    panels = False
    #: Whether it defines `derivatives`, with the second ones. Only built-in forms' are used.
    has_hessian = False

    def covers(self, noise: Noise, inefficiency: Inefficiency, copula: Copula) -> bool:
        """Whether this is the formula for these families."""
        raise NotImplementedError

    def logpdf(self, rows: Rows, sign: int) -> Array:
        """Each unit's log density."""
        raise NotImplementedError

    def derivatives(self, rows: Rows, sign: int) -> Density:
        """`logpdf` with its first and second derivatives."""
        raise NotImplementedError

    def posterior(self, rows: Rows, sign: int, levels: Array) -> Array | None:
        """For each row: E u, E exp(-u), log E exp(u), the mode of u, and its quantiles."""
        return None

    def under_selection(self, copula: Copula) -> "ClosedForm | None":
        """The formula for selected rows, whose noise has this copula with the probit's error."""
        return None


class DensityOnly(ClosedForm):
    """A plugin's form, cut down to what a fit checks at every step."""

    def __init__(self, form: ClosedForm) -> None:
        self.form = form
        self.panels = form.panels

    def covers(self, noise: Noise, inefficiency: Inefficiency, copula: Copula) -> bool:
        return self.form.covers(noise, inefficiency, copula)

    def logpdf(self, rows: Rows, sign: int) -> Array:
        return self.form.logpdf(rows, sign)

    def under_selection(self, copula: Copula) -> ClosedForm | None:
        selected = self.form.under_selection(copula)
        return None if isinstance(selected, PartialForm | None) else DensityOnly(selected)


class PartialForm(ClosedForm):
    """A formula for a cross-section that loses its digits on some rows. Those are integrated."""

    def where_accurate(self, rows: Rows, sign: int, derivatives: bool) -> tuple[Density, Array]:
        """The density, with its first derivatives if they are asked for, and the rows it leaves."""
        raise NotImplementedError
