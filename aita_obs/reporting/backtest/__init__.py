"""One run: its tables, page, tearsheet and files."""

from aita_obs.reporting.backtest._files import summary_rows, write_tables
from aita_obs.reporting.backtest._run import Run
from aita_obs.reporting.backtest._tables import EDGE_COLUMNS, edge_row, money
from aita_obs.reporting.backtest._takeaway import (
    EDGE_KEY,
    ENOUGH_TRADES,
    NOTABLE_BPS,
    caveats,
    firm_edge_bps,
    takeaway,
)
from aita_obs.reporting.backtest._tearsheet import writing_tearsheets

__all__ = [
    "EDGE_COLUMNS",
    "EDGE_KEY",
    "ENOUGH_TRADES",
    "NOTABLE_BPS",
    "Run",
    "caveats",
    "edge_row",
    "firm_edge_bps",
    "money",
    "summary_rows",
    "takeaway",
    "write_tables",
    "writing_tearsheets",
]
