"""One side of a book: its best quote, its levels and its depth."""

import numpy as np

from aita_obs.market._rows import Rows


def side_of(rows: Rows, side: str) -> dict[str, np.ndarray]:
    """Return one side's best quote, its levels that have size, and its depth."""
    top = f"{side}_price_1"
    best = rows.present((side, top))[0]
    known = {top: best, **rows.columns}
    names: list[tuple[str, str]] = []
    while True:
        pair = f"{side}_price_{len(names) + 1}", f"{side}_size_{len(names) + 1}"
        if not known.keys() >= set(pair):
            break
        names.append(pair)
    if not names:
        return {side: best}
    prices, sizes = [known[p] for p, _ in names], [known[s] for _, s in names]
    real = np.array([(p > 0) & (s > 0) for p, s in zip(prices, sizes, strict=True)])
    holed = np.flatnonzero(~real.all(axis=0))
    if holed.size:
        empty_top = (sizes[0] <= 0) | np.isnan(best)
        prices, sizes = (_closed_up(v, real[:, holed], holed) for v in (prices, sizes))
        best = np.where(empty_top | (side not in rows.columns), prices[0], best)
    found = {side: best}
    for (price_name, size_name), price, size in zip(names, prices, sizes, strict=True):
        found |= {price_name: price, size_name: size}
    if f"{side}_depth" not in known:
        # Level by level, so that one row alone adds up to the same last bit as many.
        depth = sum(np.fmax(size, 0.0) for size in sizes)
        found[f"{side}_depth"] = np.where(depth > 0, depth, np.nan)
    return found


def _closed_up(
    levels: list[np.ndarray], real: np.ndarray, holed: np.ndarray
) -> list[np.ndarray]:
    """Move the real levels of the `holed` rows to the top, and leave NaN below."""
    before = np.array([level[holed] for level in levels])
    order = np.argsort(~real, axis=0, kind="stable")
    after = np.take_along_axis(np.where(real, before, np.nan), order, axis=0)
    if np.array_equal(before, after, equal_nan=True):
        return levels
    closed = np.array(levels)
    closed[:, holed] = after
    return list(closed)
