"""Why a bar stands out, in plain words and real units."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from aita_obs.core import counted
from aita_obs.features._order_book import FLOOR, LONG_BARS, MEDIUM_BARS, SHORT_BARS

# A feature nearer to its mean than this many deviations is no further reason.
_NOTABLE_Z = 2


class Reading(NamedTuple):
    """A feature's value on one bar, beside its mean and deviation on earlier bars."""

    feature: str
    value: float
    mean: float
    deviation: float

    @property
    def z(self) -> float:
        return (self.value - self.mean) / self.deviation if self.deviation else math.nan


Phrase = Callable[[Reading], str]


def reason(readings: Iterable[Reading], *, built_in: bool = True) -> str:
    """Say what was unusual, such as "fell 1.6%, 20 times the usual move".

    Give the most unusual reading first. It is always named, and the others only if
    they are out of line too. A feature with no entry in `PHRASES` is given by its
    name, its value and its usual value. So are the user's own, which may share a name
    with a `built_in` one and have another unit.
    """
    known = [each for each in readings if math.isfinite(each.value)]
    named = known[:1] + [each for each in known[1:] if abs(each.z) >= _NOTABLE_Z]
    phrases = PHRASES if built_in else {}
    return "; ".join(phrases.get(each.feature, _by_name)(each) for each in named)


def rounded(value: float) -> str:
    """Return two significant digits, or every digit of a whole part that has more."""
    if not value or not math.isfinite(value):
        return f"{value:g}"
    return f"{value:,.{max(0, 1 - math.floor(math.log10(abs(value))))}f}"


def times_usual(ratio: float) -> str:
    """Return "20 times the usual" or "5% of the usual"."""
    if ratio < 1:
        return f"{max(100 * ratio, 0):.0f}% of the usual"
    return f"{rounded(ratio)} times the usual"


def log_ratio(what: str) -> Phrase:
    """Word a feature that is the logarithm of a quantity over its usual level."""
    return lambda bar: f"{what} {times_usual(math.exp(bar.value) - FLOOR)}"


def amount(what: str, unit: str = "", scale: float = 1) -> Phrase:
    """Word a feature that is never negative. Its value times `scale` is in `unit`."""
    return lambda bar: f"{what} {rounded(scale * bar.value)}{unit}{_beside_mean(bar)}"


def _count(noun: str, manner: str = "") -> Phrase:
    return lambda bar: f"{counted(round(bar.value), noun)}{manner}{_beside_mean(bar)}"


def _beside_mean(bar: Reading) -> str:
    return f", {times_usual(bar.value / bar.mean)}" if bar.mean > 0 else ""


def _move(bar: Reading) -> str:
    verb = "fell" if bar.value < 0 else "rose"
    stated = f"{verb} {rounded(100 * abs(math.expm1(bar.value)))}%"
    if not bar.deviation > 0:
        return stated
    return f"{stated}, {times_usual(abs(bar.value) / bar.deviation)} move"


def _price_deviation(bar: Reading) -> str:
    side = "below" if bar.value < 0 else "above"
    distance = rounded(abs(bar.value))
    return f"closed {distance} deviations {side} its {MEDIUM_BARS}-bar mean"


def _price_impact(bar: Reading) -> str:
    if not bar.mean > 0:
        return "the price moved on thin volume"
    return f"price move for its volume {times_usual(bar.value / bar.mean)}"


def _widening(bar: Reading) -> str:
    # The feature `spread` has a usual level of its own, from longer ago.
    return f"{log_ratio('spread')(bar)} of the last {LONG_BARS} bars"


def _imbalance(bar: Reading) -> str:
    side = "asks" if bar.value < 0 else "bids"
    return f"{side} held {50 * (1 + abs(bar.value)):.0f}% of the book's size"


def _flow(what: str) -> Phrase:
    return lambda bar: f"{what} {times_usual(math.expm1(bar.value))}"


def _flow_imbalance(bar: Reading) -> str:
    side = "selling" if bar.value < 0 else "buying"
    return (
        f"{side} pressure at the best quotes {times_usual(abs(math.sinh(bar.value)))}"
    )


def _cancel_to_trade(bar: Reading) -> str:
    if bar.value < bar.mean:
        return "few orders were cancelled for the size traded"
    return (
        f"at least {rounded(math.expm1(bar.value))} times as much cancelled as traded"
    )


def _micro_price(bar: Reading) -> str:
    side = "ask" if bar.value < 0 else "bid"
    return f"the best {side} held {50 + 100 * abs(bar.value):.0f}% of the size quoted"


def _by_name(bar: Reading) -> str:
    stated = f"{bar.feature} was {bar.value:,.4g}"
    return f"{stated}, usually {bar.mean:,.4g}" if math.isfinite(bar.mean) else stated


PHRASES: dict[str, Phrase] = {
    "return": _move,
    "price_deviation": _price_deviation,
    "range": amount("high to low", "%", 100),
    "immediate_volatility": amount(f"{SHORT_BARS}-bar volatility", "%", 100),
    "realised_volatility": amount(f"{MEDIUM_BARS}-bar volatility", "%", 100),
    "volume_deviation": log_ratio("volume"),
    "amihud": _price_impact,
    "inter_arrival": log_ratio("time between trades or bars"),
    "buy_orders": _count("buy order"),
    "sell_orders": _count("sell order"),
    "buy_sweeps": _count("buy", " through several prices"),
    "sell_sweeps": _count("sell", " through several prices"),
    "trade_count": _count("trade"),
    "volume": amount("volume"),
    "buy_volume": amount("takers bought", " units"),
    "sell_volume": amount("takers sold", " units"),
    "buy_order_burst": log_ratio("buy orders"),
    "sell_order_burst": log_ratio("sell orders"),
    "buy_sweep_burst": log_ratio("buys through several prices"),
    "sell_sweep_burst": log_ratio("sells through several prices"),
    "buy_volume_burst": log_ratio("volume bought"),
    "sell_volume_burst": log_ratio("volume sold"),
    "rise_burst": log_ratio("rise"),
    "fall_burst": log_ratio("fall"),
    "trade_burst": log_ratio("trades"),
    "spread": amount("spread", " bps", 1e4),
    "spread_widening": _widening,
    "bid_volume": log_ratio("size bid"),
    "ask_volume": log_ratio("size offered"),
    "imbalance": _imbalance,
    "bid_ladder": log_ratio("size at the best bids"),
    "ask_ladder": log_ratio("size at the best asks"),
    "order_flow_imbalance": _flow_imbalance,
    "bid_added": _flow("bids placed"),
    "ask_added": _flow("offers placed"),
    "bid_cancelled": _flow("bids cancelled"),
    "ask_cancelled": _flow("offers cancelled"),
    "fleeting_size": _flow("size placed and pulled without trading"),
    "cancel_to_trade": _cancel_to_trade,
    "micro_price": _micro_price,
    "message_rate": _flow("messages"),
}
