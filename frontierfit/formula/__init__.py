"""R's dialect: expressions are evaluated here, and formulaic makes the matrices of them."""

from frontierfit.formula.build import build_design
from frontierfit.formula.design import Design, Equation
from frontierfit.formula.matrix import Matrix
from frontierfit.formula.specification import Specification
from frontierfit.formula.syntax import split_formula

__all__ = [
    "Design",
    "Equation",
    "Matrix",
    "Specification",
    "build_design",
    "split_formula",
]
