"""The kernel, compiled once more for the runs that most sweeps are made of.

No rule is written again here. The compiler only learns which of them cannot apply, and
leaves those out of the loop, which then takes little more than half the time.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from aita_obs._jit import kernel
from aita_obs.engine._inner import inner
from aita_obs.engine._kernel import advance_run
from aita_obs.engine._market import MarketArrays
from aita_obs.engine._spans import span_from
from aita_obs.engine._state import Logs, Run, State, run_of


@intrinsic
def _local_copy(typing_context: Any, record: Any) -> Any:
    """Copy a record to the stack, where the compiler sees that nothing changes it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        copy.align = 8
        one = context.get_constant(types.intp, 1)
        cgutils.raw_memcpy(builder, copy, arguments[0], one, record.size)
        return copy

    return record(record), generate


@kernel(_nrt=False)
def advance_if_simple(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    state: State,
    logs: Logs,
) -> bool:
    """Do what `advance` does over all steps, or nothing unless every run is simple."""
    for n in range(rules.size):
        if not _is_simple(run_of(market, rules[n], state, logs, n, 0)):
            return False
    steps, last = logs.marked_steps, market.time.size
    span = span_from(market, orders, steps, 0, last)
    while span.first < last:
        for n in range(rules.size):
            own: np.void = _local_copy(rules[n])  # type: ignore[call-arg]
            run = run_of(market, own, state, logs, n, 0)
            # These conditions are what tells the compiler which rules to leave out.
            if not _is_simple(run):
                continue
            if _only_market_orders(run):
                advance_run(run, orders, span, steps, logs.equity[n])
            else:
                advance_run(run, orders, span, steps, logs.equity[n])
        span = span_from(market, orders, steps, span.last, last)
    return True


@inner
def _is_simple(run: Run) -> bool:
    """Say whether a run trades one instrument's signals at opens, for fees alone."""
    market, rules = run.market, run.rules
    return bool(
        run.positions.size == 1
        and market.open.shape[1] == 1
        and market.close.shape[1] == 1
        and market.bar_at.shape[1] == 1
        and market.step_of.shape[1] == 1
        and market.all_have_opens
        and market.funding.size == 0
        and market.half_spread.size == 0
        and market.ratio.size == 0
        and run.fills.size == 0
        and run.trades.size == 0
        and rules["renews"]
        and not rules["carry_per_day"]
        and not rules["follows_weights"]
        and not rules["buys_and_holds"]
        and not rules["sizes_before_costs"]
        and not rules["fill_at_close"]
        and not rules["target_volatility"] < np.inf
    )


@inner
def _only_market_orders(run: Run) -> bool:
    limits = run.rules["limit_entries"] or run.rules["limit_exits"]
    return not (limits or run.watches_levels)
