"""A table as its source spells it, and its columns as text, numbers or sides."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aita_obs.core import InputError, in_threads
from aita_obs.market._bars import unwrapped
from aita_obs.market.reading._files import File

# By decimal mark; the other mark may group thousands.
_NUMBERS = {
    ".": r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?",
    ",": r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?([eE][-+]?\d+)?",
}
# Signs of currency, quotes, and the spaces that some languages group thousands with.
# The escapes are those signs as Windows saves them.
_PADDING = "[$€£¥₹'’\"\u00a0\u202f ]|\\\\x(?:80|92|a0|a3|a5)"  # noqa: RUF001
_SIGNS = {"−": "-", "K": "e3", "M": "e6", "B": "e9"}
_MISSING = (
    "",
    ".",
    "-",
    "--",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "none",
    "null",
    "<na>",
)
_BUYER_SHARE = {
    **dict.fromkeys(("buy", "b", "buyer", "1", "+1", "1.0"), 1.0),
    **dict.fromkeys(("sell", "s", "seller", "a", "-1", "-1.0"), 0.0),
    **dict.fromkeys((*_MISSING, "unknown", "n"), np.nan),
}
_MAKER_SHARE = {
    **dict.fromkeys(("false", "0", "0.0"), 1.0),
    **dict.fromkeys(("true", "1", "1.0"), 0.0),
    **dict.fromkeys(_MISSING, np.nan),
}


@dataclass(frozen=True)
class RawTable:
    """Rows as they were parsed, and the way back to their source.

    Without a header, the columns of `frame` are numbers. `first` is the line of its
    first row, from 1, or in a file with no lines its position, from 0. `total` is the
    number of rows of the whole file, and `timezone` their zone, where it states them.
    `decimals` is how many a text writes, if all its fractions have the same number.
    """

    frame: pd.DataFrame
    file: File | None = None
    first: int = 0
    total: int = 0
    timezone: str | None = None
    notes: tuple[str, ...] = ()
    decimals: int = 0

    @property
    def name(self) -> str:
        return self.file.name if self.file else "the DataFrame"

    @property
    def group(self) -> str:
        return self.file.group if self.file else self.name

    @cached_property
    def headers(self) -> list[str]:
        return list(map(str, self.frame.columns.get_level_values(0).tolist()))

    @property
    def headerless(self) -> bool:
        return bool(self.frame.columns.dtype.kind == "i")

    @cached_property
    def floats(self) -> dict[int, np.ndarray]:
        """The values of the columns that need no converting, by position."""
        dtypes = self.frame.dtypes.tolist()
        found = [at for at, dtype in enumerate(dtypes) if dtype == np.float64]
        return dict(zip(found, unwrapped(self.columns(found)), strict=True))

    def columns(self, positions: list[int]) -> pd.DataFrame:
        whole = positions == list(range(len(self.headers)))
        return self.frame if whole else self.frame.iloc[:, positions]

    def column(self, position: int) -> pd.Series:
        return self.frame.iloc[:, position]

    def place(self, row: int | np.integer) -> str:
        return f"{'line' if self._lined else 'row'} {self.first + row}"

    def lacks(self, what: str, remedy: str) -> InputError:
        """Return the error for a column that was not found."""
        shown = [repr(header[:40]) for header in self.headers[:15]]
        if self.headerless and len(first := self.frame.head(100).dropna(how="all")):
            shown = [
                f"{n} ({str(cell)[:25]})" for n, cell in first.iloc[0, :15].items()
            ]
            shown[-1] += ", which have no header"
        more = " and more" * (len(self.headers) > 15)
        return InputError(
            f"Found {what} in {self.name}, among its columns "
            f"{', '.join(shown) or '(none)'}{more}. {remedy}"
        )

    def words(self, position: int) -> set[str]:
        """Return the different values of a column, as text in lower case."""
        return {str(cell).strip().lower() for cell in self.column(position).unique()}

    def numbers(self, position: int) -> np.ndarray:
        """Return float64 values, NaN where missing. Other text is an `InputError`."""
        if position in self.floats:
            return self.floats[position]
        return self._as_numbers(self.column(position))

    def numbers_if_any(self, position: int) -> np.ndarray | None:
        """Return a user's own column as numbers, or None if it holds other things."""
        if (
            position in self.floats
            or (column := self.column(position)).dtype.kind in "fiub"
        ):
            return self.numbers(position)
        if column.dtype.kind != "O":
            return None
        try:
            # The head settles a column of words without a search through all of it.
            self._as_numbers(column.iloc[:20])
            values = self._as_numbers(column)
        except (InputError, UnicodeDecodeError):
            return None
        return None if np.isnan(values).all() else values

    def ratios(self, position: int) -> np.ndarray | None:
        """Return splits written as 4:1 or 4-for-1 as numbers, or None if none is."""
        if (column := self.column(position)).dtype.kind != "O":
            return None
        sides = as_text(column).str.extract(r"^([\d.]+)(?:\W*(?:for|:|/)\W*([\d.]+))?$")
        new, old = (sides[n].astype(float).to_numpy() for n in (0, 1))
        return None if np.isnan(old).all() else new / np.where(old > 0, old, 1)

    def buyer_shares(self, position: int, *, maker: bool) -> np.ndarray:
        """Return 1 where the buyer was the aggressor, 0 for the seller, else NaN."""
        meanings = _MAKER_SHARE if maker else _BUYER_SHARE
        codes, found = pd.factorize(column := self.column(position))
        labels = [str(label).strip().lower() for label in found]
        if not maker and {"-1", "-1.0"} & set(labels):
            # Zero means "unknown" among signs, but "sell" or "buy" among flags.
            meanings = {**meanings, "0": np.nan, "0.0": np.nan}
        if odd := [code for code, label in enumerate(labels) if label not in meanings]:
            raise InputError(
                f"{self._holds(column, codes == odd[0])}, which names no side. "
                "If the rows are trades, write the aggressor's side as buy or sell."
            )
        return np.asarray(np.array([*map(meanings.get, labels), np.nan])[codes])

    def volume_and_value(self, close: int, amounts: list[int]) -> dict[str, int]:
        """Find two columns whose ratio is the close: their headers can be swapped."""
        if len(amounts) < 2:
            return {}
        head = RawTable(self.frame.head(300), self.file)
        found = {at: head.numbers_if_any(at) for at in (close, *amounts)}
        with np.errstate(all="ignore"):
            logs = pd.DataFrame(
                {at: np.log(v) for at, v in found.items() if v is not None}
            )
        errors = {
            (volume, value): (logs[value] - logs[volume] - logs[close]).abs().median()
            for volume, value in permutations(amounts, 2)
            if {close, volume, value} <= set(logs)
        }
        fitting = sorted((e, pair) for pair, e in errors.items() if e < 0.1)
        return (
            dict(zip(("volume", "value"), fitting[0][1], strict=True))
            if fitting
            else {}
        )

    @property
    def _lined(self) -> bool:
        return self.file is not None and self.file.format == "text"

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the table's text proves."""
        cells: list[object] = []
        for _, column in self.frame.items():
            sample = column.iloc[:: len(column) // 1000 + 1].dropna()
            if column.dtype.kind == "O":
                cells += sample.tolist()
            elif column.dtype.kind == "f" and self._lined and (sample % 1).any():
                cells.append("0.5")  # The parser has met decimal points.
        return decimal_marks(cells)

    def _holds(self, column: pd.Series, wrong: np.ndarray | pd.Series) -> str:
        row = int(wrong.argmax())
        return (
            f"In {self.name}, column {column.name!r} holds "
            f"{str(column.iloc[row])[:40]!r} at {self.place(row)}"
        )

    def _as_numbers(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind in "fiub":
            return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
        text = column.astype("string[pyarrow]")
        if "," not in self._marks and (plain := cast(text, pa.float64())) is not None:
            return np.asarray(plain)
        text = as_text(text.str.replace(_PADDING, "", regex=True))
        for sign, spelling in _SIGNS.items():
            text = text.str.replace(sign, spelling)
        if self._mark_of(text, column) == ",":
            text = text.str.replace(".", "").str.replace(",", ".")
        return np.asarray(pc.cast(pa.array(text.str.replace(",", "")), pa.float64()))

    def _mark_of(self, text: pd.Series, column: pd.Series) -> str:
        """Return a column's decimal mark. The other columns settle 1,234 or 1.234."""
        fits = {
            mark: text.str.fullmatch(rf"(?i){spelling}|[-+]?inf(inity)?", na=True)
            & text.str.contains(r"(?i)^\W*(?:\d|inf)", na=True)
            for mark, spelling in _NUMBERS.items()
        }
        marks = {mark for mark in fits if fits[mark].all()}
        if not marks:
            words = ~(fits["."] | fits[","])
            odd = words if words.any() else ~max(fits.values(), key=np.sum)
            raise InputError(
                f"{self._holds(column, odd)}, which is not a number like the others. "
                "Correct it or remove that row."
            )
        for proven in (marks, self._marks):
            if len(proven) == 1:
                return min(proven)
        doubtful = text.str.contains("[,.]" if self._marks else ",", na=False)
        if doubtful.any():
            raise InputError(
                f"{self._holds(column, doubtful)}, whose mark could be for thousands "
                "or decimals. Save the numbers with a decimal point and no other mark."
            )
        return "."


def as_text(column: pd.Series) -> pd.Series:
    """Return trimmed text, with each usual spelling of "missing" made missing."""
    text = column.astype("string[pyarrow]").str.strip()
    return text.mask(text.str.lower().isin(_MISSING))


def cast(text: pd.Series, kind: pa.DataType) -> pa.ChunkedArray | None:
    """Convert text at Arrow's speed, or return None unless all of it is that plain."""
    array = pa.table({"text": text})[0]
    try:
        # A cast that fails on every row is slow, so the head goes first.
        array[:20].cast(kind)
        chunks = in_threads(lambda chunk: chunk.cast(kind), array.chunks)
        return pa.chunked_array(chunks, kind)
    except pa.ArrowInvalid:
        return None


def decimal_marks(cells: Iterable[object]) -> set[str]:
    """Return each mark that some cell can only have as its decimal mark."""
    texts = {
        re.sub(_PADDING, "", cell).rstrip("%KMB")
        for cell in cells
        if isinstance(cell, str)
    }
    fitting = (
        [mark for mark, spelling in _NUMBERS.items() if re.fullmatch(spelling, text)]
        for text in texts
    )
    return {marks[0] for marks in fitting if len(marks) == 1}
