"""Features of bars. A bar's row uses nothing later than that bar's close."""

from aita_obs.features._order_book import BOOK_FEATURES, OrderBookFeatures
from aita_obs.features._percentiles import earlier_percentiles
from aita_obs.features._rolling import trailing_mean, trailing_sum
from aita_obs.features._source import Features, SuppliedFeatures

__all__ = [
    "BOOK_FEATURES",
    "Features",
    "OrderBookFeatures",
    "SuppliedFeatures",
    "earlier_percentiles",
    "trailing_mean",
    "trailing_sum",
]
