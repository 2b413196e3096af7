"""If one of these fails after an upgrade, revise the corrections in `prepare`."""

import json
import subprocess
import sys

import pytest

# A process of its own, since importing quantstats restyles matplotlib.
UNCORRECTED = """
import inspect, json, sys, types
sys.modules |= {"IPython": None, "plotly": None, "statsmodels": None}
sys.modules["yfinance"] = types.ModuleType("yfinance")
import pandas as pd
from quantstats import stats, utils

def days(*returns):
    return pd.Series(returns, pd.date_range("2024-01-01", periods=len(returns)))

sinking, doubling = days(-0.1, -0.2, -0.5), days(0.1, 1.5, 0.2)
print(json.dumps({
    "drawdowns": len(stats.drawdown_details(stats.to_drawdown_series(sinking))),
    "certain ruin": stats.risk_of_ruin(sinking),
    "best day": stats.best(doubling),
    "max drawdown": stats.max_drawdown(doubling),
    "private": {
        name: list(inspect.signature(getattr(utils, name)).parameters)
        for name in ("_prepare_returns", "_looks_like_returns")
    },
}))
"""


def test_quantstats_still_has_the_faults_and_the_functions_that_are_corrected():
    found = json.loads(subprocess.check_output([sys.executable, "-c", UNCORRECTED]))
    assert found == {
        "drawdowns": 0,  # There is one.
        "certain ruin": 1,  # It is printed with a per cent sign.
        "best day": pytest.approx(1.5 / 0.1 - 1),  # As if these were prices.
        "max drawdown": pytest.approx(0.2 / 1.5 - 1),
        "private": {
            "_prepare_returns": ["data", "rf", "nperiods", "apply_rf"],
            "_looks_like_returns": ["data"],
        },
    }
