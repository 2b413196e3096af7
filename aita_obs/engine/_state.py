"""All that a run remembers between two steps, and the records that it writes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._inner import codes
from aita_obs.engine._market import MarketArrays
from aita_obs.engine._rules import NO_LIMIT
from aita_obs.engine._stack import by_reference

REASONS = (
    "hold",
    "reversal",
    "end-of-data",
    "ruin",
    "stop-loss",
    "take-profit",
    "session-end",
    "position-change",
)
HOLD, REVERSAL, END_OF_DATA, RUIN, STOP_LOSS, TAKE_PROFIT, SESSION_END, CHANGE = codes(
    len(REASONS)
)
NO_REASON = -1


def _record(ints: tuple[str, ...], floats: tuple[str, ...]) -> np.dtype:
    return np.dtype([(n, np.int64) for n in ints] + [(n, np.float64) for n in floats])


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate arrays of one kind of record."""
    if len(arrays) == 1:
        return arrays[0]
    # NumPy copies records field by field, which is many times slower than their bytes.
    dtype = arrays[0].dtype
    return np.concatenate([each.view(np.uint8) for each in arrays]).view(dtype)


ACCOUNT = _record(
    ints=(
        "ruined",
        "open_positions",
        "resting_orders",
        # Totals for the summary.
        *("fills", "trades", "longs", "wins", "bars_held"),
        *("limit_entries", "missed_entries", "skipped_entries"),
        # Fills larger than the visible book, and payments of an unknown funding rate.
        *("too_deep", "unknown_funding"),
        # Whether the same run without costs may have traded otherwise.
        "gross_differs",
    ),
    floats=(
        "cash",
        "costs",
        "funding",
        # The highest equity at a close, and the least of equity over its peak.
        *("peak", "trough_ratio"),
        # Net profits of the winning and of the losing trades.
        *("gains", "losses"),
        # Sums over trades of the gross return, its square, and the part of it that is
        # owed to a stop filling at its level.
        *("return_sum", "return_squares", "overshoot_sum"),
        # The cash without costs, and that account's positions at their worst prices.
        *("gross_cash", "gross_worst_value"),
        # The sum of what the missed entries would have returned at market.
        "missed_return_sum",
    ),
)

# There is one for each instrument. Bars are positions among the instrument's own.
POSITION = _record(
    ints=(
        # The open trade: -1, +1, or 0 for none.
        "side",
        *("entry_step", "entry_bar", "entry_moment"),
        # The bar at which its time is up, and that bar's step in the current arrays.
        *("due_bar", "due_step"),
        # A target cannot fill before this bar.
        "target_from",
        # Why it must leave at the present moment, or `NO_REASON`.
        "exit_reason",
        "carried_to_ns",
        # The resting order: the side that it trades, or 0 for none. It can fill from
        # `rests_from` up to `rests_until`, and arrived at `placed_step`.
        *("resting_side", "rests_from", "rests_until", "placed_step"),
        # On ticks: whether some of it has filled, and the time up to which its fills
        # have been taken.
        *("partly_filled", "offered_ns"),
        # On ticks: the times of the latest fill and of the trade's first, and the time
        # up to which its levels have been watched.
        *("filled_ns", "entered_ns", "watched_ns"),
        # The last bar with a fill at its close, and whether a trade ended there.
        *("closing_bar", "closing_ended_trade"),
        # The rows of that trade among the trades, and of its exit among the fills.
        *("last_fill", "last_trade"),
    ),
    floats=(
        # Signed units held.
        "units",
        # The open trade: its costs so far, and the units and mean prices of its entries
        # and of its exits.
        *("costs", "entry_units", "entry_price", "exit_units", "exit_price"),
        # The stake and the signed units that it would have without costs.
        *("gross_stake", "gross_units"),
        # The price that levels are set from, which for a pair is its ratio. A price at
        # or beyond the two levels triggers a stop or may fill a target.
        *("entry_level", "floor", "ceiling"),
        # Carry and funding paid since the last fill, and funding paid in all.
        *("holding_costs", "funding"),
        # The resting order's price, and its unsigned units that are still to fill.
        *("limit_price", "resting_units"),
        # On ticks: what prices beyond the mid cost the open trade, and the coming fill.
        *("spread", "fill_spread"),
        # The signed share of equity that an order wants at the present moment.
        "wanted",
        # Units held before the fills at the close of `closing_bar`.
        "units_before_close",
        # The net profit of that trade, and a pair's gross return on its first leg.
        *("last_profit", "leg_return"),
    ),
)

FILL = _record(
    # `time_ns` is the fill's own time on ticks, and otherwise 0.
    ints=("step", "instrument", "moment", "side", "maker", "reason", "time_ns"),
    # `position` is the signed units held afterwards. `holding_costs` are the carry and
    # funding since the instrument's previous fill, which `cost` leaves out, and
    # `late_funding` is what a trade that ends at a close pays at the next open.
    # `spread` is what a taker on ticks paid beyond the mid, as part of `price`.
    floats=(
        *("units", "price", "cost", "position"),
        *("holding_costs", "late_funding", "spread"),
    ),
)

