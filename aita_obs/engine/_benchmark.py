"""Buy-and-hold: one long order for each instrument, through the same kernel."""

from collections.abc import Sequence

import numpy as np

from aita_obs.engine._market import Instrument, MarketArrays
from aita_obs.engine._metrics import Period
from aita_obs.engine._orders import ORDER, merge_orders
from aita_obs.engine._rules import COSTS, NO_LIMIT, RULES, changed
from aita_obs.engine._runs import run_many


def buy_and_hold(
    market: MarketArrays,
    instruments: Sequence[Instrument],
    period: Period,
    rules: np.ndarray,
    marked: bool = True,
) -> np.ndarray:
    """Return the equity of holding `size` of the cash, for each record of `rules`.

    It has a column for each close or, unless `marked`, for the last alone. Instruments
    get equal parts, each bought at its first possible fill, with the strategy's costs.
    Under the paper protocols it is the paper's sum of daily returns, which pays none.
    """
    if rules["sizes_before_costs"].any():
        gain = _paper_gain(market, period)[None if marked else -1 :]
        return np.asarray(rules["cash"][:, None] * (1 + np.outer(rules["size"], gain)))
    orders = []
    for instrument, bar in zip(instruments, period.first_bars, strict=True):
        order = np.zeros(int(instrument.first + bar < len(instrument.bars)), ORDER)
        order["bar"], order["weight"] = instrument.first + bar, 1 / len(instruments)
        orders.append(order)
    held = changed(
        np.zeros(len(rules), RULES),
        **{name: rules[name] for name in (*COSTS, "cash", "size")},
        **dict.fromkeys(
            ("max_gross", "target_volatility", "stop_loss", "take_profit"), np.inf
        ),
        hold_bars=NO_LIMIT,
        buys_and_holds=True,
    )
    steps = np.arange(len(market.time) if marked else 0)
    merged = merge_orders(market, instruments, orders)
    accounts, equity = run_many(market, merged, held, steps)
    return equity if marked else accounts["cash"][:, None]


def _paper_gain(market: MarketArrays, period: Period) -> np.ndarray:
    close = market.ratio[:, 1:] if market.is_pair else market.close
    day_ends = close[period.day_ends]
    day_starts = np.vstack([close[period.first_step], day_ends[:-1]])
    days_before = np.append(0, np.cumsum((day_ends / day_starts - 1).mean(axis=1)))
    day = np.repeat(np.arange(len(day_ends)), np.diff(period.day_ends, prepend=-1))
    gain: np.ndarray = days_before[day] + (close / day_starts[day] - 1).mean(axis=1)
    gain[: period.first_step] = 0
    return gain
