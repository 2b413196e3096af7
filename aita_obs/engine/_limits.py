"""The fill rules of limit orders on bars, and the life of a resting order."""

from aita_obs.engine._inner import inner
from aita_obs.engine._levels import ROUNDING
from aita_obs.engine._state import Run


@inner
def limit_price(run: Run, side: int, close: float) -> float:
    """Return the last known close, moved by the offset in the order's favour."""
    return float(close * (1 - side * run.rules["limit_offset"]))


@inner
def is_beyond(side: int, price: float, limit: float) -> bool:
    """Say whether `price` is strictly better than the limit. A touch is no fill."""
    return side * (limit - price) > limit * ROUNDING


@inner
def trades_through(run: Run, step: int, instrument: int) -> bool:
    """Say whether a bar fills the resting order. Without a range, its close must."""
    market, position = run.market, run.positions[instrument]
    side, bar = position["resting_side"], market.bar_at[step, instrument]
    if not position["rests_from"] <= bar < position["rests_until"]:
        return False
    if market.has_range[instrument]:
        furthest = (market.low if side > 0 else market.high)[step, instrument]
    else:
        furthest = market.close[step, instrument]
    return is_beyond(side, furthest, position["limit_price"])


@inner
def rest(
    run: Run,
    step: int,
    instrument: int,
    moment: int,
    side: int,
    units: float,
    price: float,
) -> None:
    """Leave an order in the book. One placed at a close rests from the next bar."""
    position = run.positions[instrument]
    position["resting_side"], position["resting_units"] = side, units
    position["limit_price"], position["placed_step"] = price, run.first_step + step
    position["rests_from"] = run.market.bar_at[step, instrument] + moment
    position["rests_until"] = position["rests_from"] + run.rules["limit_bars"]
    run.account["resting_orders"] += 1
    if run.market.ticks is not None:
        position["partly_filled"] = position["offered_ns"] = 0


@inner
def rests_to_enter(run: Run, instrument: int) -> bool:
    position = run.positions[instrument]
    return bool(position["resting_side"] not in (0, -position["side"]))


@inner
def withdraw(run: Run, instrument: int) -> None:
    """Take the resting order, if there is one, out of the book."""
    position = run.positions[instrument]
    run.account["resting_orders"] -= position["resting_side"] != 0
    position["resting_side"] = 0


@inner
def cancel(run: Run, instrument: int) -> None:
    """Withdraw the resting order, and count it as missed if it entered nothing."""
    account, position = run.account, run.positions[instrument]
    if not account["resting_orders"]:
        return
    if rests_to_enter(run, instrument) and not position["partly_filled"]:
        if run.missed.size:
            row = run.missed[account["missed_entries"]]
            row["step"], row["instrument"] = position["placed_step"], instrument
            row["side"] = position["resting_side"]
        account["missed_entries"] += 1
    withdraw(run, instrument)
