"""Paths that users give, and writing that is never seen half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aita_obs.core._errors import InputError


def user_path(path: str | os.PathLike[str]) -> Path:
    """Return a path as a user wrote it, with a leading `~` for the home folder."""
    # pathlib's own method raises on a name such as `~draft`, which may be a file.
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and move it there once the block succeeds."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you can write to and that has room."
        ) from error
