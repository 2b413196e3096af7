"""Which work a sweep needs, and the order in which it is done."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import (
    CORES,
    InputError,
    Progress,
    Settings,
    TooLittleData,
    no_progress,
)
from aita_obs.market import Pair, Universe
from aita_obs.research._market import BarsWithTicks, Loaded, Market
from aita_obs.research._models import settings_for
from aita_obs.research._scored_market import ScoredMarket, score_one
from aita_obs.research.parallel import Incidental, run_parts
from aita_obs.research.sweeping._grid import Block, Grid
from aita_obs.research.sweeping._parts import (
    TradingInputs,
    TradingPart,
    Wanted,
    trade_rows,
)
from aita_obs.research.sweeping._ranks import (
    Scoring,
    ScoringInputs,
    Threshold,
    rank_models,
)
from aita_obs.signals import Model

# Swept settings that change neither scores nor the bars that are scored.
_AFTER_SCORING = (
    *("percentile", "direction", "momentum_bars", "veto_bars", "delay_bars", "exit"),
    *("entry", "exit_order", "stop_fill", "size", "max_gross", "target_volatility_pct"),
)
_WINDOW = ("causal", "start", "end", "break_intervals", "calendar")
# Scores are held for this many bars at a time, however many models and seeds there are.
_BARS_A_BATCH = 4_000_000
_MOST_SCORES_KEPT, _MOST_SCORINGS_KEPT = 8_000_000, 32
_MOST_ROWS_A_PART, _LEAST_ROWS_A_PART = 4096, 64
_ROW_BARS_A_PART, _ROW_DAYS_A_PART = 2**28, 2**19
_DEFAULTS = Settings()


@dataclass(frozen=True)
class Cell:
    """One block for one model on one market, each given by its place."""

    market: int
    model: int
    block: Block
    scoring: Settings


@dataclass
class Search:
    """A sweep's inputs, divided into cells.

    It keeps the last batch's ranks, and as many scores as `_MOST_SCORES_KEPT` allows.
    """

    markets: Mapping[str, Loaded]
    models: Mapping[str, Model]
    grid: Grid
    cells: list[Cell] = field(init=False)
    notes: list[str] = field(init=False)
    _kept: tuple[int, TradingInputs, dict[int, int]] | None = field(
        init=False, default=None
    )
    _market: tuple[Any, Market] | None = field(init=False, default=None)
    _scores: dict[tuple[int, Settings, str], ScoredMarket] = field(default_factory=dict)

    def __post_init__(self) -> None:
        behind = {name for m in self.models.values() for name in m.scoring_settings}
        blocks, self.notes = self.grid.blocks(behind)
        free = [n for n in _AFTER_SCORING if n in self.grid.swept and n not in behind]
        reset = {name: getattr(_DEFAULTS, name) for name in free}
        scorings = [_scoring_settings(block.settings, reset) for block in blocks]
        self.cells = [
            Cell(market, model, block, scoring)
            for market in range(len(self.markets))
            for block, scoring in zip(blocks, scorings, strict=True)
            for model in range(len(self.models))
        ]

    def run(
        self,
        wanted: Wanted,
        runs: Mapping[int, np.ndarray] | None = None,
        progress: Progress = no_progress,
        **where: Any,
    ) -> Iterator[tuple[int, TradingPart, dict[str, Any] | InputError]]:
        """Yield each part's cell, the part and what `trade_rows` made of it.

        `runs` picks rows by cell, in rising order; by default all are run. `where`
        holds the `jobs`, `scheduler` and `checkpoint` of `run_parts`.
        """
        here = where.get("jobs") is None and where.get("scheduler") is None
        for number, batch in enumerate(self._batches()):
            if not (cells := [c for c in batch if runs is None or c in runs]):
                continue
            if not self._kept or self._kept[0] != number:
                self._kept = number, *self._rank(batch, progress, where)
            _, tables, ranked = self._kept
            parts = [
                (cell, TradingPart(ranked[cell], self.cells[cell].block, some, wanted))
                for cell in cells
                for some in self._split(cell, None if runs is None else runs[cell])
            ]
            # Daily returns are too large to hold for all parts at once.
            step = (
                len(parts)
                if isinstance(wanted, str) and wanted == "summary"
                else 8 * CORES
            )
            for first in range(0, len(parts), step):
                chosen = parts[first : first + step]
                within = CORES if here and len(chosen) < 2 * CORES else 1
                found = run_parts(
                    trade_rows,
                    replace(tables, threads=Incidental(within)),
                    [part for _, part in chosen],
                    progress=progress,
                    task="Sweeping",
                    threads=CORES // within if here else 1,
                    **where,
                )
                for (cell, part), value in zip(chosen, found, strict=True):
                    yield cell, part, value

    def market(self, cell: Cell) -> Market:
        """Return the bars that a cell sees and trades."""
        key = cell.market, *(getattr(cell.scoring, name) for name in _WINDOW)
        if not self._market or self._market[0] != key:
            given = [*self.markets.values()][cell.market]
            self._market = key, Market.of_loaded(given, cell.scoring)
        return self._market[1]

    def scored(self, cell: Cell, progress: Progress = no_progress) -> ScoredMarket:
        """Return a cell's scores, computing them again only if they were not kept."""
        name = [*self.models][cell.model]
        if (scored := self._scores.get((cell.market, cell.scoring, name))) is None:
            model, market = self.models[name], self.market(cell)
            scored = score_one(
                model, market, settings_for(model, cell.scoring), progress, name
            )
            # A row that was asked for is the likeliest to be asked for again.
            while not self._keep(cell.market, cell.scoring, scored):
                del self._scores[next(iter(self._scores))]
        return scored

    def _keep(self, market: int, settings: Settings, scored: ScoredMarket) -> bool:
        """Keep the scores if they fit, or are the only ones; say whether it did."""
        every = (
            each
            for kept in [scored, *self._scores.values()]
            for each in kept.instruments
        )
        folds = (fold for each in every for fold in each.folds)
        size = sum(len(fold.scores) + len(fold.earlier) for fold in folds)
        fits = size <= _MOST_SCORES_KEPT and len(self._scores) < _MOST_SCORINGS_KEPT
        if fits := fits or not self._scores:
            self._scores[market, settings, scored.model.name] = scored
        return fits

    def _batches(self) -> Iterator[list[int]]:
        """Yield the places of cells, keeping together those that share scores."""
        groups = defaultdict(list)
        sizes = [sum(map(len, _tables(market))) for market in self.markets.values()]
        for place, cell in enumerate(self.cells):
            groups[cell.market, cell.scoring].append(place)
        batch, held = list[int](), 0
        for (market, _), places in groups.items():
            if held > _BARS_A_BATCH:
                yield batch
                batch, held = [], 0
            batch += places
            held += sizes[market]
        yield batch

    def _split(self, place: int, runs: np.ndarray | None) -> list[range | np.ndarray]:
        cell = self.cells[place]
        tables = _tables([*self.markets.values()][cell.market])
        longest = max(tables, key=len).index
        days = min(len(longest), (longest[-1] - longest[0]).days + 1)
        step = min(_ROW_BARS_A_PART // sum(map(len, tables)), _ROW_DAYS_A_PART // days)
        step = max(_LEAST_ROWS_A_PART, min(step, _MOST_ROWS_A_PART))
        every = range(len(cell.block)) if runs is None else runs
        return [every[first : first + step] for first in range(0, len(every), step)]

    def _rank(
        self, batch: list[int], progress: Progress, where: Mapping[str, Any]
    ) -> tuple[TradingInputs, dict[int, int]]:
        """Return what trading shares, and where in it each cell's ranks are."""
        groups: dict[tuple[int, Settings], dict[Any, list[int]]] = defaultdict(dict)
        for place in batch:
            cell = self.cells[place]
            group = groups[cell.market, cell.scoring]
            group.setdefault(self._threshold(cell.block), []).append(place)
        markets, scorings, members = list[Market](), list[Scoring](), []
        known: dict[Any, int] = {}
        ranked: list[Any] = []
        ranks_place: dict[int, int] = {}
        for (market, settings), group in groups.items():
            key = market, *(getattr(settings, name) for name in _WINDOW)
            if key not in known:
                try:
                    markets.append(
                        self.market(self.cells[next(iter(group.values()))[0]])
                    )
                except TooLittleData as error:
                    ranks_place |= {p: len(ranked) for ps in group.values() for p in ps}
                    ranked.append(error.with_traceback(None))
                    continue
                known[key] = len(markets) - 1
            scorings.append(
                Scoring(market, known[key], self.models, settings, [*group])
            )
            members.append([*group.values()])

        found = self._score(markets, scorings, progress, where)
        for by_threshold, cells in zip(found, members, strict=True):
            for by_model, places in zip(by_threshold, cells, strict=True):
                ranks_place |= {p: len(ranked) + self.cells[p].model for p in places}
                ranked += by_model
        axes = {axis for place in batch for axis in self.cells[place].block.axes}
        values = {a: np.array(self.grid.values[a], np.float64) for a in sorted(axes)}
        return TradingInputs(markets, ranked, values, Incidental(1)), ranks_place

    def _threshold(self, block: Block) -> Threshold:
        swept, settings = "percentile" in block.axes, block.settings
        wanted = self.grid.values["percentile"] if swept else [settings.percentile]
        return settings.threshold, tuple(wanted), settings.direction == "sign"

    def _score(
        self,
        markets: list[Market],
        scorings: list[Scoring],
        progress: Progress,
        where: Mapping[str, Any],
    ) -> list[Any]:
        workers: dict[str, Any] = {key: where.get(key) for key in ("jobs", "scheduler")}
        how: dict[str, Any] = {"progress": no_progress}
        if len(scorings) == 1:
            # A lone scoring divides itself among the workers, by time.
            how, workers, progress = {"progress": progress, **workers}, {}, no_progress
        here = all(value is None for value in workers.values())
        keep = Incidental(self._keep if here else None)
        return run_parts(
            rank_models,
            ScoringInputs(markets, Incidental(how), keep),
            scorings,
            checkpoint=where.get("checkpoint"),
            progress=progress,
            task="Scoring",
            **workers,
        )


def _tables(market: Loaded) -> list[pd.DataFrame]:
    if isinstance(market, Universe):
        return list(market.values())
    if isinstance(market, BarsWithTicks):
        return [market.table]
    return [market.ratio if isinstance(market, Pair) else market]


def _scoring_settings(settings: Settings, reset: dict[str, Any]) -> Settings:
    # A size is checked against its limit, so neither is reset without the other.
    if reset.keys() & {"size", "max_gross"}:
        reset = reset | {"size": _DEFAULTS.size, "max_gross": _DEFAULTS.max_gross}
    # Only the native rule asks anything of the model itself.
    if settings.threshold != "native":
        reset = reset | {"threshold": "percentile"}
    return replace(settings, **reset)
