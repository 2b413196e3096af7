"""Features of bars. A bar's row uses nothing later than that bar's close."""

from aita_obs.features._etp import (
    LONGEST_BARS,
    MICROSTRUCTURE,
    PAPER_COLUMNS,
    PAPER_FEATURES,
    SESSION_WARM_UP_BARS,
    lacking_paper_features,
    paper_features,
)
from aita_obs.features._etp_divergence import Divergence, common_returns, matches
from aita_obs.features._etp_moves import MOMENTUM_BARS, NO_MOVE, Moves
from aita_obs.features._extended import (
    EXTENDED_MEMORY_BARS,
    RESIDUAL_MEMORY_BARS,
    extended_features,
)
from aita_obs.features._order_book import BOOK_FEATURES, FAMILIES, OrderBookFeatures
from aita_obs.features._order_flow import ORDER_FLOW_FEATURES
from aita_obs.features._pareto import ParetoTail, pareto_quantile
from aita_obs.features._percentiles import (
    NO_LEVEL,
    earlier_level,
    earlier_percentiles,
    earlier_range,
    percentiles_exceeded,
    share_below,
)
from aita_obs.features._reasons import Reading, reason, rounded
from aita_obs.features._rolling import trailing_mean, trailing_sum
from aita_obs.features._source import Features
from aita_obs.features._time_of_day import CLOCK_FEATURES, clock_features
from aita_obs.features._trade_flow import (
    BUYING,
    SELLING,
    TRADE_FLOW_FEATURES,
    WARM_UP_BARS,
    TradeFlow,
)

__all__ = [
    "BOOK_FEATURES",
    "BUYING",
    "CLOCK_FEATURES",
    "EXTENDED_MEMORY_BARS",
    "FAMILIES",
    "LONGEST_BARS",
    "MICROSTRUCTURE",
    "MOMENTUM_BARS",
    "NO_LEVEL",
    "NO_MOVE",
    "ORDER_FLOW_FEATURES",
    "PAPER_COLUMNS",
    "PAPER_FEATURES",
    "RESIDUAL_MEMORY_BARS",
    "SELLING",
    "SESSION_WARM_UP_BARS",
    "TRADE_FLOW_FEATURES",
    "WARM_UP_BARS",
    "Divergence",
    "Features",
    "Moves",
    "OrderBookFeatures",
    "ParetoTail",
    "Reading",
    "TradeFlow",
    "clock_features",
    "common_returns",
    "earlier_level",
    "earlier_percentiles",
    "earlier_range",
    "extended_features",
    "lacking_paper_features",
    "matches",
    "paper_features",
    "pareto_quantile",
    "percentiles_exceeded",
    "reason",
    "rounded",
    "share_below",
    "trailing_mean",
    "trailing_sum",
]
