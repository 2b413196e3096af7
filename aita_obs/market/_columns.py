"""The bar table's columns, and the other names they go by."""

import re
from collections.abc import Mapping, Sequence

from aita_obs.core import InputError, choose

PRICES = ("open", "high", "low", "close")
TOTALS = ("volume", "value", "buy_volume", "trade_count")
TRADE_MEANS = ("effective_spread", "trade_gap")
QUOTES = ("bid", "ask", "bid_depth", "ask_depth", "imbalance")
BAR_COLUMNS = (*PRICES, *TOTALS, *QUOTES, *TRADE_MEANS)

# Headers are compared in lower case, on their letters and digits alone.
ALIASES = {
    "time": "opentime timestamp datetime starttime timeopen ts unix unixtime epoch "
    "timeutc timestamputc datetimeutc timestampms timems gmttime transacttime t",
    "date": "",
    "symbol": "ticker instrument pair isin",
    "open": "openprice priceopen startprice o",
    "high": "highprice pricehigh maxprice h",
    "low": "lowprice pricelow minprice l",
    "close": "closeprice priceclose closelast endprice c",
    "volume": "basevolume tradedvolume volumetraded v",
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
    "size": "amount qty quantity tradesize",
    "side": "takerside aggressor aggressorside",
    "buyer_is_maker": "isbuyermaker",
    "simulated": "",
}
_OF_TRADES = ("price", "size", "side", "buyer_is_maker")
_LEVEL = re.compile(
    r"(bid|ask)s?(?=\D*(\d+)\D*$)\d*(price|px|size|sz|amount|qty|quantity|volume|)\d*"
)
_OWN_LEVEL = re.compile(r"(bid|ask)_(price|size)_[1-9]\d*")


def key(header: str) -> str:
    return re.sub(r"[\W_]", "", header).casefold()


# Lower ranks win, so a column with the field's own name is never displaced.
_FIELDS = {
    spelling: (field, rank)
    for field, aliases in ALIASES.items()
    for rank, spelling in enumerate([key(field), *aliases.split()])
}


def is_book_column(name: str) -> bool:
    return name in QUOTES or _OWN_LEVEL.fullmatch(name) is not None


def is_nameless(header: str) -> bool:
    """Return whether a header is blank, or what `pandas.read_csv` makes of a blank."""
    return not header or header.startswith("Unnamed: ")


def is_header(cells: Sequence[str]) -> bool:
    """Return whether a line of a file names its columns, and is not a title."""
    filled = [key(cell) for cell in cells if cell]
    known = any(name in _FIELDS for name in filled)
    return known and len(filled) > len(cells) / 2 - (not cells[0])


def find_fields(
    headers: Sequence[str], source: str, chosen: Mapping[str, str]
) -> dict[str, int]:
    """Return the position of each field among `headers`; `chosen` overrules."""
    fields = {}
    for field, header in chosen.items():
        name = field if is_book_column(field) else choose("field", field, ALIASES)
        if header not in headers:
            header = choose(f"column of {source}", header, headers)
        fields[name] = headers.index(header)
    taken = set(fields.values())
    for field, ranked in _candidates(headers).items():
        free = sorted(found for found in ranked if found[1] not in taken)
        if field in fields or not free:
            continue
        # Files often spell one stamp in two ways; other doubles are a real choice.
        clear = len(free) == 1 or free[0][0] == 0 < free[1][0]
        if not clear and field not in ("time", "date", "symbol", *_OF_TRADES[1:]):
            first, second = (headers[position] for _, position in free[:2])
            raise InputError(
                f"In {source}, both {first!r} and {second!r} could be the {field}. "
                f"Remove one, or choose with columns={{{field!r}: {first!r}}}."
            )
        fields[field] = free[0][1]
    if "close" in fields:
        # Beside a close, a `size` or a `side` is the user's own column.
        return {name: at for name, at in fields.items() if name not in _OF_TRADES}
    return fields


def _candidates(headers: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    keys = [key(header) for header in headers]
    levels = [_LEVEL.fullmatch(spelling) for spelling in keys]
    lettered = "c" in keys and "close" not in keys
    from_zero = any(level and int(level[2]) == 0 for level in levels)
    found: dict[str, list[tuple[int, int]]] = {}
    for position, (spelling, level) in enumerate(zip(keys, levels, strict=True)):
        if level:
            measure = "price" if level[3] in ("price", "px", "") else "size"
            field = f"{level[1]}_{measure}_{int(level[2]) + from_zero}"
            rank = int(spelling != key(field))
        # A lone `h` or `v` is the user's own column, unless the close is a letter too.
        elif spelling in _FIELDS and (len(spelling) > 1 or lettered):
            field, rank = _FIELDS[spelling]
        else:
            continue
        found.setdefault(field, []).append((rank, position))
    return found
