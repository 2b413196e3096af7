"""What a file cannot say about itself."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from aita_obs.core import InputError, choose
from aita_obs.market._wording import flag

Columns: TypeAlias = Mapping[str, str] | str | Sequence[str]


class Hints:
    """The keywords of `load` that bear on how one table is read."""

    def __init__(
        self,
        columns: Columns | None = None,
        timezone: str | None = None,
        symbol: str | None = None,
        dates: str | None = None,
    ) -> None:
        orders = ("day-first", "month-first")
        self.columns = _header_of_each_field(columns or {})
        self.timezone = timezone
        self.symbol = None if symbol is None else str(symbol)
        self.dates = None if dates is None else choose("dates", dates, orders)


def _header_of_each_field(columns: Columns) -> dict[str, str]:
    """Read a mapping, or texts such as "close=Last,time=When"."""
    if isinstance(columns, Mapping):
        return {str(name): str(header) for name, header in columns.items()}
    texts = columns if isinstance(columns, list | tuple) else [columns]
    pairs = [pair for text in texts for pair in re.split(r",(?=[\w ]+=)", str(text))]
    if not all("=" in pair for pair in pairs):
        raise InputError(
            f"columns must pair fields with headers, got {columns!r}. "
            f"Pass {flag('columns', {'close': 'Last'})}."
        )
    split = (pair.partition("=") for pair in pairs)
    return {name.strip(): header.strip() for name, _, header in split}
