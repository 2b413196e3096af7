"""Fitting a table of text into a width, counted in letters; a Chinese one is two."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rich.cells import cell_len

Rows = Sequence[Sequence[str]]

# A word longer than this may be broken anywhere.
LONGEST_WORD = 16
_LEAST_PROSE = 10


def is_figure(cell: str) -> bool:
    """Tell whether `cell` never wraps: a number, a time, a short range or name."""
    if re.search(r"[^\W\d]{3}", cell):
        return cell_len(cell) <= 8
    return cell_len(cell) <= 12 or " " not in cell or ":" in cell


def least_widths(rows: Rows) -> list[int]:
    """Return the width that each column needs so that no figure or word is broken."""

    def longest_word(text: str) -> int:
        words = re.split(r" |(?<=[^\W\d]-)", text)
        return min(max(map(cell_len, words)), LONGEST_WORD)

    def least(cell: str) -> int:
        if is_figure(cell):
            return cell_len(cell)
        return max(longest_word(cell), min(cell_len(cell), _LEAST_PROSE))

    return [
        max([longest_word(header), *map(least, cells)])
        for header, *cells in zip(*rows, strict=True)
    ]


def split_columns(rows: Rows, width: int, gap: int) -> list[Rows]:
    """Cut a table into as few as fit `width`, each under the first column again.

    A row is left out of a part in which it is blank.
    """
    label, *widths = least_widths(rows)

    def cuts(room: int) -> list[int]:
        starts, used = [1], label
        for column, own in enumerate(widths, start=1):
            if used + gap + own > room and column > starts[-1]:
                starts.append(column)
                used = label
            used += gap + own
        return starts

    # The least room that needs no more tables shares the columns out evenly.
    fewest = len(cuts(width))
    starts = next(own for room in range(width + 1) if len(own := cuts(room)) == fewest)
    parts = [slice(*ends) for ends in pairwise([*starts, None])]
    header, *body = rows
    return [
        [[header[0], *header[part]]]
        + [[row[0], *row[part]] for row in body if any(row[part]) or not any(row[1:])]
        for part in parts
    ]
