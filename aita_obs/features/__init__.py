"""Features of bars. A bar's row uses nothing later than that bar's close."""

from aita_obs.features._order_book import BOOK_FEATURES, OrderBookFeatures
from aita_obs.features._pareto import ParetoTail, pareto_quantile
from aita_obs.features._percentiles import earlier_percentiles
from aita_obs.features._rolling import trailing_mean, trailing_sum
from aita_obs.features._source import Features, SuppliedFeatures

__all__ = [
    "BOOK_FEATURES",
    "Features",
    "OrderBookFeatures",
    "ParetoTail",
    "SuppliedFeatures",
    "earlier_percentiles",
    "pareto_quantile",
    "trailing_mean",
    "trailing_sum",
]
