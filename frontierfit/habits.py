"""What users of R, Stata and statsmodels type, and what that is called here."""

import re

_DETERMINANTS = "determinants={{'{}': '~ z'}}".format
#: By the kind of name: a pattern for theirs, and ours.
_HABITS = {
    "column": {
        r"i\.(\w+)": r"factor(\1)",
        r"i?b(\d+)\.(\w+)": r"relevel(factor(\2), ref='\1')",
        r"c\.(\w+)": r"\1",
        r"[Ll]\.(\w+)": r"lag(\1)",
        r"[Ll](\d+)\.(\w+)": r"lag(\2, \1)",
        r"[Ff]\.(\w+)": r"lead(\1)",
        r"[Ff](\d+)\.(\w+)": r"lead(\2, \1)",
        r"[Dd]1?\.(\w+)": r"diff(\1)",
        r"_cons": "the intercept, which a formula has unless it says 0 +",
    },
    "function": {
        "ln": "log()",
        "cond": "ifelse()",
        "missing|mi": "is.na()",
        "ceil": "ceiling()",
        "int": "trunc()",
        r"inlist|.+\.isin": "x %in% c(...)",
        r"inrange|.+\.between": "x >= low & x <= high",
        r".+\.(isna|isnull)": "is.na()",
        r".+\.(notna|notnull)": "!is.na()",
        "~|not": "! for 'not', as in !(x > 1)",
        r"[Ll]\d*\.\w*|shift": "lag()",
        r"[Ff]\d*\.\w*": "lead()",
        r"[Dd]\.\w*": "diff()",
        "ns": "cr(), a natural cubic spline",
    },
    "option": {
        "udist|dist|distribution": "inefficiency=",
        "vdist": "noise=",
        r"uhet|usigma|ln[._]var[._]u[._]0i": _DETERMINANTS("sigma_u"),
        r"vhet|vsigma|ln[._]var[._]v[._](0i|it)": _DETERMINANTS("sigma_v"),
        r"muhet|emean|cm|mean[._]u[._]0i": _DETERMINANTS("mu_u"),
        "S": "cost=True for S = -1, and the default for S = 1",
        "ineffDecrease|prod": "cost=True where it is FALSE, and the default where it is TRUE",
        "truncNorm": "inefficiency='truncnormal'",
        "timeEffect": "time_effect='decay'",
        "index|it": "panel=(firm, period)",
        "hessianType|vce|cov_type": "vcov=, or cluster=",
        "lcmClasses": "classes=",
        "thet": "membership=",
        "selectionF": "selection=",
        "metaMethod": "method=",
        "newdata|newData|exog": "the first argument, as in predict(new) or efficiency(new)",
        "startVal|start_params": "start=",
        "na_action|missing": "not needed: rows with gaps are dropped",
    },
    "inefficiency": {"hnormal|h": "'halfnormal'", "tnormal|t": "'truncnormal'"},
    "attribute": {
        "bse|se": "std_errors",
        "pvalues": "coefficient_table()['p_value']",
        "tvalues|zvalues": "coefficient_table()['statistic']",
        "resid": "residuals",
        "fittedvalues|fitted_values": "fitted",
        "cov_params": "cov",
        "loglik|logLik|loglike": "llf",
        "coefficients": "coef for the frontier, and params for all",
        "confint": "conf_int()",
        "wald_test|t_test|f_test": "wald()",
        "get_margeff|marginal": "marginal_effects()",
        "efficiencies": "efficiency()",
        "save": "not a method: keep to_json(), or params for start=",
    },
}


def translation(kind: str, name: str) -> str | None:
    """Our spelling of a name from other software, if it is one.

    >>> translation("column", "L2.sales")
    'lag(sales, 2)'
    """
    for theirs, ours in _HABITS.get(kind, {}).items():
        if found := re.fullmatch(theirs, name):
            return found.expand(ours)
    return None
