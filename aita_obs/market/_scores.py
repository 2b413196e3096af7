"""A user's table of time and score."""

import os
from pathlib import Path

import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._columns import find_fields, is_nameless, key
from aita_obs.market._read import Raw, read
from aita_obs.market._rows import Rows, drop_faulty, in_order, one_per_stamp
from aita_obs.market._understand import empty_rows, find_time, headers_of, list_headers
from aita_obs.market._values import as_numbers, numbers_if_any


def load_scores(
    path: str | os.PathLike[str], *, timezone: str | None = None
) -> pd.Series:
    """Read a CSV or Parquet table of time and score.

    The score is the column headed `score`, or else the only other numeric column.

    Returns
    -------
    Series of float64
        On a sorted, unique UTC index, named after the file. Missing scores stay NaN.
    """
    raw = read(path)
    headers = headers_of(raw)
    time, used = find_time(raw, find_fields(headers, raw.name, {}), timezone)
    others = [
        position
        for position, header in enumerate(headers)
        if position not in used and not is_nameless(header)
    ]
    column = raw.frame.iloc[:, _score_position(raw, others)]
    rows = Rows(time, {"score": as_numbers(column, raw)})
    notes: list[str] = []
    rows = drop_faulty(rows, raw, "score", {}, notes, ignored=empty_rows(rows))
    rows = one_per_stamp(in_order([rows], notes), notes)
    scores = pd.Series(
        rows.columns["score"], rows.index(), name=Path(path).stem, copy=True
    )
    scores.attrs["notes"] = notes
    return scores


def _score_position(raw: Raw, candidates: list[int]) -> int:
    headers = headers_of(raw)
    named = [position for position in candidates if key(headers[position]) == "score"]
    candidates = named or candidates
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
