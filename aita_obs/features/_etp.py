"""The 34 features of the ETP paper (equations 9, 10 and 22 to 31).

The paper's row for bar t ends at bar t - 1. Here a bar's row ends at its own close.
"""

from collections.abc import Iterable

import numpy as np

from aita_obs.features._etp_kernel import INPUTS, fill_features
from aita_obs.features._etp_moves import Moves

WINDOWS = (5, 15, 30)
LONGEST_BARS = 120
SESSION_WARM_UP_BARS = 30

_RANGE = ("high", "low")
_MICROSTRUCTURE = {
    "effective_spread": ("effective_spread",),
    "relative_volume": ("volume",),
    "relative_spread": ("effective_spread",),
    "amihud": ("volume",),
    "kyle_lambda": ("volume",),
    "order_imbalance": ("volume", "buy_volume"),
}
# The kernel writes the features in this order.
_NEEDS: dict[str, tuple[str, ...]] = {
    **{
        f"{name}_{window}": _RANGE if name == "atr" else ()
        for window in WINDOWS
        for name in ("roll_std", "roll_mean", "roll_skew", "drawdown", "atr", "rsi")
    },
    "hl_range": ("open", *_RANGE),
    "vol_ratio": (),
    "z_score": (),
    "ma_deviation": (),
    **{
        name + suffix: needs
        for name, needs in _MICROSTRUCTURE.items()
        for suffix in ("", "_mean_5")
    },
}
PAPER_FEATURES = tuple(_NEEDS)
MICROSTRUCTURE = tuple(_MICROSTRUCTURE)


def lacking_paper_features(columns: Iterable[str]) -> dict[str, list[str]]:
    """Map each feature that `columns` cannot give to the columns it lacks."""
    present = set(columns)
    if {"bid", "ask"} <= present:
        present.add("effective_spread")
    return {
        name: missing
        for name, needs in _NEEDS.items()
        if (missing := [need for need in needs if need not in present])
    }


def paper_features(
    moves: Moves, session: bool = False, first: int = 0
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the features that the bars have the columns for, and their rows.

    Parameters
    ----------
    session : bool
        Whether windows hold the bar's own session only, as much of it as there is.
    first : int
        The first move whose row is wanted.

    Returns
    -------
    names : tuple of str
    rows : float32 array of shape (n_moves - first, n_features)
        All NaN on the first 119 moves, or the first 29 of each session. Otherwise a
        feature is NaN only where its column is.
    """
    lacking = lacking_paper_features(moves.bars.columns)
    names = tuple(name for name in PAPER_FEATURES if name not in lacking)
    oldest = max(0, first - LONGEST_BARS)
    table = np.empty((len(names), len(moves) - first), np.float32)
    warm_up = (SESSION_WARM_UP_BARS if session else LONGEST_BARS) - 1
    spans = []
    for start, end in moves.spans(session, oldest):
        ready = max(min(start + warm_up, end), first)
        table[:, max(start - first, 0) : ready - first] = np.nan
        spans.append((start, ready, end))
    slots = np.array([names.index(name) if name in names else -1 for name in _NEEDS])
    fill_features(_inputs(moves, oldest), np.array(spans) - oldest, slots, table)
    return names, table.T


def _inputs(moves: Moves, first: int) -> tuple[np.ndarray, ...]:
    def column(name: str) -> np.ndarray:
        values = moves.bars.columns.get(name)
        return np.empty(0) if values is None else moves.take(values, first)

    inputs = {name: column(name) for name in INPUTS}
    inputs["returns"] = moves.returns[first:]
    inputs["previous_close"] = moves.previous_close[first:]
    if len(inputs["volume"]) and not len(inputs["value"]):
        inputs["value"] = inputs["volume"] * inputs["close"]
    if not len(inputs["effective_spread"]):
        bid, ask = column("bid"), column("ask")
        if len(bid) and len(ask):
            mid = (bid + ask) / 2
            inputs["effective_spread"] = 2 * np.abs(inputs["close"] - mid) / mid
    # The kernel needs one type of array, and pandas hands out read-only ones.
    views = tuple(np.ascontiguousarray(values).view() for values in inputs.values())
    for view in views:
        view.flags.writeable = False
    return views
