"""`aita-obs fetch`."""

from pathlib import Path

from aita_obs import reporting
from aita_obs.cli._flags import Flag, Flags, Options
from aita_obs.cli._options import OUTPUT
from aita_obs.cli._status import LastingConsole, StatusLine

MARKET_AT_EXCHANGE: Flags = {
    "exchange": Flag(
        str,
        "Exchange",
        "As ccxt names it: binance, okx, bybit, kraken, coinbase, ...",
        positional=True,
        required=True,
    ),
    "symbols": Flag(
        list[str],
        "Exchange",
        "One or more, such as BTC/USDT, or BTC/USDT:USDT for the perpetual.",
        positional=True,
        required=True,
    ),
    "api_url": Flag(
        str, "Exchange", "Reach the exchange at this base URL: a mirror or a proxy."
    ),
}
FLAGS = {
    **MARKET_AT_EXCHANGE,
    "start": Flag(
        str,
        "Data",
        "Such as 2024-12-26, in UTC, or 7d for so long before the end.",
        default="where the folder's data starts",
    ),
    "end": Flag(str, "Data", "Exclusive.", default="now"),
    "interval": Flag(str, "Data", "Length of a candle.", default="1m"),
    "trades": Flag(bool, "Data", "Fetch trades instead of candles."),
    "funding": Flag(bool, "Data", "Fetch a perpetual's funding rates too."),
    "out": Flag(
        Path,
        "Output",
        "The folder.",
        default="data/EXCHANGE/SYMBOL/INTERVAL, with `universe` for several symbols",
    ),
    "json": OUTPUT["json"],
}


def run(options: Options) -> None:
    """Download finished candles or trades. Run it again to resume or to update."""
    from aita_obs.exchange import fetch

    as_json, symbol = options.pop("json", False), one_or_several(options.pop("symbols"))
    with StatusLine(LastingConsole(stderr=True)) as status:
        fetched = fetch(
            symbol=symbol, progress=status.progress, say=status.say, **options
        )
    print(reporting.to_json(fetched.summary) if as_json else repr(fetched))


def one_or_several(symbols: list[str]) -> str | list[str]:
    return symbols[0] if len(symbols) == 1 else symbols
