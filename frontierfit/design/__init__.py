"""Frames in, arrays out: R's formulas, and the checks on the data."""

from frontierfit.design.build import build_design
from frontierfit.design.design import Design, Equation
from frontierfit.design.matrix import Matrix
from frontierfit.design.panel import Panel
from frontierfit.design.source import caller_scope
from frontierfit.design.specification import Specification
from frontierfit.design.syntax import split_formula

__all__ = [
    "Design",
    "Equation",
    "Matrix",
    "Panel",
    "Specification",
    "build_design",
    "caller_scope",
    "split_formula",
]
