"""What a file cannot say about itself, and how a message asks for it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from aita_obs.core import InputError, choose

Columns: TypeAlias = Mapping[str, str] | str | Sequence[str]
DATE_ORDERS = ("day-first", "month-first")


@dataclass(frozen=True, kw_only=True)
class Hints:
    """The keywords of `load` that bear on how one table is read.

    Unless `strict`, a header in `columns` may belong to another of the tables.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    symbol: str | None = None
    dates: str | None = None
    strict: bool = True

    def __post_init__(self) -> None:
        if self.dates is not None:
            object.__setattr__(self, "dates", choose("dates", self.dates, DATE_ORDERS))


def chosen_columns(columns: Columns | None) -> dict[str, str]:
    """Return the header of each field, from a mapping or "close=Last,time=When"."""
    if isinstance(columns, Mapping):
        return {str(name): str(header) for name, header in columns.items()}
    texts = columns if isinstance(columns, list | tuple) else [columns] * bool(columns)
    pairs = [pair for text in texts for pair in re.split(r",(?=[\w ]+=)", str(text))]
    if not all("=" in pair for pair in pairs):
        raise InputError(
            f"columns must pair fields with headers, got {columns!r}. "
            f"Pass {flag('columns', {'close': 'Last'})}."
        )
    split = (pair.partition("=") for pair in pairs)
    return {name.strip(): header.strip() for name, _, header in split}


def flag(name: str, value: str | Mapping[str, str]) -> str:
    """Write an argument both as a flag and as a keyword."""
    text = value if isinstance(value, str) else ",".join(map("=".join, value.items()))
    return f"--{name} {shlex.quote(text)} (in Python, {name}={value!r})"
