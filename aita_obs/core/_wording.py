"""Words that notes, errors and reports share."""

from typing import SupportsInt


def counted(count: SupportsInt, noun: str) -> str:
    """Return "1 trade" or "1,200 trades"."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"
