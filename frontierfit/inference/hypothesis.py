"""The outcome of a test."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class HypothesisTest:
    """A `statistic`, its `pvalue`, and the distribution under the null that gave it."""

    name: str
    statistic: float
    pvalue: float
    distribution: str
    df: int | None = None
    note: str = ""

    def __repr__(self) -> str:
        line = f"{self.name}: statistic = {self.statistic:.4g}, p = {self.pvalue:.4g}"
        line += f" ({self.distribution})"
        return f"{line}\n{self.note}" if self.note else line
