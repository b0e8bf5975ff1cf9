import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import frontierfit as ff

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")

FORMULA = "log_y ~ log_x1 + log_x2"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def skew_normal(result):
    """The law of e for normal noise and half-normal inefficiency."""
    u, v = result.params[["sigma_u", "sigma_v"]]
    return stats.skewnorm(-u / v, scale=np.hypot(u, v))


@pytest.mark.parametrize("fit", ["boundary", "dependent", "panel", "system", "improper"])
def test_the_overview_draws_for_every_kind_of_fit(fit, request):
    figure = request.getfixturevalue(fit).plot()
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == 6
    assert all(ax.has_data() or ax.texts for ax in figure.axes)


def test_residuals_and_qq_follow_the_skew_normal(classical):
    x, density = classical.plot("residuals").lines[0].get_data()
    assert_allclose(density, skew_normal(classical).pdf(x), rtol=1e-6)
    expected, observed = classical.plot("qq").lines[0].get_data()
    assert_allclose(observed, np.sort(classical.residuals))
    assert_allclose(expected, skew_normal(classical).ppf((np.arange(300) + 0.5) / 300), atol=1e-3)


def test_a_law_that_varies_by_row_is_averaged(panel):
    x, density = panel.plot("residuals").lines[0].get_data()
    v, scales = panel.params["sigma_v"], np.exp(panel.params["eta"] * np.arange(5))
    parts = [stats.skewnorm(-u / v, scale=np.hypot(u, v)) for u in panel.params["sigma_u"] * scales]
    assert_allclose(density, np.mean([each.pdf(x) for each in parts], axis=0), rtol=1e-6)


def test_contours_hold_the_probability_that_they_state(dependent):
    error = ff.ComposedError(copula="gaussian", **dependent.params.iloc[3:])
    draws = error.rvs(10_000, seed=0, parts=True)[["u", "v"]]
    regions = [each.get_paths()[0] for each in dependent.plot("joint").collections]
    inside = [region.contains_points(draws).mean() for region in regions]
    assert_allclose(inside, [0.95, 0.75, 0.5, 0.25], atol=0.02)


def test_scores_and_skewness_are_the_results_own(classical):
    _, axes = pyplot.subplots(1, 3)
    for kind, ax in zip(("efficiency", "ranking", "skewness"), axes, strict=True):
        assert classical.plot(kind, ax=ax) is ax
    assert sum(bar.get_height() for bar in axes[0].patches) == 300
    assert_allclose(
        axes[1].lines[0].get_xydata(), classical.ranking().sort_values("rank")[["rank", "te"]]
    )
    assert_allclose([bar.get_width() for bar in axes[2].patches], classical.skewness(), atol=1e-7)


def test_time_shows_each_periods_mean(panel):
    means = panel.efficiency()["te"].groupby(ff.datasets.panel(30, 5)["year"]).mean()
    ax = panel.plot("time")
    assert_allclose(ax.lines[-1].get_ydata(), means, rtol=1e-6)
    assert [each.get_text() for each in ax.get_xticklabels()] == [str(y) for y in means.index]


@pytest.mark.parametrize("fit", ["classical", "boundary"])
def test_the_profile_peaks_at_the_estimate(fit, request):
    result = request.getfixturevalue(fit)
    curve, _, cutoff = result.plot("profile", points=7).lines
    assert curve.get_ydata().max() == pytest.approx(result.llf, abs=1e-4)
    assert cutoff.get_ydata()[0] == pytest.approx(result.llf - stats.chi2.ppf(0.95, 1) / 2)


@pytest.mark.filterwarnings("ignore::frontierfit.FrontierWarning")
def test_names_are_not_read_as_maths(awkward, awkward_name):
    name = awkward.params.index[1]
    awkward.plot("profile", name=name, points=3).figure.savefig(io.BytesIO())
    few = ff.datasets.farms(20).rename(index=lambda row: f"{awkward_name}{row}")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ff.fit(FORMULA, few).plot("ranking").figure.savefig(svg := io.StringIO(), format="svg")
    assert r"$\bad{x}$ % # ~19" in svg.getvalue()


def test_errors_leave_no_figure_open(classical, system, monkeypatch):
    for call, message in [
        (lambda: classical.plot("rankings"), "Did you mean 'ranking'"),
        (lambda: classical.plot("time"), "panel="),
        (lambda: classical.plot("ranking", levels=0.9), "Did you mean 'level'"),
        (lambda: classical.plot(level=0.9), "Name a kind"),
        (lambda: system.plot("joint", name="x3"), "Choose from: log_x2, log_x3"),
    ]:
        with pytest.raises(ff.FrontierError, match=message):
            call()
    assert not pyplot.get_fignums()
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ff.FrontierError, match=r"frontierfit\[plot\]"):
        classical.plot()
