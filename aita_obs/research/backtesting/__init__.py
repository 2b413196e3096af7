"""One run's data, and how it is described: its sentence, tables, charts and files."""

from aita_obs.research.backtesting._charts import run_chart
from aita_obs.research.backtesting._data import BacktestData, explain_together
from aita_obs.research.backtesting._document import (
    TERMS,
    describe,
    figures,
    inputs_section,
)
from aita_obs.research.backtesting._edge_test import EdgeTest
from aita_obs.research.backtesting._events import anomaly_blocks
from aita_obs.research.backtesting._files import run_tables, summary_rows, tearsheet
from aita_obs.research.backtesting._instrument_charts import instrument_charts
from aita_obs.research.backtesting._ledgers import (
    InstrumentData,
    by_instrument,
    trade_table,
)
from aita_obs.research.backtesting._tables import EDGE_COLUMNS, edge_row, money
from aita_obs.research.backtesting._takeaway import (
    EDGE_KEY,
    NOTABLE_BPS,
    caveats,
    takeaway,
)
from aita_obs.research.backtesting._veto import VetoEffect

__all__ = [
    "EDGE_COLUMNS",
    "EDGE_KEY",
    "NOTABLE_BPS",
    "TERMS",
    "BacktestData",
    "EdgeTest",
    "InstrumentData",
    "VetoEffect",
    "anomaly_blocks",
    "by_instrument",
    "caveats",
    "describe",
    "edge_row",
    "explain_together",
    "figures",
    "inputs_section",
    "instrument_charts",
    "money",
    "run_chart",
    "run_tables",
    "summary_rows",
    "takeaway",
    "tearsheet",
    "trade_table",
]
