"""A raw column to numbers, or to the aggressor's side."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aita_obs.core import InputError
from aita_obs.market._marks import PADDING, SPELLINGS
from aita_obs.market._read import Raw

_MISSING = ("", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>")
_MULTIPLES = {"K": "e3", "M": "e6", "B": "e9"}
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
    text = column.astype("string[pyarrow]")
    if "," not in raw.marks:
        try:
            # A cast that fails on every row is slow, so the head goes first.
            _cast(text.iloc[:20])
            return _cast(text)
        except pa.ArrowInvalid:
            pass
    text = as_text(text.str.replace(PADDING, "", regex=True).str.replace("−", "-"))
    for letter, exponent in _MULTIPLES.items():
        text = text.str.replace(letter, exponent)
    fits = {
        mark: text.str.fullmatch(rf"(?i){spelling}|[-+]?inf(inity)?", na=True)
        & text.str.contains(r"(?i)^\W*(?:\d|inf)", na=True)
        for mark, spelling in SPELLINGS.items()
    }
    marks = {mark for mark in fits if fits[mark].all()}
    if not marks:
        words = ~(fits["."] | fits[","])
        row = int((words if words.any() else ~max(fits.values(), key=np.sum)).argmax())
        raise InputError(
            f"In {raw.name}, column {column.name!r} holds "
            f"{str(column.iloc[row])[:40]!r} at {raw.place(row)}, which is not a "
            "number like the others. Correct it or remove that row."
        )
    if len(marks) > 1:
        marks = _marks_elsewhere(text, raw)
    if "." in marks:
        return _cast(text.str.replace(",", ""))
    return _cast(text.str.replace(".", "").str.replace(",", "."))


def numbers_if_any(column: pd.Series, raw: Raw) -> np.ndarray | None:
    """Return a user's own column as numbers, or None if it holds other things."""
    if column.dtype.kind in "fiub":
        return as_numbers(column, raw)
    if column.dtype.kind != "O":
        return None
    try:
        # The head settles a column of words without a search through all of it.
        as_numbers(column.iloc[:20], raw)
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


def _marks_elsewhere(text: pd.Series, raw: Raw) -> set[str]:
    """Settle a column of numbers like 1,234 or 1.234 by the table's other columns."""
    if len(raw.marks) == 1:
        return raw.marks
    doubtful = text.str.contains("[,.]" if raw.marks else ",", na=False)
    if doubtful.any():
        row = int(doubtful.argmax())
        raise InputError(
            f"In {raw.name}, the mark in {text.iloc[row]!r} (column {text.name!r}, "
            f"{raw.place(row)}) could be for thousands or decimals. Save the numbers "
            "with a decimal point and no other mark."
        )
    return {"."}
