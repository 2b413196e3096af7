"""The fill rule of a market order: when it fills, and at what price."""

from aita_obs.engine._account import Fill
from aita_obs.engine._costs import taker_cost
from aita_obs.engine._inner import inner
from aita_obs.engine._market import CLOSE, OPEN, price_at
from aita_obs.engine._state import Run
from aita_obs.engine.ticks._tables import TickTables
from aita_obs.engine.ticks._taking import take


@inner
def fill_moment(run: Run, instrument: int) -> int:
    """Return where in a bar a market order fills: the open, if the data has one."""
    has_open = run.all_have_opens or run.market.has_open[instrument]
    return OPEN if has_open and not run.rules["fill_at_close"] else CLOSE


@inner
def at_market(
    ticks: TickTables | None,
    run: Run,
    step: int,
    instrument: int,
    moment: int,
    units: float,
    reason: int,
) -> Fill:
    """Return the fill of a market order for signed `units`."""
    if ticks is not None and moment == OPEN:
        return take(ticks, run, step, units, reason)
    price = price_at(run.market, step, instrument, moment)
    cost = taker_cost(run, step, instrument, moment, units, price)
    return Fill(units, price, cost, moment, False, False, reason)
