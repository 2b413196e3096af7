"""A user's table of time and score."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._rows import Rows, check_size, in_order
from aita_obs.market.loading._faults import FaultCounter, one_per_stamp
from aita_obs.market.reading import Hints, Table, is_nameless, key, tables_of

_HEADERS = ("score", "position", "weight")


def load_scores(
    path: str | os.PathLike[str],
    *,
    timezone: str | None = None,
    dates: str | None = None,
    instruments: Sequence[str] = (),
) -> pd.Series | pd.DataFrame:
    """Read a table of time and score, from any file that `load` reads.

    The score is the column headed `score`, `position` or `weight`, or else the only
    other numeric column.

    Parameters
    ----------
    instruments : list of str, optional
        The names in a universe. The file may then have a column for each of them, or
        a symbol column that says whose each row is.

    Returns
    -------
    Series of float64, or a DataFrame with a column for each instrument
        On a sorted, unique UTC index, named after the file. Missing scores stay NaN.
        `attrs["notes"]` lists what was dropped or assumed.
    """
    hints, counter = Hints(timezone=timezone, dates=dates), FaultCounter("score")
    notes: list[str] = []
    parts: dict[str, list[Rows]] = {}
    for table in tables_of(path, hints, "whole", notes):
        for name, (values, foreign) in _columns(table, instruments).items():
            rows = Rows(table.stamps[0], {"score": values})
            kept = counter.kept(rows, table, {}, rows.empty() | foreign)
            parts.setdefault(name, []).append(kept)
            check_size(max(table.raw.total, sum(map(len, parts[name]))), len(parts))
        notes += table.notes
    counter.report(notes, Path(path).name)
    found = {}
    for name, pieces in parts.items():
        rows = one_per_stamp(in_order(pieces, notes), notes)
        found[name] = pd.Series(rows.columns["score"], rows.index(), copy=True)
    stem = Path(path).stem
    scores = (
        found[""].rename(stem)
        if "" in found
        else pd.DataFrame(found).rename_axis(columns=stem)
    )
    scores.attrs["notes"] = list(dict.fromkeys(notes))
    return scores


def _columns(
    table: Table, instruments: Sequence[str]
) -> Mapping[str, tuple[np.ndarray, np.ndarray]]:
    """Return each instrument's values, and a mask of the rows that are another's.

    A table that does not tell instruments apart has one entry, with an empty name.
    """
    raw, no_rows = table.raw, np.zeros(len(table.raw.frame), np.bool_)
    by_key = {key(name): name for name in instruments}

    def instrument(label: str) -> str:
        return label if label in instruments else by_key.get(key(label), label)

    if instruments and table.symbols:
        values = raw.numbers(_score_position(table))
        return {instrument(name): (values, ~own) for name, own in table.by_symbol()}
    if len(table.symbols) > 1:
        raise InputError(
            f"{raw.name} holds the scores of several instruments. Save those of one, "
            "or trade them together with --universe."
        )
    named = {instrument(header): at for at, header in enumerate(raw.headers)}
    if own := {name: at for name, at in named.items() if name in instruments}:
        return {name: (raw.numbers(at), no_rows) for name, at in own.items()}
    return {"": (raw.numbers(_score_position(table)), no_rows)}


def _score_position(table: Table) -> int:
    raw = table.raw
    others = {
        at: key(header)
        for at, header in enumerate(raw.headers)
        if at not in table.stamps[1] and not is_nameless(header)
    }
    headed = ([at for at in others if others[at] == word] for word in _HEADERS)
    candidates = next(filter(None, headed), list(others))
    if len(candidates) > 1:
        candidates = [at for at in candidates if raw.numbers_if_any(at) is not None]
    if len(candidates) != 1:
        found = "several columns that could be the" if candidates else "no"
        raise raw.lacks(f"{found} score", "Head the one to trade score.")
    return candidates[0]
