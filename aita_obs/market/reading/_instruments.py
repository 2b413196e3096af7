"""One instrument out of a table that holds several, in rows or in columns."""

from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._wording import flag
from aita_obs.market.reading._aliases import count_known, key
from aita_obs.market.reading._raw import RawTable


def instruments(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's position among the column's labels, or -1, and the labels."""
    codes, found = pd.factorize(column)
    return codes, [normalize("NFKC", str(label)).strip() for label in found]


def chosen_rows(
    codes: np.ndarray, labels: list[str], symbol: str, source: str
) -> np.ndarray:
    """Mark the rows of a symbol: as written, or else in any case or punctuation."""
    symbol = normalize("NFKC", symbol)
    alike = [
        label for label in dict.fromkeys(labels) if label and key(label) == key(symbol)
    ]
    alike = [symbol] if symbol in alike else alike
    refuse_several(alike, source)
    return np.asarray(np.array([*(label in alike for label in labels), False])[codes])


def refuse_several(symbols: list[str], source: str) -> None:
    if len(symbols) > 1:
        raise InputError(
            f"{source} holds {len(symbols):,} instruments, such as "
            f"{', '.join(map(repr, symbols[:5]))}. "
            f"Choose one with {flag('symbol', symbols[0])}."
        )


def one_ticker(raw: RawTable, symbol: str | None) -> RawTable:
    """Flatten the axes of a table, which may have each field once for each ticker."""
    if isinstance(raw.frame.index, pd.MultiIndex):
        raw = replace(raw, frame=raw.frame.reset_index(allow_duplicates=True))
    if raw.frame.columns.nlevels != 2:
        return raw
    (headers, tickers), found = _headers_and_tickers(raw), tickers_of(raw)
    if symbol is None or not found:
        refuse_several(found, raw.name)
        return replace(raw, frame=raw.frame.set_axis(headers, axis="columns"))
    symbol = symbol if symbol in found else choose("symbol", symbol, found)
    kept = tickers.astype(str).isin([symbol, ""])
    frame = raw.frame.loc[:, kept].set_axis(headers[kept], axis="columns")
    return replace(raw, frame=frame.assign(symbol=symbol))


def tickers_of(raw: RawTable) -> list[str]:
    """Return the instruments of a table whose columns have two levels."""
    return [str(name) for name in _headers_and_tickers(raw)[1].unique() if name != ""]


def _headers_and_tickers(raw: RawTable) -> tuple[pd.Index, pd.Index]:
    levels = [raw.frame.columns.get_level_values(level) for level in (0, 1)]
    headers, tickers = sorted(levels, key=count_known, reverse=True)
    # `reset_index` puts the time's header in the first level, whichever that is.
    lone = headers == ""
    return headers.where(~lone, tickers), tickers.where(~lone, "")
