"""One listing's trades and order book, around a price that is already fixed.

The price is drawn first and never reads these columns, so none of them can predict
its direction.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from aita_obs.core import BPS
from aita_obs.market._bars import PRICES, QUOTES, level_names
from aita_obs.market._interval import MINUTE_NS
from aita_obs.market.simulator._anomalies import episodes
from aita_obs.market.simulator._draws import Draws
from aita_obs.market.simulator._price import FIRST_PRICE, Path

LEVELS = 5
CANDLE = (*PRICES, "volume")
COLUMNS = (
    *(*CANDLE, "value", "buy_volume", "trade_count", *QUOTES, "effective_spread"),
    *level_names(LEVELS),
)
_Columns = Iterator[tuple[str, np.ndarray]]


def columns(draws: Draws, path: Path, planted: Mapping[str, np.ndarray]) -> _Columns:
    """Yield the bar table's columns one at a time, each with a value for every step."""
    yield from (("open", path.open), ("high", path.high), ("low", path.low))
    yield "close", path.close
    yield from _trades(draws, path, planted)
    yield from _book(draws, path, planted)


def tracking(draws: Draws, path: Path) -> tuple[Path, np.ndarray]:
    """Return a second listing's path, and the steps at which it jumps away."""
    diverges = episodes(draws, "divergence", 0.002)
    jumps = np.zeros(draws.size)
    size = draws.generator("divergence size").uniform(-1, 1, diverges.sum())
    jumps[diverges] = np.copysign(15, size) + 30 * size
    basis_bps = 3 * draws.wandering("basis", 30) + draws.fading(jumps, 5)
    at_close = np.exp(basis_bps * BPS)
    return path.scaled(
        np.concatenate([at_close[:1], at_close[:-1]]), at_close
    ), diverges


def _trades(draws: Draws, path: Path, planted: Mapping[str, np.ndarray]) -> _Columns:
    interest = (
        1.4 * path.heat
        + 0.7 * np.log(1 + path.surprise**2 / 3)
        + 0.48 * draws.wandering("interest", 4)
    )
    minutes = draws.interval_ns / MINUTE_NS
    count = 300 * minutes * np.exp(0.7 * interest)
    volume = 35 * minutes * np.exp(interest + 0.35 * draws.normal("volume"))
    # Sizes keep their worth in the quote currency, wherever the price wanders.
    volume *= FIRST_PRICE / path.close
    pressure = 0.5 * path.surprise + 0.8 * draws.normal("pressure")

    whale, dust, halt = (planted[k] for k in ("high_volume", "low_volume", "time_gap"))
    volume[whale] *= _sizes(draws, "whale", whale, 10, 30)
    pressure[whale] += np.copysign(2, path.surprise[whale])
    volume[dust] *= _sizes(draws, "dust", dust, 0.01, 0.05)
    # Trading stops for most of the bar; what does trade is of ordinary size.
    open_share = _sizes(draws, "halt", halt, 0.01, 0.05)
    count[halt] *= open_share
    volume[halt] *= open_share

    yield "volume", volume
    yield "value", volume * (path.high + path.low + path.close) / 3
    yield "buy_volume", volume / (1 + np.exp(-pressure))
    yield "trade_count", np.ceil(count)


def _book(draws: Draws, path: Path, planted: Mapping[str, np.ndarray]) -> _Columns:
    thin, wall = planted["depth_decline"], planted["depth_increase"]
    spread = BPS * np.exp(0.4 * path.heat + 0.25 * draws.wandering("spread", 3))
    for kind in ("depth_decline", "time_gap", "volatility_shock"):
        spread[planted[kind]] *= _sizes(draws, f"{kind} spread", planted[kind], 1.5, 3)
    liquidity = 0.25 * draws.wandering("liquidity", 120) - 0.3 * path.heat
    typical = 0.6 * FIRST_PRICE / path.close
    typical[thin] *= _sizes(draws, "withdrawal", thin, 0.05, 0.2)
    wall_size = _sizes(draws, "wall", wall, 6, 15)
    wall_on_bid = _sizes(draws, "wall side", wall, 0, 1) < 0.5

    # The close is the mid. A close that hopped between bid and ask would revert.
    yield "bid", path.close * (1 - spread / 2)
    yield "ask", path.close * (1 + spread / 2)
    yield "effective_spread", spread * draws.uniform("effective", 0.8, 1.5)
    depth = {}
    for side, sign, walled in (("bid", -1, wall_on_bid), ("ask", 1, ~wall_on_bid)):
        scale = typical * np.exp(liquidity + 0.3 * draws.wandering(side, 2))
        distance = spread / 2
        depth[side] = np.zeros(draws.size)
        for level in range(1, LEVELS + 1):
            size = scale * draws.uniform(f"{side} size {level}", 0.1, 1.9)
            if level > 1:
                step = draws.uniform(f"{side} step {level}", 0.1, 0.7)
                distance = distance + spread * step
                # Orders that are not meant to trade stay behind the best quote.
                size[wall] *= np.where(walled, wall_size, 1)
            depth[side] += size
            yield f"{side}_price_{level}", path.close * (1 + sign * distance)
            yield f"{side}_size_{level}", size
        yield f"{side}_depth", depth[side]
    yield "imbalance", (depth["bid"] - depth["ask"]) / (depth["bid"] + depth["ask"])


def _sizes(
    draws: Draws, name: str, where: np.ndarray, low: float, high: float
) -> np.ndarray:
    """Return one uniform value for each step in the mask `where`."""
    return draws.generator(name).uniform(low, high, np.count_nonzero(where))
