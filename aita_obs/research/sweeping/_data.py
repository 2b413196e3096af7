"""What a sweep found."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, Settings, no_progress
from aita_obs.engine import clock_of
from aita_obs.inference import Allowance, Searched, even_starts
from aita_obs.research._backtest import result_of
from aita_obs.research._market import Market
from aita_obs.research._models import detached, settings_for
from aita_obs.research._notes import charged
from aita_obs.research._result import Result
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Strategy
from aita_obs.research._trade import edge_test_of
from aita_obs.research.sweeping._max_t import (
    Gains,
    Screening,
    gains_of_positions,
    gains_of_signals,
)
from aita_obs.research.sweeping._parts import Wanted
from aita_obs.research.sweeping._search import Cell, Search
from aita_obs.research.sweeping._table import Tabulated
from aita_obs.signals import Positions

MOST_RETURN_ROWS = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class SweepData:
    """The summary of every combination, and the means to look into any one."""

    _search: Search
    _found: Tabulated
    _earlier: Searched | None = None

    @property
    def table(self) -> pd.DataFrame:
        """A row per combination: what was swept, then every summary key."""
        # Sorting or cutting the user's table in place must not move the rows here.
        return self._found.table.copy(deep=False)

    @property
    def swept(self) -> tuple[str, ...]:
        """The columns that tell the rows apart."""
        return self._found.swept

    @property
    def notes(self) -> list[str]:
        """What was merged, left out, dropped or assumed."""
        return [*self._search.notes, *self._found.left_out, *self._found.notes]

    @cached_property
    def best(self) -> int:
        """The label of the row with the highest Sharpe or, if none has one, return.

        It is the best in hindsight: `walk_forward` shows what choosing is worth.
        """
        return int(self._found.table[self.ranked_by].idxmax())

    @property
    def ranked_by(self) -> str:
        """The column in which the `best` row is highest."""
        has_sharpe = self._found.table["sharpe"].notna().any()
        return "sharpe" if has_sharpe else "net_return_pct"

    def arguments(self, row: int) -> dict[str, Any]:
        """Return the keywords with which `backtest` gives this row.

        `search` is this sweep, so that a verdict on the row allows for all the others.
        """
        search, (cell, settings) = self._search, self._located(row)
        model = search.model(cell)
        # What was given for the sake of another model would be refused for this one.
        given = {
            "market": [*search.markets.values()][cell.market],
            "model": model,
            "features": model.features,
            "other": model.other,
            "settings": settings_for(model, settings),
        }
        return {key: detached(value) for key, value in given.items()} | {"search": self}

    def result(self, row: int) -> Result:
        """Backtest one row in full, with its trades and curves."""
        given = self.arguments(row)
        return result_of(self.scored(row), given["settings"], self)

    def scored(self, row: int, progress: Progress = no_progress) -> ScoredMarket:
        """Return the scores behind a row, for trading them in other ways."""
        return self._search.scored(self._located(row)[0], progress)

    def daily_returns(self, rows: Any = None, gross: bool = False) -> pd.DataFrame:
        """Return a column of daily returns for each of up to 10,000 row labels.

        By default, for every row. A row has NaN on a date that it does not cover.
        """
        every = self._found.table.index
        places = self._positions(every if rows is None else np.atleast_1d(rows))
        if len(places) > MOST_RETURN_ROWS:
            raise InputError(
                f"Daily returns are given for up to {MOST_RETURN_ROWS:,} rows at a "
                f"time, not {len(places):,}. Pass rows=, a list of the table's labels."
            )
        dates = self._found.dates
        returns = np.full((len(dates), len(places)), np.nan)
        for columns, days, values in self._returns(places, "gross" if gross else "net"):
            returns[np.ix_(days, columns)] = values.T
        index = pd.DatetimeIndex(dates.astype("M8[ns]"), name="date")
        return pd.DataFrame(returns, index, every[places])

    def block_sums(
        self, starts: np.ndarray, rows: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a few rows' positions at a time, and their trades' sums by block.

        `starts` are the times, in nanoseconds, at which the blocks begin. The sums have
        the shape (4, n_rows, n_blocks): by the block of their entry, the trades' count,
        gross returns, net returns and signed bars held.
        """
        places = self._positions(self._found.table.index if rows is None else rows)
        for columns, found in self._computed(places, starts, no_progress):
            yield columns, found["sums"]

    @cached_property
    def suspicion(self) -> str | None:
        """Why the best row seems to know the future, if the user supplied its model."""
        cell, settings = self._located(self.best)
        if not (settings.causal and self._search.model(cell).supplied):
            return None
        strategy = Strategy.of(self.scored(self.best), settings)
        return edge_test_of(strategy, strategy.run()).suspicion

    @property
    def allowance(self) -> Allowance:
        """What luck alone gives the best of these rows, and of any earlier sweep."""
        earlier = self._earlier.allowance.tried if self._earlier else 0
        return self.screening.allowance.plus(earlier)

    @cached_property
    def screening(self) -> Screening:
        """Each row's t-statistic. The rows are traded again for it, a few at a time."""
        search, cells = self._search, self._found.cells
        # Cells that share their scores share their market too.
        groups = defaultdict(list)
        for place in np.unique(cells).tolist():
            cell = search.cells[place]
            groups[cell.market, cell.model, cell.scoring].append(place)
        clock = np.empty(0, np.int64)
        for first, *_ in groups.values():
            clock = clock_of([search.market(search.cells[first]).arrays.time, clock])
        starts = even_starts(clock)
        parts = (
            part
            for group in groups.values()
            for part in self._gains(np.flatnonzero(np.isin(cells, group)), starts)
        )
        seed = self._located(self.best)[1].seed
        return Screening.of(parts, len(cells), len(starts), seed)

    def _gains(self, places: np.ndarray, starts: np.ndarray) -> Iterator[Gains]:
        """Yield the gains by block of rows with one model and one market."""
        rows = self._found.table.index[places]
        cell = self._located(rows[0])[0]
        if isinstance(self._search.model(cell), Positions):
            strategies = (
                Strategy.of(self.scored(n), self._located(n)[1]) for n in rows
            )
            tests = (edge_test_of(each, each.run()) for each in strategies)
            return gains_of_positions(zip(places, tests, strict=True), starts)
        sums = ((places[some], found) for some, found in self.block_sums(starts, rows))
        return gains_of_signals(sums, self._search.market(cell), starts)

    @cached_property
    def title(self) -> str:
        models, markets = self._search.models, self._search.markets
        what = next(iter(models)) if len(models) == 1 else f"{len(models)} models"
        if len(markets) > 1:
            return f"Sweep of {what} on {len(markets)} markets"
        return f"Sweep of {what} on {self._best_market.metadata.source}"

    @property
    def varied(self) -> list[str]:
        """The swept columns that vary, those with the most values first."""
        values = {name: self.table[name].nunique(dropna=False) for name in self.swept}
        return sorted((n for n in values if values[n] > 1), key=lambda n: -values[n])

    @property
    def charged(self) -> str:
        """The best row's costs, in a sentence."""
        return charged(self._best_market, self._located(self.best)[1])

    @cached_property
    def _best_market(self) -> Market:
        return self._search.market(self._located(self.best)[0])

    def _located(self, row: int) -> tuple[Cell, Settings]:
        search, (place,) = self._search, self._positions([row])
        cell = search.cells[self._found.cells[place]]
        places = cell.block.places_of(self._found.runs[place])
        changes = {name: search.grid.value(name, int(places[name])) for name in places}
        return cell, cell.block.settings.updated(**changes)

    def _positions(self, rows: Any) -> np.ndarray:
        places: np.ndarray = self._found.table.index.get_indexer(rows)
        if (places < 0).any():
            missing = [*rows][places.argmin()]
            named = (
                missing
                if np.isscalar(missing)
                else f"that is a {type(missing).__name__}"
            )
            raise InputError(
                f"The sweep has no row {named!s}. Pass labels of "
                f"its table, from 0 to {len(self._found.table) - 1}."
            )
        return places

    def _returns(
        self, places: np.ndarray, wanted: Wanted, progress: Progress = no_progress
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield positions in `places` and in the dates, and the returns there."""
        for columns, found in self._computed(places, wanted, progress):
            days = np.searchsorted(self._found.dates, found["dates"])
            yield columns, days, found["returns"]

    def _computed(
        self, places: np.ndarray, wanted: Wanted, progress: Progress
    ) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
        """Yield positions in `places`, and what `trade_rows` makes of those rows."""
        cells, runs = self._found.cells[places], self._found.runs[places]
        order = np.lexsort((runs, cells))
        distinct, firsts = np.unique(cells[order], return_index=True)
        waiting = dict(
            zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False)
        )
        asked = {cell: runs[columns] for cell, columns in waiting.items()}
        done = 0
        for cell, part, found in self._search.run(wanted, asked):
            if isinstance(found, InputError):
                raise found
            columns, waiting[cell] = np.split(waiting[cell], [len(part.runs)])
            progress("Daily returns", done := done + len(columns), len(places))
            yield columns, found
