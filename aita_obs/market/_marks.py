"""The two ways of writing a number, and which of them a text proves."""

import re
from collections.abc import Iterable

# By decimal mark; the other mark may group thousands.
SPELLINGS = {
    ".": r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?",
    ",": r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?([eE][-+]?\d+)?",
}
# Signs of currency, quotes, and the spaces that some languages group thousands with.
PADDING = "[$€£¥₹'’\"\u00a0\u202f\ufffd ]"  # noqa: RUF001


def decimal_marks(cells: Iterable[object]) -> set[str]:
    """Return each mark that some cell can only have as its decimal mark."""
    texts = {re.sub(PADDING, "", cell) for cell in cells if isinstance(cell, str)}
    fitting = (
        [mark for mark, spelling in SPELLINGS.items() if re.fullmatch(spelling, text)]
        for text in texts
    )
    return {marks[0] for marks in fitting if len(marks) == 1}
