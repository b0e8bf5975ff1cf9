"""A frontierfit plugin to copy: one copula, one noise and one inefficiency."""

import numpy as np
from numpy.typing import NDArray

import frontierfit as ff

Array = NDArray[np.float64]


class GumbelBarnett(ff.Copula):
    """Mild negative dependence: C = a b exp(-theta log(a) log(b))."""

    name = "barnett"
    parameters = (ff.Parameter("theta", lower=0, upper=1),)

    def pdf(self, a: Array, b: Array, theta: Array) -> Array:
        x, y = np.log(a), np.log(b)
        return ((1 - theta * x) * (1 - theta * y) - theta) * np.exp(-theta * x * y)

    def cdf(self, a: Array, b: Array, theta: Array) -> Array:
        return a * b * np.exp(-theta * np.log(a) * np.log(b))

    def hfunc(self, a: Array, b: Array, theta: Array) -> Array:
        return self.cdf(a, b, theta) / a * (1 - theta * np.log(b))


class HyperbolicSecant(ff.Noise):
    """A noise has mean 0 and scale 1. The package supplies `sigma_v`."""

    name = "secant"

    def pdf(self, v: Array) -> Array:
        return 1 / (np.pi * np.cosh(v))

    def cdf(self, v: Array) -> Array:
        return 2 / np.pi * np.arctan(np.exp(v))


class Lomax(ff.Inefficiency):
    """An inefficiency starts at 0 and has scale 1. A shape above 1 keeps its mean finite."""

    name = "lomax"
    parameters = (ff.Parameter("shape_u", lower=1, attainable=False, starts=(6, 3, 30)),)

    def pdf(self, u: Array, shape: Array) -> Array:
        return shape * (1 + u) ** (-shape - 1)

    def cdf(self, u: Array, shape: Array) -> Array:
        return 1 - (1 + u) ** -shape


@ff.hookimpl
def frontierfit_copulas() -> list[ff.Copula]:
    return [GumbelBarnett()]


@ff.hookimpl
def frontierfit_noises() -> list[ff.Noise]:
    return [HyperbolicSecant()]


@ff.hookimpl
def frontierfit_inefficiencies() -> list[ff.Inefficiency]:
    return [Lomax()]
