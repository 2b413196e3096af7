"""What a live run trades with, on what, and who hears of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from aita_obs.core import Progress, Settings, no_progress
from aita_obs.exchange._client import Say, say_nothing
from aita_obs.exchange._time import MILLISECOND_NS, Clock
from aita_obs.exchange.live._journal import ALONE, Batch
from aita_obs.market import BarMetadata, Pair, Universe, show_interval
from aita_obs.research.alerts import Watcher
from aita_obs.research.live import Event, PaperTrader

# A pair is stored as three markets: its ratio, which is scored, and its two legs.
_RATIO, _LEGS = "RATIO", ("A", "B")
_SETTINGS_OF_ALERTS = (
    *("start", "end", "seed", "calendar"),
    *("first_fit_bars", "refit_bars", "train_bars"),
)


@dataclass(frozen=True, kw_only=True)
class TraderConfig:
    """What to trade with.

    Attributes
    ----------
    model, features, other, ticks, settings
        As for `PaperTrader`.
    queue_fills : bool
        Whether orders fill on the ticks that the run itself records.
    alerts : mapping or None
        The `model` and `per_day` of a `Watcher`, if the run raises alerts too.
    described : mapping
        Plain values that tell this model from any other of its name.
    recipe : mapping
        The keys of a recipe that names this model.
    """

    model: Any = "EC"
    features: Any = None
    other: Any = None
    ticks: Any = None
    queue_fills: bool = False
    settings: Settings = field(default_factory=Settings)
    alerts: Mapping[str, Any] | None = None
    described: Mapping[str, Any] = field(default_factory=dict)
    recipe: Mapping[str, Any] = field(default_factory=dict)

    def trader(self, **changes: Any) -> PaperTrader:
        given = {"features": self.features, "other": self.other, "ticks": self.ticks}
        return PaperTrader(self.model, settings=self.settings, **given | changes)

    def watcher(self, settings: Settings, interval: str) -> Watcher:
        shared = {name: getattr(settings, name) for name in _SETTINGS_OF_ALERTS}
        return Watcher(**self.alerts or {}, interval=interval, **shared)


@dataclass(frozen=True, kw_only=True)
class Markets:
    """What is traded: a lone market, a universe or a pair.

    Attributes
    ----------
    metadata : BarMetadata
        Of the whole.
    each : mapping of str to BarMetadata
        Of each table that is stored, by its name.
    pair : Pair or None
        The pair whose hedge and names apply.
    """

    metadata: BarMetadata
    each: Mapping[str, BarMetadata]
    pair: Pair | None = None

    @classmethod
    def of(cls, market: pd.DataFrame | Universe | Pair) -> tuple["Markets", Batch]:
        """Describe a loaded market, and return its tables too."""
        if isinstance(market, pd.DataFrame):
            whole = BarMetadata.of_loaded(market)
            return cls(metadata=whole, each={ALONE: whole}), {ALONE: market}
        if isinstance(market, Pair):
            legs = dict(zip(_LEGS, market.legs, strict=True))
            pair, tables = market, {_RATIO: market.ratio, **legs}
        else:
            pair, tables = None, dict(market)
        whole = market.metadata
        each = {name: BarMetadata.of(bars) or whole for name, bars in tables.items()}
        return cls(metadata=whole, each=each, pair=pair), tables

    @property
    def interval(self) -> str:
        return show_interval(self.metadata.interval_ns)

    @property
    def interval_ms(self) -> int:
        return self.metadata.interval_ns // MILLISECOND_NS

    @property
    def is_universe(self) -> bool:
        return ALONE not in self.each and not self.pair

    @property
    def scored(self) -> list[str]:
        """The names of the tables that a model scores."""
        return [_RATIO] if self.pair else list(self.each)

    def labelled(self, batch: Batch) -> Batch:
        return {
            name: self.each[name].attach(bars.copy(deep=False))
            for name, bars in batch.items()
        }

    def for_trader(self, batch: Batch) -> pd.DataFrame | Batch | Pair:
        if self.pair:
            first, second = (batch[leg] for leg in _LEGS)
            return replace(self.pair, ratio=batch[_RATIO], legs=(first, second))
        return batch.get(ALONE, batch)


@dataclass(frozen=True, kw_only=True)
class Observer:
    """Who hears of a run: its events once in the file, its outages and long tasks."""

    report: Callable[[list[Event]], None] = lambda events: None
    say: Say = say_nothing
    progress: Progress = no_progress
    clock: Clock = field(default_factory=Clock)
