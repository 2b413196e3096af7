import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.core import InputError
from aita_obs.reporting import check_output, output_folder, safe_name


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["default", "absent", "empty", "here", "link"])
def out(request):
    if request.param in ("empty", "link"):
        Path("empty").mkdir()
    if request.param == "link":
        Path("link").symlink_to("empty")
    special = {"default": None, "here": Path(), "absent": Path("a/b")}
    return special.get(request.param, Path(request.param))


def write(out, text="", error=None):
    with output_folder(out, "EC") as output:
        (output.staging / "one").write_text(text)
        (output.staging / "two").write_text(text)
        assert not (output.path / "one").exists()
        if error:
            raise error
    return output.path


def leftovers():
    return [p for p in Path().rglob("*") if p.is_file() or p.name.startswith(".")]


def test_files_appear_only_on_success(out):
    assert sorted(path.name for path in write(out).iterdir()) == ["one", "two"]
    assert len(leftovers()) == 2


def test_an_interrupted_run_leaves_nothing(out):
    with pytest.raises(KeyboardInterrupt):
        write(out, error=KeyboardInterrupt())
    assert not leftovers()


def test_a_full_disk_is_explained(out):
    with pytest.raises(InputError, match=r"No space left.*has room"):
        write(out, error=OSError(errno.ENOSPC, "No space left"))
    assert not leftovers()


def test_an_interrupt_while_filling_a_folder_takes_the_files_back(monkeypatch):
    rename, calls = Path.rename, []

    def interrupt_the_second(path, target):
        calls.append(path)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        write(Path())
    assert not leftovers()


def test_runs_at_once_get_a_folder_each():
    texts = [str(number) for number in range(24)]
    with ThreadPoolExecutor(8) as threads:
        paths = list(threads.map(lambda text: write(None, text), texts))
    assert [(path / "one").read_text() for path in paths] == texts
    assert {path.parent for path in paths} == {Path("reports")}


def test_of_two_runs_into_one_new_folder_the_later_is_refused():
    with pytest.raises(InputError, match="not empty"), output_folder(Path("a"), ""):
        write(Path("a"), "first")
    assert [path.read_text() for path in leftovers()] == ["first", "first"]


def test_an_empty_folder_in_use_is_refused_to_others():
    with output_folder(Path(), ""), pytest.raises(InputError, match="not empty"):
        write(Path())


@pytest.mark.parametrize(
    ("target", "cause"),
    [("a", "not empty"), ("a/one", "not a folder"), ("a/one/b", "not a folder")],
)
def test_a_place_that_is_taken_is_refused_untouched(target, cause):
    write(Path("a"), "first")
    for attempt in (check_output, write):
        with pytest.raises(InputError, match=cause):
            attempt(Path(target))
    assert [path.read_text() for path in leftovers()] == ["first", "first"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("OC-SVM", "OC-SVM"),
        ("LR:POT", "LR-POT"),
        ("../../a\\b", "a-b"),
        ("<lambda>", "lambda"),
        ("€", "model"),
        ("x" * 300, "x" * 60),
    ],
)
def test_safe_name(text, name):
    assert safe_name(text) == name


@pytest.mark.parametrize("renames", [0, 1])
def test_a_run_that_was_killed_does_not_stop_the_next(renames):
    Path("a").mkdir()
    code = f"""
import os
from pathlib import Path
from aita_obs.reporting._folder import output_folder
rename, left = Path.rename, iter(range({renames}))
Path.rename = lambda *paths: os._exit(9) if next(left, None) is None else rename(*paths)
with output_folder(Path("a"), "") as output:
    for name in ("x", "y"):
        (output.staging / name).touch()
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    write(Path("a"), "second")
    assert [path.read_text() for path in leftovers()] == ["second", "second"]


def test_a_tilde_means_the_home_folder_wherever_something_is_saved(monkeypatch):
    home = Path("home").resolve()
    monkeypatch.setenv("HOME", str(home))
    market = ao.simulate(3000)
    sweep = ao.sweep(market, "EC", hold_bars=[1, 2], checkpoint="~/parts")
    assert sweep.save("~/sweep") == home / "sweep"
    events = {"time": market.index[:2], "event": "trade", "side": "buy"}
    ticks = ao.load_ticks(pd.DataFrame(events | {"price": 100.0, "size": 1.0}))
    assert ticks.save("~/ticks.parquet") == home / "ticks.parquet"
    assert (home / "parts" / "README.txt").exists()
    assert [path.name for path in Path().iterdir()] == ["home"]


def test_a_name_that_only_starts_with_a_tilde_is_an_ordinary_folder():
    saved = ao.sweep(ao.simulate(3000), "EC", hold_bars=[1, 2]).save("~draft")
    assert saved.resolve() == Path("~draft").resolve()
    assert (saved / "report.html").exists()
