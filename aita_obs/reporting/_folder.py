"""Output folders that appear whole, and never over another run's."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from aita_obs.core import InputError

_REPORTS = Path("reports")
_CLAIM = ".unfinished-run"
# In a claim on an existing folder: the lock that its run holds for as long as it lives,
# and the names of the files that it has begun to move into place.
_LOCK, _MOVING = ".lock", ".moving"
# Where an interrupted job keeps what it can resume from.
PARTS = ".finished-parts"


@dataclass(frozen=True)
class StagedFolder:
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
def output_folder(out: Path | None, label: str) -> Iterator[StagedFolder]:
    """Yield a hidden folder to write in, and publish it if the block succeeds.

    `out` must be absent or empty. Without it, the files go to a new folder under
    ./reports, named after the UTC time and `label`.
    """
    check_output(out)
    with _explained(out or _REPORTS), ExitStack() as held:
        if out and out.is_dir():
            # An existing folder is filled, not replaced: it may be a mount point, a
            # link or somebody's working directory.
            output = held.enter_context(_filling(out))
        else:
            output = _claim(out) if out else _claim_new(label)
        try:
            yield output
            _publish(output)
        except BaseException:
            # Not after success: by then the staging name may be another run's.
            shutil.rmtree(output.staging, ignore_errors=True)
            raise


@contextmanager
def _filling(out: Path) -> Iterator[StagedFolder]:
    """Claim an existing folder, and clear away what a killed run left in it."""
    from filelock import FileLock, Timeout

    claim = out / _CLAIM
    claim.mkdir(exist_ok=True)
    try:
        lock = FileLock(claim / _LOCK).acquire(timeout=0)
    except Timeout:
        raise _used(out, _CLAIM) from None
    try:
        with lock:
            # Another run may have finished between the check and the claim.
            _refuse_if_used(out)
            staging = claim / "files"
            staging.mkdir(exist_ok=True)
            for entry in _half_published(out):
                entry.rename(staging / entry.name)
            (claim / _MOVING).unlink(missing_ok=True)
            shutil.rmtree(staging)
            staging.mkdir()
            yield StagedFolder(staging, out)
    finally:
        shutil.rmtree(claim, ignore_errors=True)


def _claim(out: Path) -> StagedFolder:
    staging = out.parent / f"{_CLAIM}-{os.urandom(4).hex()}"
    staging.mkdir(parents=True)
    return StagedFolder(staging, out)


def _claim_new(label: str) -> StagedFolder:
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{safe_name(label)}"
    _REPORTS.mkdir(exist_ok=True)
    attempts = count(1)
    while True:
        attempt = next(attempts)
        name = stem if attempt == 1 else f"{stem}-{attempt}"
        output = StagedFolder(_REPORTS / f"{_CLAIM}-{name}", _REPORTS / name)
        # Whoever makes the staging folder owns the name, unless it is published.
        try:
            output.staging.mkdir()
        except FileExistsError:
            continue
        if not os.path.lexists(output.path):
            return output
        output.staging.rmdir()


def _publish(output: StagedFolder) -> None:
    if output.staging.parent.name != _CLAIM:
        try:
            # Renaming a folder is atomic, and fails on one that holds files.
            output.staging.rename(output.path)
        except OSError:
            check_output(output.path)
            raise
        return
    _refuse_if_used(output.path)
    names = [entry.name for entry in output.staging.iterdir()]
    output.staging.with_name(_MOVING).write_text("\n".join(names), encoding="utf-8")
    try:
        for name in names:
            (output.staging / name).rename(output.path / name)
    except BaseException:
        for name in names:
            if not (output.staging / name).exists():
                (output.path / name).rename(output.staging / name)
        raise
    output.staging.with_name(_MOVING).unlink()


def _half_published(folder: Path) -> list[Path]:
    """Return the files that a run has moved into `folder`, if it has not moved all."""
    with suppress(FileNotFoundError):
        names = (folder / _CLAIM / _MOVING).read_text(encoding="utf-8").splitlines()
        return [entry for entry in folder.iterdir() if entry.name in names]
    return []


def _refuse_if_used(folder: Path) -> None:
    unfinished = {folder / _CLAIM, folder / PARTS, *_half_published(folder)}
    for entry in folder.iterdir():
        if entry not in unfinished:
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
