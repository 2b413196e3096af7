"""Instruments' names: as files spell them, and when two mean the same contract."""

import re
from collections.abc import Iterable

# These are compiled on first use, since most runs name no instrument.
_SUFFIXES = (
    r"(?i)(\.(csv|tsv|psv|txt|parquet|pq|feather|arrow|json|jsonl|ndjson|xls[xm]?|ods"
    r"|dbn|zip|gz|bz2|zst))+$"
)
_DATE = r"(?:19|20)\d\d(?:[-_]?[01]\d(?:[-_]?[0-3]\d)?)"
# A year alone counts only after a name, since tickers in Asia are numbers.
_DATES = (
    rf"^{_DATE}(?<=[-_\d]{{7}})(?:[-_. ]|$)|[-_. ](?:{_DATE}|(?:19|20)\d\d)(?=[-_. ]|$)"
)
_CONTENTS = (
    r"(?i)[-_. ](?:\d+(?:s|m|min|h|d|w)|futures|spot|klines|candles|ohlcv|bars"
    r"|(?:agg)?trades|funding(?:[-_ ]?rates?)?(?:[-_ ]?history)?)(?=[-_. ]|$)"
)
_LEADING_CONTENTS = r"(?i)^funding(?:[-_ ]?rates?)?(?:[-_ ]?history)?[-_. ]"
_VENUE = (
    r"(?i)^(binance(usdm|coinm)?|bitget|bitmex|bybit|coinbase|deribit|gate(io)?"
    r"|hyperliquid|kraken|kucoin|okx)[-_. :]"
)
_CONTRACT_WORDS = {"PERP", "PERPETUAL", "SWAP", "P"}
_QUOTE = r"(?<=..)(USDT|USDC|BUSD|FDUSD|USD|EUR)$"


def undated(file_name: str) -> str:
    """Return a file's name less its dates, which all parts of one series share."""
    return re.sub(_DATES, "", file_name)


def symbol_of_file(file_name: str) -> str:
    """Return "BTCUSDT" for "BTCUSDT-1m-2024-01.zip"; "" if it is only a date."""
    # Partitioned folders are named as in symbol=BTC.
    stem = re.sub(_SUFFIXES, "", file_name).rpartition("=")[2]
    return re.sub(_LEADING_CONTENTS, "", re.sub(_CONTENTS, "", undated(stem)))


def symbol_key(symbol: str) -> str:
    """Return "BTCUSDT" for BTC/USDT:USDT, BTC_USDT_USDT, BTC-USDT-SWAP or btcusdt."""
    words = re.findall(r"[^\W_]+", symbol.upper())
    if len(words) > 1 and words[-1] in _CONTRACT_WORDS:
        words.pop()
    # The settlement currency repeats the quote or, for an inverse contract, the base.
    if len(words) == 3 and words[2] in words[:2]:
        words.pop()
    return "".join(words)


def matching_symbols(symbol: str, others: Iterable[str]) -> list[str]:
    """Return those of `others` that name the same contract as `symbol`.

    Failing any, a bare coin such as BTC matches that coin in any quote currency, and a
    name with no exchange in it matches that name on any exchange.
    """
    wanted, keys = symbol_key(symbol), {other: symbol_key(other) for other in others}
    if same := [other for other, key in keys.items() if key == wanted]:
        return same
    return [other for other in keys if _is_alike(symbol, other)]


def are_other_coins(symbol: str, other: str) -> bool:
    """Return whether both names are plainly of contracts, and not on the same coin."""
    keys = [symbol_key(_without_venue(name)) for name in (symbol, other)]
    first, second = (_coin(key).replace("XBT", "BTC") for key in keys)
    alike = first in second or second in first
    return all(re.search(_QUOTE, key) for key in keys) and not alike


def _is_alike(symbol: str, other: str) -> bool:
    names = symbol, other
    both_have_venues = all(re.match(_VENUE, name) for name in names)
    first, second = (
        symbol_key(name if both_have_venues else _without_venue(name)) for name in names
    )
    return first in (second, _coin(second)) or second == _coin(first)


def _without_venue(symbol: str) -> str:
    return re.sub(_VENUE, "", symbol)


def _coin(key: str) -> str:
    return re.sub(_QUOTE, "", key)
