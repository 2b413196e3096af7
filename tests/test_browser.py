"""Every kind of report, opened and used in a real browser, wide and narrow."""

import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import aita_obs as ao
from aita_obs.reporting.pages import _charts, render_page
from aita_obs.reporting.tearsheets._page import writing_tearsheets
from aita_obs.research.backtesting import tearsheet
from tests.reporting.runs import with_returns

LONG = "an_experimental_anomaly_score_with_tuned_parameters_version_"
MARKUP = '</script><b id="x">成交量</b>%{y}&amp;'
WIDTHS = (1200, 390)
LOOK = Path(__file__).with_name("browser.js").read_text(encoding="utf-8")
TRACES = "plot => plot.data"
RANGES = "plots => plots.map(plot => plot.layout.xaxis.range)"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tab(browser):
    # The reader's own zone must not move the times that a page shows.
    return browser.new_page(offline=True, timezone_id="Asia/Tokyo")


@pytest.fixture
def visit(tab):
    """Open a file. The test fails if the page asks for anything, or raises an error."""
    faults = []

    def on_request(request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            faults.append(f"asks for {request.url}")

    def on_error(error):
        faults.append(error.stack)

    def visit(path, width=WIDTHS[0]):
        tab.set_viewport_size({"width": width, "height": 850})
        tab.goto(path.as_uri())
        if tab.locator("#chart-data").count():
            tab.wait_for_selector("body[data-ready]")
        return tab

    visit.faults = faults
    tab.on("request", on_request)
    tab.on("pageerror", on_error)
    yield visit
    tab.remove_listener("request", on_request)
    tab.remove_listener("pageerror", on_error)
    assert not faults


def page_alone(result, folder):
    """Write the page without its tearsheets, which would add nothing but time."""
    folder.mkdir(exist_ok=True)
    (folder / "report.html").write_text(render_page(result.document()), "utf-8")
    return folder / "report.html"


@pytest.fixture(scope="module")
def reports(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    simulated = ao.simulation(3000)
    market = simulated.bars
    scores = {f"{LONG}{n}": market.volume.rolling(n).mean() for n in range(1, 13)}
    two = {MARKUP: market.volume.rolling(20).mean(), "plain": market.volume}
    instruments = {f"{LONG}a": market, MARKUP: simulated.other}
    results = {
        "backtest": ao.backtest(market),
        "two": ao.compare(market, two),
        "sweep": ao.sweep(market, two, hold_bars=range(1, 8)),
        "audit": ao.audit(market),
        "forecast": ao.forecast(market, "NR", "LR", n=500),
        "lob": ao.study_lob(market, ["EC", "K-Means"]),
        "etp": ao.study_etp(instruments, classifiers="LR", n=500),
    }
    for name, result in results.items():
        result.save(folder / name)
    page_alone(ao.compare(market, scores | {MARKUP: two[MARKUP]}), folder / "compare")
    coins = ao.simulate_universe(3, 1500)
    coins = ao.universe(
        dict(zip([f"{LONG}a", MARKUP, "c"], coins.values(), strict=True))
    )
    trend = np.sign(market.close.diff(200)).fillna(0) / 2
    others = {
        "universe": ao.backtest(coins, entry="limit", percentile=99),
        "pair": ao.backtest(ao.pair(market, simulated.other), percentile=99),
        "veto": ao.backtest(market, ao.positions(trend, veto="EC"), percentile=99),
        "alerts": ao.alert_report(market, ao.alerts(market, "EC", per_day=5)),
    }
    for name, result in others.items():
        page_alone(result, folder / name)
    # Only a long run has every chart of the tearsheet.
    (folder / "years").mkdir()
    days = np.random.default_rng(0).normal(0, 0.02, (2, 800))
    sheet = replace(tearsheet(with_returns(*days, LONG)), title=f"{LONG}{LONG}.csv")
    with writing_tearsheets([sheet], folder / "years"):
        pass
    return folder


# A phone is the harder case, and the pages share their parts, so a few are seen wide.
WIDE_TOO = ["backtest", "years", "compare", "universe", "sweep"]
NARROW = ["audit", "forecast", "lob", "etp", "pair", "veto", "alerts"]


@pytest.mark.parametrize("name", [*WIDE_TOO, *NARROW])
def test_reports_can_be_read_and_names_stay_text(reports, visit, name):
    widths = WIDTHS if name in WIDE_TOO else WIDTHS[1:]
    for path in (reports / name).glob("*.html"):
        page = visit(path, widths[0])
        for width in widths:
            page.set_viewport_size({"width": width, "height": 850})
            assert not page.evaluate(LOOK), (path.name, width)
            assert page.locator("svg text:visible").count() > 5
        assert not page.locator("#x, svg tspan[style*=bold]").count()


def chart_of(words):
    return f'<div class="chart"><svg viewBox="0 0 360 60" font-size="12">{words}</svg>'


@pytest.mark.parametrize(
    ("addition", "fault"),
    [
        ('<p style="width:500px">x</p>', "the page is too wide"),
        (f'<div class="scroll"><table><td>{"9" * 70}</table></div>', "table is cut"),
        ('<p style="font-size:9px">small</p>', "small is too small"),
        (chart_of('<text y="20" font-size="9">small</text>'), "small is too small"),
        (chart_of('<text x="350" y="20">right</text>'), "right is cut off"),
        (chart_of('<text x="9" y="2">top</text>'), "top is cut off"),
        (chart_of('<text y="20">one</text><text y="24">two</text>'), "two covers one"),
        ("<style>header { height: 900px }</style>", "not on the first screen"),
        # The browser is offline, and the file does not exist.
        ('<img src="logo.png">', "asks for file:"),
        ("<script>missing()</script>", "missing is not defined"),
    ],
)
def test_each_kind_of_fault_is_seen(reports, visit, tmp_path, addition, fault):
    html = (reports / "backtest" / "tearsheet-EC.html").read_text(encoding="utf-8")
    path = tmp_path / "spoilt.html"
    path.write_text(html.replace("</main>", f"{addition}</main>"), encoding="utf-8")
    (seen,) = {*visit(path, 390).evaluate(LOOK), *visit.faults}
    visit.faults.clear()
    assert fault in seen


def traces(plot):
    return {trace["name"]: trace for trace in plot.evaluate(TRACES)}


def by_time(trace, column="y"):
    return pd.Series(trace[column], pd.to_datetime(trace["x"], utc=True), float)


def column(table, place):
    return table.locator(f"tbody tr > :nth-child({place + 1})").all_text_contents()


@pytest.mark.parametrize("width", WIDTHS)
def test_a_comparisons_links_tables_and_curves(reports, visit, width):
    folder = reports / "two"
    page = visit(folder / "report.html", width)
    for address in page.locator("a").evaluate_all("all => all.map(a => a.href)"):
        parts = urlparse(address)
        assert Path(unquote(parts.path)).exists()
        assert not parts.fragment or page.locator(f"#{parts.fragment}").count() == 1
    linked = {*page.locator("nav:has-text('Files') a").all_text_contents()}
    assert linked == {path.name for path in folder.iterdir()} - {"report.html"}
    page.get_by_role("link", name="Overlap between signals").click()
    assert page.locator("#overlap-between-signals h2").bounding_box()["y"] < 850

    summary = pd.read_csv(folder / "summary.csv", index_col="model")
    overlap = column(page.locator("table", has_text="Overlap, %"), 0)
    assert [name[3:] for name in overlap] == [*summary.index, "largest moves"]
    ranking = page.locator("table:visible", has_text="Net profit").first
    expected = list(summary["net_profit"].sort_values().index)
    for order in (expected, expected[::-1]):
        ranking.get_by_role("button", name="Net profit").click()
        assert [x for x in column(ranking, 0) if not x.startswith("(")] == order

    equity = page.locator("#equity")
    equity.get_by_role("button", name="largest moves").first.click()
    equity.get_by_role("button", name="Buy-and-hold").click()
    curves = pd.read_csv(folder / "equity.csv", index_col=["model", "time"])
    plots = equity.locator(".plot").all()
    for plot, name in zip(plots, ("gross_equity", "equity"), strict=True):
        ends = [trace["y"][-1] for trace in plot.evaluate(TRACES)]
        last = curves[name].groupby("model", sort=False).last()
        assert ends == pytest.approx(list(last), rel=1e-7)

    page.locator("a:visible", has_text=MARKUP).first.click()
    assert page.locator("h1").text_content().startswith(MARKUP)
    assert "成交量" in unquote(page.url)
    page.get_by_role("link", name="Back to the report").click()
    assert page.url == (folder / "report.html").as_uri()


def test_thirteen_curves_differ_without_colour_and_any_two_can_be_shown(reports, visit):
    equity = visit(reports / "compare" / "report.html").locator("#equity")
    plot = equity.locator(".plot").first
    drawn = [x for x in plot.evaluate(TRACES) if "markers" in x["mode"]]
    assert len({trace["marker"]["symbol"] for trace in drawn}) == 13
    equity.get_by_role("button", name="Hide all").first.click()
    for name in (f"{LONG}3", f"{LONG}7"):
        equity.get_by_role("button", name=name).first.click()
    assert set(traces(plot)) == {f"{LONG}3", f"{LONG}7"}


@pytest.mark.parametrize("width", WIDTHS)
def test_from_an_anomaly_to_its_trade_as_the_files_give_it(reports, visit, width):
    folder = reports / "backtest"
    read = {
        name: pd.read_csv(folder / f"{name}.csv", parse_dates=[0], index_col=0)
        for name in ("anomalies", "trades", "signals", "equity")
    }
    page = visit(folder / "report.html", width)
    anomalies = page.locator("#anomalies")
    # Sorting first shows that a row keeps its own close-up.
    anomalies.get_by_role("button", name="Its trade").click()
    row = anomalies.locator("tbody tr").first
    row.locator("th").click()
    time = pd.Timestamp(row.locator("th").text_content(), tz="UTC")
    entry = time + pd.Timedelta(minutes=1)
    trade = read["trades"].loc[entry]
    caption = anomalies.locator(".chosen").text_content()
    assert read["anomalies"]["reason"][time] in caption
    assert f"{trade['return_bps']:+.2f} bps" in caption

    price, score, _ = anomalies.locator(".plot").all()
    drawn = traces(price)
    side = "Long entry" if trade["side"] > 0 else "Short entry"
    assert by_time(drawn[side])[entry] == pytest.approx(trade["entry_price"], rel=1e-14)
    left = by_time(drawn["Exit"])[pd.Timestamp(trade["exit_time"])]
    assert left == pytest.approx(trade["exit_price"], rel=1e-14)
    around = read["signals"].loc[time - pd.Timedelta("40min") :][:81]
    closes = by_time(drawn["Price"], "close")
    assert list(closes.index) == list(around.index)
    np.testing.assert_allclose(closes, around["close"], rtol=1e-7)
    scores = by_time(traces(score)["Score"])[around.index]
    np.testing.assert_allclose(scores, around["normalised"], rtol=1e-7)

    # A drag across one chart zooms all four, and the pointer then reads exact values.
    plots = page.locator("#equity-price-and-score .plot")
    whole = plots.evaluate_all(RANGES)[0]
    plots.first.scroll_into_view_if_needed()
    box = plots.first.bounding_box()
    x, y = box["x"] + 0.7 * box["width"], box["y"] + 100
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 25, y, steps=3)
    page.mouse.up()
    last = plots.last.element_handle()
    page.wait_for_function(f"x => x.layout.xaxis.range[0] > '{whole[0]}'", arg=last)
    (zoomed,) = {tuple(ends) for ends in plots.evaluate_all(RANGES)}
    assert whole[0] < zoomed[0] < zoomed[1] < whole[1]
    page.mouse.move(x, y)
    label = plots.first.locator(".hoverlayer")
    at = pd.Timestamp(label.locator(".legendtitletext").text_content(), tz="UTC")
    shown = label.locator(".legendtext", has_text="Net").text_content()
    value = float(shown.split(":")[1].replace(",", ""))
    assert value == pytest.approx(read["equity"]["equity"][at], abs=0.001)
    tools = page.locator("#equity-price-and-score .tools")
    tools.get_by_role("button", name="Earlier").click()
    assert plots.evaluate_all(RANGES)[3][1] < zoomed[1]
    tools.get_by_role("button", name="Reset").click()
    assert plots.evaluate_all(RANGES) == [whole] * 4


def test_the_dates_of_a_charts_panels_line_up(reports, visit):
    plots = visit(reports / "backtest" / "report.html").locator("#anomalies .plot")
    lefts = [x.bounding_box()["x"] for x in plots.locator(".nsewdrag").all()]
    assert lefts == [lefts[0]] * 3


def test_a_thinned_page_says_so_and_keeps_close_ups_whole(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(_charts, "MOST_VALUES", 1)
    market = ao.load(ao.simulate(20_000), timezone="America/New_York")
    result = ao.backtest(market, percentile=99.9)
    page = visit(page_alone(result, tmp_path))
    assert "holds only the highest" in page.locator("figcaption").first.text_content()
    net = traces(page.locator(".plot").first)["Net"]["y"]
    assert len(net) < 500
    assert min(net) == pytest.approx(result.equity.min(), rel=1e-7)

    time = result.anomalies.set_index("time")["normalised"].idxmax()
    around = market["close"][time - pd.Timedelta("40min") :][:81]
    candles = traces(page.locator("#anomalies .plot").first)["Price"]
    np.testing.assert_allclose(candles["close"], around, rtol=1e-7)
    local = time.tz_convert("America/New_York")
    assert candles["x"][40].startswith(f"{local:%Y-%m-%dT%H:%M}")
    assert f"{local:%Y-%m-%d %H:%M}" in page.locator(".chosen").first.text_content()


def test_each_row_of_a_universe_shows_its_own_instrument(reports, visit):
    page = visit(reports / "universe" / "report.html")
    for section in ("#each-instrument", "#trades"):
        holder = page.locator(section)
        for name in (MARKUP, f"{LONG}a"):
            holder.locator("tbody tr", has_text=name).first.locator("th").click()
            assert holder.locator("h4").first.text_content().startswith(f"{name}: ")
            assert name in holder.locator(".chosen").text_content()
