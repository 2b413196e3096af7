"""The preset that fits a table with no header, and whether its values bear it out."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._bars import PRICES
from aita_obs.market._rows import NO_STAMP
from aita_obs.market._wording import flag
from aita_obs.market.reading._presets import NO_PRESET, PRESETS, Preset
from aita_obs.market.reading._raw import RawTable
from aita_obs.market.reading._time_column import CLOCK

# A column gets the first of these letters that its first cells fit.
_SHAPES = {
    "s": r"\d{9,10}(\.\d*)?$",
    "e": r"\d{12,19}(\.0)?$",
    "c": CLOCK,
    "b": r"(?i)true|false",
    "m": r"\d{4}\.\d\d\.\d\d",
    "d": r"\d+[-/. ]\w+[-/. ]\d|(19|20)\d{6}( \d+)?$",
    "t": r"[^\W\d]",
    "w": r"\d+(\.0)?$",
    "n": "",
}
# The usual order of prices, then those of yfinance, Coinbase, and Bitfinex and KuCoin.
_ORDERS = (
    "open high low close",
    "close high low open",
    "low high open close",
    "open close high low",
)
_ROWS_TO_JUDGE_BY = 20_000
_PROOF = 3  # Standard deviations.
_FEW_ROWS = 20


def headerless_fields(raw: RawTable) -> tuple[Preset, dict[str, int]]:
    """Return the preset that fits, and each field's position; no fields if none fits.

    Four prices are in the usual order until `prices_in_order` has judged them.
    """
    head = raw.frame.head(300)
    cells, known = head.to_numpy(object).T, head.notna().to_numpy().T
    filled = np.flatnonzero(known.any(axis=1)).tolist()
    shape = "".join(_shape(cells[at, known[at]][:20]) for at in filled)
    fitting = (p for p in PRESETS if p.shape and re.fullmatch(p.shape, shape))
    preset = next(fitting, NO_PRESET)
    positions = filled[: len(shape.rstrip("t"))]
    named = list(zip(preset.fields.split(), positions, strict=False))
    fields = {name: at for name, at in named if name not in ("-", "amount")}
    if amounts := [at for name, at in named if name == "amount"]:
        totals = raw.volume_and_value(fields["close"], amounts)
        return preset, totals and fields | totals
    return preset, fields if _borne_out(raw, fields) else {}


def prices_in_order(
    raw: RawTable, preset: Preset, fields: Mapping[str, int], time: np.ndarray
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
    # JSON is ccxt's. A few rows can prove nothing, so they need only not lean the other
    # way. An active market would show a swap, and a thin one may not.
    if preset.known_order or (raw.file and raw.file.format == "json"):
        needed = -np.inf
    else:
        needed = -1 if len(moved) < _FEW_ROWS else -2 if moved.mean() > 0.5 else np.inf
    if orders[0] in left and support[0] > needed:
        return orders[0]
    readings = [prices[[order[name] for name in PRICES]].to_numpy() for order in left]
    if left and all(np.array_equal(readings[0], other) for other in readings):
        return left[0]
    numbers = {name: raw.headers[at] for name, at in fields.items() if name != "spread"}
    if len(left) < 2:
        unclear = "column is which"
        remedy = flag("columns", numbers | dict.fromkeys(PRICES, "NUMBER"))
    else:
        unclear = "is the open and which the close"
        choices = ({name: raw.headers[at] for name, at in o.items()} for o in left)
        remedy = " or ".join(flag("columns", numbers | choice) for choice in choices)
    raise InputError(
        f"{raw.name} has no header, and its prices do not show which {unclear}. "
        f"Add a header, or give their true order: {remedy}."
    )


def _shape(column: np.ndarray) -> str:
    cells = [str(cell).strip() for cell in column]
    fitting = (s for s, form in _SHAPES.items() if re.match(form, cells[0]))
    # A number may be whole by chance.
    whole = all(re.match(_SHAPES["w"], cell) for cell in cells)
    return next(shape for shape in fitting if shape != "w" or whole)


def _borne_out(raw: RawTable, fields: dict[str, int]) -> bool:
    """Check that a bid and an ask, or a vwap, follow the price, and no volume does."""
    if "ask" in fields:
        bid, ask = raw.numbers(fields["bid"]), raw.numbers(fields["ask"])
        return _follows(ask, bid, 0.05) and bool(np.mean(bid <= ask) > 0.9)
    if "volume" not in fields:
        return True
    price = raw.numbers(fields.get("price") or fields["close"])
    if "vwap" in fields and not _follows(raw.numbers(fields.pop("vwap")), price, 0.5):
        return False
    volume = raw.numbers(fields["volume"])
    # A volume that never changes is a filler, such as 100 on every bar.
    filler = "close" in fields and pd.Series(volume).nunique() == 1
    return filler or not _follows(volume, price, 0.05)


def _follows(values: np.ndarray, price: np.ndarray, tolerance: float) -> bool:
    known = values > 0
    near = np.isclose(values[known], price[known], rtol=tolerance)
    return bool(near.sum() > 0.9 * known.sum())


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
