"""Quantstats tearsheets that agree with the summary and carry its caveats."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aita_obs.reporting import safe_name
from aita_obs.reporting.backtest._takeaway import caveats, outcome
from aita_obs.reporting.tearsheets import rendering
from aita_obs.reporting.text import UNDEFINED, show

if TYPE_CHECKING:
    from aita_obs.reporting.backtest._run import Run

_METHOD = (
    "Every figure here comes from daily net returns. Drawdown, time in market, win "
    "rate and profit factor count days, where the summary counts bars and trades, and "
    "CAGR takes each date as a whole day. Charts that need a longer run are left out."
)


@contextmanager
def writing_tearsheets(runs: Sequence[Run], folder: Path) -> Iterator[list[Path]]:
    """Make a tearsheet of each run in other processes while the block runs.

    Yields their paths, tearsheet-MODEL.html in `folder`. They are written when the
    block ends, unless it raises.
    """
    paths = [folder / name for name in _file_names(runs)]
    with rendering([_job(run) for run in runs if len(run.returns)]) as wait:
        yield paths
        sheets = iter(wait())
    for run, path in zip(runs, paths, strict=True):
        sheet = _tidied(next(sheets), run) if len(run.returns) else ""
        path.write_text(_page(sheet, run), encoding="utf-8")


def _file_names(runs: Sequence[Run]) -> list[str]:
    # Keyed without case, which some file systems ignore.
    names: dict[str, str] = {}
    for run in runs:
        stem = name = safe_name(str(run.summary["model"]))
        copy = 1
        while name.lower() in names:
            copy += 1
            name = f"{stem}-{copy}"
        names[name.lower()] = f"tearsheet-{name}.html"
    return list(names.values())


def _job(run: Run) -> dict[str, Any]:
    # Quantstats escapes nothing, so it never sees a user's text.
    return {
        "dates": list(run.returns.index.strftime("%Y-%m-%d")),
        "returns": run.returns.fillna(0).tolist(),
        "benchmark": run.benchmark_returns.fillna(0).tolist(),
        "periods": int(run.summary["periods_per_year"]),
    }


def _tidied(html: str, run: Run) -> str:
    # With no fall at all, quantstats leaves the deepest one blank.
    html = re.sub(r"<td>Max Drawdown</td>.*", _zero_where_blank, html)
    html = re.sub(r"<td>-?(nan|inf)%?</td>", f"<td>{UNDEFINED}</td>", html)
    # A short run's annualised figures can run to more digits than a phone has room for.
    html = re.sub(r"(?<=<td>)-?\d[\d.e+]{12,}", lambda x: f"{float(x[0]):.2e}", html)
    # A dash means undefined among the metrics, but a year lost in the next table.
    metrics, rest = html.split("</table>", 1)
    metrics = metrics.replace("<td>-</td>", f"<td>{UNDEFINED}</td>")
    if math.isnan(run.summary["sharpe"]):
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


def _page(sheet: str, run: Run) -> str:
    from markupsafe import Markup

    from aita_obs.reporting.pages import bullets, lead, page, part, section

    if sheet:
        sections = [
            section("", lead(outcome(run)), bullets([*run.remarks.sentences, _METHOD])),
            section("", Markup(sheet)),
            section("Monthly returns, %", part("months", _months(run))),
        ]
    else:
        nothing = "No day could be traded, so quantstats has no returns to show."
        sections = [section("", lead(nothing))]
    subtitle = "A quantstats tearsheet of daily net returns, against buy-and-hold."
    return page(run.title, sections, subtitle=subtitle, badges=caveats(run))


def _months(run: Run) -> dict[int, list[tuple[str, str, str]]]:
    """Return the name, return and shade of each month that has days, by year."""
    gains = (1 + run.returns).groupby(run.returns.index.to_period("M")).prod() - 1
    largest = gains.abs().max() or 1
    years: dict[int, list[tuple[str, str, str]]] = {}
    for month, gain in gains.items():
        hue = "213 94 0" if gain < 0 else "0 114 178"
        shade = f"rgb({hue} / {0.06 + 0.44 * abs(gain) / largest:.2f})"
        cell = month.strftime("%b"), show(100 * gain, "+,.2f"), shade
        years.setdefault(month.year, []).append(cell)
    return years
