import numpy as np
import pytest
from scipy import special

import frontierfit as ff
from frontierfit.testing import check_copula, check_family, check_inefficiency, check_noise

BUILT_IN = ff.available().query("package == 'frontierfit'")
COPULAS = BUILT_IN.query("kind == 'copula'")["name"].tolist()


@pytest.mark.parametrize(("kind", "name"), BUILT_IN[["kind", "name"]].to_numpy().tolist())
def test_every_family_passes(kind, name):
    check_family(ff.family(kind, name))


@pytest.mark.parametrize("pattern", ["{}90", "{}180", "{}270", "folded_{}"])
@pytest.mark.parametrize("name", COPULAS)
def test_every_rotation_and_fold_passes(name, pattern):
    if pattern == "folded_{}" and ff.family("copula", name).folded:
        with pytest.raises(ff.FrontierError, match="folded already"):
            ff.family("copula", pattern.format(name))
    else:
        check_copula(pattern.format(name))


class Fgm(ff.Copula):
    name = "mine"
    parameters = (ff.Parameter("theta", -1, 1),)

    def pdf(self, a, b, theta):
        return 1 + theta * (1 - 2 * a) * (1 - 2 * b)

    def cdf(self, a, b, theta):
        return a * b * (1 + theta * (1 - a) * (1 - b))

    def hfunc(self, a, b, theta):
        return b * (1 + theta * (1 - 2 * a) * (1 - b))


class Logistic(ff.Noise):
    name = "mine"

    def pdf(self, v):
        return special.expit(v) * special.expit(-v)

    def cdf(self, v):
        return special.expit(v)


def altered(base, **members):
    return type("Altered", (base,), members)()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"hfunc": lambda self, a, b, theta: Fgm().hfunc(b, a, theta)},
            r"'mine' fails: hfunc is the derivative of cdf in a.* at a = .*, b = .*, theta = ",
        ),
        (
            {
                "pdf": lambda self, a, b, theta: 1 + theta * (1 - 2 * b),
                "cdf": lambda self, a, b, theta: a * b * (1 + theta * (1 - b)),
                "hfunc": lambda self, a, b, theta: b * (1 + theta * (1 - b)),
            },
            "margins are uniform",
        ),
        ({"pdf": lambda self, a, b, theta: Fgm().pdf(a, b, theta / 2)}, "pdf is the derivative"),
        ({"tau": lambda self, theta: theta / 3}, "Kendall's tau"),
        ({"independence": (0.5,)}, "`independence`"),
        ({"parameters": (ff.Parameter("theta", -3, 3),)}, "not negative"),
        ({"pdf": lambda self, a, b, theta: Fgm().pdf(a, b, float(theta))}, "broadcasts"),
        ({"name": None}, "needs a `name`"),
    ],
)
def test_it_catches_a_wrong_copula(members, message):
    with pytest.raises(AssertionError, match=message):
        check_copula(altered(Fgm, **members))


@pytest.mark.parametrize(
    ("pdf", "cdf", "message"),
    [
        (lambda v: Logistic().pdf(v - 0.1), lambda v: special.expit(v - 0.1), "mean is 0.* 0.1 "),
        (lambda v: 2 * Logistic().pdf(v), special.expit, "integrates to 1"),
        (Logistic().pdf, special.ndtr, "cdf is the integral of pdf"),
        (lambda v: np.sqrt(v), special.expit, "NaN from pdf"),
    ],
)
def test_it_catches_a_wrong_noise(pdf, cdf, message):
    with pytest.raises(AssertionError, match=message):
        check_noise(altered(Logistic, pdf=staticmethod(pdf), cdf=staticmethod(cdf)))


def test_it_catches_an_inefficiency_with_mass_below_zero():
    wrong = altered(ff.Inefficiency, name="mine", pdf=Logistic.pdf, cdf=Logistic.cdf)
    with pytest.raises(AssertionError, match="integrates to 1"):
        check_inefficiency(wrong)
