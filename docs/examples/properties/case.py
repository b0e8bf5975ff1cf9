"""A model and its data.

The columns have the same names in every case: `y`, regressors `x1`, `x2`, ..., determinants or
instruments `z1` and `z2`, `firm` and `t`, log prices `p1`, `p2`, ..., and `chosen` under selection.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

import frontierfit as ff

FORMULA = "y ~ x1 + x2"
PANEL = ("firm", "t")


@dataclass
class Case:
    data: pd.DataFrame
    options: dict
    formula: str = FORMULA
    #: The parameters from which the data were drawn, if they are this model's.
    truth: dict | None = None
    source: str = "simulated"

    @property
    def is_system(self):
        return "prices" in self.options or "equations" in self.options

    @cached_property
    def result(self):
        fit = ff.fit_system if self.is_system else ff.fit
        return fit(self.formula, self.data, **self.options)

    def on(self, data):
        return replace(self, data=data)

    def using(self, **options):
        return replace(self, options=self.options | options)
