"""Bursts of trade flow: each side's orders, sweeps, volume and move against the usual.

Usual levels fade with time and not with bars. On a thin market most intervals have no
bar, and a burst that follows hours of silence must stand out more, not less.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market import DAY_NS, HOUR_NS, Bars

BUYING = ("buy_order_burst", "buy_sweep_burst", "buy_volume_burst", "rise_burst")
SELLING = ("sell_order_burst", "sell_sweep_burst", "sell_volume_burst", "fall_burst")
TRADE_FLOW_FEATURES = (*BUYING, *SELLING, "trade_burst")
WARM_UP_BARS = 50

# Each memory lasts this long, or this many intervals if they are longer.
_RECENT_NS, _RECENT_BARS = 2 * HOUR_NS, 30
_TYPICAL_NS, _TYPICAL_BARS = 2 * DAY_NS, 120
# A burst seldom starts on a bar's edge, and its first trades must not count as usual.
_LAG_BARS = 3
# After a pause this long, intraday bars are taken to have reopened.
_CLOSED_NS = 6 * HOUR_NS
# Many markets have almost no sweeps, and a single one is still no burst.
_FLOORS = np.array([0.5 * ("sweep" in name) for name in TRADE_FLOW_FEATURES])
_MOVES = [TRADE_FLOW_FEATURES.index(name) for name in ("rise_burst", "fall_burst")]


class Flow(NamedTuple):
    """Arrays of shape (n_bars, n_features), NaN where the bars do not tell.

    Attributes
    ----------
    amount : array
        The bar's own count, volume or log move.
    typical : array
        The mean amount of earlier bars, over about two days. For a move, their range.
    recent : array
        The same for each interval of about two hours, those with no bar included.
    """

    amount: np.ndarray
    typical: np.ndarray
    recent: np.ndarray

    def bursts(self) -> np.ndarray:
        """Return log((amount + typical) / (recent + typical)), about 0 on most bars."""
        cushion = self.typical + _FLOORS
        cushion[cushion <= 0] = np.nan
        return np.asarray(np.log((self.amount + cushion) / (self.recent + cushion)))


@dataclass(frozen=True)
class _Checkpoint:
    """The fading sums after `n_bars` bars, and a mark by which to know those bars."""

    n_bars: int
    last_bar: tuple[int, float, int]
    sums: np.ndarray


class TradeFlow:
    """Trade-flow features. Reading on from the last span costs only the new bars."""

    def __init__(self, names: Iterable[str] = TRADE_FLOW_FEATURES) -> None:
        self.names = tuple(names)
        self._checkpoint: _Checkpoint | None = None

    @classmethod
    def of(cls, bars: Bars) -> "TradeFlow":
        """Choose every feature that the bars have the columns for."""
        lacking = cls.lacking(bars.columns)
        return cls(name for name in TRADE_FLOW_FEATURES if name not in lacking)

    @staticmethod
    def lacking(columns: Iterable[str]) -> dict[str, str]:
        """Map each feature that `columns` cannot give to the column it lacks."""
        needs = {"trade_burst": "trade_count"}
        for side in ("buy", "sell"):
            needs[f"{side}_order_burst"] = f"{side}_orders"
            needs[f"{side}_sweep_burst"] = f"{side}_sweeps"
            needs[f"{side}_volume_burst"] = "volume"
        present = set(columns)
        return {name: need for name, need in needs.items() if need not in present}

    def rows(self, bars: Bars, first: int, last: int) -> np.ndarray:
        chosen = [TRADE_FLOW_FEATURES.index(name) for name in self.names]
        return self.flow(bars, first, last).bursts()[:, chosen]

    def flow(self, bars: Bars, first: int, last: int) -> Flow:
        """Return what lies behind every one of `TRADE_FLOW_FEATURES`, in real units."""
        done, sums = 0, np.zeros((3, len(TRADE_FLOW_FEATURES)))
        saved = self._checkpoint
        if (
            saved
            and saved.n_bars <= first
            and saved.last_bar == _mark(bars, saved.n_bars)
        ):
            done, sums = saved.n_bars, saved.sums.copy()
        # The oldest bar that is read only gives the next one its previous close.
        oldest = max(0, done - _LAG_BARS - 1)
        span, interval = bars[oldest:last], bars.metadata.interval_ns
        amount, yardstick = _amounts(span)
        typical, recent = _usual_levels(
            span.time - bars.time[:1],
            yardstick,
            done - oldest,
            sums,
            float(interval),
            float(max(_TYPICAL_NS, _TYPICAL_BARS * interval)),
            float(max(_RECENT_NS, _RECENT_BARS * interval)),
        )
        if last:
            self._checkpoint = _Checkpoint(last, _mark(bars, last), sums)
        typical[: max(0, WARM_UP_BARS - oldest)] = np.nan
        return Flow(*(each[first - oldest :] for each in (amount, typical, recent)))


def _mark(bars: Bars, n_bars: int) -> tuple[int, float, int]:
    last = n_bars - 1
    return int(bars.time[last]), float(bars.close[last]), bars.metadata.interval_ns


def _amounts(bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's amount, and the amount whose usual level it is held to."""
    unknown = np.full(len(bars), np.nan)

    def column(name: str) -> np.ndarray:
        return bars.columns.get(name, unknown)

    volume, bought = column("volume"), column("buy_volume")
    # Where sides are unknown, the move alone tells a buying burst from a selling one.
    bought = np.where(np.isnan(bought), volume / 2, np.minimum(bought, volume))
    rise, fall = _moves(bars)
    amount = np.column_stack(
        [
            *(column("buy_orders"), column("buy_sweeps"), bought, rise),
            *(column("sell_orders"), column("sell_sweeps"), volume - bought, fall),
            column("trade_count"),
        ]
    )
    amount[~((amount >= 0) & (amount < np.inf))] = np.nan
    yardstick = amount.copy()
    yardstick[:, _MOVES] = (rise + fall)[:, None]
    return amount, yardstick


