"""The names that each field goes by, and which column of a table holds it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from aita_obs.core import InputError, choose
from aita_obs.market._bars import PRICES, is_book_column
from aita_obs.market._wording import flag

# Headers are compared in lower case, on their letters and digits alone.
ALIASES = {
    "time": "opentime timeopen starttime timestamp datetime ts unix unixtime epoch "
    "timeutc timestamputc datetimeutc timestampms timems gmttime transacttime "
    "transactiontime tsevent localtime t",
    "date": "dateutc tradedate dtyyyymmdd",
    "symbol": "ticker instrument pair isin",
    "open": "openprice priceopen startprice o",
    "high": "highprice pricehigh maxprice h",
    "low": "lowprice pricelow minprice l",
    "close": "closeprice priceclose closelast endprice c",
    "volume": "basevolume tradedvolume volumetraded realvolume vol v",
    "tick_volume": "tickvol",
    "value": "quotevolume quoteassetvolume turnover",
    "buy_volume": "takerbuyvolume takerbuybasevolume takerbuybaseassetvolume",
    "trade_count": "trades numberoftrades numtrades ntrades count",
    "trade_gap": "",
    "effective_spread": "",
    "bid": "bidprice bestbid bestbidprice bidpx",
    "ask": "askprice bestask bestaskprice askpx offer",
    "bid_size_1": "bidsize bidamount bidqty bidvolume bestbidsize bestbidqty",
    "ask_size_1": "asksize askamount askqty askvolume bestasksize bestaskqty",
    "bid_depth": "",
    "ask_depth": "",
    "imbalance": "",
    "price": "tradeprice lastprice last px",
    "size": "qty quantity tradesize amount",
    "side": "takerside aggressor aggressorside",
    "buyer_is_maker": "isbuyermaker buyermaker",
    "simulated": "",
}
# Bookkeeping, which is no use to a score.
UNUSED = {
    "closetime",
    "exchange",
    "exchangetime",
    "id",
    "ignore",
    "localtimestamp",
    "received",
}
ADJUSTED_CLOSES = ("adjclose", "adjustedclose", "closeadj")
_OF_TRADES = ("price", "size", "side", "buyer_is_maker")
_LEVEL = re.compile(
    r"(bid|ask)s?(?=\D*(\d+)\D*$)\d*(price|px|size|sz|amount|qty|quantity|volume|)\d*"
)
_WORD = re.compile(r'[" <]*(\d[ab]?\. )?[^\W\d]')
_VOLUME_IN = re.compile(r"vol(ume)?[a-z]{2,8}")
# `Close (USD)` is a close, but `Time (EET)` is no time until its zone is given.
_UNIT = re.compile(r"\s*[(\[]([^)\]]*)[)\]]\s*$")
_TIME_UNITS = re.compile(r"(?i)utc|gmt|[mun]?s")
_UNITS = re.compile(r"\W|[A-Z]{3,4}|(?i:usd[tc]?|eur|btc|eth|bid|ask|shares|contracts)")
_COMMON_UNITS = re.compile(r"vol(ume)?(btc|eth|usd[tc]?|eur|base|shares)")


@lru_cache(maxsize=4096)
def key(header: str) -> str:
    # Alpha Vantage numbers its headers, as in `1. open`.
    return re.sub(r"^\d[ab]?\. |[\W_]", "", header).casefold()


# Lower ranks win, so a column with the field's own name is never displaced.
_FIELDS = {
    spelling: (field, rank)
    for field, aliases in ALIASES.items()
    for rank, spelling in enumerate([key(field), *aliases.split()])
}


def is_nameless(header: str) -> bool:
    """Return whether a header is blank, or what `pandas.read_csv` makes of a blank."""
    return not header or header.startswith("Unnamed: ")


@lru_cache(maxsize=4096)
def field_of(header: str) -> str | None:
    return _ranked(header)[0]


def count_known(headers: Iterable[object]) -> int:
    """Return how many different fields some headers name."""
    words = (h for h in headers if isinstance(h, str) and _WORD.match(h))
    return len({field_of(header) for header in words} - {None})


def volumes_in_units(headers: Sequence[str]) -> list[int]:
    """Return the positions of a pair such as `Volume BTC` and `volumeto`."""
    found = [at for at, h in enumerate(headers) if _VOLUME_IN.fullmatch(key(h))]
    return found if len(found) == 2 else []


def find_fields(
    headers: Sequence[str], source: str, chosen: Mapping[str, str]
) -> dict[str, int]:
    """Return the position of each field among `headers`; `chosen` overrules."""
    fields = {}
    for field, header in chosen.items():
        name = field if is_book_column(field) else choose("field", field, ALIASES)
        found = [at for at, h in enumerate(headers) if h == header] or [
            at for at, h in enumerate(headers) if key(h) == key(header)
        ]
        if found:
            fields[name] = found[0]
    taken = set(fields.values())
    for field, ranked in _candidates(tuple(headers)).items():
        free = [found for found in ranked if found[1] not in taken] if taken else ranked
        if field in fields or not free:
            continue
        # Files often spell one stamp in two ways; other doubles are a real choice.
        clear = len(free) == 1 or free[0][0] == 0 < free[1][0]
        if not clear and field not in ("time", "date", "symbol", *_OF_TRADES[1:]):
            first, second = (headers[position] for _, position in free[:2])
            raise InputError(
                f"In {source}, both {first!r} and {second!r} could be the {field}. "
                f"Remove one, or choose with {flag('columns', {field: first})}."
            )
        fields[field] = free[0][1]
    adjusted = [at for at, h in enumerate(headers) if key(h) in ADJUSTED_CLOSES]
    if len(adjusted) == 1 and not fields.keys() & {*PRICES, "price"}:
        fields["close"] = adjusted[0]
    # Beside a volume, an amount is money.
    sized = "size" in fields and "size" not in chosen
    if sized and "volume" in fields and key(headers[fields["size"]]) == "amount":
        del fields["size"]
    if "close" in fields:
        # Beside a close, a `size` or a `side` is the user's own column.
        return {name: at for name, at in fields.items() if name not in _OF_TRADES}
    return fields


def _ranked(header: str) -> tuple[str | None, int]:
    spelling = key(header)
    if level := _LEVEL.fullmatch(spelling):
        measure = "price" if level[3] in ("price", "px", "") else "size"
        field = f"{level[1]}_{measure}_{int(level[2])}"
        return field, int(header != field)
    if spelling in _FIELDS:
        return _FIELDS[spelling]
    if unit := _UNIT.search(header):
        bare, rank = _ranked(header[: unit.start()])
        if (_TIME_UNITS if bare in ("time", "date") else _UNITS).fullmatch(unit[1]):
            return bare, rank + 100
    return ("volume", 100) if _COMMON_UNITS.fullmatch(spelling) else (None, 0)


@lru_cache(maxsize=64)
def _candidates(headers: tuple[str, ...]) -> dict[str, list[tuple[int, int]]]:
    keys = [key(header) for header in headers]
    ranked = [_ranked(header) for header in headers]
    lettered = "c" in keys and "close" not in keys
    from_zero = any(field and field.endswith("_0") for field, _ in ranked)
    paired = volumes_in_units(headers)
    found: dict[str, list[tuple[int, int]]] = {}
    for position, (field, rank) in enumerate(ranked):
        # A lone `h` or `v` is the user's own column, unless the close is a letter too.
        if not field or (len(keys[position]) == 1 and not lettered):
            continue
        if position in paired and rank >= 100:
            continue
        if from_zero and _LEVEL.fullmatch(keys[position]):
            stem, _, level = field.rpartition("_")
            field = f"{stem}_{int(level) + 1}"
        found.setdefault(field, []).append((rank, position))
    return {field: sorted(ranked) for field, ranked in found.items()}
