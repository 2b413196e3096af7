"""Every kind of report, opened in a real browser, wide and narrow."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import aita_obs as ao
from aita_obs.reporting._comparison import runs_page

# Chart labels that cover one another or leave their chart, and sideways scrolling.
FAULTS = """() => {
  const faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("page too wide");
  for (const chart of document.querySelectorAll("[role=img] > svg")) {
    const frame = chart.getBoundingClientRect();
    const labels = [...chart.querySelectorAll("text")]
      .map(text => [text.textContent, text.getBoundingClientRect()]);
    labels.forEach(([name, a], place) => {
      if (a.width && (a.left < frame.left - 2 || a.right > frame.right + 2))
        faults.push(`${name} is cut off`);
      for (const [other, b] of labels.slice(0, place))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > a.height / 3)
          faults.push(`${name} covers ${other}`);
    });
  }
  return faults;
}"""


def test_reports_fit_the_screen_and_ask_the_network_for_nothing(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no chromium on PATH")
    simulated = ao.simulation(4000)
    market = simulated.bars
    scores = {f"score {n}": market.volume.rolling(n).mean() for n in range(1, 14)}
    comparison = ao.compare(market, scores)
    results = {
        "backtest": ao.backtest(market),
        "sweep": ao.sweep(market, percentile=[90, 95], hold_bars=[1, 2, 3]),
        "audit": ao.audit(market),
        "lob": ao.study_lob(market, ["EC", "K-Means"]),
        "etp": ao.study_etp(
            {"a": market, "b": simulated.other}, classifiers="LR", n=500
        ),
    }
    for name, result in results.items():
        result.save(tmp_path / name)
    # The page alone: thirteen tearsheets would add nothing but time.
    (tmp_path / "compare.html").write_text(runs_page(comparison.runs), encoding="utf-8")

    faults, charts = {}, 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            offline=True
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for path in sorted(tmp_path.rglob("*.html")):
            for width in (1200, 390):
                page.set_viewport_size({"width": width, "height": 900})
                page.goto(path.as_uri())
                charts += page.locator("[role=img] > svg").count()
                if found := page.evaluate(FAULTS):
                    faults[str(path.relative_to(tmp_path)), width] = found[:5]
    assert charts > 50
    assert not faults
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
