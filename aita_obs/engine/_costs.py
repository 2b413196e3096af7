"""What one fill costs."""

from aita_obs.engine._inner import inner
from aita_obs.engine._state import Run


@inner
def taker_cost(
    run: Run, step: int, instrument: int, moment: int, units: float, price: float
) -> float:
    """Return the cost of taking signed `units`, against the quotes of `moment`."""
    market, rate = run.market, _taker_rate(run, instrument, units)
    if market.half_spread.size and run.rules["pays_spread"]:
        rate += market.half_spread[step, instrument, moment]
        if market.book.size:
            rate += _walk_book(run, market.book_row[step, instrument, moment], units)
    return _charge(run, units, price, rate)


@inner
def taker_fee(run: Run, instrument: int, units: float, price: float) -> float:
    """Return the cost of taking signed `units` at a price that includes the spread."""
    return _charge(run, units, price, _taker_rate(run, instrument, units))


@inner
def maker_cost(run: Run, units: float, price: float) -> float:
    """Return the cost of a resting order's fill, which crosses no spread."""
    return _charge(run, units, price, run.rules["maker_fee"])


@inner
def _charge(run: Run, units: float, price: float, rate: float) -> float:
    """Return what any fill of signed `units` pays, at `rate` of its notional."""
    return float(abs(units) * price * rate + run.rules["fee_per_order"])


@inner
def _taker_rate(run: Run, instrument: int, units: float) -> float:
    rules, exits = run.rules, units * run.positions[instrument]["side"] < 0
    fee = rules["exit_fee"] if exits else rules["entry_fee"]
    return float(fee + rules["slippage"])


@inner
def _walk_book(run: Run, row: int, units: float) -> float:
    """Return an order's mean distance from the best quote, as a fraction of the mid."""
    # Fees can wear a stake down until its units round to zero.
    if row < 0 or units == 0:
        return 0.0
    book, side = run.market.book, 1 if units > 0 else 0
    left, total, distance = abs(units), 0.0, 0.0
    for level in range(book.shape[1]):
        size = book[side, level, 1, row]
        if size > 0:
            distance = book[side, level, 0, row]
            total += min(left, size) * distance
            left -= min(left, size)
            if left <= 0:
                break
    # Units beyond the visible book fill at its last level.
    run.account["too_deep"] += left > 0
    return (total + left * distance) / abs(units)
