"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the task's name, the steps done and the steps in all."""


def no_progress(task: str, done: int, total: int) -> None:
    """Report nothing: the default outside the command line."""
