"""The instruments of a study: their bars and venues."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from aita_obs.core import InputError, Settings, choose
from aita_obs.features import PAPER_COLUMNS, Moves
from aita_obs.market import Bars, load, simulation

UNKNOWN_VENUE = "unknown"
# Enough that the last fifth holds the 30 anomalies of each kind that an AUC needs.
_SIMULATED_BARS = 60_000
_SUFFIXES = {
    "XE": ("Xetra", "XETR"),
    "DE": ("Xetra", "XETR"),
    "ST": ("Nasdaq Stockholm", "XSTO"),
    "SW": ("SIX Swiss Exchange", "XSWX"),
    "PA": ("Euronext Paris", "XPAR"),
    "AS": ("Euronext Amsterdam", "XAMS"),
    "L": ("London Stock Exchange", "XLON"),
}
_EXCHANGES = (
    *("binance", "bitfinex", "bitflyer", "bitget", "bitmex", "bitstamp", "bybit"),
    *("coinbase", "deribit", "gateio", "gemini", "htx", "hyperliquid", "kraken"),
    *("kucoin", "mexc", "okx", "euronext", "nasdaq", "nyse", "xetra"),
)


@dataclass(frozen=True)
class StudiedInstrument:
    """One listing.

    Attributes
    ----------
    asset : str
        What is left of the name without its venue; empty if it names no venue.
    """

    name: str
    moves: Moves
    venue: str
    asset: str

    @classmethod
    def of(
        cls, name: str, market: Any, venue: str | None, settings: Settings
    ) -> "StudiedInstrument":
        """Load `market`. A name such as okx_btc or VBTC.XE gives what is not said."""
        words = re.findall(r"[^\W_]+", name.lower())
        named = next((word for word in words if word in _EXCHANGES), None)
        asset = " ".join(word for word in words if word != named) if named else ""
        ticker, _, suffix = name.rpartition(".")
        if ticker and suffix.upper() in _SUFFIXES:
            (named, calendar), asset = _SUFFIXES[suffix.upper()], ticker.lower()
            settings = settings.updated(calendar=settings.calendar or calendar)
        venue = venue or named or settings.calendar or UNKNOWN_VENUE
        bars = Bars.of(load(market), settings)
        # Copies let go of the table, most of which may be a book's levels.
        used = {
            key: x.copy() for key, x in bars.columns.items() if key in PAPER_COLUMNS
        }
        moves = Moves.of(replace(bars, columns=used), settings)
        return cls(name, moves, str(venue), asset)

    @property
    def settings(self) -> Settings:
        return self.moves.settings

    @cached_property
    def zone(self) -> str:
        """The zone in which hours are counted: the calendar's, or else the market's."""
        if self.settings.calendar is None:
            return self.moves.bars.metadata.timezone
        from exchange_calendars import get_calendar, get_calendar_names

        code = choose("calendar", self.settings.calendar, get_calendar_names())
        return str(get_calendar(code).tz)

    @cached_property
    def active(self) -> pd.DataFrame:
        """The close, and any volume and value, of bars with a trade, in local time."""
        bars, at = self.moves.bars, self.moves.active
        kept = [name for name in ("close", "volume", "value") if name in bars.columns]
        return pd.DataFrame(
            {name: bars.columns[name][at] for name in kept},
            bars.index[at].tz_convert(self.zone).tz_localize(None),
        )

    @cached_property
    def clock(self) -> pd.DatetimeIndex:
        """The local time of each move."""
        return self.moves.bars.index[self.moves.at].tz_convert(self.zone)


@contextmanager
def concerning(name: str) -> Iterator[None]:
    """Say which instrument an error is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def simulated_instruments(seed: int) -> dict[str, pd.DataFrame]:
    """Return two assets, each listed twice, with exchange hours and inactive bars."""
    listings: dict[str, pd.DataFrame] = {}
    for number, (asset, inactive) in enumerate({"SIMA": 0.1, "SIMB": 0.25}.items()):
        market = simulation(
            round(_SIMULATED_BARS * (1.1 - inactive)),
            seed + number,
            start="2024-01-08",
            hours="09:00-17:30",
            timezone="Europe/Berlin",
            inactive=inactive,
        )
        listings |= {f"{asset}.XE": market.bars, f"{asset}.ST": market.other}
    return listings
