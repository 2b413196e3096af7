"""Instruments' names: as files spell them, and when two mean the same contract."""

import re
from collections.abc import Iterable

_SUFFIXES = re.compile(
    r"(?i)(\.(csv|tsv|psv|txt|parquet|pq|feather|arrow|json|jsonl|ndjson|xls[xm]?|ods"
    r"|dbn|zip|gz|bz2|zst))+$"
)
_DATE = r"(?:19|20)\d\d(?:[-_]?[01]\d(?:[-_]?[0-3]\d)?)"
# A year alone counts only after a name, since tickers in Asia are numbers.
_DATES = re.compile(
    rf"^{_DATE}(?<=[-_\d]{{7}})(?:[-_. ]|$)|[-_. ](?:{_DATE}|(?:19|20)\d\d)(?=[-_. ]|$)"
)
_CONTENTS = re.compile(
    r"(?i)[-_. ](?:\d+(?:s|m|min|h|d|w)|futures|spot|klines|candles|ohlcv|bars"
    r"|(?:agg)?trades|funding(?:[-_ ]?rates?)?(?:[-_ ]?history)?)(?=[-_. ]|$)"
)
_LEADING_CONTENTS = re.compile(r"(?i)^funding(?:[-_ ]?rates?)?(?:[-_ ]?history)?[-_. ]")
_VENUE = re.compile(
    r"(?i)^(binance(usdm|coinm)?|bitget|bitmex|bybit|coinbase|deribit|gate(io)?"
    r"|hyperliquid|kraken|kucoin|okx)[-_. :]"
)
_CONTRACT_WORDS = {"PERP", "PERPETUAL", "SWAP", "P"}
_QUOTE = re.compile(r"(?<=..)(USDT|USDC|BUSD|FDUSD|USD|EUR)$")


def undated(file_name: str) -> str:
    """Return a file's name less its dates, which all parts of one series share."""
    return _DATES.sub("", file_name)


def symbol_of_file(file_name: str) -> str:
    """Return "BTCUSDT" for "BTCUSDT-1m-2024-01.zip"; "" if it is only a date."""
    # Partitioned folders are named as in symbol=BTC.
    stem = _SUFFIXES.sub("", file_name).rpartition("=")[2]
    return _LEADING_CONTENTS.sub("", _CONTENTS.sub("", undated(stem)))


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
    keys = [symbol_key(_VENUE.sub("", name)) for name in (symbol, other)]
    first, second = (_QUOTE.sub("", key).replace("XBT", "BTC") for key in keys)
    alike = first in second or second in first
    return all(map(_QUOTE.search, keys)) and not alike


def _is_alike(symbol: str, other: str) -> bool:
    names = symbol, other
    both_have_venues = all(map(_VENUE.match, names))
    first, second = (
        symbol_key(name if both_have_venues else _VENUE.sub("", name)) for name in names
    )
    return first in (second, _QUOTE.sub("", second)) or second == _QUOTE.sub("", first)
