"""How vendors lay out their files, where the usual names of columns do not say."""

# ruff: noqa: E501 (a preset to a line)

from collections.abc import Sequence
from typing import NamedTuple


class Preset(NamedTuple):
    """One vendor's layout. The first in `PRESETS` that fits a table is used.

    Attributes
    ----------
    fields : str
        `field=header` pairs or, with no header, each column's field in turn. There `-`
        is not read, and among `amount` columns are a volume and its value.
    headers : str
        The headers that mark a table as this vendor's.
    shape : str
        What marks a table with no header: a pattern with a letter for each column. `s`
        is seconds since 1970 and `e` a finer count, `d` a date, `m` a dotted date, `c`
        a time of day, `b` true or false, `t` text, `w` a whole number, `n` any other.
    known_order : bool
        Whether no other vendor writes this shape with its open and close swapped.
    contract_sizes : tuple of float
        The dollars in a contract, if the volume may count inverse ones.
    price_unit : float
        What 1 stands for, where prices are written as large whole numbers.
    blank_is_unchanged : bool
        Whether a bid or an ask is written only when it changes.
    encoding : str
        That of its files which are not UTF-8.
    """

    name: str
    fields: str = ""
    headers: str = ""
    shape: str = ""
    known_order: bool = False
    contract_sizes: tuple[float, ...] = ()
    price_unit: float = 1.0
    blank_is_unchanged: bool = False
    encoding: str = ""
    note: str = ""


_OHLC = "open high low close"
_LETTERS = "time=t open=o high=h low=l close=c volume=v"
_CHINESE = (
    "time=日期 symbol=股票代码 open=开盘价 high=最高价 low=最低价 close=收盘价 "
    "volume=成交量 value=成交金额 reference_close=前收盘"
)
_EST = "HistData stamps in EST all year; --timezone Etc/GMT+5 reads it so."

# fmt: off
PRESETS = (
    Preset("Databento", "symbol=instrument_id", "ts_event", price_unit=1e-9),
    Preset("MetaTrader ticks", "time=time_msc flags=flags", "bid ask flags", blank_is_unchanged=True),
    Preset("MetaTrader ticks", headers="<BID> <ASK>", blank_is_unchanged=True),
    Preset("Binance trades", "time=T price=p size=q buyer_is_maker=m first_trade_id=f last_trade_id=l", "T p q m"),
    Preset("Binance candles", headers="quote_volume taker_buy_quote_volume", contract_sizes=(10, 100)),
    Preset("Alpaca trades", "time=t price=p size=s symbol=S", "t p s"),
    Preset("Alpaca quotes", "time=t bid=bp ask=ap bid_size_1=bs ask_size_1=as symbol=S", "t bp ap"),
    Preset("Polygon and Alpaca bars", f"{_LETTERS} trade_count=n", "c"),
    Preset("NetEase", _CHINESE, "日期 收盘价", encoding="gbk"),
    Preset("Tushare", "reference_close=pre_close symbol=ts_code", "ts_code pre_close"),
    Preset("Investing.com Brazil", "time=Data close=Último open=Abertura high=Máxima low=Mínima", "Data Último", encoding="cp1252"),

    Preset("Binance trades", "- price size - time buyer_is_maker", shape=".{4}ebb?"),
    Preset("Binance aggregated trades", "- price size first_trade_id last_trade_id time buyer_is_maker", shape=".{5}ebb?"),
    Preset("Binance candles", f"time {_OHLC} volume - value trade_count buy_volume", shape="e.{5}e.{5}", known_order=True, contract_sizes=(10, 100)),
    Preset("HistData ticks", "time bid ask", shape="dnnw", note=_EST),
    Preset("Kraken trades, or closes", "time price volume", shape="[sedm][swn][swn]?"),
    Preset("MetaTrader 5", f"date time {_OHLC} tick_volume volume spread", shape="mc.{4}www", known_order=True),
    Preset("MetaTrader 5 charts", f"time {_OHLC} tick_volume volume", shape="m.{4}ww", known_order=True),
    Preset("MetaTrader 4", f"date time {_OHLC} volume", shape="mc.{4,5}", known_order=True),
    Preset("MetaTrader 4", f"time {_OHLC} volume", shape="m.{4,5}", known_order=True),
    Preset("A date, a time and prices", f"date time {_OHLC} volume", shape="dc.{4,5}t*"),
    Preset("ccxt, Coinbase, Bitfinex, yfinance", f"time {_OHLC} volume", shape="[sed][swn]{4}[sewn]?t*"),
    Preset("Kraken archives", f"time {_OHLC} volume trade_count", shape="s.{5}w", known_order=True),
    Preset("Kraken", f"time {_OHLC} vwap volume trade_count", shape="s.{6}w", known_order=True),
    Preset("Bybit, KuCoin", f"time {_OHLC} amount amount", shape="[se].{6}t*", known_order=True),
    Preset("OKX", f"time {_OHLC} amount amount amount", shape="e.{7}[wb]?t*", known_order=True),
)
# fmt: on
NO_PRESET = Preset("")


def vendor_encoding(start: bytes) -> str | None:
    """Return the encoding of the preset whose headers a file starts with, if any."""
    for preset in PRESETS:
        marks = preset.headers.split()
        if preset.encoding and all(m.encode(preset.encoding) in start for m in marks):
            return preset.encoding
    return None


def position_of(name: str, headers: Sequence[str]) -> int | None:
    """Find a header as it is written or, failing that, in any case."""
    if name in headers:
        return headers.index(name)
    folded = [header.strip("<> ").casefold() for header in headers]
    return folded.index(name.casefold()) if name.casefold() in folded else None