TRADE = _record(
    ints=(
        *("instrument", "side", "reason", "bars_held"),
        *("entry_step", "entry_moment", "exit_step", "exit_moment"),
    ),
    # The return is gross, and on the stake. A pair's prices are those of its ratio.
    floats=(
        *("entry_price", "exit_price", "units", "stake"),
        *("return", "costs", "net_profit"),
    ),
)

# A limit entry that expired, lapsed or was replaced without a fill.
MISSED = _record(ints=("step", "instrument", "side"), floats=())


class Run(NamedTuple):
    """One run, as every piece of the kernel receives it.

    Attributes
    ----------
    orders : array of `ORDER`
    rules, account : records of `RULES` and `ACCOUNT`
    positions : array of `POSITION`, of shape (n_instruments,)
    fills, trades, missed : arrays of `FILL`, `TRADE` and `MISSED`
        Logs, each written at the row that the account has counted to. One that is not
        wanted is empty.
    first_step : int
        The steps of the run that came before the market's first. The records count
        steps from the start of the run, so a run can be resumed on newer bars.
    watches_levels : bool
        Whether trades need their `entry_level`, `floor` and `ceiling`.
    has_funding, is_pair, all_have_opens, logs_fills, logs_trades : bool
        What the market and the logs say. In a specialised kernel these are constants.
    """

    market: MarketArrays
    orders: np.ndarray
    rules: np.void
    account: np.void
    positions: np.ndarray
    fills: np.ndarray
    trades: np.ndarray
    missed: np.ndarray
    first_step: int
    watches_levels: bool
    is_pair: bool
    has_funding: bool
    logs_fills: bool
    logs_trades: bool
    all_have_opens: bool


class Logs(NamedTuple):
    """What several runs write down, with a row for each run.

    `equity` takes the equity at the close of each of `marked_steps`, which rise.
    """

    marked_steps: np.ndarray
    equity: np.ndarray
    fills: np.ndarray
    trades: np.ndarray
    missed: np.ndarray

    @classmethod
    def empty(
        cls,
        n_runs: int,
        marked_steps: np.ndarray,
        n_orders: int,
        *,
        fills: bool = False,
        trades: bool = False,
        missed: bool = False,
    ) -> "Logs":
        """Make room in the logs that are wanted. An order has at most two fills."""
        return cls(
            marked_steps,
            np.empty((n_runs, len(marked_steps))),
            np.empty((n_runs, 2 * n_orders * fills), FILL),
            np.empty((n_runs, n_orders * trades), TRADE),
            np.empty((n_runs, n_orders * missed), MISSED),
        )


class State(NamedTuple):
    """The `ACCOUNT` of each of several runs, and each one's `POSITION` records."""

    accounts: np.ndarray
    positions: np.ndarray

    @classmethod
    def initial(cls, rules: np.ndarray, n_instruments: int) -> "State":
        accounts = np.zeros(len(rules), ACCOUNT)
        accounts["cash"] = accounts["gross_cash"] = accounts["peak"] = rules["cash"]
        accounts["trough_ratio"] = 1
        positions = np.zeros((len(rules), n_instruments), POSITION)
        positions["due_bar"], positions["closing_bar"] = NO_LIMIT, -NO_LIMIT
        positions["exit_reason"] = NO_REASON
        return cls(accounts, positions)

    def copy(self) -> "State":
        return State(self.accounts.copy(), self.positions.copy())


class Features(NamedTuple):
    """What a kernel is compiled to handle, where the market or the rules ask for it.

    `rare` stands for pairs, bars without opens, and the log of fills.
    """

    levels: bool
    funding: bool
    rare: bool


ALL_FEATURES = Features(levels=True, funding=True, rare=True)


# The run lies on the stack of the kernel that gathers it, so this is pasted in there.
@kernel(inline="always")
def run_of(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.void,
    account: np.void,
    positions: np.ndarray,
    logs: Logs,
    n: int,
    first_step: int,
    features: Features,
) -> Run:
    """Gather a run that writes to row `n` of `logs`."""
    is_pair = features.rare & (market.ratio.size > 0)
    has_levels = min(rules["stop_loss"], rules["take_profit"]) < np.inf
    run = Run(
        market,
        orders,
        rules,
        account,
        positions,
        logs.fills[n],
        logs.trades[n],
        logs.missed[n],
        first_step,
        watches_levels=(features.levels & has_levels) | is_pair,
        is_pair=is_pair,
        has_funding=features.funding & (market.funding.size > 0),
        logs_fills=features.rare & (logs.fills.size > 0),
        logs_trades=logs.trades.size > 0,
        all_have_opens=(not features.rare) | market.all_have_opens,
    )
    return by_reference(run)  # type: ignore[no-any-return]
