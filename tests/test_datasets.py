import numpy as np
import pytest
import textbook

import frontierfit as ff


@pytest.mark.parametrize("name", ["farms", "wrong_skew", "panel", "plants", "endogenous"])
def test_examples_are_seeded_and_say_that_they_are_simulated(name):
    make = getattr(ff.datasets, name)
    data = make()
    assert data.equals(make()) and not data.equals(make(seed=1))
    assert "Simulated" in data.attrs["description"]
    noise = textbook.residuals(data.attrs["params"], data) + data["true_u"]
    assert abs(noise.mean()) < 4 * noise.sem()
    if name != "wrong_skew":
        assert noise.std() == pytest.approx(data.attrs["params"]["sigma_v"], rel=0.12)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
def test_the_papers_model_finds_what_wrong_skew_hides():
    data = ff.datasets.wrong_skew()
    assert ff.fit(textbook.FORMULA, data).mean_efficiency > 0.999
    paper = ff.fit(
        textbook.FORMULA, data, inefficiency="exponential", noise="genlogistic", copula="fgm"
    )
    assert paper.mean_efficiency == pytest.approx(np.exp(-data["true_u"]).mean(), abs=0.05)
    assert paper.skewness()["inefficiency"] < 0 < paper.skewness()["total"]
