"""The bar table: reading it from files, building it from ticks, and simulating it."""

from aita_obs.market._bars import (
    BAR_COLUMNS,
    ORDER_FLOW,
    PRICES,
    Bars,
    is_users_column,
    level_names,
)
from aita_obs.market._funding import FUNDING_RATE, carried_forward
from aita_obs.market._growing import Growing
from aita_obs.market._interval import (
    DAY_NS,
    HOUR_NS,
    MINUTE_NS,
    parse_interval,
    show_interval,
)
from aita_obs.market._metadata import About, BarMetadata
from aita_obs.market._trading_day import TradingDays, trading_days
from aita_obs.market._wording import show_stamp
from aita_obs.market._zones import from_wall_clock, utc_index
from aita_obs.market.loading import (
    FRESH_INTERVALS,
    StreamValidator,
    describe,
    load,
    load_events,
    load_scores,
    symbols,
)
from aita_obs.market.simulator import (
    ANOMALY_FAMILIES,
    Simulation,
    simulate,
    simulate_universe,
    simulation,
)
from aita_obs.market.universes import Pair, Universe, pair, universe

__all__ = [
    "ANOMALY_FAMILIES",
    "BAR_COLUMNS",
    "DAY_NS",
    "FRESH_INTERVALS",
    "FUNDING_RATE",
    "HOUR_NS",
    "MINUTE_NS",
    "ORDER_FLOW",
    "PRICES",
    "About",
    "BarMetadata",
    "Bars",
    "Growing",
    "Pair",
    "Simulation",
    "StreamValidator",
    "TradingDays",
    "Universe",
    "carried_forward",
    "describe",
    "from_wall_clock",
    "is_users_column",
    "level_names",
    "load",
    "load_events",
    "load_scores",
    "pair",
    "parse_interval",
    "show_interval",
    "show_stamp",
    "simulate",
    "simulate_universe",
    "simulation",
    "symbols",
    "trading_days",
    "universe",
    "utc_index",
]
