"""The same number of trades, held as long and charged alike, without the model."""

from bisect import bisect_left
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.engine import BPS, ORDER, Ledger, changed, run_one, without_costs
from aita_obs.inference import block_starts, block_sums, mean_interval
from aita_obs.research.auditing._subject import Subject
from aita_obs.signals import momentum, sides

DRAWS = 200


def controls(subject: Subject) -> pd.DataFrame:
    """Return a row for the model, for random times and for the largest moves.

    A control takes its side from the run's `direction`, and its holding times from the
    model's own trades. Random times are the mean of 200 draws, and their interval holds
    the middle 95% of those.
    """
    model, window = subject.gross.trades, subject.strategy.market.windows[0]
    rng = np.random.default_rng(subject.settings.seed)
    held = np.maximum(model["bars_held"], 1)
    lag = 1 + subject.settings.delay_bars
    # Both are moved on to the bar at which a signal would fill.
    scores = subject.result.scores.to_numpy()
    side = np.roll(sides(window.bars, window.first, subject.settings, scores), lag)
    moved = momentum(window.bars, window.first, subject.settings.momentum_bars)
    size = np.where(side != 0, np.abs(np.nan_to_num(np.roll(moved, lag))), 0)
    breaks = np.cumsum(window.traded.after_break)
    size[breaks != np.roll(breaks, lag)] = 0
    size[: subject.strategy.period.first_step] = 0
    side = np.where(side != 0, side, rng.choice([-1, 1], len(side)))
    rules = changed(
        subject.strategy.rules,
        **dict.fromkeys(
            ("renews", "limit_entries", "limit_exits", "follows_weights"), False
        ),
        **dict.fromkeys(("stop_loss", "take_profit", "target_volatility"), np.inf),
    )

    def placed(entries: np.ndarray, spans: np.ndarray) -> list[Ledger]:
        """Trade each entry for its own span, without costs and then with them."""
        entries, firsts = np.unique(entries, return_index=True)
        orders = np.zeros(len(entries), ORDER)
        orders["step"], orders["bar"] = entries, window.first + entries
        orders["weight"], orders["hold_bars"] = side[entries], spans[firsts]
        both = without_costs(rules), rules
        return [run_one(subject.arrays, orders, each, marked=False) for each in both]

    draws = pd.DataFrame(
        _outcome(subject, *placed(*_at_random(subject, rng.permutation(held), rng)))
        for _ in range(DRAWS)
    )
    low, high = np.percentile(draws["edge_bps"], [2.5, 97.5])
    largest = placed(*_after_largest(size, rng.permutation(held)))
    rows = {
        "The model": _outcome(subject, subject.gross, subject.net)
        | _interval(subject, model),
        "Random times": dict(draws.mean()) | {"low_bps": low, "high_bps": high},
        "Largest moves": _outcome(subject, *largest)
        | _interval(subject, largest[0].trades),
    }
    order = ["trades", "bars_held", "edge_bps", "low_bps", "high_bps"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="control"))
    return table[[*order, "gross_profit", "net_profit"]].astype({"trades": np.int64})


def _at_random(
    subject: Subject, held: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Scatter the idle bars among the trades, so that no two overlap."""
    idle = max(0, subject.n_bars - subject.strategy.period.first_step - held.sum())
    waited = np.sort(rng.integers(0, idle + 1, len(held)))
    entries = subject.strategy.period.first_step + waited + np.cumsum(held) - held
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


def _outcome(subject: Subject, gross: Ledger, net: Ledger) -> dict[str, Any]:
    count, cash = gross.account["trades"] or np.nan, subject.settings.cash
    return {
        "trades": len(gross.trades),
        "bars_held": gross.account["bars_held"] / count,
        "edge_bps": gross.account["return_sum"] / count / BPS,
        "gross_profit": gross.account["cash"] - cash,
        "net_profit": net.account["cash"] - cash,
    }


def _interval(subject: Subject, trades: np.ndarray) -> dict[str, float]:
    if not len(trades):
        return {}
    entries = trades["entry_step"]
    starts = block_starts(entries, subject.n_bars)
    sums = block_sums(starts, entries, trades["return"] / BPS)
    low, high = mean_interval(sums, block_sums(starts, entries), subject.settings.seed)
    return {"low_bps": low, "high_bps": high}
