"""A raw column to numbers, or to the aggressor's side."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aita_obs.core import InputError
from aita_obs.market._read import Raw

_MISSING = ("", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>")
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?"
_DECIMAL_POINT = r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?(e[-+]?\d+)?"
_DECIMAL_COMMA = r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?(e[-+]?\d+)?"
_BUYER_SHARE = {
    **dict.fromkeys(("buy", "b", "buyer", "1", "+1", "1.0"), 1.0),
    **dict.fromkeys(("sell", "s", "seller", "-1", "-1.0"), 0.0),
    **dict.fromkeys((*_MISSING, "unknown", "n"), np.nan),
}
_MAKER_SHARE = {
    **dict.fromkeys(("false", "0", "0.0"), 1.0),
    **dict.fromkeys(("true", "1", "1.0"), 0.0),
    **dict.fromkeys(_MISSING, np.nan),
}


def as_text(column: pd.Series) -> pd.Series:
    """Return trimmed text, with each usual spelling of "missing" made missing."""
    text = column.astype("string[pyarrow]").str.strip()
    return text.mask(text.str.lower().isin(_MISSING))


def as_numbers(column: pd.Series, raw: Raw) -> np.ndarray:
    """Return float64 values, NaN where missing. Other text is an `InputError`."""
    if column.dtype.kind in "fiub":
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    try:
        return _cast(column.astype("string[pyarrow]"))
    except pa.ArrowInvalid:
        text = as_text(column).str.lower()
    if _all_match(text, _NUMBER):
        return _cast(text)
    point, comma = _all_match(text, _DECIMAL_POINT), _all_match(text, _DECIMAL_COMMA)
    if point and comma:
        point, comma = _decimal_marks(raw)
        if point == comma:
            example = text[text.str.contains(",", na=False)].iloc[0]
            raise InputError(
                f"In {raw.name}, the comma of {example!r} in column {column.name!r} "
                "could mark thousands or decimals. Save the numbers without commas."
            )
    if point:
        return _cast(text.str.replace(",", ""))
    if comma:
        return _cast(text.str.replace(".", "", regex=False).str.replace(",", "."))
    wrong = ~text.str.fullmatch(_NUMBER, na=True)
    words = wrong & ~text.str.fullmatch(f"{_DECIMAL_POINT}|{_DECIMAL_COMMA}", na=True)
    row = int((words if words.any() else wrong).argmax())
    raise InputError(
        f"In {raw.name}, column {column.name!r} holds {str(column.iloc[row])[:40]!r} "
        f"at {raw.place(row)}, which is not a number. Correct it or remove that row."
    )


def numbers_if_any(column: pd.Series, raw: Raw) -> np.ndarray | None:
    """Return a user's own column as numbers, or None if it holds other things."""
    if column.dtype.kind in "fiub":
        return as_numbers(column, raw)
    if column.dtype.kind != "O":
        return None
    try:
        # The head settles a column of words without a search through all of it.
        as_numbers(column.iloc[:20], Raw(raw.frame))
        values = as_numbers(column, raw)
    except (InputError, UnicodeDecodeError):
        return None
    return None if np.isnan(values).all() else values


def as_buyer_share(column: pd.Series, raw: Raw, *, maker: bool) -> np.ndarray:
    """Return 1 where the buyer was the aggressor, 0 for the seller, else NaN."""
    meanings = _MAKER_SHARE if maker else _BUYER_SHARE
    codes, found = pd.factorize(column)
    labels = [str(label).strip().lower() for label in found]
    if not maker and {"-1", "-1.0"} & set(labels):
        # Zero means "unknown" among signs, but "sell" or "buy" among flags.
        meanings = {**meanings, "0": np.nan, "0.0": np.nan}
    for code, label in enumerate(labels):
        if label not in meanings:
            raise InputError(
                f"In {raw.name}, column {column.name!r} holds {label[:40]!r} at "
                f"{raw.place(int(np.argmax(codes == code)))}, which names no side. "
                "Write the aggressor's side as buy or sell, or leave it empty."
            )
    return np.asarray(np.array([*map(meanings.get, labels), np.nan])[codes])


def _cast(text: pd.Series) -> np.ndarray:
    numbers = pc.cast(pa.array(text), pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def _all_match(text: pd.Series, pattern: str) -> bool:
    return bool(text.str.fullmatch(pattern, na=True).all())


def _decimal_marks(raw: Raw) -> tuple[bool, bool]:
    """Return whether any column proves a decimal point, and a decimal comma."""
    columns = [as_text(column) for _, column in raw.frame.head(1000).items()]
    fits = {
        (_all_match(text, _DECIMAL_POINT), _all_match(text, _DECIMAL_COMMA))
        for text in columns
    }
    return (True, False) in fits, (False, True) in fits
