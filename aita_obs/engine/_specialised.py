"""The kernel, compiled for a sweep without the rules that none of its runs uses.

No rule is written again here. The compiler only learns which of them cannot apply, and
leaves those out of the loop.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._kernel import advance_run
from aita_obs.engine._market import MarketArrays
from aita_obs.engine._rules import has_levels, reads_ranges
from aita_obs.engine._spans import span_from
from aita_obs.engine._stack import on_stack, write_back
from aita_obs.engine._state import Features, Logs, State, run_of

# Fewer runs than this do not repay a compilation.
_WORTH_COMPILING = 8


def specialised_kernel(
    market: MarketArrays, rules: np.ndarray
) -> Callable[..., None] | None:
    """Return a quicker `advance` for these runs, which logs no fills.

    Return None unless there are many, which all trade signals at the opens of bars.
    """
    if len(rules) < _WORTH_COMPILING or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return None
    unusual = ~rules["renews"] | (rules["target_volatility"] < np.inf)
    for name in ("follows_weights", "buys_and_holds", "sizes_before_costs"):
        unusual |= rules[name]
    at_opens = market.all_have_opens and not rules["fill_at_close"].any()
    if unusual.any() or not at_opens or market.is_pair or market.ticks is not None:
        return None
    return _compiled(
        several=market.close.shape[1] > 1,
        inside_bars=reads_ranges(rules),
        levels=has_levels(rules),
        holding_costs=bool(market.funding.size or rules["carry_per_day"].any()),
    )


@cache
def _compiled(
    several: bool, inside_bars: bool, levels: bool, holding_costs: bool
) -> Callable[..., None]:
    """Return the kernel for one instrument or `several`, and for the rules named.

    Limit orders fill `inside_bars`, and so do `levels`, which are stops and targets.
    `holding_costs` are funding and carry.
    """

    def advance(
        market: MarketArrays,
        orders: np.ndarray,
        rules: np.ndarray,
        state: State,
        logs: Logs,
        first: int,
        last: int,
        first_step: int,
    ) -> None:
        features = Features(levels=levels, funding=holding_costs, rare=False)
        span = span_from(market, orders, logs.marked_steps, first, last)
        while span.first < last:
            for n in range(rules.size):
                own: np.void = on_stack(rules[n : n + 1])[0]  # type: ignore[call-arg]
                accounts = state.accounts[n : n + 1]
                # A loop that fills inside bars has no registers left for the account.
                if not inside_bars:
                    accounts = on_stack(accounts)
                positions = state.positions[n]
                if not several:
                    positions = on_stack(positions)

                # These values are there already. Written here, they are constants.
                own["renews"], own["target_volatility"] = True, np.inf
                own["follows_weights"] = own["buys_and_holds"] = False
                own["sizes_before_costs"] = own["fill_at_close"] = False
                if not holding_costs:
                    own["carry_per_day"] = 0.0
                if not inside_bars:
                    own["limit_entries"] = own["limit_exits"] = False
                    accounts[0]["resting_orders"] = 0

                run = run_of(
                    market,
                    orders,
                    own,
                    accounts[0],
                    positions,
                    logs,
                    n,
                    first_step,
                    features,
                )
                advance_run(run, span, logs.marked_steps, logs.equity[n])
                if not inside_bars:
                    write_back(accounts, state.accounts[n : n + 1])
                if not several:
                    write_back(positions, state.positions[n])
            span = span_from(market, orders, logs.marked_steps, span.last, last)

    # Each variant needs cache files of its own, which are named after the function.
    flags = (several, inside_bars, levels, holding_costs)
    advance.__qualname__ = "advance_" + "".join(str(int(flag)) for flag in flags)
    return kernel(_nrt=False)(advance)
