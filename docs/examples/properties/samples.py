"""Data under the names that `Case` uses: the package's simulated examples, and public files."""

from pathlib import Path

import numpy as np
import pandas as pd

PUBLIC = Path(__file__).resolve().parents[4] / "shared" / "data"
#: A larger file is cut to about this many rows, by drawing firms or else rows.
MOST_ROWS = 350
#: Each file's columns. Those in COST_FILES are for a cost frontier.
FILES = {
    "ricephil": "y = log(PROD); x1 = log(AREA); x2 = log(LABOR); x3 = log(NPK); z1 = EDYRS;"
    "z2 = BANRAT; firm = FARMERCODE; t = YEARDUM; p1 = log(AREAP); p2 = log(LABORP);"
    "p3 = log(NPKP)",
    "dairyspain": "y = YIT; x1 = X1; x2 = X2; x3 = X4; z1 = AGEF; z2 = X3; firm = FARM; t = YEAR",
    "utility": "y = log(tc / wf); x1 = log(output); x2 = log(wl / wf); x3 = log(wk / wf);"
    "z1 = regu; z2 = log(k); t = year",
    "swissrailways": "y = LNCT; x1 = LNQ2; x2 = LNNET; x3 = LNPL; z1 = LNSTOP; z2 = RACK;"
    "firm = ID; t = YEAR",
    "usbanks": "y = log(TC); x1 = log(Y1); x2 = log(Y2); x3 = log(W2); z1 = ER_ave; z2 = LA_ave;"
    "firm = id; t = year",
    "worldprod": "y = ly; x1 = lk; x2 = ll; z1 = initStat; z2 = yr; firm = code; t = yr",
    "usstates": "y = log(gsp); x1 = log(pc); x2 = log(emp); z1 = unemp; z2 = log(pcap);"
    "firm = state; t = year",
    "electricity": "y = log(cost / fprice); x1 = log(output); x2 = log(lprice / fprice);"
    "z1 = lshare; z2 = cshare",
    "ceos": "y = lsalary; x1 = lsales; x2 = roe; z1 = lsales; z2 = roe",
    "front41Data": "y = log(output); x1 = log(capital); x2 = log(labour); z1 = x1; z2 = x2",
    "steamplants": "x1 = X1; x2 = X2; x3 = X3; z1 = X1; z2 = X3; p1 = log(P1); p2 = log(P2);"
    "p3 = log(P3)",
    "wages": "y = lwage; x1 = educ; x2 = exper; z1 = iq; z2 = sibs",
    "mroz": "y = log(wage); x1 = educ; x2 = exper; z1 = kidslt6; z2 = nwifeinc; chosen = inlf",
}
COST_FILES = {"utility", "swissrailways", "usbanks", "electricity"}
PANEL_FILES = [name for name, columns in FILES.items() if "; t = " in columns]
COMPLETE_FILES = [name for name in FILES if name != "mroz"]


def public(name, random):
    table = pd.read_csv(PUBLIC / f"{name}.csv")
    table = table.rename(columns={"y": "output"}) if name == "utility" else table
    with np.errstate(divide="ignore"):
        table = table.eval(FILES[name].replace("; ", ";").replace(";", "\n"))
    table = table.filter(regex=r"^(y|[xzp]\d|firm|t|chosen)$")
    units = table["firm"] if name in PANEL_FILES else table.index.to_series()
    order = random.permutation(units.unique())
    return table[units.isin(order[: len(order) * MOST_ROWS // len(table)])].copy()


def simulated(dataset, random, *sizes, **names):
    """One of `ff.datasets`. `names` says which of its columns is which. Any other z is noise."""
    data = dataset(*sizes, seed=int(random.integers(2**31)))
    data = data.rename(columns={old: new for new, old in names.items()})
    data = data.rename(columns=lambda name: name.removeprefix("log_"))
    noise = {name: random.standard_normal(len(data)) for name in ("z1", "z2") if name not in data}
    return data.assign(**noise)
