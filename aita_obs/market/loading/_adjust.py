"""Prices adjusted for splits and dividends, so that returns are a holder's.

Earlier prices are scaled, and the last ones stay as they were quoted.
"""

from collections.abc import Mapping
from datetime import tzinfo

import numpy as np
import pandas as pd

from aita_obs.core import InputError, counted
from aita_obs.market._bars import is_book_column, is_price_column
from aita_obs.market._interval import DAY_NS
from aita_obs.market._rows import Rows
from aita_obs.market._wording import flag, show_stamp
from aita_obs.market.loading._corrections import Corrections, time_span
from aita_obs.market.loading._splits import gaps, nearest_split
from aita_obs.market.reading import key

# A smaller step does not show whether a split is in the prices already.
_VISIBLE_STEP = np.log(1.2)
_ROUNDING = 1e-6


def adjusted(
    bars: Rows,
    actions: Mapping[str, str],
    corrections: Corrections,
    interval_ns: int,
    zone: tzinfo,
    notes: list[str],
) -> Rows:
    """Apply what the columns say, then the user's splits.

    `actions` names the column, if any, that holds each of the reader's `ACTIONS`.
    """
    given = bars
    actions = {field: name for field, name in actions.items() if name in bars.columns}
    if actions and corrections.adjust != "never":
        stated = {field: bars.columns[name] for field, name in actions.items()}
        if "adjusted_close" in stated:
            bars = _to_adjusted_close(bars, actions["adjusted_close"], notes)
        elif "reference_close" in stated:
            stated = (
                _distributions(bars, stated["reference_close"], interval_ns) | stated
            )
        # yfinance's `history` adjusts its prices, and lists the events all the same.
        yfinance = {"dividends", "stocksplits"} <= set(map(key, actions.values()))
        included = "adjusted_close" in stated or yfinance
        always = corrections.adjust == "always"
        bars = _with_events(bars, stated, included, always, interval_ns, notes)
    for text, ratio in corrections.splits.items():
        bars = _with_split(bars, text, ratio, zone, notes)
    if bars is given:
        return bars
    # Left in the table, events would be applied again once it is saved and loaded.
    columns = {n: v for n, v in bars.columns.items() if n not in actions.values()}
    if actions.get("adjusted_close", "close") != "close":
        columns[actions["adjusted_close"]] = columns["close"]
    return Rows(bars.time, columns)


def _to_adjusted_close(bars: Rows, name: str, notes: list[str]) -> Rows:
    target = bars.columns[name]
    if (negative := target < 0).any():
        raise InputError(
            f"{name} is below zero at {show_stamp(bars.time[negative.argmax()])}, so "
            f"it gives no returns. Remove it, or pass {flag('adjust', 'never')}."
        )
    known = (target > 0) & (target < np.inf)
    factor = pd.Series(target / bars.close).where(known)
    factor = factor.ffill().bfill().fillna(1).to_numpy()
    if np.abs(factor - 1).max() < _ROUNDING:
        return bars
    ratios = np.append(1, factor[1:] / factor[:-1])
    splits = np.ones(len(bars))
    for at in np.flatnonzero(np.abs(np.log(ratios)) > _VISIBLE_STEP):
        splits[at] = nearest_split(ratios[at]) or 1
    notes.append(f"Scaled prices to {name}, which allows for splits and dividends.")
    scaled = _scaled(bars, factor, _product_of_later(splits))
    return scaled.updated({"close": np.where(known, target, scaled.close)})


def _distributions(
    bars: Rows, reference: np.ndarray, interval_ns: int
) -> dict[str, np.ndarray]:
    """Find events in the previous close that an exchange restates on an ex-date."""
    previous = np.append(np.nan, bars.close[:-1])
    ratios = previous / np.where(reference > 0, reference, np.nan)
    # Missing rows restate it too, but upwards as often as downwards.
    lowered, raised = np.sum(ratios > 1.001), np.sum(ratios < 0.999)
    if interval_ns != DAY_NS or lowered <= 3 * raised:
        return {}
    return {"dividend": np.where(ratios > 1.001, previous - reference, 0)}


