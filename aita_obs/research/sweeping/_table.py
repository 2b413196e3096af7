"""From the parts' arrays to one table, in the order in which the grid was given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.research.sweeping._parts import TradingPart
from aita_obs.research.sweeping._search import Search

# The summary's own `start` and `end` are the first and last bar that were traded.
COLUMN_OF = {"start": "start_setting", "end": "end_setting"}
_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}


@dataclass(frozen=True)
class Tabulated:
    """A sweep's table. `cells` and `runs` give each row's cell, and its run in that."""

    table: pd.DataFrame
    swept: tuple[str, ...]
    cells: np.ndarray
    runs: np.ndarray
    dates: np.ndarray
    left_out: list[str]
    notes: list[str]


def tabulate(
    search: Search, found: Iterable[tuple[int, TradingPart, Any]], name_markets: bool
) -> Tabulated:
    """Join the parts. Those with too few bars are left out, unless all are."""
    cells, parts, summaries, dates, errors = [], [], [], [], []
    notes: dict[str, None] = {}
    for cell, part, value in found:
        market = [*search.markets][search.cells[cell].market]
        if isinstance(value, InputError):
            errors.append((f" on {market}" if name_markets else "", value))
        else:
            cells.append(cell)
            parts.append(part)
            summaries.append(value["summary"])
            dates.append(value["dates"])
            prefix = f"{market}: " if name_markets else ""
            notes |= {prefix + note: None for note in value["notes"]}
    if not parts:
        raise errors[0][1]
    part_of = np.repeat(
        np.arange(len(parts), dtype=np.int32), [len(p.runs) for p in parts]
    )

    grid, chosen = search.grid, [search.cells[cell] for cell in cells]
    places = {
        "market": np.array([cell.market for cell in chosen], np.int32)[part_of],
        "model": np.array([cell.model for cell in chosen], np.int32)[part_of],
    }
    for name in grid.values:
        if name in grid.swept or any(part.block.places[name] for part in parts):
            places[name] = np.concatenate([_places(part, name) for part in parts])
    order = np.lexsort([*places.values()][::-1])
    part_of = part_of[order]

    columns = {}
    if name_markets:
        columns["market"] = _spread([*search.markets], places["market"][order])
    columns["model"] = _spread([*search.models], places["model"][order])
    for name in [*places][2:]:
        values = [*grid.values[name], grid.value(name, len(grid.values[name]))]
        dtype = _DTYPES.get(Settings.rules()[name].kind)
        columns[COLUMN_OF.get(name, name)] = _spread(
            values, places.pop(name)[order], dtype
        )
    swept = tuple(name for name in columns if name != "model" or len(search.models) > 1)
    for key in [key for key in summaries[0] if key not in columns]:
        # Each part gives up its column as the table takes it.
        pieces = [summary.pop(key) for summary in summaries]
        columns[key] = (
            np.concatenate(pieces)[order]
            if isinstance(pieces[0], np.ndarray)
            else _spread(pieces, part_of)
        )
    runs = np.concatenate([part.positions.astype(np.int32) for part in parts])
    left_out = (f"Left out rows{where}. {error}" for where, error in errors)
    return Tabulated(
        pd.DataFrame(columns, copy=False),
        swept,
        np.array(cells, np.int32)[part_of],
        runs[order],
        np.unique(np.concatenate(dates)),
        list(dict.fromkeys(left_out)),
        [*notes],
    )


def _places(part: TradingPart, name: str) -> np.ndarray:
    block = part.block
    if name not in block.axes:
        return np.full(len(part.runs), block.places[name], np.int32)
    return block.places_of(part.positions)[name].astype(np.int32)


def _spread(values: Sequence[Any], places: np.ndarray, dtype: Any = None) -> Any:
    if dtype or all(isinstance(value, int | None) for value in values):
        return np.array(values, dtype)[places]
    return pd.Index(values).array.take(places)
