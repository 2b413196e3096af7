"""Trading stored bars as if they were arriving."""

from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.exchange._time import SECOND, parse_length
from aita_obs.exchange.live._config import Markets, Observer, TraderConfig
from aita_obs.exchange.live._journal import STEPS_AT_ONCE, Batch, bar_times, between
from aita_obs.exchange.live._run import LiveRun, opened
from aita_obs.market import Pair, Universe
from aita_obs.research.live import Event, PaperTrader


def trade_stored(
    market: pd.DataFrame | Universe | Pair,
    config: TraderConfig,
    observer: Observer,
    *,
    out: Path,
    pace: str | None = None,
) -> PaperTrader:
    """Trade the bars that a run has not seen, one each `pace`, or at full speed."""
    pace_ms = None if pace is None else parse_length("pace", pace)
    markets, tables = Markets.of(market)
    source = {"exchange": "replay", "symbol": markets.metadata.source}
    with opened(out, config, markets, source, observer) as run:
        # A newer release may find more columns in the same file.
        tables |= {
            name: tables[name].filter(columns) for name, columns in run.columns.items()
        }
        clock, done = bar_times(tables), _steps_done(run, tables)
        lasts = {name: bars.index[-1].value for name, bars in tables.items()}
        ends = {name: last for name, last in lasts.items() if last < clock[-1]}
        unwatched = len(clock)
        if pace_ms:
            start = config.settings.in_zone(markets.metadata.zone).start
            unwatched = (
                int(clock.searchsorted(pd.Timestamp(start).value)) if start else 0
            )
        while done < len(clock):
            steps = clock[done : done + max(1, min(STEPS_AT_ONCE, unwatched - done))]
            events = run.add(between(tables, steps[0], steps[-1]), ends=ends)
            done += len(steps)
            # No one wants to watch a model warm up.
            if pace_ms and any(map(_shows_a_decision, events)):
                observer.clock.sleep(pace_ms / SECOND)
    return run.trader


def _shows_a_decision(event: Event) -> bool:
    return event.get("threshold") is not None or "weight" in event


def _steps_done(run: LiveRun, tables: Batch) -> int:
    """Return how many bar times were traded before, having checked that they match."""
    clock, done = bar_times(tables), 0
    for saved in run.journal.batches():
        steps = clock[done : done + len(bar_times(saved))]
        given = between(tables, steps[0], steps[-1]) if len(steps) else {}
        if not all(_equal(bars, given.get(name)) for name, bars in saved.items()):
            raise InputError(
                f"These bars do not begin with the {run.rows:,} traded in "
                f"{run.store.folder}. Replay the same file, or choose another folder "
                "with --out."
            )
        done += len(steps)
    return done


def _equal(saved: pd.DataFrame, given: pd.DataFrame | None) -> bool:
    if given is None or not len(saved):
        return given is not None and not len(given)
    return (
        list(saved) == list(given)
        and np.array_equal(saved.index.as_unit("ns"), given.index.as_unit("ns"))
        and np.array_equal(saved, given, equal_nan=True)
    )
