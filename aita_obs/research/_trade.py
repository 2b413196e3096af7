"""From scores to a result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.engine import (
    BPS,
    REASONS,
    RELIABLE_DAYS,
    Ledger,
    Period,
    Terms,
    account,
    daily_returns,
    measure,
    plan_trades,
)
from aita_obs.research._curves import Curves
from aita_obs.research._notes import charged, run_notes
from aita_obs.research._result import Result
from aita_obs.research._scored import Scored
from aita_obs.signals import sides


def trade(scored: Scored, settings: Settings, ready: int = 0) -> Result:
    """Trade the scores, taking no signal before traded bar `ready`."""
    window, tape = scored.window, scored.window.tape
    flags = scored.flags(settings)
    first_fill = scored.first_fill(flags.level, settings, ready)
    period = Period.of(window.bars, window.first, first_fill)
    flagged = flags.flagged
    flagged[:ready] = False
    signals = sides(window.bars, window.first, settings, flags.scores) * flagged

    planned, terms = plan_trades(tape, signals, settings), Terms.of(settings)
    gross, net = account(tape, planned, terms.gross()), account(tape, planned, terms)
    benchmark = window.held(period, settings, 1.0)
    stake_benchmark = window.held(period, settings, settings.size)

    cash, day_ends = settings.cash, period.day_ends
    figures = measure(gross.stats, net.stats, net.equity[day_ends], cash, period)
    summary = summarise(
        scored,
        settings,
        period,
        {key: np.asarray(value).item() for key, value in figures.items()},
        flagged_pct=float(100 * flagged.sum() / np.isfinite(flags.level[ready:]).sum()),
        buy_hold_profit=float(benchmark[-1] - cash),
        buy_hold_stake_profit=float(stake_benchmark[-1] - cash),
    )
    shared = {
        "close": tape.close,
        "benchmark": benchmark,
        "stake_benchmark": stake_benchmark,
    }
    own = {
        "flagged": flagged,
        "signal": signals,
        "equity": net.equity,
        "gross_equity": gross.equity,
    }
    dates = pd.DatetimeIndex(period.dates.astype("M8[ns]"), name="date")
    recipe = dict(scored.model.recipe)
    if np.isfinite(flags.level[:ready]).any():
        later = "the longer warm-up of a comparison"
        recipe["python_only"] = [*recipe.get("python_only", ()), later]
    return Result(
        summary=summary,
        curves=Curves(window.traded.index, flags, shared, own),
        trades=_trade_list(net, window.traded.index),
        returns=pd.Series(daily_returns(net.equity[day_ends], cash), dates),
        benchmark_returns=pd.Series(daily_returns(benchmark[day_ends], cash), dates),
        settings=settings,
        bars=window.bars,
        recipe=recipe,
        feature_source=scored.model.features,
        features=scored.features,
        charged=charged(tape, settings),
        notes=run_notes(scored, flags, net),
    )


def summarise(
    scored: Scored,
    settings: Settings,
    period: Period,
    figures: Mapping[str, Any],
    **more: Any,
) -> dict[str, Any]:
    """Return every summary key. The figures may be numbers, or arrays over runs."""
    traded = scored.window.traded
    verdict = False if scored.model.verified else None
    return {
        "model": scored.model.name,
        "protocol": settings.protocol,
        "uses_future": verdict if settings.causal else True,
        "simulated": traded.about.simulated,
        "start": pd.Timestamp(traded.time[0], tz="UTC"),
        "end": pd.Timestamp(traded.time[-1], tz="UTC"),
        "bars": len(traded),
        **figures,
        **more,
        "periods_per_year": period.periods_per_year,
        "annual_figures_reliable": period.days >= RELIABLE_DAYS,
    }


def _trade_list(ledger: Ledger, index: pd.DatetimeIndex) -> pd.DataFrame:
    trades, bookings = ledger.trades, ledger.bookings
    move = trades["exit_price"] / trades["entry_price"] - 1
    return pd.DataFrame(
        {
            "entry_time": index[trades["entry_bar"]],
            "exit_time": index[trades["exit_bar"]],
            "side": trades["side"].astype(np.int64),
            "entry_price": trades["entry_price"],
            "exit_price": trades["exit_price"],
            "units": bookings["units"],
            "return_bps": trades["side"] * move / BPS,
            "costs_paid": bookings["costs"],
            "net_profit": bookings["net_profit"],
            "exit_reason": pd.Index(REASONS)[trades["reason"]],
        }
    )
