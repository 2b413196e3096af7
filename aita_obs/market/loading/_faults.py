"""Faulty and repeated rows: a few are dropped and reported, more are an error."""

from collections import Counter
from collections.abc import Mapping
from functools import reduce

import numpy as np

from aita_obs.core import InputError, counted
from aita_obs.market._rows import NO_STAMP, Rows, superseded
from aita_obs.market._wording import EXAMPLES, listed, show_stamp
from aita_obs.market.reading import Table

_TOLERATED_SHARE = 0.01


class FaultCounter:
    """Drops and counts faulty rows. Over 1% of a file or a folder is an error."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._totals: Counter[str] = Counter()
        self._faulty: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def kept(
        self,
        rows: Rows,
        table: Table,
        faults: Mapping[str, np.ndarray],
        ignored: np.ndarray,
    ) -> Rows:
        """Return `rows`, still in the order of `table`, less the faulty and `ignored`.

        `faults` maps a description to a mask.
        """
        raw = table.raw
        faults = {"no time": rows.time == NO_STAMP, **faults}
        faulty = reduce(np.logical_or, faults.values()) & ~ignored
        self._totals[raw.group] += len(rows) - int(np.count_nonzero(ignored))
        if count := int(np.count_nonzero(faulty)):
            self._faulty[raw.group] += count
            where = "" if raw.name == raw.group else f" of {raw.name}"
            examples = self._examples.setdefault(raw.group, [])
            for row in np.flatnonzero(faulty)[: EXAMPLES + 1]:
                fault = next(name for name in faults if faults[name][row])
                examples.append(f"{raw.place(row)}{where} has {fault}")
        return rows.without(faulty | ignored)

    def report(self, notes: list[str], source: str = "") -> None:
        noun = self._noun
        if not self._totals.total():
            source = source or listed(list(self._totals))
            raise InputError(
                f"There is no {noun} in {source}. Pass data that has rows."
            )
        for group, count in self._faulty.items():
            total, examples = self._totals[group], listed(self._examples[group], "; ")
            if count > _TOLERATED_SHARE * total:
                raise InputError(
                    f"{count:,} of {counted(total, noun)} in {group} are bad, which is "
                    f"over 1%: {examples}. The likely cause is mislabelled columns, or "
                    "holes saved as zeros or blanks. Name the columns with --columns "
                    "(in Python, columns=), or remove those rows."
                )
            notes.append(
                f"Dropped {counted(count, f'bad {noun}')} of {group}: {examples}."
            )


def one_per_stamp(rows: Rows, notes: list[str]) -> Rows:
    """Keep the last sorted row at each stamp. Over 1% in conflict is an error."""
    repeated = superseded(rows.time)
    earlier = np.flatnonzero(repeated)
    if not earlier.size:
        return rows
    differs = np.zeros(earlier.size, dtype=bool)
    for values in rows.columns.values():
        first, second = values[earlier], values[earlier + 1]
        differs |= (first != second) & ~(np.isnan(first) & np.isnan(second))
    conflicts = np.unique(rows.time[earlier[differs]])
    stamps = len(rows) - earlier.size
    examples = listed([show_stamp(s) for s in conflicts[: EXAMPLES + 1]])
    if conflicts.size > _TOLERATED_SHARE * stamps:
        raise InputError(
            f"{conflicts.size:,} of {counted(stamps, 'stamp')} have conflicting rows, "
            f"which is over 1%: {examples}. The likely cause is several instruments or "
            "intervals in one table, or stamps that lost their time of day. "
            "Pass one instrument at one interval, with whole stamps."
        )
    if copies := np.count_nonzero(~differs):
        notes.append(f"Dropped {counted(copies, 'duplicate row')}.")
    if conflicts.size:
        notes.append(
            f"Kept the later row at {counted(conflicts.size, 'stamp')} with "
            f"conflicting rows: {examples}."
        )
    return rows.without(repeated)
