"""A user's table of time and score."""

import os
from pathlib import Path

import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._columns import is_nameless, key
from aita_obs.market._files import flattened, parts_of
from aita_obs.market._hints import Hints
from aita_obs.market._layout import (
    fields_of,
    find_time,
    headers_of,
    list_headers,
    one_ticker,
    refuse_stray_values,
)
from aita_obs.market._read import Raw, batches
from aita_obs.market._rows import Rows, Tally, check_size, in_order, one_per_stamp
from aita_obs.market._understand import empty_rows
from aita_obs.market._values import as_numbers, numbers_if_any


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
    for raw in (raw for file in files for raw in batches(file)):
        if len(raw.frame):
            refuse_stray_values(raw := one_ticker(raw, None))
            fields = fields_of(raw, hints)
            if "symbol" in fields and raw.frame.iloc[:, fields["symbol"]].nunique() > 1:
                raise InputError(
                    f"{raw.name} holds the scores of several instruments. "
                    "Save those of one."
                )
            time, used = find_time(raw, fields, hints, notes)
            column = raw.frame.iloc[:, _score_position(raw, used)]
            rows = Rows(time, {"score": as_numbers(column, raw)})
            parts.append(tally.kept(rows, raw, {}, empty_rows(rows)))
            check_size(max(raw.total, sum(map(len, parts))), 1)
    tally.report(notes, Path(path).name)
    rows = one_per_stamp(in_order(parts, notes), notes)
    scores = pd.Series(
        rows.columns["score"], rows.index(), name=Path(path).stem, copy=True
    )
    scores.attrs["notes"] = list(dict.fromkeys(notes))
    return scores


def _score_position(raw: Raw, stamps: set[int]) -> int:
    headers = headers_of(raw)
    others = [at for at in range(len(headers)) if at not in stamps]
    others = [at for at in others if not is_nameless(headers[at])]
    candidates = [at for at in others if key(headers[at]) == "score"] or others
    if len(candidates) > 1:
        candidates = [
            position
            for position in candidates
            if numbers_if_any(raw.frame.iloc[:, position], raw) is not None
        ]
    if len(candidates) != 1:
        found = "several columns that could be the" if candidates else "no"
        raise InputError(
            f"Found {found} score in {raw.name}, among {list_headers(raw)}. "
            "Head the one to trade score."
        )
    return candidates[0]
