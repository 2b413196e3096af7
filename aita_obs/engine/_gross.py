"""The account that the same fills would have made with no costs.

Costs change the stakes of signals and not their timing, so a run with costs can keep
this account on the side, and a sweep need not trade its rows twice. That holds until
only one of the two accounts skips an entry, or either is ruined. Wherever that may have
happened, `gross_differs` is set, and the run without costs must be traded in full.
"""

from aita_obs.engine._inner import inner
from aita_obs.engine._limits import rests_to_enter
from aita_obs.engine._market import price_at
from aita_obs.engine._state import Run


@inner
def gross_balances(run: Run, step: int, moment: int) -> tuple[float, float]:
    """Return the gross account's equity and exposure, with any resting entries."""
    account = run.account
    equity, exposure = account["gross_cash"], 0.0
    for instrument in range(run.positions.size):
        position = run.positions[instrument]
        value = position["gross_units"] * price_at(run.market, step, instrument, moment)
        equity += value
        exposure += abs(value)
        if account["resting_orders"] and rests_to_enter(run, instrument):
            exposure += position["gross_stake"]
    return float(equity), exposure


@inner
def open_gross(run: Run, instrument: int, price: float) -> None:
    position = run.positions[instrument]
    position["gross_units"] = position["side"] * position["gross_stake"] / price
    _trade_gross(run, instrument, price, 1)


@inner
def close_gross(run: Run, instrument: int, price: float) -> None:
    _trade_gross(run, instrument, price, -1)
    run.positions[instrument]["gross_units"] = 0.0


@inner
def _trade_gross(run: Run, instrument: int, price: float, direction: int) -> None:
    """Take on the position's gross units or, with `direction` -1, give them up."""
    market, account = run.market, run.account
    units = run.positions[instrument]["gross_units"]
    worst = min(units * market.lowest[instrument], units * market.highest[instrument])
    account["gross_cash"] -= direction * units * price
    account["gross_worst_value"] += direction * worst
    if account["gross_cash"] + account["gross_worst_value"] <= 0:
        account["gross_differs"] = 1
