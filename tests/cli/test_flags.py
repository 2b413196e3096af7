"""Reading the words of every command."""

from pathlib import Path

import pytest

from aita_obs import InputError
from aita_obs.cli import main
from aita_obs.cli._app import COMMANDS, module_of
from aita_obs.cli._flags import parse, spelt
from aita_obs.cli._job import Job

A, B, C = map(Path, "abc")
HYPHENED = [Path("-a"), Path("--b")]
FOR_FILES = [
    (command, name)
    for command in COMMANDS
    for name, flag in module_of(command).FLAGS.items()
    if flag.kind == list[Path] and not flag.positional
]


def parsed(command, line):
    return parse(command, "", module_of(command).FLAGS, line.split())


@pytest.mark.parametrize(("command", "name"), FOR_FILES)
def test_a_flag_for_files_takes_what_a_wildcard_makes(command, name):
    flag, argument = spelt(name), "market" * (command == "learn")
    found = parsed(command, f"{argument} {flag} a b --interval 1m {flag} c")
    assert (found[name], found["interval"]) == ([A, B, C], "1m")


@pytest.mark.parametrize(
    ("command", "name"),
    [each for each in FOR_FILES if "strategy" in module_of(each[0]).FLAGS],
)
def test_a_recipes_files_are_beside_it_and_hashed_unless_they_make_the_bars(
    command, name, tmp_path
):
    (tmp_path / "a").write_text("1")
    (recipe := tmp_path / "r.toml").write_text(f"{name} = 'a'")
    saved = Job.of({"strategy": recipe}, module_of(command).FLAGS).recipe
    assert saved[name] == [tmp_path / "a"]
    assert ("sha256" in saved) == (name not in ("data", "book", "trades", "funding"))


def test_a_studys_pair_is_two_names_and_no_file(tmp_path):
    (recipe := tmp_path / "r.toml").write_text("data = 'a'")
    options = parsed("study etp", f"--pair A,B --strategy {recipe}")
    job = Job.of(options, module_of("study etp").FLAGS)
    assert job.recipe == {"data": [tmp_path / "a"], "pair": ["A,B"]}


@pytest.mark.parametrize(
    ("command", "line", "expected"),
    [
        ("simulate", "--ticks 3600 --out a", {"ticks": 3600, "out": A}),
        (
            "fetch",
            "okx --trades X Y",
            {"exchange": "okx", "symbols": ["X", "Y"], "trades": True},
        ),
        (
            "live",
            "okx X --model EC Y",
            {"exchange": "okx", "symbols": ["X", "Y"], "model": ["EC"]},
        ),
        ("learn", "a --events b c", {"markets": [A], "events": [B, C]}),
        (
            "inspect",
            "a --json b --book c",
            {"files": [A, B], "book": [C], "json": True},
        ),
        ("inspect", "--book c -- -a --b", {"files": HYPHENED, "book": [C]}),
        ("inspect", "-- -a --b", {"files": HYPHENED}),
        ("backtest", "--json --", {"json": True}),
        ("sweep", "--maker-fee-bps -1,0", {"maker_fee_bps": "-1,0"}),
        ("backtest", "--timezone -05:00 --jobs -1", {"timezone": "-05:00", "jobs": -1}),
        ("backtest", "--hold=3.0 --no-tune", {"hold_bars": 3, "tune": False}),
        ("backtest", "--fee-bps 0", {"fee_bps": 0}),
    ],
)
def test_each_word_goes_to_its_flag(command, line, expected):
    assert parsed(command, line) == expected


@pytest.mark.parametrize(
    ("command", "line", "message"),
    [
        ("backtest", "--fee 1", "no flag --fee"),
        ("backtest", "--percentil 90", "there is --percentile"),
        ("backtest", "--model EC KNN", "'KNN' follows no flag"),
        ("backtest", "--data --json", "No file follows --data"),
        ("backtest", "--hold 1.5", "--hold-bars must be a whole number"),
        ("audit", "--trials -1", "at least 0"),
        ("simulate", "--correlation 0.5", "--correlation needs --instruments"),
        ("fetch", "okx", "required: SYMBOLS"),
    ],
)
def test_a_mistake_is_named(command, line, message):
    with pytest.raises(InputError, match=message):
        parsed(command, line)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_lists_each_command_and_its_flags(command, capsys):
    assert main(["--help"]) == 0
    assert f"  {command}  " in capsys.readouterr().out
    assert main([*command.split(), "--help"]) == 0
    printed = capsys.readouterr().out
    for name, flag in module_of(command).FLAGS.items():
        spellings = flag.spellings or [name.upper() if flag.positional else spelt(name)]
        assert all(spelling in printed for spelling in spellings)


def test_an_unknown_command_gets_the_nearest(capsys):
    assert main(["backtst"]) == 2
    assert "Did you mean backtest?" in capsys.readouterr().err


def test_a_tilde_after_an_equals_sign_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    found = parsed("backtest", "--data=~/a --strategy=~/b --out=~/c")
    home = {"data": [tmp_path / A], "strategy": tmp_path / B, "out": tmp_path / C}
    assert found == home


def test_learn_says_where_its_markets_go(capsys):
    assert main(["learn", "--events", "events.csv", "a.csv", "b.csv"]) == 2
    assert "--events takes every file that follows" in capsys.readouterr().err
