"""The simulated asset's price: a martingale, unless an edge is planted in it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aita_obs.core import BPS, InputError, Settings
from aita_obs.market._interval import MINUTE_NS
from aita_obs.market.simulator._clock import busy_minutes
from aita_obs.market.simulator._draws import Draws

FIRST_PRICE = 100_000.0
_MINUTE_DEVIATION = 4.8 * BPS
# The deviation that each factor adds to log volatility, by its memory in minutes.
_CLUSTERS = {12: 0.3, 240: 0.26, 7200: 0.27}
# Limiting both signs alike keeps the mean at zero and the price above it.
_LARGEST_MOVE = 0.5


@dataclass(frozen=True, kw_only=True)
class Path:
    """Prices at each step, and what the volume and the book respond to.

    Attributes
    ----------
    open, high, low, close : float64 arrays of shape (n_steps,)
    heat : float64 array of shape (n_steps,)
        Log of volatility over its usual level.
    surprise : float64 array of shape (n_steps,)
        The move from open to close, in deviations at that heat.
    """

    open: np.ndarray
    high: np.ndarray
    low: np.ndarray
    close: np.ndarray
    heat: np.ndarray
    surprise: np.ndarray

    def scaled(self, at_open: np.ndarray, at_close: np.ndarray) -> "Path":
        """Return the path with each open and close multiplied by its own factor."""
        opens, closes = self.open * at_open, self.close * at_close
        above = self.high / np.maximum(self.open, self.close)
        below = self.low / np.minimum(self.open, self.close)
        return replace(
            self,
            open=opens,
            high=np.maximum(opens, closes) * above,
            low=np.minimum(opens, closes) * below,
            close=closes,
        )


def fair_path(
    draws: Draws,
    opens_ns: np.ndarray,
    closes_ns: np.ndarray,
    planted: Mapping[str, np.ndarray],
) -> Path:
    """Return a path whose every move is as likely as its opposite, given the past."""
    shock = planted["volatility_shock"]
    stress = draws.fading(0.5 * shock, 12)
    for minutes, weight in _CLUSTERS.items():
        stress = stress + weight * draws.wandering(f"cluster {minutes}", minutes)
    begins, ends = busy_minutes(opens_ns), busy_minutes(closes_ns)
    per_minute = _MINUTE_DEVIATION * np.exp(stress)
    usual = per_minute * np.sqrt(ends - begins)

    # Tails come from a random deviation, so that each bar is still a Brownian path.
    deviation = usual * np.exp(0.2 * draws.normal("tails"))
    deviation[planted["calm"]] *= 0.05
    move = deviation * draws.normal("move")
    size = 4 + 1.5 * draws.generator("shock size").standard_exponential(shock.sum())
    move[shock] = np.copysign(size * usual[shock], move[shock])
    move = move.clip(-_LARGEST_MOVE, _LARGEST_MOVE)

    # The price moves a little between a bar's last trade and the next one's first,
    # and a lot overnight.
    closed = begins - np.concatenate([begins[:1], ends[:-1]])
    gap = np.sqrt(per_minute**2 * closed + (0.02 * deviation) ** 2)
    gap = (gap * draws.normal("gap")).clip(-_LARGEST_MOVE, _LARGEST_MOVE)

    close = FIRST_PRICE * np.cumprod((1 + gap) * (1 + move))
    opens = close / (1 + move)
    up, down = (
        _excursion(draws.exponential(name), sign * move, deviation, shock)
        for name, sign in (("high", 1), ("low", -1))
    )
    minutes_per_bar = draws.interval_ns / MINUTE_NS
    return Path(
        open=opens,
        high=np.maximum(opens * (1 + up), close),
        low=np.minimum(opens * (1 - down), close),
        close=close,
        heat=np.log(usual / (_MINUTE_DEVIATION * np.sqrt(minutes_per_bar))),
        surprise=move / usual,
    )


def _excursion(
    chance: np.ndarray, move: np.ndarray, deviation: np.ndarray, shock: np.ndarray
) -> np.ndarray:
    """Return the highest point of a Brownian path from 0 that ends at `move`.

    With any other law for highs and lows, a stop or a profit target would have an
    edge. `chance` is exponential.
    """
    reach = (move + np.sqrt(move**2 + 2 * deviation**2 * chance)) / 2
    # A shock runs until it first reaches plus or minus its size s. One that ends at -s
    # has passed a with probability (s - a) / (s + a).
    end = move[shock]
    reach[shock] = np.where(end > 0, end, -end * np.tanh(chance[shock] / 2))
    return np.asarray(reach.clip(0, 0.9))


def outliers(
    close: np.ndarray, time_ns: np.ndarray, interval_ns: int, planted: np.ndarray
) -> np.ndarray:
    """Return the bars after which an edge is planted, from the path without one."""
    size = np.abs(np.diff(close, prepend=close[0])) / close
    has_return = np.diff(time_ns) <= Settings().break_intervals * interval_ns
    has_return = np.concatenate([[False], has_return])
    usual = pd.Series(size).where(has_return).ewm(span=7200).mean().to_numpy()
    unusual = planted | (size > 4 * usual)
    # The planted move makes an outlier of the next bar too, and a detector flags it.
    marked = unusual.copy()
    for lag in (1, 2):
        marked[lag:] |= unusual[:-lag]
    return np.asarray(marked & has_return)


def with_edge(path: Path, steps: np.ndarray, marked: np.ndarray, bps: float) -> Path:
    """Move the bar after each marked bar by `bps` against the marked bar's return.

    `steps` holds the step of each of the listing's bars, and `marked` is a mask on
    the bars.
    """
    close = path.close[steps]
    bars = np.flatnonzero(marked[:-1])
    growths = close[bars] / close[bars - 1]
    push = np.ones(len(path.close))
    # A bar's return includes the push that it received, so this cannot be vectorised.
    for here, after, growth in zip(
        steps[bars].tolist(), steps[bars + 1].tolist(), growths.tolist(), strict=True
    ):
        push[after] = 1 - bps * BPS if growth * push[here] > 1 else 1 + bps * BPS
    level = np.cumprod(push)
    if level.min() < 1e-50:
        raise InputError(
            f"An edge of {bps:g} basis points over so many bars wears the price down "
            "to nothing. Ask for a smaller edge_bps or fewer bars."
        )
    return path.scaled(level / push, level)
