import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from aita_obs import reporting
from aita_obs.reporting import print_table, show
from aita_obs.research import Result
from tests.reporting.runs import make_run


def row(text, label):
    line = next(line for line in text.splitlines() if line.startswith(label))
    return line.removeprefix(label).split()


def test_gross_stands_beside_net_and_both_benchmarks():
    figures = {"gross_profit": 30, "net_profit": -150, "buy_hold_profit": 75}
    run = make_run(summary=figures | {"edge_bps": 1.5, "edge_se_bps": 0.25})
    run.curves["stake_benchmark"] = np.r_[1200.0, np.full(2999, 1515.0)]
    text = run.text()
    assert row(text, "Profit") == ["+30.00", "-150.00", "+75.00", "+15.00"]
    assert row(text, "Return, %") == ["+2.00", "-10.00", "+5.00", "+1.00"]
    assert row(text, "Max drawdown, %")[3] == "20.00"  # from the cash, 1,500, to 1,200
    assert row(text, "Mean trade, bps") == ["+1.50", "-14.50"]
    assert row(text, "Its standard error")[0] == "0.25"
    assert row(text, "Profit factor, net")[-4:] == ["Periods", "per", "year", "365"]


def test_small_cash_keeps_its_digits():
    run = make_run(cash=0.05, summary={"net_profit": -0.00123})
    assert row(run.text(), "Profit")[1] == "-0.0012300"


@pytest.mark.parametrize("render", [Result.text, Result.html])
def test_caveats_appear_when_they_apply_and_only_then(render):
    words = ["simulated", "uses the future", "unreliable"]
    flagged = make_run(simulated=True, summary={"uses_future": True})
    assert all(word in render(flagged) for word in words)
    plain = render(make_run(200, "D"))
    assert not any(word in plain for word in [*words, "not verified"])
    assert "spread not included" in plain
    assert "2 bad bars" in plain
    assert "not verified" in render(make_run(summary={"uses_future": None}))


def test_undefined_figures_read_n_a():
    text = make_run(every=0).text()
    assert row(text, "Win rate, net") == ["n/a", "Sharpe", "n/a"]
    assert "nan" not in text


@pytest.mark.parametrize("width", [50, 60, 80])
def test_huge_figures_fit_and_are_never_cut(width):
    figures = {"annual_return_pct": 1e200, "net_profit": -98765432.1}
    console = Console(file=io.StringIO(), width=width)
    make_run(summary=figures, source="x" * 200).print(console)
    text = console.file.getvalue()
    assert max(map(len, text.splitlines())) <= width
    assert "1.00e+200%" in text
    assert "…" not in text


def test_names_are_not_markup_or_escape_codes():
    name = "[/bold] :smile: <b>"
    run = make_run(summary={"model": name}, notes=["[red]x\x1b[2J"])
    assert name in run.text()
    assert "[red]x [2J" in run.text()
    assert "&lt;b&gt;" in run.html()
    console = Console(file=io.StringIO())
    print_table(pd.DataFrame({"[/a]": ["[/b]"]}, index=["[/c]"]), console)
    assert all(f"[/{letter}]" in console.file.getvalue() for letter in "abc")


def test_an_ascii_terminal_still_gets_the_table():
    file = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    make_run(source="€.csv").print(Console(file=file))
    assert b"EC on ?.csv" in file.buffer.getvalue()


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (-0.001, "+.2f", "0.00"),
        (np.int64(1200), "", "1,200"),
        (np.inf, "", "n/a"),
        (pd.NaT, "", "n/a"),
        (np.True_, "", "yes"),
        (pd.Timestamp("2024-01-02 03:00"), "", "2024-01-02 03:00"),
        (pd.Timestamp("2024-01-02 03:00:00.1"), "", "2024-01-02 03:00:00.1"),
    ],
)
def test_show(value, spec, text):
    assert show(value, spec) == text


def test_every_export_exists():
    assert all(getattr(reporting, name) for name in reporting.__all__)


def test_libraries_load_only_when_used():
    script = """
import sys
from aita_obs.reporting import check_output, output_folder, prepare_tearsheets
assert "pandas" not in sys.modules
from aita_obs.reporting import Reportable, to_json
assert not {"matplotlib", "plotly", "quantstats"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