def _with_events(
    bars: Rows,
    stated: Mapping[str, np.ndarray],
    included: bool,
    always: bool,
    interval_ns: int,
    notes: list[str],
) -> Rows:
    """Apply the splits and dividends that are not in the prices yet.

    A large split shows whether they are. Without one, they are taken to be `included`.
    """
    splits = _events(stated.get("split_ratio"), len(bars), neutral=1)
    dividends = _events(stated.get("dividend"), len(bars), neutral=0)
    if not dividends.any() and (splits == 1).all():
        return bars
    steps = np.log(gaps(bars, np.arange(len(bars))))
    sizes = np.abs(np.log(splits))
    visible = sizes > _VISIBLE_STEP
    stepped = visible & (np.abs(np.abs(steps) - sizes) < sizes / 2)
    _refuse_split_within_bar(bars, sizes, visible & ~stepped)
    by_close = "adjusted_close" in stated
    raw = not by_close and (
        always or (stepped.any() if visible.any() else not included)
    )
    # Some vendors write a split as old shares for each new one.
    splits = np.where(stepped, np.exp(-np.sign(steps) * sizes), splits).round(12)
    splits[~stepped & (visible | (not raw))] = 1
    if not raw:
        # Yahoo leaves dividends out of intraday prices, even of adjusted ones.
        opening = np.diff(bars.time, prepend=bars.time[0]) > interval_ns + DAY_NS / 6
        dividends[by_close | (interval_ns >= DAY_NS) | ~opening] = 0
    if not dividends.any() and (splits == 1).all():
        if not by_close:
            notes.append(
                "Took the prices to allow for the listed splits and dividends already; "
                f"if they do not, pass {flag('adjust', 'always')}."
            )
        return bars
    previous = np.append(np.inf, bars.close[:-1])
    kept_share = 1 - dividends * splits / previous
    if (wrong := kept_share <= 0).any():
        raise InputError(
            f"The dividend at {show_stamp(bars.time[wrong.argmax()])} is more than the "
            f"price. Correct its unit, or pass {flag('adjust', 'never')}."
        )
    counts = {"split": np.sum(splits != 1), "dividend": np.count_nonzero(dividends)}
    events = " and ".join(
        counted(count, name) for name, count in counts.items() if count
    )
    notes.append(f"Adjusted earlier prices for {events}.")
    return _scaled(
        bars, _product_of_later(kept_share / splits), _product_of_later(splits)
    )


def _refuse_split_within_bar(bars: Rows, sizes: np.ndarray, listed: np.ndarray) -> None:
    """Refuse a week or a month that opens on old shares and closes on new ones."""
    bodies = np.abs(np.log(bars.close / bars.open_or_close))
    if (within := listed & (np.abs(bodies - sizes) < sizes / 4)).any():
        raise InputError(
            f"The bar of {show_stamp(bars.time[within.argmax()])} opens before its "
            "split and closes after it. Pass daily bars, which --interval can merge, "
            "or adjusted prices."
        )


def _events(column: np.ndarray | None, count: int, neutral: float) -> np.ndarray:
    """Return a column's events, and `neutral` on every other bar."""
    if column is None:
        return np.full(count, float(neutral))
    # An intraday file may repeat a day's event on each of its bars.
    fresh = (column > 0) & (column < np.inf) & (np.diff(column, prepend=column[0]) != 0)
    # A column that changes on most bars, such as a yield, lists no events.
    if np.sum(fresh & (column != neutral)) > max(count / 2, 3):
        fresh[:] = False
    return np.where(fresh, column, float(neutral))


def _with_split(
    bars: Rows, text: str, ratio: float, zone: tzinfo, notes: list[str]
) -> Rows:
    first = int(np.searchsorted(bars.time, time_span(text, zone)[0]))
    size = abs(np.log(ratio))
    if not 0 < first < len(bars) or (
        size > _VISIBLE_STEP and abs(np.log(gaps(bars, first) * ratio)) > size / 2
    ):
        notes.append(f"Left out the split of {text}: the prices show no such step.")
        return bars
    notes.append(f"Adjusted prices before {text} for a split of {ratio:g} for 1.")
    shares = np.where(np.arange(len(bars)) < first, ratio, 1.0)
    return _scaled(bars, 1 / shares, shares)


def _product_of_later(values: np.ndarray) -> np.ndarray:
    return np.append(np.cumprod(values[:0:-1])[::-1], 1.0)


def _scaled(bars: Rows, price_factor: np.ndarray, size_factor: np.ndarray) -> Rows:
    scaled = {}
    for name, values in bars.columns.items():
        if is_price_column(name):
            scaled[name] = values * price_factor
        elif name in ("volume", "buy_volume") or (
            is_book_column(name) and name != "imbalance"
        ):
            scaled[name] = values * size_factor
    return bars.updated(scaled)
