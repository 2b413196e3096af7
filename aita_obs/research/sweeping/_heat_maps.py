"""A sweep's figures over two of its settings."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np
import pandas as pd

from aita_obs.reporting.document import Chart, HeatMap, Panel, Section
from aita_obs.research.sweeping._data import SweepData
from aita_obs.research.sweeping._wording import FIGURES, setting_text

MOST_CELLS = 50
_MOST_PAIRS = 3


def heat_map_sections(sweep: SweepData) -> Iterator[Section]:
    """Yield maps of the rows that differ from the best in two settings at most."""
    names = sweep.varied
    pairs: list[tuple[str, str | None]] = [*islice(combinations(names, 2), _MOST_PAIRS)]
    for x, y in pairs or [(name, None) for name in names]:
        rows, best = sweep.table, sweep.best
        caption = (
            "Each cell is one row. Both maps frame the best row by "
            f"{FIGURES.get(sweep.ranked_by, sweep.ranked_by)}, whose edge need not be "
            "the highest. An edge is more believable where its neighbours share it."
        )
        if held := [name for name in names if name not in (x, y)]:
            chosen = (f"{name} {setting_text(rows[name][best])}" for name in held)
            caption += f" Every cell has the best row's {' and '.join(chosen)}."
        for name in names:
            places, labels = _places(rows[name])
            away = places - places[rows.index.get_loc(best)]
            step = -(-len(labels) // MOST_CELLS)
            rows = rows[away == 0] if name in held else rows[away % step == 0]
            if step > 1 and name not in held:
                caption += f" One value of {name} in {step:,} is shown."
        shown = (sweep.ranked_by, "edge_bps")
        chart = Chart([heat_map(rows, best, x, y, value) for value in shown], caption)
        yield Section(f"By {x} and {y}" if y else f"By {x}", [chart])


def heat_map(rows: pd.DataFrame, best: int, x: str, y: str | None, value: str) -> Panel:
    """Return the median of `value` over the `rows` with each `x` and `y`."""
    across, x_labels = _cells(rows[x])
    down, y_labels = _cells(rows[y]) if y else (np.zeros_like(across), [""])
    grid = np.full((len(y_labels), len(x_labels)), np.nan)
    cells = rows[value].astype(float).groupby(down * len(x_labels) + across)
    medians = cells.median()
    grid.flat[medians.index] = medians.to_numpy()
    title = {"edge_bps": "Edge before costs, bps"}.get(value, FIGURES.get(value, value))
    if (most := cells.size().max()) > 1:
        # A frame would pass a median off as the best row's own figure.
        title, framed = f"{title}: the median of up to {most:,} rows", None
    else:
        place = rows.index.get_loc(best)
        framed = down[place], across[place]
    mark = HeatMap(pd.DataFrame(grid, y_labels, x_labels), framed)
    return Panel(title, [mark], index_label=x, row_label=y or "")


def _places(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Number the distinct values: in order of size, or else as they come."""
    ordered = values.dtype.kind in "ifM"
    return pd.factorize(values, sort=ordered, use_na_sentinel=False)  # type: ignore[no-any-return]


def _cells(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Give each row a cell along an axis. Too many values share cells, in order."""
    places, distinct = _places(values)
    step = -(-len(distinct) // MOST_CELLS)
    return places // step, [setting_text(value) for value in distinct[::step]]
