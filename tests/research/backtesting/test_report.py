import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aita_obs.reporting import write_csv
from aita_obs.reporting.pages import page, paragraph, render_page, section, table
from aita_obs.research.backtesting import run_tables
from aita_obs.research.backtesting._tables import edge_by_period, edge_by_side
from tests.reporting.runs import make_run

NAME = "<script>€ − {{x}} ../$a$"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """One run, written by a script with no main guard, where the default is ASCII."""
    folder = tmp_path_factory.mktemp("run")
    script = f"""
import sys
import matplotlib as mpl
from aita_obs.reporting import prepare_tearsheets
from tests.reporting.runs import make_run

prepare_tearsheets()
before = mpl.rcParams.copy()
run = make_run(simulated=True, summary={{"model": {NAME!a}, "uses_future": True}})
run.save(sys.argv[1], {{"undefined": float("nan")}})
assert dict.__eq__(mpl.rcParams, before)
prepare_tearsheets()
"""
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-W", "error::ResourceWarning", "-c", script, folder],
        env=os.environ | ascii_only,
        cwd=Path(__file__).parents[3],
        capture_output=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    return folder


def test_a_run_writes_nine_files(written):
    assert sorted(path.name for path in written.iterdir()) == [
        "anomalies.csv",
        "equity.csv",
        "fills.csv",
        "report.html",
        "run.json",
        "signals.csv",
        "summary.csv",
        "tearsheet-script-x-a.html",
        "trades.csv",
    ]
    assert json.loads((written / "run.json").read_text())["recipe"] == {
        "undefined": None
    }


def test_the_saved_summary_gives_the_verdict(written):
    (row,) = pd.read_csv(written / "summary.csv").itertuples()
    assert row.verdict == "no edge found"
    assert 0.05 < row.p_value <= 1


@pytest.mark.parametrize("pattern", ["report.html", "tearsheet-*"])
def test_pages_are_utf8_self_contained_and_carry_the_caveats(written, pattern):
    html = next(written.glob(pattern)).read_text(encoding="utf-8")
    assert f"<h1>{NAME.replace('<', '&lt;').replace('>', '&gt;')} on bars.csv" in html
    assert NAME not in html
    markup = re.sub(r"<script.*?</script>", "", html, flags=re.S)
    assert not re.search(r"onload=|@import|src=|url\((?!#)", markup)
    assert re.findall(r'<link[^>]*href="([^"]*)"', markup) == ["data:,"]
    for words in ("simulated", "uses the future", "unreliable", "spread not included"):
        assert words in html


def test_tables_hold_the_runs_numbers_and_caveats(written):
    run = make_run()
    for name, source, column in [
        ("equity", run.curves, "equity"),
        ("signals", run.curves, "normalised"),
        ("trades", run.trades, "net_profit"),
        ("summary", pd.DataFrame([run.summary]), "sharpe"),
    ]:
        back = pd.read_csv(written / f"{name}.csv")
        np.testing.assert_allclose(back[column], source[column], rtol=1e-12)
        assert back[["simulated", "uses_future"]].all(axis=None)


def test_long_runs_of_several_models_share_one_header(tmp_path):
    runs = [make_run(70_000, every=n, summary={"model": f"m{n}"}) for n in (0, 20)]
    tables = run_tables(runs, named=True)
    for name in ("equity", "trades"):
        write_csv(tables[name], tmp_path / f"{name}.csv")
    equity = pd.read_csv(tmp_path / "equity.csv", parse_dates=["time"])
    for run, (name, rows) in zip(runs, equity.groupby("model"), strict=True):
        assert name == run.summary["model"]
        assert (rows["time"] == run.curves.index).all()
        np.testing.assert_allclose(rows["equity"], run.curves["equity"], rtol=1e-12)
    assert list(pd.read_csv(tmp_path / "trades.csv")["model"]) == ["m20"] * 3500


def never_scored():
    run = make_run(30, every=0)
    run.curves[["score", "normalised", "threshold"]] = np.nan
    return run


def ruined():
    run = make_run(every=200, summary={"ruined": True, "max_drawdown_pct": 110})
    run.curves.loc[run.curves.index[2000] :, "equity"] = -150.0
    return run


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("build", "words"),
    [
        (never_scored, "no edge to measure"),
        (lambda: make_run(30, every=40), "this run made 1"),
        (ruined, "ruined"),
        (lambda: make_run(2000, "B"), "Edge by quarter"),
        (lambda: make_run(40_000), "the best 150 and the worst 150"),
    ],
)
def test_unusual_runs_make_a_page_without_warnings(build, words):
    html = render_page(build().document()).split("<script")[0]
    assert words in html
    assert "<figure" in html
    assert not re.search(r"\bnan\b", html)


def test_edge_by_week_and_side():
    # A Sunday night, and then two trades in the next week.
    times = ["2024-01-07 23:59", "2024-01-08 00:00", "2024-01-14 12:00"]
    trades = pd.DataFrame(
        {
            "entry_time": pd.to_datetime(times, utc=True),
            "side": [-1, 1, -1],
            "return_bps": [10.0, 2.0, 6.0],
            "net_profit": [1.0, 2.0, 4.0],
        }
    )
    name, weeks = edge_by_period(trades)
    assert (name, list(weeks.index.day)) == ("week", [1, 8])
    np.testing.assert_allclose(weeks, [[1, 10, np.nan, 1], [2, 4, 2, 6]])
    assert edge_by_side(trades).loc["Short"].tolist() == pytest.approx([2, 8, 2, 5])


def test_the_toolkit_escapes_text_once_and_formats_cells():
    frame = pd.DataFrame({"<i>": [0.126, np.nan], "n": [1200, 1]}, index=["<i>", "b"])
    parts = section("<i>", paragraph("<i>"), table(frame, {"<i>": "+.2f"}), "<i>")
    html = page("<i>", [parts], subtitle="<i>", badges=["<i>"])
    assert "<i>" not in html
    assert html.count("&lt;i&gt;") == 9
    assert re.findall("<td>(.*?)</td>", html) == ["+0.13", "1,200", "n/a", "1"]
