"""The settings that the kernel reads, in the units that it works in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aita_obs.core import BPS, Settings

NO_LIMIT = 2**60
# The runs of one batch may differ in these, and share their orders. Those that change
# no trade's timing come last, so that neighbours in a sweep differ in them first.
TIMING_SETTINGS = (
    "limit_offset_bps",
    "limit_bars",
    "stop_loss_bps",
    "take_profit_bps",
    "hold_bars",
)
MONEY_SETTINGS = (
    "cash",
    "size",
    "fee_bps",
    "maker_fee_bps",
    "slippage_bps",
    "fee_per_order",
    "carry_bps_per_day",
    "book_costs",
)

# Rates are fractions of a fill's notional. With all at zero, nothing is charged.
COSTS: dict[str, type] = {
    "entry_fee": np.float64,
    "exit_fee": np.float64,
    "maker_fee": np.float64,
    "slippage": np.float64,
    "fee_per_order": np.float64,
    "carry_per_day": np.float64,
    "pays_spread": np.bool_,
    # On ticks the spread is in a taker's price. A gross run is paid it back.
    "pays_tick_spread": np.bool_,
    "pays_funding": np.bool_,
}
_SIZING = {
    "cash": np.float64,
    "size": np.float64,
    "max_gross": np.float64,
    # Annualised, as a fraction; infinite where there is no target.
    "target_volatility": np.float64,
    # An order's weight is the whole position wanted, and no time limit applies.
    "follows_weights": np.bool_,
    # Stakes are shares of the starting cash, and sessions do not end positions.
    "buys_and_holds": np.bool_,
    # As in the paper, stakes are sized and ruin is judged on equity before costs.
    "sizes_before_costs": np.bool_,
}
_TIMING = {
    # In a sweep, the run's threshold: it takes the orders of at least this `rank`.
    "least_rank": np.int64,
    "hold_bars": np.int64,
    # Fractions of the entry price; infinite where there is none.
    "stop_loss": np.float64,
    "take_profit": np.float64,
    "stop_at_level": np.bool_,
    "limit_entries": np.bool_,
    "limit_exits": np.bool_,
    "limit_offset": np.float64,
    "limit_bars": np.int64,
    "latency_ns": np.int64,
    "fill_at_close": np.bool_,
    # An order on the side that is held restarts the count, and is no new trade.
    "renews": np.bool_,
}
RULES = np.dtype([*(COSTS | _SIZING | _TIMING).items()], align=True)


def rules_of(
    settings: Settings,
    varied: Mapping[str, np.ndarray] | None = None,
    *,
    follows_weights: bool = False,
) -> np.ndarray:
    """Return an array of `RULES`: one record, or one for each value in `varied`.

    `varied` maps settings to arrays of one length, with NaN for None.
    """
    given: dict[str, Any] = vars(settings) | dict(varied or {})
    causal, fee = settings.causal, given["fee_bps"] * BPS
    timed = settings.exit == "hold" and not follows_weights
    fields = {
        "entry_fee": fee,
        # The paper charges its fee once a trade.
        "exit_fee": fee * causal,
        "maker_fee": _unless_unset(given["maker_fee_bps"], BPS, fee),
        "slippage": given["slippage_bps"] * BPS,
        "fee_per_order": given["fee_per_order"],
        "carry_per_day": given["carry_bps_per_day"] * BPS,
        "pays_spread": np.logical_and(given["book_costs"], causal),
        "pays_tick_spread": causal,
        "pays_funding": causal,
        "cash": given["cash"],
        "size": 1.0 if follows_weights else given["size"],
        "max_gross": given["max_gross"],
        "target_volatility": _unless_unset(given["target_volatility_pct"], 0.01),
        "follows_weights": follows_weights,
        "sizes_before_costs": not causal,
        "hold_bars": given["hold_bars"] if timed else NO_LIMIT,
        "stop_loss": _unless_unset(given["stop_loss_bps"], BPS),
        "take_profit": _unless_unset(given["take_profit_bps"], BPS),
        "stop_at_level": settings.stop_fill == "level",
        "limit_entries": settings.entry == "limit",
        "limit_exits": settings.exit_order == "limit",
        "limit_offset": given["limit_offset_bps"] * BPS,
        "limit_bars": given["limit_bars"],
        "latency_ns": round(settings.latency_ms * 1e6),
        "fill_at_close": not causal,
        "renews": causal,
    }
    rules = np.zeros(max(map(len, (varied or {}).values()), default=1), RULES)
    for name, value in fields.items():
        rules[name] = value
    return rules


def changed(rules: np.ndarray, **fields: Any) -> np.ndarray:
    """Return a copy of `rules` with other values in some fields."""
    rules = rules.copy()
    for name, value in fields.items():
        rules[name] = value
    return rules


def without_costs(rules: np.ndarray) -> np.ndarray:
    """Return the rules of the same runs with no costs: the gross runs."""
    return changed(rules, **dict.fromkeys(COSTS, 0))


def reads_ranges(rules: np.ndarray) -> bool:
    """Say whether some run reads highs and lows, for a level or a limit order."""
    limits = rules["limit_entries"] | rules["limit_exits"]
    return has_levels(rules) or bool(limits.any())


def has_levels(rules: np.ndarray) -> bool:
    """Say whether some run has a stop or a target."""
    return bool((np.minimum(rules["stop_loss"], rules["take_profit"]) < np.inf).any())


def _unless_unset(value: Any, unit: float, default: Any = np.inf) -> np.ndarray:
    value = np.asarray(value, np.float64)
    return np.asarray(np.where(np.isnan(value), default, value * unit))
