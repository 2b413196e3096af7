"""The fill rules of stops and targets."""

from aita_obs.engine._inner import inner
from aita_obs.engine._market import OPEN
from aita_obs.engine._state import NO_REASON, STOP_LOSS, TAKE_PROFIT, Run

# Where prices are whole ticks, a bar often ends exactly on a level. Rounding in the
# level must not decide whether that is a touch.
ROUNDING = 1e-13


@inner
def set_levels(run: Run, step: int, instrument: int, moment: int) -> None:
    """Set a new trade's `floor` and `ceiling` around its entry price.

    A touch triggers a stop, but a target is a resting order, which the price must pass.
    """
    market, position = run.market, run.positions[instrument]
    price = market.ratio[step, moment] if run.is_pair else position["entry_price"]
    stop = run.rules["stop_loss"] - ROUNDING
    target = run.rules["take_profit"] + ROUNDING
    wants_a_rise = _wants_a_rise(run, instrument)
    position["entry_level"] = price
    position["floor"] = price * (1 - (stop if wants_a_rise else target))
    position["ceiling"] = price * (1 + (target if wants_a_rise else stop))
    # A bar does not show whether its target came before or after a limit order's fill.
    position["target_from"] = position["entry_bar"] + run.rules["limit_entries"]


@inner
def first_reach(run: Run, instrument: int, first: int, last: int) -> int:
    """Return the first step from `first` whose range reaches a level, or `last`."""
    market, position = run.market, run.positions[instrument]
    floor, ceiling = position["floor"], position["ceiling"]
    for step in range(max(first, 0), last):
        if market.low[step, instrument] <= floor:
            return step
        if market.high[step, instrument] >= ceiling:
            return step
    return last


@inner
def opens_beyond(run: Run, step: int, instrument: int) -> int:
    """Return the level that a bar opens beyond, and so fills at its open, if any."""
    market = run.market
    price = market.ratio[step, OPEN] if run.is_pair else market.open[step, instrument]
    return _reached(run, step, instrument, price, price)


@inner
def exit_in_bar(run: Run, step: int, instrument: int) -> tuple[int, float, bool]:
    """Return the level that a bar reaches, the price, and whether that is the level's.

    A stop fills at the bar's close. Bars do not show where it really filled, and the
    close is the only price in sight with the same expectation: prices jump past a
    level, so filling there would make an edge out of noise.
    """
    market, position = run.market, run.positions[instrument]
    low, high = market.low[step, instrument], market.high[step, instrument]
    reason = _reached(run, step, instrument, low, high)
    # Without a range, or with all of it beyond the level, only the close was seen.
    straddles = high > position["floor"] and low < position["ceiling"]
    seen = market.has_range[instrument] and straddles
    if seen and reason == TAKE_PROFIT:
        move = run.rules["take_profit"]
    elif seen and reason == STOP_LOSS and run.rules["stop_at_level"]:
        move = -run.rules["stop_loss"]
    else:
        return reason, market.close[step, instrument], False
    return reason, position["entry_level"] * (1 + position["side"] * move), True


@inner
def _reached(run: Run, step: int, instrument: int, low: float, high: float) -> int:
    """Name the level that a range reaches. If it reaches both, the stop comes first."""
    market, position = run.market, run.positions[instrument]
    fell, rose = low <= position["floor"], high >= position["ceiling"]
    wants_a_rise = _wants_a_rise(run, instrument)
    if fell if wants_a_rise else rose:
        return STOP_LOSS
    may_fill = market.bar_at[step, instrument] >= position["target_from"]
    return TAKE_PROFIT if (fell or rose) and may_fill else NO_REASON


@inner
def _wants_a_rise(run: Run, instrument: int) -> bool:
    """Both legs of a pair watch its ratio, which a long second leg wants to fall."""
    second_leg = run.is_pair and instrument == 1
    return bool((run.positions[instrument]["side"] > 0) != second_leg)
