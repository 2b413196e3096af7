"""The features of the order-book paper, section 3.1.

Each is free of the price level and the volume unit, and finite on zero volume.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from aita_obs.core import InputError, choose
from aita_obs.features._order_flow import ORDER_FLOW
from aita_obs.features._rolling import price_z_score, trailing_mean
from aita_obs.features._trade_flow import BUYING, SELLING
from aita_obs.market import Bars

SHORT_BARS = 5
MEDIUM_BARS = 30
LONG_BARS = 120
LADDER_LEVELS = 5
# Added to a ratio so that its logarithm or reciprocal stays finite at zero.
FLOOR = 0.01


def _share_of_usual(values: np.ndarray, window: int = LONG_BARS) -> np.ndarray:
    usual = trailing_mean(values, window)
    # In a window of zeros, zero is usual.
    share = np.divide(values, usual, out=values * 0 + 1, where=usual > 0)
    return np.asarray(share + FLOOR)


def _deviation(values: np.ndarray, window: int = LONG_BARS) -> np.ndarray:
    return np.asarray(np.log(_share_of_usual(values, window)))


def _immediate_volatility(bars: Bars) -> np.ndarray:
    mean = trailing_mean(bars.returns, SHORT_BARS)
    variance = trailing_mean(bars.returns**2, SHORT_BARS) - mean**2
    return np.asarray(np.sqrt(np.maximum(variance, 0)))


def _realised_volatility(bars: Bars) -> np.ndarray:
    mean_square = trailing_mean(bars.returns**2, MEDIUM_BARS)
    return np.asarray(np.sqrt(MEDIUM_BARS * mean_square))


def _inter_arrival(bars: Bars) -> np.ndarray:
    if "trade_gap" in bars.columns:
        return _deviation(bars.columns["trade_gap"])
    if "trade_count" in bars.columns:
        return _deviation(1 / np.maximum(bars.columns["trade_count"], 1))
    steps = np.diff(bars.time, prepend=bars.time[0] - bars.metadata.interval_ns)
    return np.asarray(np.log(steps / bars.metadata.interval_ns))


def _spread(bars: Bars) -> np.ndarray:
    bid, ask = bars.columns["bid"], bars.columns["ask"]
    return np.asarray(2 * (ask - bid) / (ask + bid))


def _ladder(side: str, bars: Bars) -> np.ndarray:
    depth = bars.columns[f"{side}_depth"]
    if sizes := bars.levels(side, "size")[:LADDER_LEVELS]:
        best = sum(np.where(np.isnan(size), 0, size) for size in sizes)
        depth = np.where(np.isnan(depth), np.nan, best)
    return _deviation(depth, SHORT_BARS)


@dataclass(frozen=True)
class _Feature:
    needs: tuple[str, ...]
    compute: Callable[[Bars], np.ndarray]


def _deviation_of(column: str) -> _Feature:
    return _Feature((column,), lambda bars: _deviation(bars.columns[column]))


_FROM_BARS = {
    "return": _Feature((), lambda bars: bars.returns),
    "price_deviation": _Feature((), lambda b: price_z_score(b.returns, MEDIUM_BARS)),
    "range": _Feature(
        ("high", "low"), lambda bars: np.log(bars.columns["high"] / bars.columns["low"])
    ),
    "immediate_volatility": _Feature((), _immediate_volatility),
    "realised_volatility": _Feature((), _realised_volatility),
    "volume_deviation": _deviation_of("volume"),
    "amihud": _Feature(
        ("volume",), lambda b: np.abs(b.returns) / _share_of_usual(b.columns["volume"])
    ),
    "inter_arrival": _Feature((), _inter_arrival),
}
_FROM_BOOK = {
    "spread": _Feature(("bid", "ask"), _spread),
    "spread_widening": _Feature(("bid", "ask"), lambda bars: _deviation(_spread(bars))),
    "bid_volume": _deviation_of("bid_depth"),
    "ask_volume": _deviation_of("ask_depth"),
    "imbalance": _Feature(("imbalance",), lambda bars: bars.columns["imbalance"]),
    "bid_ladder": _Feature(("bid_depth",), partial(_ladder, "bid")),
    "ask_ladder": _Feature(("ask_depth",), partial(_ladder, "ask")),
}
# A user's own column may be called `micro_price`; `fleeting_size` marks tick bars.
_FROM_TICKS = {
    name: _Feature(tuple(dict.fromkeys((*needs, "fleeting_size"))), compute)
    for name, (needs, compute) in ORDER_FLOW.items()
}
_FEATURES = _FROM_BARS | _FROM_BOOK | _FROM_TICKS

BOOK_FEATURES = tuple(_FROM_BOOK)
# The kind of outlier, from section 2.1, that each feature shows.
FAMILIES = dict.fromkeys(_FROM_BARS, "volatility") | {
    "volume_deviation": "volume",
    "inter_arrival": "temporal",
    **dict.fromkeys(["amihud", *_FROM_BOOK], "liquidity"),
    **dict.fromkeys(_FROM_TICKS, "order flow"),
    **dict.fromkeys(BUYING, "buying"),
    **dict.fromkeys(SELLING, "selling"),
    "trade_burst": "volume",
}


@dataclass(frozen=True)
class OrderBookFeatures:
    """Some or all of the order-book paper's features, and of order flow."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, bars: Bars, names: Iterable[str] | None = None) -> "OrderBookFeatures":
        """Choose the named features, or else all that the bars have the columns for."""
        lacking = cls.lacking(bars.columns)
        if names is None:
            return cls(tuple(name for name in _FEATURES if name not in lacking))
        chosen = tuple(dict.fromkeys(choose("feature", n, _FEATURES) for n in names))
        if not chosen:
            raise InputError("features is empty. Name at least one, or leave it out.")
        for name in chosen:
            if name in lacking:
                raise InputError(
                    f"The feature {name} needs {' and '.join(lacking[name])}, which "
                    "the data lacks. Leave it out, or load data that has them."
                )
        return cls(chosen)

    @staticmethod
    def lacking(columns: Iterable[str]) -> dict[str, list[str]]:
        """Map each feature that `columns` cannot give to the columns it lacks."""
        present = set(columns)
        return {
            name: missing
            for name, feature in _FEATURES.items()
            if (missing := [need for need in feature.needs if need not in present])
        }

    def rows(self, bars: Bars, first: int, last: int) -> np.ndarray:
        lead = min(first, LONG_BARS)
        span = bars[first - lead : last]
        rows = np.empty((last - first, len(self.names)), order="F")
        for column, name in enumerate(self.names):
            rows[:, column] = _FEATURES[name].compute(span)[lead:]
        rows[np.isnan(span.returns[lead:])] = np.nan
        return rows
