"""Quantstats tearsheets that agree with the summary and carry its caveats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.reporting._folder import safe_name
from aita_obs.reporting.document import UNDEFINED, show
from aita_obs.reporting.document._palette import shade
from aita_obs.reporting.tearsheets._workers import rendering

# Quantstats fills these rows with whatever days there are, however few.
_LEAST_MONTHS = {
    "3M": 3,
    "6M": 6,
    "1Y": 12,
    "3Y (ann.)": 36,
    "5Y (ann.)": 60,
    "10Y (ann.)": 120,
}
_METHOD = (
    "Every figure here comes from daily net returns. Drawdown, time in market, win "
    "rate and profit factor count days, where the summary counts bars and trades, and "
    "CAGR takes each date as a whole day. What needs a longer run is left out."
)


@dataclass(frozen=True, kw_only=True)
class Tearsheet:
    """A run's daily net returns, and the words that go above quantstats' figures.

    Attributes
    ----------
    name : str
        The model's, for the name of the file.
    returns, benchmark_returns : Series
        On one index of dates without a zone.
    has_sharpe : bool
        False where the summary has none, as when the account had nothing left.
    """

    name: str
    title: str
    outcome: str
    remarks: Sequence[str]
    badges: Sequence[str]
    returns: pd.Series
    benchmark_returns: pd.Series
    periods_per_year: int
    has_sharpe: bool


@contextmanager
def writing_tearsheets(runs: Sequence[Tearsheet], folder: Path) -> Iterator[list[Path]]:
    """Make the tearsheets in other processes while the block runs.

    Yields their paths in `folder`. They are written when the block ends, unless it
    raises.
    """
    paths = [folder / name for name in tearsheet_names(run.name for run in runs)]
    with rendering([_job(run) for run in runs if len(run.returns)]) as wait:
        yield paths
        sheets = iter(wait())
    for run, path in zip(runs, paths, strict=True):
        sheet = _tidied(next(sheets), run) if len(run.returns) else ""
        path.write_text(_page(sheet, run), encoding="utf-8")


def tearsheet_names(models: Iterable[str]) -> list[str]:
    """Return tearsheet-MODEL.html for each model, no two alike."""
    # Keyed without case, which some file systems ignore.
    names: dict[str, str] = {}
    for model in models:
        stem = name = safe_name(str(model), any_script=True)
        copy = 1
        while name.lower() in names:
            copy += 1
            name = f"{stem}-{copy}"
        names[name.lower()] = f"tearsheet-{name}.html"
    return list(names.values())


def _job(run: Tearsheet) -> dict[str, Any]:
    # Quantstats escapes nothing, so it never sees a user's text.
    return {
        "dates": list(run.returns.index.strftime("%Y-%m-%d")),
        "returns": run.returns.fillna(0).tolist(),
        "benchmark": run.benchmark_returns.fillna(0).tolist(),
        "periods": run.periods_per_year,
    }


def _tidied(html: str, run: Tearsheet) -> str:
    # With no fall at all, quantstats leaves the deepest one blank.
    html = re.sub(r"<td>Max Drawdown</td>.*", _zero_where_blank, html)
    html = re.sub(r"<td>-?(nan|inf)%?</td>", f"<td>{UNDEFINED}</td>", html)
    # A short run's annualised figures can run to more digits than a phone has room for.
    html = re.sub(r"(?<=<td>)-?\d[\d.e+]{12,}", lambda x: f"{float(x[0]):.2e}", html)
    # A dash means undefined among the metrics, but a year lost in the next table.
    metrics, rest = html.split("</table>", 1)
    metrics = metrics.replace("<td>-</td>", f"<td>{UNDEFINED}</td>")
    first, after = run.returns.index[0], run.returns.index[-1] + pd.Timedelta(days=1)
    for row, months in _LEAST_MONTHS.items():
        if first + pd.DateOffset(months=months) > after:
            metrics = re.sub(rf"<tr><td>{re.escape(row)}</td>.*", "", metrics)
    if not run.has_sharpe:
        # Returns on an account with nothing left are no basis for one.
        last_cell = r"(<td>Sharpe</td>.*<td>)[^<]*(</td></tr>)"
        metrics = re.sub(last_cell, rf"\g<1>{UNDEFINED}\2", metrics)
    # The date under it is the last one under water, whether or not equity recovered.
    rest = rest.replace("<th>Recovered</th>", "<th>Last day</th>")
    # These are per cents, which only its own style sheet says.
    rest = rest.replace("<th>Drawdown</th>", "<th>Drawdown, %</th>")
    rest = re.sub("(<h3>EOY Returns.*)</h3>", r"\1, %</h3>", rest)
    # Few fonts have the small per cent sign after "CAGR".
    return f"{metrics}</table>{rest}".replace("\N{SMALL PERCENT SIGN}", "")


def _zero_where_blank(row: re.Match[str]) -> str:
    return re.sub(r"<td>(-|nan)?%?</td>", "<td>0.0%</td>", row[0])


def _page(sheet: str, run: Tearsheet) -> str:
    from markupsafe import Markup

    from aita_obs.reporting.pages import bullets, lead, links, page, section

    back = links("", {"Back to the report": "report.html"})
    if sheet:
        sections = [
            section("", lead(run.outcome), back, bullets([*run.remarks, _METHOD])),
            section("", Markup(sheet)),
            section("Monthly returns, %", Markup(_months(run))),
        ]
    else:
        nothing = "No day could be traded, so quantstats has no returns to show."
        sections = [section("", lead(nothing), back)]
    subtitle = "A quantstats tearsheet of daily net returns, against buy-and-hold."
    return page(run.title, sections, subtitle=subtitle, badges=run.badges)


def _months(run: Tearsheet) -> str:
    """Return a grid for each year, with the return of each month that has days."""
    gains = (1 + run.returns).groupby(run.returns.index.to_period("M")).prod() - 1
    largest, grids = gains.abs().max() or 1, ""
    for year, own in gains.groupby(gains.index.year):
        months = "".join(
            f'<div style="background:{shade(gain / largest)}">'
            f"<small>{month.strftime('%b')}</small>{show(100 * gain, '+,.2f')}</div>"
            for month, gain in own.items()
        )
        grids += f'<h4>{year}</h4>\n<div class="months">{months}</div>\n'
    return grids
