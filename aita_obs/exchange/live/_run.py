"""A paper trader whose state is a folder, so that it outlives its process."""

import json
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.core import Progress, Settings, no_progress
from aita_obs.exchange._client import Say, say_nothing
from aita_obs.exchange._store import Store, Table, write_durably
from aita_obs.exchange._time import Clock, as_milliseconds
from aita_obs.exchange.live._events import EventLog
from aita_obs.market import About, show_interval
from aita_obs.market.stored import MANIFEST, parts_of
from aita_obs.reporting import to_json
from aita_obs.research.live import Event, PaperTrader

EVENTS = "events.jsonl"
RECIPE = "recipe.json"
RECORDING = "recording"


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """What to trade with.

    Attributes
    ----------
    model, features, other, settings
        As for `PaperTrader`.
    described : mapping
        Plain values that tell this model from any other of its name.
    recipe : mapping
        The keys of a recipe that names this model.
    """

    model: Any = "EC"
    features: Any = None
    other: Any = None
    settings: Settings = field(default_factory=Settings)
    described: Mapping[str, Any] = field(default_factory=dict)
    recipe: Mapping[str, Any] = field(default_factory=dict)

    def trader(self, **changes: Any) -> PaperTrader:
        given = {"features": self.features, "other": self.other} | changes
        return PaperTrader(self.model, settings=self.settings, **given)


@dataclass(frozen=True, kw_only=True)
class Observer:
    """Who hears of a run: its events once in the file, its outages and long tasks."""

    report: Callable[[list[Event]], None] = lambda events: None
    say: Say = say_nothing
    progress: Progress = no_progress
    clock: Clock = field(default_factory=Clock)


class LiveRun:
    """The bars and events of one run. Make it with `opened`.

    Bars are saved before their events, and all else follows from them: starting again
    trades the saved bars anew, and writes the events that the file lacks.
    """

    def __init__(
        self, store: Store, strategy: Strategy, about: About, observer: Observer
    ) -> None:
        self.store, self.bars = store, store["bars"]
        self._strategy, self._about, self._observer = strategy, about, observer
        self._log = EventLog(store.folder / EVENTS, {"simulated": about.simulated})
        self.trader = self._new_trader(self.bars.state)
        done = 0
        for part in self.bars.parts():
            events = self._trade(part.set_index("time"))
            observer.report(self._log.write(events, observer.clock.time()))
            done += len(part)
            observer.progress("Restoring", done, self.bars.rows)
        self._log.check_caught_up()

    def add(
        self, bars: pd.DataFrame, other: pd.DataFrame | None = None, **state: Any
    ) -> list[Event]:
        """Save finished bars, indexed by time, trade them, and return their events.

        `other` is the second listing over the same time. `state` is saved with the
        bars; its `start` must come before any bar does.
        """
        state = self.bars.state | state
        with _uninterrupted():
            if not self.bars.rows:
                self.trader = self._new_trader(state)
            if other is not None:
                other = append_new(self.store["other"], other)
            # Trading first keeps out of the folder what the model refuses.
            events = self._trade(bars, other)
            self.bars.append(bars.reset_index(names="time"), state=state)
            records = self._log.write(events, self._observer.clock.time())
        self._observer.report(records)
        return events

    def save_recipe(self) -> Path:
        """Write the recipe of the backtest that equals this run; return its path."""
        recipe = {**self._strategy.recipe, "data": "."}
        if self._strategy.other is not None:
            recipe["other"] = "other"
        text = to_json({"recipe": recipe, "settings": asdict(self.trader.settings)})
        write_durably(path := self.store.folder / RECIPE, f"{text}\n".encode())
        return path

    def _new_trader(self, state: Mapping[str, Any]) -> PaperTrader:
        changes = {"interval": show_interval(self._about.interval_ns)}
        if "start" in state:
            changes["start"] = state["start"]
        if self.store["other"].rows:
            changes["other"] = self.store["other"].read()
        return self._strategy.trader(**changes)

    def _trade(self, bars: pd.DataFrame, other: Any = None) -> list[Event]:
        labelled = self._about.attach(bars.copy(deep=False))
        return self.trader.update(labelled, other=other)


def append_new(table: Table, candles: pd.DataFrame) -> pd.DataFrame:
    """Save and return the candles that come after those in `table`.

    A kill between saving them and saving the traded bars makes a run fetch them again.
    """
    opens = as_milliseconds(candles.index)
    new = candles[opens > table.state.get("last", -1)]
    if len(new):
        table.append(new.reset_index(), state={"last": int(opens[-1])})
    return new


@contextmanager
def opened(
    folder: Path,
    strategy: Strategy,
    about: About,
    source: Mapping[str, Any],
    observer: Observer,
) -> Iterator[LiveRun]:
    """Lock a run's folder and restore the run, which Ctrl-C ends as if it had finished.

    Another strategy or source than the folder's is refused.
    """
    identity = {
        "kind": "live",
        **source,
        "interval_ms": about.interval_ns // 10**6,
        "simulated": about.simulated,
        "model": strategy.trader().name,
        **strategy.described,
        **asdict(strategy.settings),
    }
    store = Store(folder, **json.loads(to_json(identity)))
    new = not os.path.lexists(store.folder / MANIFEST)
    with store:
        try:
            run = LiveRun(store, strategy, about, observer)
            verb = "Continuing" if run.bars.state or run.bars.rows else "Starting"
            observer.say(f"{verb} {run.trader.name}. Events go to {folder / EVENTS}")
            with suppress(KeyboardInterrupt):
                yield run
        finally:
            # A start that failed must not bind the folder to the mistake.
            if new and not parts_of(store.folder / "bars"):
                for name in (RECORDING, "other", "bars"):
                    shutil.rmtree(store.folder / name, ignore_errors=True)
                for name in (EVENTS, MANIFEST):
                    (store.folder / name).unlink(missing_ok=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, so that the trader, its bars and its events stay in step."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    handlers = {
        stop: signal.signal(stop, lambda number, _: caught.append(number))
        for stop in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
    if caught:
        signal.raise_signal(caught[0])
