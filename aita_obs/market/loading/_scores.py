"""A user's table of time and score."""

import os
from pathlib import Path

import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._rows import Rows, check_size, in_order
from aita_obs.market.loading._tally import Tally, one_per_stamp
from aita_obs.market.reading import Hints, Table, flattened, is_nameless, key, parts_of


def load_scores(
    path: str | os.PathLike[str],
    *,
    timezone: str | None = None,
    dates: str | None = None,
) -> pd.Series:
    """Read a table of time and score, from any file that `load` reads.

    The score is the column headed `score`, or else the only other numeric column.

    Returns
    -------
    Series of float64
        On a sorted, unique UTC index, named after the file. Missing scores stay NaN.
        `attrs["notes"]` lists what was dropped or assumed.
    """
    hints, tally = Hints(timezone=timezone, dates=dates), Tally("score")
    notes: list[str] = []
    parts = []
    files = [file for source in flattened(path) for file in parts_of(source, notes)]
    for table in (t for file in files for t in Table.each(file, hints, "whole")):
        if len(table.symbols) > 1:
            raise InputError(
                f"{table.raw.name} holds the scores of several instruments. "
                "Save those of one."
            )
        if len(table.raw.frame):
            time = table.stamps[0]
            rows = Rows(time, {"score": table.raw.numbers(_score_position(table))})
            parts.append(tally.kept(rows, table, {}, rows.empty()))
            notes += table.notes
            check_size(max(table.raw.total, sum(map(len, parts))), 1)
    tally.report(notes, Path(path).name)
    rows = one_per_stamp(in_order(parts, notes), notes)
    scores = pd.Series(
        rows.columns["score"], rows.index(), name=Path(path).stem, copy=True
    )
    scores.attrs["notes"] = list(dict.fromkeys(notes))
    return scores


def _score_position(table: Table) -> int:
    raw = table.raw
    others = {
        at: key(header)
        for at, header in enumerate(raw.headers)
        if at not in table.stamps[1] and not is_nameless(header)
    }
    candidates = [at for at in others if others[at] == "score"] or list(others)
    if len(candidates) > 1:
        candidates = [at for at in candidates if raw.numbers_if_any(at) is not None]
    if len(candidates) != 1:
        found = "several columns that could be the" if candidates else "no"
        raise raw.lacks(f"{found} score", "Head the one to trade score.")
    return candidates[0]
