"""Every shell and Python example of the manual runs, in the order of its page."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from aita_obs.cli import main

PAGES = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.S | re.M)


def run_line(line):
    words = shlex.split(line.replace("python run_backtest.py", "aita-obs backtest"))
    # In this process, since starting Python again would triple the time.
    return main(words[1:]) if words[0] == "aita-obs" else subprocess.call(words)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(code, names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                assert run_line(line) == 0, line


def test_every_link_leads_to_a_file_and_the_readme_lists_every_page():
    readme = PAGES[0].parents[1] / "README.md"
    for page in [readme, *PAGES]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page.name, link)
    assert all(f"docs/{page.name}" in readme.read_text("utf-8") for page in PAGES)
