"""The report of a year of minutes: its size, and how soon a browser can use it."""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import aita_obs as ao

YEAR = 525_600


def seconds_to_use(page_file: Path) -> tuple[float, float]:
    """Return the time until every chart is drawn, and that to show a chosen trade."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True)
        started = time.perf_counter()
        page.goto(page_file.as_uri())
        page.wait_for_selector("body[data-ready]")
        ready = time.perf_counter()
        page.locator("#trades tbody tr").nth(3).dispatch_event("click")
        return ready - started, time.perf_counter() - ready


def main() -> None:
    result = ao.backtest(ao.simulate(YEAR), "EC")
    with tempfile.TemporaryDirectory() as folder:
        page_file = result.save(folder) / "report.html"
        ready, chosen = min(seconds_to_use(page_file) for _ in range(3))
        size = page_file.stat().st_size
    print(f"{YEAR:,} bars and {len(result.trades):,} trades: {size / 1e6:.1f} MB")
    print(f"Every chart drawn after {ready:.2f} s; a chosen trade after {chosen:.2f} s")


if __name__ == "__main__":
    main()
