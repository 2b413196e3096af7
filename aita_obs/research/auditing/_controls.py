"""The same number of trades, held as long and charged alike, without the model."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import BPS
from aita_obs.engine import ORDER, Ledger, changed, merge_orders, run_one
from aita_obs.research._window import Window
from aita_obs.research.auditing._subject import Subject
from aita_obs.signals import momentum, sides

DRAWS, _FEWEST_DRAWS = 200, 40
# Past this many trades over all draws, there are fewer draws.
_MOST_TRADES_DRAWN = 2_000_000


def controls(subject: Subject) -> pd.DataFrame:
    """Return a row for the model, for random times and for the largest moves.

    A control takes its side from the run's `direction`, and its holding times from the
    model's own trades in each instrument. Random times are the mean of 200 draws, and
    their interval holds the middle 95% of those.
    """
    strategy, rng = subject.strategy, np.random.default_rng(subject.settings.seed)
    model = subject.gross(strategy.orders, strategy.rules)
    if strategy.follows_weights or not len(model.trades):
        return pd.DataFrame()
    market = strategy.market
    instruments = [
        _Entries.of(subject, n, model, rng) for n in range(len(market.windows))
    ]
    rules = changed(
        strategy.rules,
        **dict.fromkeys(("renews", "limit_entries", "limit_exits"), False),
        **dict.fromkeys(("stop_loss", "take_profit", "target_volatility"), np.inf),
    )

    def traded(each: Iterable[np.ndarray]) -> tuple[Ledger, Ledger]:
        orders = merge_orders(market.arrays, market.windows, list(each))
        net = run_one(market.arrays, orders, rules, marked=False)
        return subject.gross(orders, rules), net

    count = np.clip(_MOST_TRADES_DRAWN // len(model.trades), _FEWEST_DRAWS, DRAWS)
    draws = pd.DataFrame(
        _outcome(subject, *traded(each.at_random(rng) for each in instruments))
        for _ in range(count)
    )
    low, high = np.percentile(draws["edge_bps"], [2.5, 97.5])
    largest = traded(each.after_largest_moves(rng) for each in instruments)
    rows = {
        "The model": _outcome(subject, model, subject.net) | subject.test(model).edge(),
        "Random times": dict(draws.mean()) | {"low_bps": low, "high_bps": high},
        "Largest moves": _outcome(subject, *largest) | subject.test(largest[0]).edge(),
    }
    order = ["trades", "bars_held", "edge_bps", "low_bps", "high_bps"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="control"))
    return table[[*order, "gross_profit", "net_profit"]].astype({"trades": np.int64})


@dataclass(frozen=True)
class _Entries:
    """Makes one instrument's orders, as many as the model's trades in it.

    Attributes
    ----------
    first_fill : int
        The first traded bar on which the model could fill.
    held : int array
        The bars that each of the model's trades lasted.
    side, size : arrays of shape (n_traded_bars,)
        For a fill on each bar: its side, and the size of the move that came before.
    """

    window: Window
    first_fill: int
    held: np.ndarray
    side: np.ndarray
    size: np.ndarray

    @classmethod
    def of(
        cls, subject: Subject, place: int, model: Ledger, rng: np.random.Generator
    ) -> "_Entries":
        instrument, settings = subject.result.instruments[place], subject.settings
        window, lag = instrument.window, 1 + settings.delay_bars
        first_fill = subject.strategy.period.first_bars[place]
        scores = instrument.curves["score"].to_numpy()
        side = np.roll(sides(window.bars, window.first, settings, scores), lag)
        moved = momentum(window.bars, window.first, settings.momentum_bars)
        size = np.where(side != 0, np.abs(np.nan_to_num(np.roll(moved, lag))), 0)
        breaks = np.cumsum(window.traded.after_break)
        size[breaks != np.roll(breaks, lag)] = 0
        size[:first_fill] = 0
        side = np.where(side != 0, side, rng.choice([-1, 1], len(side)))
        held = model.trades["bars_held"][model.trades["instrument"] == place]
        return cls(window, first_fill, np.maximum(held, 1), side, size)

    def at_random(self, rng: np.random.Generator) -> np.ndarray:
        """Scatter the idle bars among the trades, so that no two overlap."""
        held, n_bars = rng.permutation(self.held), len(self.window)
        idle = max(0, n_bars - self.first_fill - held.sum())
        waited = np.sort(rng.integers(0, idle + 1, len(held)))
        entries = self.first_fill + waited + np.cumsum(held) - held
        return self._orders(np.minimum(entries, n_bars - 1), held)

    def after_largest_moves(self, rng: np.random.Generator) -> np.ndarray:
        """Enter after each move above one level, when flat; fit it to the count."""
        ranked = np.argsort(-self.size, kind="stable")[: np.count_nonzero(self.size)]
        held = rng.permutation(self.held)
        spans = held.tolist()

        def entries(candidates: int) -> list[int]:
            taken: list[int] = []
            free = 0
            for bar in np.sort(ranked[:candidates]).tolist():
                if bar >= free and len(taken) < len(spans):
                    free = bar + spans[len(taken)]
                    taken.append(bar)
            return taken

        enough = bisect_left(
            range(len(ranked)), len(held), key=lambda n: len(entries(n))
        )
        return self._orders(np.array(entries(enough), dtype=np.int64), held)

    def _orders(self, entries: np.ndarray, held: np.ndarray) -> np.ndarray:
        entries, firsts = np.unique(entries, return_index=True)
        orders = np.zeros(len(entries), ORDER)
        orders["bar"], orders["weight"] = (
            self.window.first + entries,
            self.side[entries],
        )
        orders["hold_bars"] = held[firsts]
        return orders


def _outcome(subject: Subject, gross: Ledger, net: Ledger) -> dict[str, Any]:
    count, cash = gross.account["trades"] or np.nan, subject.settings.cash
    return {
        "trades": len(gross.trades),
        "bars_held": gross.account["bars_held"] / count,
        "edge_bps": gross.account["return_sum"] / count / BPS,
        "gross_profit": gross.account["cash"] - cash,
        "net_profit": net.account["cash"] - cash,
    }
