"""A script that turns daily returns into quantstats pages: JSON in, JSON out.

It has a process to itself because quantstats is slow to import, restyles matplotlib
for everyone, and needs the corrections below. Nothing imports this file.
"""

import gc
import json
import logging
import math
import os
import sys
import tempfile
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

# The days a chart needs before it shows more than empty axes or a single bar. The
# rolling ones need half a year, which depends on the market.
_LEAST_DAYS = {"histogram": 90, "yearly_returns": 90, "distribution": 14}
_ROLLING = ("rolling_beta", "rolling_volatility", "rolling_sharpe", "rolling_sortino")


def load_quantstats() -> Any:
    # Notebook extras that quantstats and seaborn can do without take a third of the
    # import. With an empty yfinance, nothing can be downloaded either.
    for optional in ("IPython", "ipywidgets", "plotly", "statsmodels"):
        sys.modules[optional] = None  # type: ignore[assignment]
    sys.modules["yfinance"] = ModuleType("yfinance")

    import matplotlib as mpl

    mpl.rcdefaults()
    mpl.use("svg")
    import quantstats

    mpl.rcParams["svg.fonttype"] = "none"
    return quantstats


def correct(quantstats: Any) -> None:
    """Mend the places where quantstats would print a wrong figure."""
    import pandas as pd

    stats = quantstats.stats
    details, risk_of_ruin = stats.drawdown_details, stats.risk_of_ruin

    # It finds no drawdown in an account that is under water from first day to last,
    # which is what fees usually do. A level day before the first lets it see the fall.
    def drawdown_details(drawdown: Any) -> Any:
        eve = drawdown.index[:1] - pd.Timedelta(days=1)
        return details(drawdown.reindex(eve.append(drawdown.index), fill_value=0.0))

    stats.drawdown_details = drawdown_details
    # It prints this fraction with a per cent sign, so that certain ruin reads "1.0%".
    stats.risk_of_ruin = lambda *given, **named: 100 * risk_of_ruin(*given, **named)
    # It takes returns that are never negative and once above 100% for prices.
    quantstats.utils._prepare_returns = lambda data, *_, **__: data.copy()
    quantstats.utils._looks_like_returns = lambda data: (
        True if data.ndim == 1 else dict.fromkeys(data.columns, True)
    )


def render(quantstats: Any, charts: dict[str, Any], job: dict[str, Any]) -> str:
    import pandas as pd

    dates = pd.DatetimeIndex(job["dates"])
    returns = pd.Series(job["returns"], dates, float)
    benchmark = pd.Series(job["benchmark"], dates, float)
    half_year = math.ceil(job["periods"] / 2)
    least_days = _LEAST_DAYS | dict.fromkeys(_ROLLING, half_year + 1)
    for name, chart in charts.items():
        enough = len(dates) >= least_days.get(name, 2)
        setattr(quantstats.plots, name, chart if enough else lambda *_, **__: None)

    # Its regression on the benchmark raises where a series is constant.
    comparable = returns.nunique() > 1 and benchmark.nunique() > 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tearsheet.html"
        quantstats.reports.html(
            returns,
            benchmark if comparable else None,
            title=job["title"],
            output=path,
            periods_per_year=job["periods"],
            match_dates=False,
            benchmark_title="Buy-and-hold",
        )
        return path.read_text(encoding="utf-8")


def main() -> None:
    gc.disable()
    warnings.simplefilter("ignore")
    logging.disable()
    answer, sys.stdout = sys.stdout, sys.stderr
    quantstats = load_quantstats()
    correct(quantstats)
    charts = {
        name: chart
        for name, chart in vars(quantstats.plots).items()
        if callable(chart) and not name.startswith("_")
    }
    gc.freeze()
    pages = []
    for job in json.loads(sys.stdin.read() or "[]"):
        gc.collect()
        pages.append(render(quantstats, charts, job))
    json.dump(pages, answer)
    answer.flush()
    # Unloading the libraries would keep the caller waiting for nothing.
    os._exit(0)


if __name__ == "__main__":
    main()
