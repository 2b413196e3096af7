import re

import numpy as np
import pytest

from aita_obs.reporting.tearsheets import _page
from aita_obs.research.backtesting import tearsheet
from tests.reporting.runs import with_returns

NOISE = np.random.default_rng(0).normal(size=200)
# Mean 0.001 and sample deviation 0.01, exactly.
STEADY = 0.001 + 0.01 * (NOISE[:10] - NOISE[:10].mean()) / NOISE[:10].std(ddof=1)

RUNS = {
    "weekends": (STEADY, STEADY[::-1], 365),
    "weekdays": (STEADY, STEADY[::-1], 252),
    "long": (NOISE[:140] / 100, NOISE[60:] / 100, 252),
    "late-start": ([0, 0, 0.01], [0.1, -0.1, 0.02], 365),
    "idle": ([0, 0, 0], [0.1, -0.1, 0.02], 365),
    "doubling": ([0.1, 1.5, 0.2], [0.01, 0.02, 0.03], 365),
    "sinking": ([-0.1, -0.2, -0.5], [0.01, 0.02, 0.03], 365),
    "both-lose": ([-0.1, -0.2], [-0.01, -0.02], 365),
    "ruined": ([0.1, -1.2, 0], [0, 0, 0], 365),
    "one-day": ([-0.01], [0.02], 365),
    "no-day": ([], [], 365),
}


def writing_tearsheets(runs, folder):
    return _page.writing_tearsheets(list(map(tearsheet, runs)), folder)


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    runs = [with_returns(*given[:2], name, given[2]) for name, given in RUNS.items()]
    with writing_tearsheets(runs, tmp_path_factory.mktemp("sheets")) as paths:
        assert not any(path.exists() for path in paths)
    pages = [path.read_text(encoding="utf-8") for path in paths]
    return dict(zip(RUNS, pages, strict=True))


def metric(html, name):
    """The row's cells: buy-and-hold, if it is shown, and then the strategy."""
    row = re.search(rf"<tr><td>{name}</td>(.*)</tr>", html)[1]
    cells = re.findall("<td>(.*?)%?</td>", row)
    return [cell if cell == "n/a" else float(cell) for cell in cells]


@pytest.mark.parametrize("name", [name for name in RUNS if name != "no-day"])
def test_return_and_drawdown_equal_plain_arithmetic(sheets, name):
    equity = np.cumprod(np.r_[1, 1 + np.array(RUNS[name][0])])
    fall = (equity / np.maximum.accumulate(equity) - 1).min()
    shown = [
        metric(sheets[name], row)[-1] for row in ("Cumulative Return", "Max Drawdown")
    ]
    assert shown == pytest.approx([100 * (equity[-1] - 1), 100 * fall], abs=0.0051)


def test_sharpe_uses_and_shows_the_markets_year(sheets):
    assert metric(sheets["weekends"], "Sharpe")[-1] == 1.91  # 0.1 * sqrt(365)
    assert "Periods/Year: 365" in sheets["weekends"]
    assert metric(sheets["weekdays"], "Sharpe")[-1] == 1.59  # 0.1 * sqrt(252)
    assert "Periods/Year: 252" in sheets["weekdays"]


def test_days_before_the_first_trade_count_for_the_benchmark(sheets):
    assert metric(sheets["late-start"], "Cumulative Return") == [0.98, 1.0]


def test_the_recovery_factor_has_the_sign_of_the_return(sheets):
    assert metric(sheets["sinking"], "Recovery Factor")[-1] == -1  # -64% over 64%
    assert metric(sheets["weekends"], "Recovery Factor")[-1] > 0


def test_no_return_is_given_for_longer_than_the_run(sheets):
    def periods(name):
        return re.findall(r"<td>(\d+[MY])(?: \(ann.\))?</td>", sheets[name])

    assert periods("weekends") == []
    assert periods("long") == ["3M", "6M"]  # 140 weekdays are six and a half months.


