import warnings

import pytest

import frontierfit as ff

FORMULA = "log_y ~ log_x1 + log_x2"


def quietly(call, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ff.FrontierWarning)
        return call(*arguments, **options)


@pytest.fixture(scope="session")
def classical():
    return ff.fit(FORMULA, ff.datasets.farms(300))


@pytest.fixture(scope="session")
def boundary():
    """Production data fitted as costs, so that sigma_u is 0."""
    return quietly(ff.fit, FORMULA, ff.datasets.farms(300), cost=True)


@pytest.fixture(scope="session")
def dependent():
    return quietly(ff.fit, FORMULA, ff.datasets.farms(300), copula="gaussian", fixed={"theta": 0.5})


@pytest.fixture(scope="session")
def panel():
    data = ff.datasets.panel(30, 5).sample(frac=1, random_state=0)
    return ff.fit(FORMULA, data, panel=("firm", "year"), time_effect="decay")


def plants(**options):
    prices = ["log_p1", "log_p2", "log_p3"]
    data = ff.datasets.plants(100)
    return quietly(ff.fit_system, FORMULA + " + log_x3", data, prices=prices, **options)


@pytest.fixture(scope="session")
def system():
    return plants()


@pytest.fixture(scope="session")
def improper():
    return plants(structure="apst")


@pytest.fixture(scope="session")
def awkward_name():
    return r"a_b & <c> $\bad{x}$ % # ~"


@pytest.fixture(scope="session")
def awkward(awkward_name):
    data = ff.datasets.farms(300)
    data = data.assign(k=data["age"], l=2 + data.index % 7, t=data.index % 5)
    data = data.rename(columns={"log_x1": awkward_name})
    return ff.fit(f"log_y ~ `{awkward_name}` + log_x2 + I(t^2) + log(k):log(l)", data)
