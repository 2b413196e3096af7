"""Output folders that appear whole, and never over another run's."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from aita_obs.core import InputError

_REPORTS = Path("reports")
_CLAIM = ".unfinished-run"
# Where an interrupted job keeps what it can resume from.
PARTS = ".finished-parts"


@dataclass(frozen=True)
class Output:
    """Files written to `staging` appear in `path` once all are written."""

    staging: Path
    path: Path


def safe_name(text: str, *, any_script: bool = False) -> str:
    """Return `text` as part of a file name: letters, digits, "_", "-" and inner ".".

    The letters are Latin, unless `any_script` is set and file names can hold others.
    """
    others = any_script and sys.getfilesystemencoding() == "utf-8"
    name = re.sub(r"([^\w.]|\.{2,})+", "-", text, flags=0 if others else re.ASCII)
    return name.strip("-.")[:60].rstrip("-.") or "model"


def check_output(out: Path | None) -> None:
    """Raise `InputError` unless a run could write to `out`. Creates nothing."""
    folder = out or _REPORTS
    with _explained(folder):
        nearest = next(p for p in (folder, *folder.parents) if os.path.lexists(p))
        if not nearest.is_dir():
            raise InputError(
                f"Cannot write to {folder}: {nearest} is not a folder. "
                "Pass --out a new or empty folder."
            )
        if nearest == out:
            _refuse_if_used(out)
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise PermissionError(f"no permission to write in {nearest}")


@contextmanager
def output_folder(out: Path | None, label: str) -> Iterator[Output]:
    """Yield a hidden folder to write in, and publish it if the block succeeds.

    `out` must be absent or empty. Without it, the files go to a new folder under
    ./reports, named after the UTC time and `label`.
    """
    check_output(out)
    with _explained(out or _REPORTS):
        output = _claim(out) if out else _claim_new(label)
        try:
            if output.staging.parent == output.path:
                # Another run may have finished between the check and the claim.
                _refuse_if_used(output.path, but=_CLAIM)
            yield output
            _publish(output)
        except BaseException:
            # Not after success: by then the staging name may be another run's.
            shutil.rmtree(output.staging, ignore_errors=True)
            raise


def _claim(out: Path) -> Output:
    # An existing folder is filled, not replaced: it may be a mount point, a link or
    # somebody's working directory.
    hidden = _CLAIM if out.is_dir() else f"{_CLAIM}-{os.urandom(4).hex()}"
    staging = (out if hidden == _CLAIM else out.parent) / hidden
    try:
        staging.mkdir(parents=True)
    except FileExistsError:
        raise _used(out, _CLAIM) from None
    return Output(staging, out)


def _claim_new(label: str) -> Output:
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{safe_name(label)}"
    _REPORTS.mkdir(exist_ok=True)
    attempts = count(1)
    while True:
        attempt = next(attempts)
        name = stem if attempt == 1 else f"{stem}-{attempt}"
        output = Output(_REPORTS / f"{_CLAIM}-{name}", _REPORTS / name)
        # Whoever makes the staging folder owns the name, unless it is published.
        try:
            output.staging.mkdir()
        except FileExistsError:
            continue
        if not os.path.lexists(output.path):
            return output
        output.staging.rmdir()


def _publish(output: Output) -> None:
    if output.staging.parent != output.path:
        try:
            # Renaming a folder is atomic, and fails on one that holds files.
            output.staging.rename(output.path)
        except OSError:
            check_output(output.path)
            raise
        return
    _refuse_if_used(output.path, but=_CLAIM)
    names = [entry.name for entry in output.staging.iterdir()]
    try:
        for name in names:
            (output.staging / name).rename(output.path / name)
    except BaseException:
        for name in names:
            if not (output.staging / name).exists():
                (output.path / name).rename(output.staging / name)
        raise
    output.staging.rmdir()


def _refuse_if_used(folder: Path, but: str = "") -> None:
    for entry in folder.iterdir():
        if entry.name not in (but, PARTS):
            raise _used(folder, entry.name)


def _used(folder: Path, name: str) -> InputError:
    return InputError(
        f"{folder} is not empty (it holds {name}), and no run overwrites another. "
        "Pass --out a new or empty folder."
    )


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            "Pass --out a folder that you can write to and that has room."
        ) from error
