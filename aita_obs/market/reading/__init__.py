"""Files and DataFrames to stamped columns under our own names, not yet checked."""

from aita_obs.market.reading._aliases import (
    ALIASES,
    chosen_position,
    is_nameless,
    key,
)
from aita_obs.market.reading._files import (
    File,
    Part,
    Sources,
    flattened,
    naming_errors,
    parts_of,
)
from aita_obs.market.reading._formats import parsed
from aita_obs.market.reading._hints import Columns, Hints
from aita_obs.market.reading._instruments import one_ticker, refuse_several, tickers_of
from aita_obs.market.reading._limits import Portion
from aita_obs.market.reading._raw import RawTable
from aita_obs.market.reading._table import Kind, Table, tables_of

__all__ = [
    "ALIASES",
    "Columns",
    "File",
    "Hints",
    "Kind",
    "Part",
    "Portion",
    "RawTable",
    "Sources",
    "Table",
    "chosen_position",
    "flattened",
    "is_nameless",
    "key",
    "naming_errors",
    "one_ticker",
    "parsed",
    "parts_of",
    "refuse_several",
    "tables_of",
    "tickers_of",
]
