"""The names that each field goes by, and which column of a table holds it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from aita_obs.core import InputError, choose
from aita_obs.market._bars import PRICES, is_book_column
from aita_obs.market._wording import flag
from aita_obs.market.reading._presets import NO_PRESET, PRESETS, Preset, position_of

# Headers are compared in lower case, on their letters and digits alone.
ALIASES = {
    "time": "opentime timeopen starttime windowstart timestamp datetime ts unix "
    "unixtime epoch timeutc timestamputc datetimeutc timestampms timems gmttime "
    "transacttime transactiontime tsevent siptimestamp localtime",
    "date": "dateutc tradedate dtyyyymmdd",
    "symbol": "ticker instrument pair isin",
    "open": "openprice priceopen startprice",
    "high": "highprice pricehigh maxprice",
    "low": "lowprice pricelow minprice",
    "close": "closeprice priceclose closelast endprice",
    "volume": "basevolume tradedvolume volumetraded realvolume vol",
    "tick_volume": "tickvol",
    "value": "quotevolume quoteassetvolume turnover",
    "buy_volume": "takerbuyvolume takerbuybasevolume takerbuybaseassetvolume "
    "takerbuybase takerbuybasevol takerbuyvol takerbasevol",
    "trade_count": "trades numberoftrades numtrades ntrades transactions count",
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
    "size": "baseqty qty quantity tradesize amount",
    "side": "takerside aggressor aggressorside",
    "buyer_is_maker": "isbuyermaker buyermaker",
    "first_trade_id": "",
    "last_trade_id": "",
    "adjusted_close": "adjclose closeadj adjustedcloseprice adjcloseprice",
    "split_ratio": "stocksplits stocksplit splitfactor splitcoefficient splits split",
    "dividend": "dividends exdividend divcash dividendamount cashdividend",
    "reference_close": "",
    "simulated": "",
}
# What a file says of splits and dividends. These columns keep their own headers.
ACTIONS = ("adjusted_close", "split_ratio", "dividend", "reference_close")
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
_OF_TRADES = (
    "price",
    "size",
    "side",
    "buyer_is_maker",
    "first_trade_id",
    "last_trade_id",
)
# Files often hold these twice, in two spellings. Other doubles are a real choice.
_MAY_REPEAT = ("time", "date", "symbol", *_OF_TRADES[1:], *ACTIONS)
_LEVEL = re.compile(
    r"(bid|ask)s?(?=\D*(\d+)\D*$)\d*(price|px|size|sz|amount|qty|quantity|volume|)\d*"
)
_WORD = re.compile(r'[" <]*(\d[ab]?\. )?[^\W\d]')
_VOLUME_IN = re.compile(r"vol(ume)?[a-z]{2,8}")
# `Close (USD)` is a close, but `Time (EET)` is no time until its zone is given.
_UNIT = re.compile(r"\s*[(\[]([^)\]]*)[)\]]\s*$")
_TIME_UNITS = re.compile(r"(?i)utc|gmt|[mun]?s")
_UNITS = re.compile(
    r"\W|\\x\w\w|[A-Z]{3,4}|(?i:usd[tc]?|eur|btc|eth|bid|ask|shares|contracts)"
)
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


def field_of(header: str) -> str | None:
    return _ranked(header)[0]


def count_known(headers: Iterable[object]) -> int:
    """Return how many different fields some headers name, if only by a letter."""
    words = [h for h in headers if isinstance(h, str) and _WORD.match(h)]
    letters = {key(word) for word in words} & set("tohlcv")
    return len({*map(field_of, words), *letters} - {None})


def volumes_in_units(headers: Sequence[str]) -> list[int]:
    """Return the positions of a pair such as `Volume BTC` and `volumeto`."""
    found = [at for at, h in enumerate(headers) if _VOLUME_IN.fullmatch(key(h))]
    return found if len(found) == 2 else []


def chosen_position(name: str, headers: Sequence[str]) -> int | None:
    """Find the column that a user named by its header or its number, from 1."""
    if (found := position_of(name, headers)) is not None:
        return found
    if key(name) in (keys := list(map(key, headers))):
        return keys.index(key(name))
    if name.isdecimal():
        return int(name) - 1 if 0 < int(name) <= len(headers) else None
    # Outside UTF-8, accented letters come as escapes, so only the others can match.
    wanted, *plain = (key(re.sub(r"\\x..|[^ -~]", "", h)) for h in (name, *headers))
    found = plain.index(wanted) if wanted and plain.count(wanted) == 1 else None
    return found if found is not None and "\\x" in headers[found] else None


@lru_cache(maxsize=64)
def preset_for(headers: tuple[str, ...]) -> Preset:
    # Beside a price with a name, a lone letter is a column of the user's own.
    priced = {"close", "price"} & set(map(field_of, headers))
    for preset in PRESETS:
        marks = preset.headers.split()
        if not marks or (priced and len(marks[0]) == 1):
            continue
        if all(position_of(mark, headers) is not None for mark in marks):
            return preset
    return NO_PRESET


def find_fields(
    headers: Sequence[str], source: str, chosen: Mapping[str, str]
) -> dict[str, int]:
    """Return each field's position: as `chosen`, else by preset, else by its name."""
    fields = {}
    for field, header in chosen.items():
        name = field if is_book_column(field) else choose("field", field, ALIASES)
        if (position := chosen_position(header, headers)) is not None:
            fields[name] = position
    candidates = _candidates(tuple(headers))
    # An adjusted close brings the other prices along, by its ratio to the plain one.
    adjusted = [at for _, at in candidates.get("adjusted_close", ())]
    raw_open = "open" not in fields or field_of(headers[fields["open"]]) == "open"
    if fields.get("close") in adjusted and "close" in candidates and raw_open:
        del fields["close"]
    taken = set(fields.values())
    for field, ranked in candidates.items():
        free = [(rank, at) for rank, at in ranked if at not in taken]
        if field in fields or not free:
            continue
        clear = len(free) == 1 or free[0][0] <= 0 < free[1][0]
        if not clear and field not in _MAY_REPEAT:
            first, second = (headers[position] for _, position in free[:2])
            raise InputError(
                f"In {source}, both {first!r} and {second!r} could be the {field}. "
                f"Remove one, or choose with {flag('columns', {field: first})}."
            )
        fields[field] = free[0][1]
        taken.add(free[0][1])
    if len(adjusted) == 1 and not fields.keys() & {*PRICES, "price"}:
        fields["close"] = fields.pop("adjusted_close")
    # Beside a volume, an amount is money.
    sized = "size" in fields and "size" not in chosen
    if sized and "volume" in fields and key(headers[fields["size"]]) == "amount":
        del fields["size"]
    if "close" in fields:
        # Beside a close, a `size` or a `side` is the user's own column.
        return {name: at for name, at in fields.items() if name not in _OF_TRADES}
    return fields


@lru_cache(maxsize=4096)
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
    """Return the rank and position of the columns that could be each field."""
    ranked = [_ranked(header) for header in headers]
    from_zero = any(field and field.endswith("_0") for field, _ in ranked)
    paired = volumes_in_units(headers)
    found: dict[str, list[tuple[int, int]]] = {}
    for position, (field, rank) in enumerate(ranked):
        if not field or (position in paired and rank >= 100):
            continue
        if from_zero and _LEVEL.fullmatch(key(headers[position])):
            stem, _, level = field.rpartition("_")
            field = f"{stem}_{int(level) + 1}"
        found.setdefault(field, []).append((rank, position))
    for pair in preset_for(headers).fields.split():
        field, header = pair.split("=")
        at = position_of(header, headers)
        # A file's own symbols say more than a vendor's numbers for them.
        if at is not None and (field == "time" or field not in found):
            found[field] = [(0, at)]
    return {field: sorted(ranked) for field, ranked in found.items()}
