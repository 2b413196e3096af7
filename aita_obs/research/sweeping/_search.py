"""Which work a sweep needs, and the order in which it is done."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
    MarketKey,
    RankedScores,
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
_READ_RANGES = {"stop_loss_bps", "take_profit_bps", "entry", "exit_order"}
# Scores are held for this many bars at a time, however many models and seeds there are.
_BARS_A_BATCH = 4_000_000
_MOST_SCORES_KEPT, _MOST_SCORINGS_KEPT = 8_000_000, 32
_MOST_ROWS_A_PART, _LEAST_ROWS_A_PART = 4096, 64
_ROW_BARS_A_PART, _ROW_DAYS_A_PART = 2**28, 2**19


@dataclass(frozen=True)
class Cell:
    """One block for one model on one market, each given by its place."""

    market: int
    model: int
    block: Block
    scoring: Settings

    @property
    def market_key(self) -> MarketKey:
        return self.market, *(getattr(self.scoring, name) for name in _WINDOW)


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
    _market: tuple[MarketKey, Market] | None = field(init=False, default=None)
    _scores: dict[tuple[int, Settings, str], ScoredMarket] = field(default_factory=dict)

    def __post_init__(self) -> None:
        behind = {name for m in self.models.values() for name in m.scoring_settings}
        blocks, self.notes = self.grid.blocks(behind)
        reset = {n for n in _AFTER_SCORING if n in self.grid.swept and n not in behind}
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
        for number, batch in enumerate(self._batches()):
            if not (cells := [c for c in batch if runs is None or c in runs]):
                continue
            if not self._kept or self._kept[0] != number:
                self._kept = number, *self._rank(batch, progress, where)
            _, inputs, ranked = self._kept
            parts = []
            for place in cells:
                cell = self.cells[place]
                inputs_of = cell.market_key, ranked[place], cell.block
                for some in self._split(cell, None if runs is None else runs[place]):
                    parts.append((place, TradingPart(*inputs_of, some, wanted)))
            # Daily returns are too large to hold for all parts at once.
            is_summary = isinstance(wanted, str) and wanted == "summary"
            step = len(parts) if is_summary else 8 * CORES
            for first in range(0, len(parts), step):
                places, chosen = zip(*parts[first : first + step], strict=True)
                found = _trade(inputs, chosen, progress, where)
                yield from zip(places, chosen, found, strict=True)

    def model(self, cell: Cell) -> Model:
        return [*self.models.values()][cell.model]

    def market(self, cell: Cell) -> Market:
        """Return the bars that a cell sees and trades."""
        if not self._market or self._market[0] != cell.market_key:
            market = Market.of_loaded(
                [*self.markets.values()][cell.market], cell.scoring
            )
            if market.is_universe and not self.grid.values.keys() & _READ_RANGES:
                market = replace(market, ranges=False)
            self._market = cell.market_key, market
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

    def _split(self, cell: Cell, runs: np.ndarray | None) -> list[range | np.ndarray]:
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
        # The cells that share their scores, and among those, their thresholds.
        groups: dict[Any, dict[Threshold, list[int]]] = defaultdict(dict)
        markets: dict[MarketKey, Market] = {}
        ranked: list[RankedScores | InputError] = []
        ranks_place: dict[int, int] = {}
        for place in batch:
            cell = self.cells[place]
            key = cell.market_key
            try:
                markets[key] = markets.get(key) or self.market(cell)
            except TooLittleData as error:
                ranks_place[place] = len(ranked)
                ranked.append(error.with_traceback(None))
            else:
                group = groups[key, cell.scoring]
                group.setdefault(self._threshold(cell.block), []).append(place)

        scorings = [
            Scoring(key, self.models, settings, [*group])
            for (key, settings), group in groups.items()
        ]
        found = self._score(markets, scorings, progress, where)
        for by_threshold, group in zip(found, groups.values(), strict=True):
            for by_model, places in zip(by_threshold, group.values(), strict=True):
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
        markets: Mapping[MarketKey, Market],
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


def _trade(
    inputs: TradingInputs,
    parts: Sequence[TradingPart],
    progress: Progress,
    where: Mapping[str, Any],
) -> list[dict[str, Any] | InputError]:
    """Trade the parts side by side or, if they are few, each on all cores in turn."""
    here = where.get("jobs") is None and where.get("scheduler") is None
    within = CORES if here and len(parts) < 2 * CORES else 1
    return run_parts(
        trade_rows,
        replace(inputs, threads=Incidental(within)),
        parts,
        progress=progress,
        task="Sweeping",
        threads=CORES // within if here else 1,
        **where,
    )


def _tables(market: Loaded) -> list[pd.DataFrame]:
    if isinstance(market, Universe):
        return list(market.values())
    if isinstance(market, BarsWithTicks):
        return [market.table]
    return [market.ratio if isinstance(market, Pair) else market]


def _scoring_settings(settings: Settings, reset: set[str]) -> Settings:
    # A size is checked against its limit, so neither is reset without the other.
    if reset & {"size", "max_gross"}:
        reset = reset | {"size", "max_gross"}
    # Only the native rule asks anything of the model itself.
    if settings.threshold != "native":
        reset = reset | {"threshold"}
    return settings.without(reset)
