"""From the engine's trades and fills to what the test of an edge takes."""

import numpy as np

from aita_obs.engine import CLOSE
from aita_obs.inference import Holdings
from aita_obs.research._window import Window


def holdings_of_trades(
    window: Window,
    clock: np.ndarray,
    trades: np.ndarray,
    fills: np.ndarray,
    unstated: np.ndarray,
) -> Holdings:
    """Give one instrument's trades equal weights, as the edge does.

    `unstated` is the share of each fill that an estimated spread would take.
    """
    # A pair's return is on the stake of both legs, and the ratio's on the first's.
    weight = trades["side"] * window.stake_share
    notional = fills["units"] * fills["price"]
    entry_price = _entry_mids(trades, fills)
    # Fees can wear a stake down until it rounds to zero.
    stakes = np.where(trades["stake"] > 0, trades["stake"], np.inf)
    return Holdings(
        bars=window.traded,
        entry=_moments(window, clock, trades["entry_step"], trades["entry_moment"]),
        exit=_moments(window, clock, trades["exit_step"], trades["exit_moment"]),
        entry_price=entry_price,
        exit_price=entry_price * (1 + trades["return"] / weight),
        weight=weight,
        cost=trades["costs"] / stakes,
        unstated_cost=np.full(
            len(trades), 2 * notional @ unstated / (notional.sum() or 1)
        ),
        left_at_level=(trades["exit_moment"] == CLOSE) & (not window.legs),
    )


def holdings_of_positions(
    window: Window,
    clock: np.ndarray,
    fills: np.ndarray,
    equity: np.ndarray,
    unstated: np.ndarray,
) -> Holdings:
    """Weigh the stretch from each of one instrument's fills to the next by its size.

    `equity` is the account's before each fill.
    """
    bars = window.traded
    moments = _moments(window, clock, fills["step"], fills["moment"])
    # On ticks, the spread moves from a taker's price to the costs.
    traded = fills["side"] * np.where(fills["units"] > 0, fills["units"], np.inf)
    prices, own = fills["price"] - fills["spread"] / traded, np.arange(len(fills))
    costs = sum(fills[n] for n in ("cost", "holding_costs", "late_funding", "spread"))
    if window.legs:
        # A pair is its first leg's weight, held on the ratio.
        ratio = np.column_stack([bars.open_or_close, bars.close])
        prices, own = ratio.ravel()[moments], np.flatnonzero(fills["instrument"] == 0)
    held = fills["position"][own[:-1]] != 0
    opened, closed = own[:-1][held], own[1:][held]
    stretch = np.maximum(np.searchsorted(moments[opened], moments, "right") - 1, 0)
    equity = np.where(equity > 0, equity, np.inf)

    def by_stretch(money: np.ndarray) -> np.ndarray:
        return np.bincount(stretch, money / equity, len(opened))[: len(opened)]

    return Holdings(
        bars=bars,
        entry=moments[opened],
        exit=moments[closed],
        entry_price=prices[opened],
        exit_price=prices[closed],
        weight=(fills["position"] * fills["price"] / equity)[opened],
        cost=by_stretch(np.asarray(costs)),
        unstated_cost=by_stretch(fills["units"] * fills["price"] * unstated),
        left_at_level=fills["moment"][closed] == CLOSE,
    )


def _entry_mids(trades: np.ndarray, fills: np.ndarray) -> np.ndarray:
    """Return the entry prices less any spread, which a taker's price has on ticks."""
    if not fills["spread"].any():
        return trades["entry_price"]
    entries = fills["side"] * fills["position"] > 0
    trade = np.cumsum(fills["position"] == 0)[entries]
    spread = np.bincount(trade, fills["spread"][entries], len(trades))[: len(trades)]
    return np.asarray(trades["entry_price"] - trades["side"] * spread / trades["units"])


def _moments(
    window: Window, clock: np.ndarray, steps: np.ndarray, moments: np.ndarray
) -> np.ndarray:
    bars = np.searchsorted(window.traded.time, clock[steps], "right") - 1
    return np.asarray(2 * bars + moments)
