"""A paper trader whose state is a folder, so that it outlives its process."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.core import Settings
from aita_obs.exchange._folders import folder_name
from aita_obs.exchange._interrupts import uninterrupted
from aita_obs.exchange._store import Store, write_durably
from aita_obs.exchange._time import HOUR, as_milliseconds
from aita_obs.exchange.live._config import Markets, Observer, TraderConfig
from aita_obs.exchange.live._events import Diverged, EventLog
from aita_obs.exchange.live._journal import (
    ALONE,
    Batch,
    Journal,
    UniverseJournal,
    append_new,
    bar_times,
    between,
    in_steps,
)
from aita_obs.exchange.live._tick_reader import TickReader
from aita_obs.market.stored import MANIFEST, parts_of
from aita_obs.reporting import show, to_json
from aita_obs.research import RULES_VERSION
from aita_obs.research.live import Event

EVENTS = "events.jsonl"
RECIPE = "recipe.json"
RECORDING = "recording"
_MARKETS = "markets"
_COMMITS = "commits"


class LiveRun:
    """The bars and events of one run. Make it with `opened`.

    Bars are saved before their events, and all else follows from them: starting again
    trades the saved bars anew, and writes the events that the file lacks.

    Attributes
    ----------
    columns : dict of str to list
        For each market that has bars, the columns that its first ones fixed.
    """

    def __init__(
        self,
        store: Store,
        journal: Journal,
        config: TraderConfig,
        markets: Markets,
        observer: Observer,
    ) -> None:
        self.store, self.journal = store, journal
        self._config, self._markets, self._observer = config, markets, observer
        self.columns: dict[str, list[str]] = {}
        try:
            self._restore(store.manifest.get("carried_over"))
        except Diverged:
            if store.manifest.get("rules_version") == RULES_VERSION:
                raise
            self._restore(self._log.last_place)
            observer.say(
                "Trading rules have been corrected since this run began, and its bars "
                f"now lead to other trades. The events in {EVENTS} are kept. New ones "
                "follow from the corrected account, whose equity is "
                f"{show(self.trader.equity)}."
            )
        store.describe(rules_version=RULES_VERSION, carried_over=self._log.carried_over)

    @property
    def rows(self) -> int:
        return sum(store["bars"].rows for store in self.journal.stores.values())

    def add(
        self, batch: Batch, other: pd.DataFrame | None = None, **state: Any
    ) -> list[Event]:
        """Save finished bars, trade them, and return their events.

        `other` is the second listing over the same time. `state` is saved with the
        bars; its `start` must come before any bar does, and its `ends` gives the bar
        time after which each instrument that stops early is closed.
        """
        state = self.journal.state | state
        with uninterrupted():
            if not self.columns:
                self._begin(state)
            if other is not None:
                other = append_new(self.store["other"], other)
            batch = self.journal.as_saved(batch)
            # Trading first keeps out of the folder what the model refuses.
            events = self._trade(batch, state, other)
            self.journal.save(batch, state)
            records = self._log.write(events, self._observer.clock.time())
        self._observer.report(records)
        return events

    def save_recipe(self) -> Path:
        """Write the recipe of the backtest that equals this run; return its path."""
        data = {"universe": _MARKETS} if self._markets.is_universe else {"data": "."}
        recipe = {**self._config.recipe, **data}
        if self._config.queue_fills:
            recipe["ticks"] = RECORDING
        if self._config.other is not None:
            recipe["other"] = "other"
        text = to_json({"recipe": recipe, "settings": asdict(self.trader.settings)})
        write_durably(path := self.store.folder / RECIPE, f"{text}\n".encode())
        return path

    def _restore(self, carried_over: dict[str, Any] | None) -> None:
        observer, state, done = self._observer, self.journal.state, 0
        labels = {"simulated": self._markets.metadata.simulated}
        self._log = EventLog(self.store.folder / EVENTS, labels, carried_over)
        self._begin(state)
        for batch in self.journal.batches():
            events = self._trade(batch, state)
            observer.report(self._log.write(events, observer.clock.time()))
            done += sum(map(len, batch.values()))
            observer.progress("Restoring", done, self.rows)
        self._log.check_caught_up()

    def _begin(self, state: Mapping[str, Any]) -> None:
        changes: dict[str, Any] = {"interval": self._markets.interval}
        if "start" in state:
            changes["start"] = state["start"]
        if self.store["other"].rows:
            changes["other"] = self.store["other"].read()
        self.trader = self._config.trader(**changes)
        self._ticks = TickReader(self.store.folder / RECORDING)
        self._ended: set[str] = set()
        self._watchers = {
            name: self._config.watcher(self.trader.settings, self._markets.interval)
            for name in self._markets.scored
            if self._config.alerts is not None
        }

    def _trade(
        self, batch: Batch, state: Mapping[str, Any], other: Any = None
    ) -> list[Event]:
        """Trade a batch, pausing to close each instrument at its last bar."""
        events, clock = [], bar_times(batch)
        for name, last in sorted(state.get("ends", {}).items(), key=lambda e: e[::-1]):
            if name not in self._ended and len(clock) and last <= clock[-1]:
                events += self._update(between(batch, clock[0], last), other)
                batch, other = between(batch, last + 1, clock[-1]), None
                events += self.trader.end(name)
                self._ended.add(name)
        return events + self._update(batch, other)

    def _update(self, batch: Batch, other: Any) -> list[Event]:
        markets = self._markets
        batch = markets.labelled({n: bars for n, bars in batch.items() if len(bars)})
        if not batch and other is None:
            return []
        for name, bars in batch.items():
            self.columns.setdefault(name, list(bars))
        given = markets.for_trader(batch or {ALONE: pd.DataFrame()})
        if self._config.queue_fills and batch:
            events = self._update_on_ticks(batch, other)
        else:
            events = self.trader.update(given, other=other)
        alerts: dict[tuple[Any, str | None], list[Event]] = {}
        for name in self._watchers.keys() & batch.keys():
            label = {"instrument": name} if markets.is_universe else {}
            for alert in self._watchers[name].update(batch[name]):
                bar = alert["time"], label.get("instrument")
                alerts.setdefault(bar, []).append(alert | label)
        if not alerts:
            return events
        # Each follows its bar's mark, so that batching cannot change the order.
        merged = []
        for event in events:
            merged.append(event)
            if event["event"] == "mark":
                merged += alerts.get((event["time"], event.get("instrument")), [])
        return merged

    def _update_on_ticks(self, batch: Batch, other: Any) -> list[Event]:
        """Trade an hour at a time, so that a restart never holds days of ticks."""
        interval_ms, events = self._markets.interval_ms, []
        for piece in in_steps(batch, max(1, HOUR // interval_ms)):
            bars = piece[ALONE]
            ticks = self._ticks.read(int(as_milliseconds(bars.index)[-1]) + interval_ms)
            events += self.trader.update(bars, other=other, ticks=ticks)
            other = None
        return events


@contextmanager
def opened(
    folder: Path,
    config: TraderConfig,
    markets: Markets,
    source: Mapping[str, Any],
    observer: Observer,
) -> Iterator[LiveRun]:
    """Lock a run's folder and restore the run, which Ctrl-C ends as if it had finished.

    Another strategy or source than the folder's is refused.
    """
    metadata = markets.metadata
    identity = {
        "kind": "live",
        **source,
        "interval_ms": markets.interval_ms,
        "simulated": metadata.simulated,
        "model": config.trader().name,
        "alerts": config.alerts,
        "queue_fills": config.queue_fills,
        **config.described,
        **asdict(config.settings.in_zone(metadata.zone)),
    }
    # A setting that is newer than the folder had its default there.
    defaults = json.loads(to_json(asdict(Settings()))) | {"queue_fills": False}
    store = Store(folder, defaults, **json.loads(to_json(identity)))
    new = not os.path.lexists(store.folder / MANIFEST)
    with store, ExitStack() as stack:
        if new:
            stack.callback(_remove_if_unused, store.folder)
            store.describe(rules_version=RULES_VERSION)
        journal = _journal(store, markets, stack)
        run = LiveRun(store, journal, config, markets, observer)
        verb = "Continuing" if journal.state or run.rows else "Starting"
        observer.say(f"{verb} {run.trader.name}. Events go to {folder / EVENTS}")
        with suppress(KeyboardInterrupt):
            yield run


def _journal(store: Store, markets: Markets, stack: ExitStack) -> Journal:
    """Return a run's journal. Each of several markets has a store, open on `stack`."""
    if ALONE in markets.each:
        return Journal(store["bars"], {ALONE: store})
    shared = {k: store.manifest[k] for k in ("exchange", "interval_ms", "simulated")}
    stores = {}
    for name in markets.each:
        folder = store.folder / _MARKETS / _stored_as(name)
        stores[name] = stack.enter_context(Store(folder, **shared, symbol=name))
    return UniverseJournal(store[_COMMITS], stores)


def _stored_as(name: str) -> str:
    """Keep a name that `folder_name` gave, and make any other safe for a folder."""
    is_plain = name.isascii() and name == name.upper()
    is_plain &= all(sign.isalnum() or sign in "-_~" for sign in name)
    return name if is_plain else f"x{folder_name(name)}"


def _remove_if_unused(folder: Path) -> None:
    """A start that failed must not bind the folder to the mistake."""
    if not parts_of(folder / "bars") and not parts_of(folder / _COMMITS):
        for name in (RECORDING, _MARKETS, _COMMITS, "other", "bars"):
            shutil.rmtree(folder / name, ignore_errors=True)
        for name in (EVENTS, MANIFEST):
            (folder / name).unlink(missing_ok=True)