def _moves(bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each bar rose above the previous close, and fell below it."""
    close = bars.close
    opens = bars.columns.get("open", close)
    before = np.concatenate([opens[:1], close[:-1]])
    if bars.metadata.interval_ns < _CLOSED_NS:
        # An overnight move would otherwise make every morning's first bar an alert.
        reopened = np.diff(bars.time, prepend=bars.time[:1]) >= _CLOSED_NS
        before = np.where(reopened, opens, before)
    high = np.maximum(bars.columns.get("high", close), before)
    low = np.minimum(bars.columns.get("low", close), before)
    return np.log(high / before), np.log(before / low)


@kernel()
def _usual_levels(
    age: np.ndarray,
    amounts: np.ndarray,
    first: int,
    sums: np.ndarray,
    interval: float,
    typical_memory: float,
    recent_memory: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the typical and recent levels from bar `first`, and advance `sums`.

    `age` is the time since the market's first bar. The rows of `sums` are the slowly
    fading amounts, their weights, and the quickly fading amounts.
    """
    typical, recent = np.full(amounts.shape, np.nan), np.full(amounts.shape, np.nan)
    for bar in range(max(first, _LAG_BARS), len(age)):
        joining = bar - _LAG_BARS
        step = age[joining] - age[max(joining - 1, 0)]
        slow, quick = np.exp(-step / typical_memory), np.exp(-step / recent_memory)
        since = np.exp((age[joining] - age[bar]) / recent_memory)
        intervals = -np.expm1(-age[bar] / recent_memory) * recent_memory / interval
        for feature in range(amounts.shape[1]):
            amount = amounts[joining, feature]
            known = not np.isnan(amount)
            added = amount if known else 0.0
            sums[0, feature] = sums[0, feature] * slow + added
            sums[1, feature] = sums[1, feature] * slow + known
            sums[2, feature] = sums[2, feature] * quick + added
            typical[bar, feature] = sums[0, feature] / sums[1, feature]
            recent[bar, feature] = sums[2, feature] * since / intervals
    return typical, recent
