"""Orders as they arrive: what they mean for a position, and the stakes they get."""

import numpy as np

from aita_obs.engine._account import apply_fill
from aita_obs.engine._exits import set_due
from aita_obs.engine._gross import gross_balances
from aita_obs.engine._inner import inner
from aita_obs.engine._limits import (
    cancel,
    is_beyond,
    limit_price,
    rest,
    rests_to_enter,
)
from aita_obs.engine._market import price_at
from aita_obs.engine._market_orders import at_market
from aita_obs.engine._state import CHANGE, HOLD, NO_REASON, REVERSAL, Run
from aita_obs.engine.ticks._taking import best_price

# Entries that would have to shrink to less than this share of their stakes are skipped.
_LEAST_SHARE = 0.1


@inner
def instrument_of(run: Run, order: np.void) -> int:
    return 0 if run.positions.size == 1 else max(order["instrument"], 0)


@inner
def renew(run: Run, order: np.void) -> bool:
    """Restart the count if a signal is for the side held, and say whether it is."""
    rules, instrument = run.rules, instrument_of(run, order)
    agrees = order["weight"] * run.positions[instrument]["side"] > 0
    if not agrees or rules["follows_weights"] or not rules["renews"]:
        return False
    set_due(run, instrument, order["bar"] + _hold_bars(run, order))
    return True


@inner
def receive(run: Run, order: np.void) -> bool:
    """Note what an order asks of its position, and say whether it asks for a stake."""
    rules, instrument = run.rules, instrument_of(run, order)
    position, weight = run.positions[instrument], order["weight"]
    cancel(run, instrument)
    if renew(run, order):
        return False
    if rules["follows_weights"]:
        if position["side"] and weight * position["side"] <= 0:
            position["exit_reason"] = REVERSAL if weight else CHANGE
            position["due_step"] = order["step"]
    elif position["side"]:
        position["exit_reason"] = REVERSAL if rules["renews"] else HOLD
        position["due_step"] = order["step"]
    share = rules["size"]
    if rules["target_volatility"] < np.inf:
        # Without a volatility to go by, the share is NaN and the order is dropped.
        share = np.minimum(share, rules["target_volatility"] / order["volatility"])
    position["wanted"] = weight * share if share > 0 else 0.0
    return bool(position["wanted"])


@inner
def enter(run: Run, step: int, moment: int, arriving: range, equity: float) -> None:
    """Fill or rest the orders that want a stake, within the limit on exposure.

    If together they would pass the limit, all shrink by one factor, so that the result
    does not depend on the order of the instruments.
    """
    rules, wanted, shares = run.rules, 0.0, 0.0
    if rules["buys_and_holds"]:
        equity = rules["cash"]
    for row in arriving:
        instrument = instrument_of(run, run.orders[row])
        if run.positions[instrument]["wanted"]:
            stake = _stake_to_add(run, step, instrument, moment, equity)
            if rules["follows_weights"] and stake < 0:
                _reduce(run, step, instrument, moment, -stake)
            else:
                wanted += stake
                shares += abs(run.positions[instrument]["wanted"])
    exposure = 0.0
    if run.account["open_positions"] or run.account["resting_orders"]:
        exposure = _exposure(run, step, moment)
    factor = _share_that_fits(run, wanted, equity, exposure)
    gross_to_stake = _gross_to_stake(run, step, moment, shares, factor)

    for row in arriving:
        instrument = instrument_of(run, run.orders[row])
        position = run.positions[instrument]
        if position["wanted"]:
            if factor >= _LEAST_SHARE:
                stake = factor * _stake_to_add(run, step, instrument, moment, equity)
                position["gross_stake"] = abs(position["wanted"]) * gross_to_stake
                _send(run, step, moment, run.orders[row], stake)
            elif not (run.is_pair and instrument):
                # The second leg of a pair is not counted again.
                run.account["skipped_entries"] += 1
            position["wanted"] = 0.0


@inner
def _share_that_fits(run: Run, wanted: float, equity: float, exposure: float) -> float:
    room = run.rules["max_gross"] * equity - exposure
    return 1.0 if wanted <= room else float(room / wanted)


@inner
def _gross_to_stake(
    run: Run, step: int, moment: int, shares: float, net_factor: float
) -> float:
    """Return the gross account's equity, shrunk until `shares` of it fit its limit."""
    if run.account["gross_differs"]:
        return 0.0
    equity, exposure = gross_balances(run, step, moment)
    factor = _share_that_fits(run, shares * equity, equity, exposure)
    if (factor >= _LEAST_SHARE) != (net_factor >= _LEAST_SHARE):
        run.account["gross_differs"] = 1
    return factor * equity


@inner
def _send(run: Run, step: int, moment: int, order: np.void, stake: float) -> None:
    """Fill an entry at market, or leave it to rest if its limit is not yet met."""
    instrument, side = instrument_of(run, order), 1 if order["weight"] > 0 else -1
    price = price_at(run.market, step, instrument, moment)
    if run.rules["limit_entries"]:
        run.account["limit_entries"] += 1
        limit = limit_price(run, side, order["signal_close"])
        # On ticks, the replay says whether an order takes on arrival.
        if run.market.ticks is not None or not is_beyond(side, price, limit):
            rest(run, step, instrument, moment, side, stake / limit, limit)
            return
    ticks = run.market.ticks
    units = side * stake / best_price(ticks, run, step, side, price)
    fill = at_market(ticks, run, step, instrument, moment, units, NO_REASON)
    apply_fill(run, step, instrument, fill, side)
    set_due(run, instrument, order["bar"] + _hold_bars(run, order))


@inner
def _reduce(run: Run, step: int, instrument: int, moment: int, stake: float) -> None:
    """Take `stake` off a position whose target weight has fallen."""
    position = run.positions[instrument]
    side, price = -position["side"], price_at(run.market, step, instrument, moment)
    units = side * min(stake / price, abs(position["units"]))
    position["wanted"] = 0.0
    fill = at_market(run.market.ticks, run, step, instrument, moment, units, CHANGE)
    apply_fill(run, step, instrument, fill, side)


@inner
def _stake_to_add(
    run: Run, step: int, instrument: int, moment: int, equity: float
) -> float:
    position = run.positions[instrument]
    stake = abs(position["wanted"]) * equity
    # A signal enters only from flat, but a weight may change a position that is held.
    if run.rules["follows_weights"]:
        stake -= abs(position["units"]) * price_at(run.market, step, instrument, moment)
    return float(stake)


@inner
def _exposure(run: Run, step: int, moment: int) -> float:
    """Return the value of all positions, long or short, and of all resting entries."""
    total = 0.0
    for instrument in range(run.positions.size):
        position = run.positions[instrument]
        total += abs(position["units"]) * price_at(run.market, step, instrument, moment)
        if run.account["resting_orders"] and rests_to_enter(run, instrument):
            total += position["resting_units"] * position["limit_price"]
    return total


@inner
def _hold_bars(run: Run, order: np.void) -> int:
    return int(order["hold_bars"] if order["hold_bars"] else run.rules["hold_bars"])
