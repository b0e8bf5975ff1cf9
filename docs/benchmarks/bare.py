"""Plugins that give only what their contracts require, so that the package supplies the rest."""

import numpy as np

import frontierfit as ff


class BareFGM(ff.Copula):
    name = "bare_fgm"
    parameters = (ff.Parameter("theta", lower=-1, upper=1),)

    def pdf(self, a, b, theta):
        return 1 + theta * (1 - 2 * a) * (1 - 2 * b)

    def cdf(self, a, b, theta):
        return a * b * (1 + theta * (1 - a) * (1 - b))

    def hfunc(self, a, b, theta):
        return b * (1 + theta * (1 - 2 * a) * (1 - b))


class BareLogistic(ff.Noise):
    name = "bare_logistic"

    def pdf(self, v):
        return 0.25 / np.cosh(v / 2) ** 2

    def cdf(self, v):
        return 1 / (1 + np.exp(-v))


class BareExponential(ff.Inefficiency):
    name = "bare_exponential"

    def pdf(self, u):
        return np.exp(-u)

    def cdf(self, u):
        return -np.expm1(-u)
