"""Every example of the README and the manual runs, in the order of its page.

Examples are written for real exchanges. Here each is answered by the test server, on a
clock that passes only in sleeps, and no host but loopback can be looked up.
"""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

import aita_obs as ao
from aita_obs.cli import main
from aita_obs.cli._app import COMMANDS
from aita_obs.exchange import Client
from tests.exchange.conftest import long_polls, only_loopback  # noqa: F401
from tests.exchange.server import Server

ROOT = Path(__file__).parents[1]
README, PAGES = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.S | re.M)
CODE = re.compile(
    r"^ *(\$ |>>> |aita-obs [a-z]|(python3?|pip|dask|pytest) |import \w"
    r"|from \S+ import |(\w+ = )?ao\.\w+\()",
    re.M,
)
# The README's two commands install the project, which is how CI itself starts.
SET_UP = "python3 -m venv "
PORT = re.compile(r"(?:(?<=127\.0\.0\.1:)|(?<=--port ))\d+")

every_page = pytest.mark.parametrize("page", [README, *PAGES], ids=lambda p: p.name)


def blocks_of(page):
    return [found[1:] for found in FENCE.findall(page.read_text("utf-8"))]


@pytest.fixture
def exchanges(monkeypatch):
    """Send each client that names no URL to a server that starts on first use."""
    connect = Client.__init__

    @cache
    def server():
        bars = ao.simulate(9 * 1440, start="2024-12-24")
        coins = {"ETH": ao.simulate(9 * 1440, start="2024-12-24", seed=1)}
        return stack.enter_context(
            Server(bars, "2025-01-01", trades_per_bar=120, coins=coins)
        )

    def redirected(self, *market, **options):
        if options.get("api_url") is None:
            options |= server().options
        connect(self, *market, **options)

    monkeypatch.setattr(Client, "__init__", redirected)
    with ExitStack() as stack:
        yield


@pytest.fixture
def shell():
    """Run a line. One that ends in `&` runs until the page does, on a free port."""
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": programs, "PYTHONPATH": str(ROOT)}

    @cache
    def free_port(written):
        with socket.create_server(("127.0.0.1", 0)) as holder:
            return str(holder.getsockname()[1])

    def run(line):
        line = line.replace("python run_backtest.py", "aita-obs backtest")
        words = shlex.split(PORT.sub(lambda port: free_port(port[0]), line), True)
        if words[-1:] == ["&"]:
            process = stack.enter_context(subprocess.Popen(words[:-1], env=env))
            stack.callback(process.terminate)
        elif words[:1] == ["aita-obs"]:
            # In this process, since starting Python again would triple the time.
            assert main(words[1:]) == 0, line
        elif words:
            subprocess.run(words, env=env, check=True)

    with ExitStack() as stack:
        yield run


@every_page
@pytest.mark.usefixtures("exchanges")
def test_the_examples_run(page, shell, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    text = page.read_text("utf-8")
    for language, code in blocks_of(page):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code, "utf-8")
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                if not (page == README and line.startswith(SET_UP)):
                    shell(line)
        elif f"```\n\n```text\n{code}" in text:
            # Text straight after an example quotes parts of that example's output.
            printed = capsys.readouterr().out.split()
            assert [word for word in code.split() if word not in printed] == []


@every_page
def test_no_example_hides_where_it_would_not_run(page):
    blocks = blocks_of(page)
    assert 2 * len(blocks) == page.read_text("utf-8").count("```")
    for place, (language, code) in enumerate(blocks):
        if language == "toml":
            named = re.match(r"# (\S+\.toml)\n", code)
            assert named, "Start a recipe with its file's name, as a comment."
            assert any(named[1] in later for _, later in blocks[place + 1 :])
        elif language not in ("sh", "python"):
            assert language == "text"
            assert not CODE.search(code), code


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.M)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@every_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), (path, anchor)


def test_the_readme_lists_every_page():
    assert all(f"docs/{page.name}" in README.read_text("utf-8") for page in PAGES)


def test_the_reference_names_every_public_name_and_command():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    named = set(re.findall(r"`(?:ao\.)?(\w+(?: \w+)?)[`(]", page))
    assert {*ao.__all__, *COMMANDS} <= named


def test_the_reference_gives_each_settings_default():
    page = (ROOT / "docs/reference.md").read_text("utf-8").split("## Settings")[1]
    rows = re.findall(r"^\| `(\w+)`( †)? \|(.*?)\|", page, re.M)
    written = {name: (bool(mark), cell.strip(" `")) for name, mark, cell in rows}

    def shown(value):
        if type(value) in (int, float):
            return f"{value:,g}"
        return "" if value is None else str(value).lower()

    assert written == {
        name: (rule.causal_only, shown(getattr(ao.Settings(), name)))
        for name, rule in ao.Settings.rules().items()
    }
