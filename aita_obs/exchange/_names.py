"""Checking the exchange, the symbol and the URL that a user names."""

from difflib import get_close_matches
from typing import Any
from urllib.parse import urlsplit

from aita_obs.core import InputError, choose


class UnknownMarket(InputError):
    """An exchange does not list a symbol."""


def find_market(
    exchange: str, markets: dict[str, dict[str, Any]], symbol: str
) -> dict[str, Any]:
    if symbol in markets:
        return markets[symbol]
    wanted = letters_of(symbol)
    matches = [
        market
        for market in markets.values()
        if wanted in (letters_of(market["symbol"]), letters_of(str(market["id"])))
    ]
    # Binance gives a spot market and its perpetual the same id.
    matches = [market for market in matches if market["spot"]] or matches
    if len(matches) == 1:
        return matches[0]
    near = get_close_matches(symbol.upper(), markets, n=3)
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    raise UnknownMarket(
        f"{exchange} has no market {symbol!r}.{hint} Write a spot market as "
        "BASE/QUOTE, and a perpetual as BASE/QUOTE:SETTLE."
    )


def exchange_name(given: str, names: list[str]) -> str:
    try:
        return choose("exchange", given, names)
    except InputError as error:
        raise InputError(
            f"{str(error).partition(' Choose from')[0]} Use a name that ccxt knows, "
            "such as binance, okx, bybit, kraken or coinbase."
        ) from None


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        # Reading the port checks it.
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "?" in url or "#" in url:
        raise InputError(
            f"api_url must be a base URL such as https://mirror.example, got {url!r}."
        )
    return parts.geturl().rstrip("/")


def letters_of(symbol: str) -> str:
    """Return what every spelling of a symbol has in common."""
    return "".join(filter(str.isalnum, symbol)).upper()
