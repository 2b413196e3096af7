"""Simulated instruments that move with a common factor."""

from datetime import date, timedelta

from aita_obs.core import Rule
from aita_obs.market.simulator._clock import Clock
from aita_obs.market.simulator._listing import CANDLE, COLUMNS
from aita_obs.market.simulator._market import SimulatedMarket
from aita_obs.market.universes import Universe

_INSTRUMENTS = Rule(int, "", least=1, most=1000)
_CORRELATION = Rule(float, "", least=0, most=1, remedy="For 80%, pass 0.8.")


def simulate_universe(
    instruments: int = 8,
    bars: int = 26_204,
    seed: int = 0,
    *,
    correlation: float = 0.7,
    edge_bps: float = 0,
    book: bool = False,
    start: str | date = "2024-01-01",
    interval: str | timedelta = "1min",
    hours: str | None = None,
    timezone: str = "UTC",
    inactive: float = 0,
) -> Universe:
    """Return simulated instruments whose moves, volatility and shocks go together.

    Each one alone is a market as `simulate` makes them.

    Parameters
    ----------
    instruments : int
        They are named SIM001 and on. A larger universe begins with the smaller one.
    correlation : float
        The share of each random draw's variance that is common to all. The returns'
        own correlation is a little lower, since volatility differs too.
    edge_bps : float
        The edge that `simulate` plants, in every instrument.
    book : bool
        Whether to keep the trades' and the book's columns, with which spreads are
        charged. They take seven times the memory of the candles.
    bars, seed, start, interval, hours, timezone, inactive
        As for `simulate`.
    """
    count = _INSTRUMENTS.check("instruments", instruments)
    correlation = _CORRELATION.check("correlation", correlation)
    clock = Clock.of(start, interval, hours, timezone)
    tables = {}
    for member in range(1, count + 1):
        market = SimulatedMarket.of(
            bars, seed, edge_bps, inactive, clock, member, correlation
        )
        tables[f"SIM{member:03}"] = market.first_listing(COLUMNS if book else CANDLE)
    return Universe(tables)