def test_a_huge_figure_is_shortened(sheets):
    assert metric(sheets["doubling"], "CAGR")[-1] == float(
        f"{100 * 3.3 ** (365 / 3):.2e}"
    )


@pytest.mark.parametrize("name", ["idle", "late-start", "doubling"])
def test_equity_that_never_falls_has_an_empty_drawdown_table(sheets, name):
    assert "<td>" not in sheets[name].split("Worst 10 Drawdowns")[1]


def test_an_account_always_under_water_lists_its_drawdown(sheets):
    assert "<td>2024-01-01</td>" in sheets["sinking"].split("Worst 10 Drawdowns")[1]
    assert metric(sheets["sinking"], "Risk of Ruin") == [0, 100]


@pytest.mark.parametrize("name", ["idle", "one-day"])
def test_an_undefined_sharpe_reads_n_a(sheets, name):
    assert metric(sheets[name], "Sharpe") == ["n/a"]


def test_rolling_charts_and_reliability_need_a_long_run(sheets):
    assert "Rolling Sharpe" in sheets["long"]
    assert "unreliable" not in sheets["long"]
    assert "Rolling Sharpe" not in sheets["weekends"]
    assert "No day could be traded" in sheets["no-day"]


def test_names_that_collide_get_a_file_each(tmp_path):
    runs = [with_returns([], [], name) for name in ("a/b", "A:B", "a-b-2")]
    with writing_tearsheets(runs, tmp_path):
        pass
    assert len({path.name.lower() for path in tmp_path.iterdir()}) == 3


def test_an_interrupt_writes_nothing(tmp_path):
    run = with_returns([], [], "EC")
    with pytest.raises(KeyboardInterrupt), writing_tearsheets([run], tmp_path):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_months_compound_their_days_and_others_are_left_out(sheets):
    months = re.findall(r"<small>(\w+)</small>([^<]+)", sheets["doubling"])
    assert months == [("Jan", "+230.00")]  # 1.1 * 2.5 * 1.2


def test_each_years_name_stands_under_its_own_bar(tmp_path):
    days = np.r_[np.full(366, 0.002), np.full(10, -0.01)]
    with writing_tearsheets([with_returns(days, 0 * days, "EC")], tmp_path) as (path,):
        pass
    html = path.read_text(encoding="utf-8")
    chart = re.search(r'aria-label="EOY Returns.*?</svg>', html, re.S)[0]
    bars = re.findall(r'd="M ([\d.]+) [\d.]+ ([\d.]+) [^"]*z\s*" clip-path', chart)
    years = re.findall(r'x="([\d.]+)"[^>]*>(20\d\d)<', chart)
    assert [year for _, year in years] == ["2024", "2025"]
    for (left, right), (x, _) in zip(bars, years, strict=True):
        assert float(left) < float(x) < float(right)


def test_a_log_scale_is_shown_only_where_it_differs(sheets):
    assert "Log Scaled" in sheets["doubling"]
    assert "Log Scaled" not in sheets["long"]


def test_trading_on_below_zero_has_no_sharpe_in_the_tearsheet_either(tmp_path):
    figures = {"sharpe": np.nan}
    run = with_returns([-0.5, -1.4, 1], [0.1, -0.1, 0.02], "EC", summary=figures)
    run.curves["equity"] = -600.0
    with writing_tearsheets([run], tmp_path) as (path,):
        pass
    html = path.read_text(encoding="utf-8")
    # The benchmark keeps its own: 0.00667 / 0.10066 * sqrt(365).
    assert metric(html, "Sharpe") == [1.27, "n/a"]
    assert "Equity reached zero or less" in html


def test_a_loss_is_no_multiple_of_buy_and_holds_loss(sheets):
    def multiplier(name):
        years = sheets[name].split("<th>Multiplier</th>")[1]
        return re.findall("<td>(.*?)</td>", years)[3]

    assert multiplier("both-lose") == "n/a"
    assert float(multiplier("doubling")) == pytest.approx(2.3 / 0.061106, abs=0.01)
