"""Every kind of report, opened in a real browser, wide and narrow."""

import shutil
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import aita_obs as ao
from tests.reporting.runs import with_returns

LONG = "an_experimental_anomaly_score_with_tuned_parameters_version_"
WIDTHS = (1200, 390)
LOOK = Path(__file__).with_name("browser.js").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def visit(browser):
    """Open a file, and return the page and the faults seen in it."""
    page, requests = browser.new_page(offline=True), []
    page.on("request", lambda request: requests.append(request.url))

    def visit(path, width):
        requests.clear()
        page.set_viewport_size({"width": width, "height": 850})
        page.goto(path.as_uri())
        asked = [f"asks for {url}" for url in requests if url != path.as_uri()]
        return page, page.evaluate(LOOK) + asked

    return visit


@pytest.fixture(scope="module")
def reports(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    simulated = ao.simulation(3000)
    market = simulated.bars
    scores = {f"{LONG}{n}": market.volume.rolling(n).mean() for n in range(1, 14)}
    two = dict(list(scores.items())[:2])
    instruments = {f"{LONG}a": market, "b": simulated.other}
    results = {
        "backtest": ao.backtest(market),
        "sweep": ao.sweep(market, two, hold_bars=range(1, 8)),
        "audit": ao.audit(market),
        "forecast": ao.forecast(market, "NR", "LR", n=500),
        "lob": ao.study_lob(market, ["EC", "K-Means"]),
        "etp": ao.study_etp(instruments, classifiers="LR", n=500),
    }
    for name, result in results.items():
        result.save(folder / name)
    # The page alone: thirteen tearsheets would add nothing but time.
    (folder / "compare").mkdir()
    page = ao.compare(market, scores).view.page()
    (folder / "compare" / "report.html").write_text(page, encoding="utf-8")
    # Only a long run has every chart of the tearsheet.
    (folder / "years").mkdir()
    days = np.random.default_rng(0).normal(0, 0.02, (2, 800))
    run = replace(with_returns(*days, LONG), source=f"{LONG}{LONG}.csv")
    run.write(folder / "years", {})
    return folder


@pytest.mark.parametrize(
    "name", ["backtest", "years", "compare", "sweep", "audit", "forecast", "lob", "etp"]
)
def test_reports_can_be_read_and_ask_the_network_for_nothing(reports, visit, name):
    paths = sorted((reports / name).glob("*.html"))
    assert len(paths) == (2 if name in ("backtest", "years") else 1)
    for path in paths:
        for width in WIDTHS:
            page, faults = visit(path, width)
            assert not faults, (path.name, width)
            assert page.locator(".chart svg text:visible").count() > 5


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
    ],
)
def test_each_kind_of_fault_is_seen(reports, visit, tmp_path, addition, fault):
    html = (reports / "audit" / "report.html").read_text(encoding="utf-8")
    path = tmp_path / "spoilt.html"
    path.write_text(html.replace("</main>", f"{addition}</main>"), encoding="utf-8")
    (seen,) = set(visit(path, 390)[1])
    assert fault in seen


# Each curve's name, and the look of its line and of its markers.
CURVES = """chart => [...chart.querySelectorAll(".curve > text")].map(name => {
  const own = `.${name.parentNode.classList[1]}`;
  const marks = [...chart.querySelectorAll(`${own} use`)].map(mark => [
    document.querySelector(mark.href.baseVal).getAttribute("d"),
    getComputedStyle(mark).fill == "rgb(255, 255, 255)",
  ].join());
  const width = getComputedStyle(chart.querySelector(`${own} > path`)).strokeWidth;
  return { name: name.textContent, look: [...new Set(marks), width].join(), marks };
})"""


def confusable(curves):
    """The pairs that a reader who sees no colour at all could not tell apart."""
    return [
        (one["name"], other["name"])
        for one, other in combinations(curves, 2)
        if one["name"] == other["name"] or one["look"] == other["look"]
    ]


@pytest.mark.parametrize("width", WIDTHS)
def test_thirteen_curves_differ_without_colour(reports, visit, width):
    page, _ = visit(reports / "compare" / "report.html", width)
    figures = page.locator("figure:has(.curve)").all()
    for figure, yardsticks in zip(figures, (1, 2), strict=True):
        chart = figure.locator(".chart svg:visible")
        curves = chart.evaluate(CURVES)
        assert len(curves) == 13 + yardsticks
        assert sum(len(curve["marks"]) > 2 for curve in curves) == 13
        assert not confusable(curves)

    figure.locator(".legend span").first.hover()
    bright = "all => all.filter(name => getComputedStyle(name).opacity == 1).length"
    assert chart.locator(".curve:has(text)").evaluate_all(bright) == 1

    chart.locator(".curve use").evaluate_all("all => all.forEach(x => x.remove())")
    assert confusable(chart.evaluate(CURVES))
