"""Quantstats tearsheets that agree with the summary and carry its caveats."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from markupsafe import escape

from aita_obs.reporting._folder import safe_name
from aita_obs.reporting._html import page, paragraph, part, section
from aita_obs.reporting._run import Run
from aita_obs.reporting._takeaway import caveats
from aita_obs.reporting._text import UNDEFINED, printable
from aita_obs.reporting._workers import rendering

# Quantstats escapes nothing and deletes "{{...}}", so it never sees a user's text.
_TITLE = "AITA-OBS-TITLE"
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
        pages = iter(wait())
    for run, path in zip(runs, paths, strict=True):
        html = _finished(next(pages), run) if len(run.returns) else _no_days(run)
        path.write_text(html, encoding="utf-8")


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
    return {
        "title": _TITLE,
        "dates": list(run.returns.index.strftime("%Y-%m-%d")),
        "returns": run.returns.fillna(0).tolist(),
        "benchmark": run.benchmark_returns.fillna(0).tolist(),
        "periods": int(run.summary["periods_per_year"]),
    }


def _title(run: Run) -> str:
    return printable(f"{run.summary['model']} on {run.source}")


def _finished(html: str, run: Run) -> str:
    html = re.sub(
        r'<link rel="shortcut icon"[^>]*>', '<link rel="icon" href="data:,">', html
    )
    html = html.replace(' onload="save()"', "")
    html = re.sub(r"<\?xml.*?(?=<svg)|<metadata>.*?</metadata>", "", html, flags=re.S)
    # With no fall at all, quantstats leaves the deepest one blank.
    html = re.sub(r"<td>Max Drawdown</td>.*", _zero_where_blank, html)
    html = re.sub(r"<td>-?(nan|inf)%?</td>", f"<td>{UNDEFINED}</td>", html)
    # A dash means undefined among the metrics, but a year lost in the next table.
    metrics, rest = html.split("</table>", 1)
    metrics = metrics.replace("<td>-</td>", f"<td>{UNDEFINED}</td>")
    if math.isnan(run.summary["sharpe"]):
        # Returns on an account with nothing left are no basis for one.
        last_cell = r"(<td>Sharpe</td>.*<td>)[^<]*(</td></tr>)"
        metrics = re.sub(last_cell, rf"\g<1>{UNDEFINED}\2", metrics)
    # The date under it is the last one under water, whether or not equity recovered.
    rest = rest.replace("<th>Recovered</th>", "<th>Last day</th>")
    # Few fonts have the small per cent sign after "CAGR".
    html = f"{metrics}</table>{rest}".replace("\N{SMALL PERCENT SIGN}", "")
    html = html.replace("<title>", f"<title>{_TITLE}: ", 1)
    notes = part(
        "tearsheet_notes", caveats(run).values(), [run.charged, *run.notes, _METHOD]
    )
    head, body = html.split("</h4>", 1)
    return f"{head.replace(_TITLE, escape(_title(run)))}</h4>{notes}{body}"


def _zero_where_blank(row: re.Match[str]) -> str:
    return re.sub(r"<td>(-|nan)?%?</td>", "<td>0.0%</td>", row[0])


def _no_days(run: Run) -> str:
    nothing = paragraph("No day could be traded, so quantstats has no returns to show.")
    return page(_title(run), [section("", nothing)], badges=caveats(run))
