"""The same number of trades, held as long and charged alike, without the model."""

from bisect import bisect_left
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.engine import BPS, TRADE, Terms
from aita_obs.inference import block_starts, block_sums, mean_interval
from aita_obs.research.auditing._subject import Subject, bars_held, trade_returns
from aita_obs.signals import momentum, sides

DRAWS = 200


def controls(subject: Subject) -> pd.DataFrame:
    """Return a row for the model, for random times and for the largest moves.

    A control takes its side from the run's `direction`, and its holding times from the
    model's own trades. Random times are the mean of 200 draws, and their interval holds
    the middle 95% of those.
    """
    model, window = subject.gross.trades, subject.scored.window
    rng = np.random.default_rng(subject.settings.seed)
    held = np.maximum(bars_held(model), 1)
    lag = 1 + subject.settings.delay_bars
    # Both are moved on to the bar at which a signal would fill.
    scores = subject.result.scores.to_numpy()
    side = np.roll(sides(window.bars, window.first, subject.settings, scores), lag)
    moved = momentum(window.bars, window.first, subject.settings.momentum_bars)
    size = np.where(side != 0, np.abs(np.nan_to_num(np.roll(moved, lag))), 0)
    size[subject.tape.breaks != np.roll(subject.tape.breaks, lag)] = 0
    size[: subject.first_fill] = 0
    side = np.where(side != 0, side, rng.choice([-1, 1], len(side)))
    last_bars = np.append(np.flatnonzero(window.traded.session_end), subject.n_bars - 1)

    def placed(entries: np.ndarray, spans: np.ndarray) -> np.ndarray:
        tape, trades = subject.tape, np.zeros(len(entries), TRADE)
        last = last_bars[np.searchsorted(last_bars, entries)]
        cut, exits = entries + spans > last, np.minimum(entries + spans, last)
        trades["entry_bar"], trades["entry_price"] = entries, tape.fill[entries]
        trades["entry_late"], trades["side"] = tape.late, side[entries]
        trades["exit_bar"], trades["exit_late"] = exits, cut | tape.late
        trades["exit_price"] = np.where(cut, tape.close[exits], tape.fill[exits])
        return trades

    draws = pd.DataFrame(
        _outcome(subject, placed(*_at_random(subject, rng.permutation(held), rng)))
        for _ in range(DRAWS)
    )
    low, high = np.percentile(draws["edge_bps"], [2.5, 97.5])
    largest = placed(*_after_largest(size, rng.permutation(held)))
    rows = {
        "The model": _outcome(subject, model) | _interval(subject, model),
        "Random times": dict(draws.mean()) | {"low_bps": low, "high_bps": high},
        "Largest moves": _outcome(subject, largest) | _interval(subject, largest),
    }
    order = ["trades", "bars_held", "edge_bps", "low_bps", "high_bps"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="control"))
    return table[[*order, "gross_profit", "net_profit"]].astype({"trades": np.int64})


def _at_random(
    subject: Subject, held: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Scatter the idle bars among the trades, so that no two overlap."""
    idle = max(0, subject.n_bars - subject.first_fill - held.sum())
    waited = np.sort(rng.integers(0, idle + 1, len(held)))
    entries = subject.first_fill + waited + np.cumsum(held) - held
    return np.minimum(entries, subject.n_bars - 1), held


def _after_largest(size: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Enter after each move above one level, when flat; fit the level to the count."""
    ranked = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]
    spans = held.tolist()

    def entries(candidates: int) -> list[int]:
        taken: list[int] = []
        free = 0
        for bar in np.sort(ranked[:candidates]).tolist():
            if bar >= free and len(taken) < len(spans):
                free = bar + spans[len(taken)]
                taken.append(bar)
        return taken

    enough = bisect_left(range(len(ranked)), len(spans), key=lambda n: len(entries(n)))
    chosen = np.array(entries(enough), dtype=np.int64)
    return chosen, held[: len(chosen)]


def _outcome(subject: Subject, trades: np.ndarray) -> dict[str, Any]:
    terms, count = Terms.of(subject.settings), len(trades) or np.nan
    gross, net = (subject.settled(trades, each) for each in (terms.gross(), terms))
    return {
        "trades": len(trades),
        "bars_held": bars_held(trades).sum() / count,
        "edge_bps": trade_returns(trades).sum() / count / BPS,
        "gross_profit": gross.stats["equity"] - terms.cash,
        "net_profit": net.stats["equity"] - terms.cash,
    }


def _interval(subject: Subject, trades: np.ndarray) -> dict[str, float]:
    if not len(trades):
        return {}
    entries = trades["entry_bar"]
    starts = block_starts(entries, subject.n_bars)
    sums = block_sums(starts, entries, trade_returns(trades) / BPS)
    low, high = mean_interval(sums, block_sums(starts, entries), subject.settings.seed)
    return {"low_bps": low, "high_bps": high}
