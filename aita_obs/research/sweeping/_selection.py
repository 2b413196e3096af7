"""Walk-forward selection: what choosing the best setting would really have made."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings, TooLittleData, choose
from aita_obs.engine import sharpe
from aita_obs.research._backtest import backtest
from aita_obs.research._scored import Scored
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._trade import trade
from aita_obs.research._window import Window
from aita_obs.research.sweeping._data import SweepData
from aita_obs.research.sweeping._record import sweep_record
from aita_obs.research.sweeping._selection_result import Selection
from aita_obs.research.sweeping._wording import sweep_caveats

_STRETCHES = 5
_LEAST_DATES = 2  # One date gives no deviation.


def select(
    sweep: SweepData,
    dates: np.ndarray,
    returns: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]],
    stretches: int | None,
    by: str,
    anchored: bool,
) -> Selection:
    """Choose from `returns`, which yields rows, places in `dates` and their returns."""
    by, table = choose("figure", by, ("sharpe", "net_return_pct")), sweep.table
    edges = _edges(len(dates), stretches)
    judged = [(0 if anchored else first, last) for first, last in pairwise(edges[:-1])]
    periods = table["periods_per_year"].to_numpy()
    # Of equal figures the first row wins, in whatever order the parts arrive.
    leaders = [(-np.inf, 0)] * len(judged)
    for rows, days, values in returns:
        for turn, (first, last) in enumerate(judged):
            figures = _figure(
                by, values[:, (first <= days) & (days < last)], periods[rows]
            )
            if not np.isnan(figures).all():
                top = np.nanmax(figures)
                leaders[turn] = max(leaders[turn], (top, -rows[figures == top].min()))

    index = pd.DatetimeIndex(dates.astype("M8[ns]"), name="date")
    walked, turns = pd.Series(0.0, index), []
    for (figure, negated), (first, last) in zip(
        leaders, pairwise(edges[1:]), strict=True
    ):
        turn_of: dict[str, Any] = {"from": index[first], "to": index[last - 1]}
        if np.isfinite(figure):
            row = int(-negated)
            made = _trade(sweep, row, index[first:last], (1 + walked).prod())
            walked.update(made)
            turn_of |= {
                "row": row,
                **table.loc[row, [*sweep.swept]],
                "chosen_on": figure,
            }
        turn_of["net_return_pct"] = 100 * ((1 + walked.iloc[first:last]).prod() - 1)
        turns.append(turn_of)

    best = sweep.best if by == "sharpe" else int(table[by].idxmax())
    hindsight = sweep.daily_returns([best])[best].fillna(0.0)
    both = pd.DataFrame({"walk_forward": walked, "hindsight": hindsight})
    both = both.iloc[edges[1] :]
    summary: dict[str, Any] = {
        "by": by,
        "anchored": bool(anchored),
        "hindsight_row": best,
    }
    for name, values in both.items():
        for key in ("net_return_pct", "sharpe"):
            summary[f"{name}_{key}"] = float(
                _figure(key, values.to_numpy(), periods[best])
            )
    summary |= {"stretches": len(edges) - 1, "caveats": sweep_caveats(table)}
    names = ["from", "to", "row", *sweep.swept, "chosen_on", "net_return_pct"]
    chosen = pd.DataFrame(turns, columns=names).astype({"row": "Int64"})
    return Selection(chosen, both, summary, partial(sweep_record, sweep._search))


def _edges(dates: int, stretches: Any) -> list[int]:
    if stretches is None:
        stretches = max(2, min(_STRETCHES, dates // _LEAST_DATES))
    if not isinstance(stretches, Integral) or int(stretches) < 2:
        raise InputError(
            f"stretches must be a whole number and at least 2, got {stretches!r}."
        )
    if dates < _LEAST_DATES * int(stretches):
        raise TooLittleData(
            f"Walk-forward selection over {stretches:,} stretches needs "
            f"{_LEAST_DATES * int(stretches):,} dates, and the sweep has {dates:,}. "
            "Give more bars, or fewer stretches."
        )
    return [dates * n // int(stretches) for n in range(int(stretches) + 1)]


def _figure(by: str, returns: np.ndarray, periods_per_year: Any) -> np.ndarray:
    if not returns.shape[-1]:
        return np.full(returns.shape[:-1], np.nan)
    equity = np.cumprod(1 + returns, axis=-1)
    if by == "sharpe":
        return sharpe(equity, 1.0, periods_per_year)
    return np.asarray(100 * (equity[..., -1] - 1))


def _trade(
    sweep: SweepData, row: int, dates: pd.DatetimeIndex, growth: float
) -> pd.Series:
    """Return the daily returns of a backtest of `row` on `dates` alone.

    Splicing the row's own returns would inherit its open position for nothing.
    """
    arguments = sweep.arguments(row)
    settings = arguments["settings"]
    scored = sweep.scored(row)
    clock, days = scored.market.index, scored.market.days
    date_of = np.repeat(days.dates, np.diff(days.ends, prepend=-1))[-len(clock) :]
    opens = clock[np.isin(date_of, dates.to_numpy("M8[D]"))]
    if growth > 0 and len(opens):
        start, end = opens[0], opens[-1] + pd.Timedelta(microseconds=1)
        with suppress(TooLittleData):
            settings = settings.updated(
                start=start, end=end, cash=settings.cash * growth
            )
            if not settings.causal:
                # The paper protocols fit on the very dates that they trade.
                return backtest(**arguments | {"settings": settings}).returns
            return trade(_within(scored, settings), settings).returns
    return pd.Series(0.0, dates)


def _within(scored: ScoredMarket, settings: Settings) -> ScoredMarket:
    """Cut causal scores to `start` and `end`, as scoring again would give them."""
    market = scored.market.within(settings)
    whole = {each.window.name: each for each in scored.instruments}
    return ScoredMarket(market, [_cut(whole[w.name], w) for w in market.windows])


def _cut(scored: Scored, window: Window) -> Scored:
    first, last, folds = window.first, len(window.bars), []
    for fold in scored.folds:
        before, scores = np.split(fold.scores, [max(0, first - fold.first)])
        if len(scores) and (start := fold.first + len(before)) < last:
            earlier = np.concatenate([fold.earlier, before[~np.isnan(before)]])
            scores = scores[: last - start]
            folds.append(replace(fold, first=start, scores=scores, earlier=earlier))
    return Scored(scored.model, window, folds)
