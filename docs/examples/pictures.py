"""Draw the manual's pictures: python docs/examples/pictures.py [FOLDER]."""

import contextlib
import re
import sys
from pathlib import Path

from matplotlib import pyplot

import frontierfit as ff
from frontierfit.cli.demo import TYPICAL_SEED

FORMULA = "log_y ~ log_x1 + log_x2"


def main(folder: Path) -> None:
    skewed = ff.fit(
        FORMULA,
        ff.datasets.wrong_skew(seed=TYPICAL_SEED),
        inefficiency="exponential",
        noise="genlogistic",
        copula="fgm",
    )
    overview = skewed.plot()
    overview.suptitle("Wrongly skewed residuals, with inefficiency (simulated data)")
    overview.savefig(folder / "overview.png", dpi=130)

    farms = ff.fit(FORMULA, ff.datasets.farms())
    panel = ff.fit(
        FORMULA,
        ff.datasets.panel(firms=30),
        panel=("firm", "year"),
        time_effect="decay",
        determinants={"sigma_u": "~ distance"},
    )
    prices = ["log_p1", "log_p2", "log_p3"]
    system = ff.fit_system(f"{FORMULA} + log_x3", ff.datasets.plants(), prices=prices)
    figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
    farms.plot("profile", axes[0], name="sigma_u")
    panel.plot("time", axes[1])
    system.plot("joint", axes[2], name="log_x2")
    figure.savefig(folder / "plots.png", dpi=130)

    terms = "translog(milk, meat, land/labour, feed/labour, trend=year, center=TRUE)"
    options = {"panel": ("farm", "year"), "time_effect": "decay"}
    distance = ff.fit(f"-log(labour) ~ {terms}", ff.datasets.dairies(), **options)
    axes = distance.technology(["labour", "land", "feed"], ["milk", "meat"]).plot()
    axes.set_title("Productivity and its parts (simulated data)", loc="left")
    axes.figure.savefig(folder / "productivity.png", dpi=130)

    for study in ("study-panel", "study-costs", "wrong-skewness"):  # each saves its own figure
        page = (Path(__file__).parents[1] / f"{study}.md").read_text("utf-8")
        with contextlib.chdir(folder):
            exec("\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", page)), {})


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "images")
