"""The usual layouts of tables with no header, and whether values bear them out."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._bars import PRICES
from aita_obs.market._rows import NO_STAMP
from aita_obs.market._wording import flag
from aita_obs.market.reading._raw import Raw
from aita_obs.market.reading._stamps import CLOCK

# A letter for each column, by the first of these that its first cells fit.
_SHAPES = {
    "s": r"\d{9,10}(\.\d*)?$",
    "e": r"\d{12,19}(\.0)?$",
    "c": CLOCK,
    "b": r"(?i)true|false",
    "m": r"\d{4}\.\d\d\.\d\d",
    "d": r"\d+[-/. ]\w+[-/. ]\d|(19|20)\d{6}( \d+)?$",
    "w": r"\d+(\.0)?$",
    "n": "",
}
_OHLC = "open high low close"
# Two amounts are a volume and its value, in either order.
_LAYOUTS = {
    "[dm]c.{4,5}": f"date time {_OHLC} volume",  # MetaTrader 4
    "mc.{4}www": f"date time {_OHLC} tick_volume volume spread",  # MetaTrader 5
    "m.{4}ww": f"time {_OHLC} tick_volume volume",  # and its charts
    "[sedm][^c].?": "time price volume",  # Kraken's trades, or closes
    "[sedm].{4,5}": f"time {_OHLC} volume",  # ccxt, Coinbase, Bitfinex, yfinance
    "s.{5}w": f"time {_OHLC} volume trade_count",  # Kraken's archives
    "s.{6}w": f"time {_OHLC} vwap volume trade_count",  # and its API
    "e.{5}e.{5}": f"time {_OHLC} volume - value trade_count buy_volume",  # Binance
    ".{4}ebb?": "- price size - time buyer_is_maker",  # Binance's trades
    ".{5}ebb?": "- price size - - time buyer_is_maker",  # and its aggregated ones
    "[se].{6}": f"time {_OHLC} amount amount",  # Bybit, KuCoin
    "e.{7}w": f"time {_OHLC} amount amount amount",  # OKX
}
# The usual one, then those of yfinance, Coinbase, and Bitfinex and KuCoin.
_ORDERS = (_OHLC, "close high low open", "low high open close", "open close high low")
_ROWS_TO_JUDGE_BY = 20_000
_PROOF = 3  # Standard deviations.
_FEW_ROWS = 20


def usual_fields(raw: Raw) -> dict[str, int]:
    """Return the position of each field, if the table looks usual.

    Four prices are in the usual order until `prices_in_order` has judged them.
    """
    head = raw.frame.head(300).set_axis(range(len(raw.headers)), axis="columns")
    head = head.dropna(how="all").dropna(how="all", axis="columns")
    shape = "".join(_shape(column) for _, column in head.items())
    layout = next((n for form, n in _LAYOUTS.items() if re.fullmatch(form, shape)), "")
    named = list(zip(layout.split(), head.columns.tolist(), strict=False))
    fields = {name: at for name, at in named if name not in ("-", "amount")}
    if "volume" in fields:
        price = raw.numbers(fields.get("price") or fields["close"])
        volume = raw.numbers(fields["volume"])
        # A volume that follows the price is another price, such as the ask. One that
        # never changes is a filler, such as 100 on every bar.
        filler = "close" in fields and pd.Series(volume).nunique() == 1
        if not filler and _follows(volume, price, 0.05):
            return {}
        if "vwap" in fields and not _follows(
            raw.numbers(fields.pop("vwap")), price, 0.5
        ):
            return {}
    if amounts := [at for name, at in named if name == "amount"]:
        totals = raw.volume_and_value(fields["close"], amounts)
        return totals and fields | totals
    return fields


def prices_in_order(
    raw: Raw, fields: Mapping[str, int], time: np.ndarray
) -> dict[str, int]:
    """Return the position of each price, or refuse if the values leave it open.

    No check on one bar would notice an open and a close that have changed places.
    """
    positions = [fields[name] for name in PRICES]
    rows = np.flatnonzero(time != NO_STAMP)[:_ROWS_TO_JUDGE_BY]
    rows = rows[np.argsort(time[rows], kind="stable")]
    prices = pd.DataFrame({at: raw.numbers(at)[rows] for at in positions}).dropna()
    highest, lowest = prices.max(axis=1), prices.min(axis=1)
    orders = [dict(zip(order.split(), positions, strict=True)) for order in _ORDERS]
    if not (moved := highest > lowest).any():
        return orders[0]
    fits = [
        ((prices[o["high"]] == highest) & (prices[o["low"]] == lowest))[moved].mean()
        for o in orders
    ]
    fitting = [o for o, fit in zip(orders, fits, strict=True) if fit == max(fits) > 0.8]
    support = [_continuity(prices[o["open"]], prices[o["close"]]) for o in fitting]
    left = [o for o, z in zip(fitting, support, strict=True) if z > -_PROOF]
    if orders[0] in left and support[0] > _support_needed(raw, fields, moved):
        return orders[0]
    readings = [prices[[order[name] for name in PRICES]].to_numpy() for order in left]
    if left and all(np.array_equal(readings[0], other) for other in readings):
        return left[0]
    best = {**fields, **(left or fitting or orders)[0]}
    numbers = {name: raw.headers[at] for name, at in best.items() if name != "spread"}
    unclear = "is the open and which the close" if fitting else "column is which"
    raise InputError(
        f"{raw.name} has no header, and its prices do not show which {unclear}. "
        f"Add a header, or name the columns in their true order, as in "
        f"{flag('columns', numbers)}."
    )


def _shape(column: pd.Series) -> str:
    cells = [str(cell).strip() for cell in column.dropna().iloc[:20]]
    fitting = (s for s, form in _SHAPES.items() if re.match(form, cells[0]))
    # A number may be whole by chance.
    whole = all(re.match(_SHAPES["w"], cell) for cell in cells)
    return next(shape for shape in fitting if shape != "w" or whole)


def _follows(values: np.ndarray, price: np.ndarray, tolerance: float) -> bool:
    known = values > 0
    near = np.isclose(values[known], price[known], rtol=tolerance)
    return bool(near.sum() > 0.9 * known.sum())


def _support_needed(raw: Raw, fields: Mapping[str, int], moved: pd.Series) -> float:
    """Return the continuity above which the usual order stands without proof."""
    if fields.keys() & {"value", "trade_count", "tick_volume"}:
        return -_PROOF
    # A few rows can prove nothing, so they are only asked not to lean the other way.
    if len(moved) < _FEW_ROWS:
        return -1
    stamps = _shape(raw.column(fields.get("date", fields["time"])))
    ccxt = stamps == "e" and raw.file is not None and raw.file.format == "json"
    # An active market would show a swap. A thin one may not, so its writer must vouch.
    return -2 if moved.mean() > 0.5 or ccxt or stamps == "m" else np.inf


def _continuity(opens: pd.Series, closes: pd.Series) -> float:
    """Return the evidence that bars open, rather than close, where the last one ended.

    It is a sign test, in standard deviations, so that no one jump can decide it.
    """
    forwards, backwards = (opens - closes.shift()).abs(), (closes - opens.shift()).abs()
    # Near ties have no vote: a slow drift would turn them all one way.
    clear = (backwards - forwards).abs() > (backwards + forwards) / 10
    votes = np.sign(backwards - forwards).where(clear)
    if not (count := votes.abs().sum()):
        return 0.0
    # A chain with hardly a break is proof even in a few bars, unless of two prices.
    tighter, looser = sorted([forwards.sum(), backwards.sum()])
    if 10 * tighter < looser and count > 1 and opens.nunique() > 2:
        return float(np.copysign(np.inf, backwards.sum() - forwards.sum()))
    return float(votes.sum() / np.sqrt(count))
