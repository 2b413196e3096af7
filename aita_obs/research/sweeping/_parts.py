"""The two kinds of work that a worker is given: grading bars, and trading grades."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, cast

import numpy as np

from aita_obs.core import InputError, Settings, TooLittleData
from aita_obs.engine import (
    TERM_SETTINGS,
    Period,
    account_many,
    buy_and_hold_profits,
    daily_returns,
    describe_runs,
    measure,
)
from aita_obs.features import NO_LEVEL
from aita_obs.research._models import Model
from aita_obs.research._notes import input_notes
from aita_obs.research._scored import Scored
from aita_obs.research._scoring import score_models
from aita_obs.research._trade import summarise
from aita_obs.research._window import Window
from aita_obs.research.parallel import Incidental
from aita_obs.research.sweeping._grid import Block
from aita_obs.signals import Stretch, grade, sides

Wanted = Literal["summary", "net", "gross"]
_SIDES_KEPT = 16
# Past this, over the models, scores are graded and let go as they come.
_MOST_BARS_TO_HOLD = 1_000_000


@dataclass(frozen=True)
class Inputs:
    """What all scoring shares.

    `how` holds the keywords that spread and show it, and `keep` a function that is
    handed the scores, or None on a worker.
    """

    windows: list[Window]
    features: Any
    other: Any
    how: Incidental
    keep: Incidental


@dataclass(frozen=True)
class Scoring:
    """Models to score once, and the thresholds (a rule and percentiles) to apply."""

    market: int
    window: int
    models: Mapping[str, Any]
    settings: Settings
    thresholds: list[tuple[str, tuple[float, ...]]]


@dataclass(frozen=True)
class Graded:
    """All that trading needs of a model's scores."""

    window: int
    name: str
    verified: bool
    notes: tuple[str, ...]
    percentiles: np.ndarray
    grades: np.ndarray

    @property
    def level(self) -> np.ndarray:
        """Stands in for the threshold, of which trading asks only where it is NaN."""
        return np.where(self.grades == NO_LEVEL, np.float32(np.nan), np.float32(0))

    @cached_property
    def flagged_pct(self) -> np.ndarray:
        """For each grade, the share of the bars with a threshold that reach it."""
        counts = np.bincount(self.grades + 1, minlength=len(self.percentiles) + 2)[1:]
        return np.asarray(100 * counts[::-1].cumsum()[::-1] / counts.sum())


def grade_models(inputs: Inputs, scoring: Scoring) -> list[list[Graded | InputError]]:
    """Return, for each threshold, each model's grades or why it has too few bars."""
    window, settings = inputs.windows[scoring.window], scoring.settings
    grading = partial(_grade_each, scoring.thresholds, settings)
    many = (len(scoring.models) - 1) * len(window) > _MOST_BARS_TO_HOLD
    scores = score_models(
        scoring.models,
        inputs.features,
        window,
        settings,
        other=inputs.other,
        reduce=grading if many else None,
        **inputs.how.value,
    )
    found: list[list[Graded | InputError]] = [[] for _ in scoring.thresholds]
    for name, scored in scores.items():
        if isinstance(scored, TooLittleData):
            for row in found:
                row.append(TooLittleData(f"{name}: {scored}"))
            continue
        if isinstance(scored, Exception):
            raise scored
        if scored.reduced:
            each = np.hstack(scored.reduced)
        else:
            each = grading(name, scored.stretches, window.first, len(window.bars))
            if inputs.keep.value:
                inputs.keep.value(scoring.market, settings, scored)
        facts = name, scored.model.verified, tuple(input_notes(scored))
        for row, (_, wanted), grades in zip(
            found, scoring.thresholds, each, strict=True
        ):
            row.append(Graded(scoring.window, *facts, np.sort(wanted), grades))
    return found


def _grade_each(
    thresholds: list[tuple[str, tuple[float, ...]]],
    settings: Settings,
    name: str,
    stretches: list[Stretch],
    first: int,
    last: int,
) -> np.ndarray:
    rules = (
        (np.sort(wanted), settings.updated(threshold=r)) for r, wanted in thresholds
    )
    return np.array([grade(stretches, first, last, *rule) for rule in rules])


@dataclass(frozen=True)
class Tables:
    """What all trading shares. `values` holds each axis, with NaN for None."""

    windows: list[Window]
    graded: list[Graded | InputError]
    values: Mapping[str, np.ndarray]
    threads: Incidental

    @cached_property
    def sides(self) -> Callable[[int, str, str, int], np.ndarray]:
        """Return a window's sides under a protocol, direction and `momentum_bars`."""

        @lru_cache(_SIDES_KEPT)
        def under(place: int, protocol: str, direction: str, bars: int) -> np.ndarray:
            rule = Settings(protocol=protocol, direction=direction, momentum_bars=bars)
            return sides(self.windows[place].bars, self.windows[place].first, rule)

        return under


@dataclass(frozen=True)
class Trading:
    """Some rows of one block, for one model on one market."""

    graded: int
    block: Block
    runs: range | np.ndarray
    wanted: Wanted = "summary"

    @property
    def positions(self) -> np.ndarray:
        runs = self.runs
        return np.arange(runs.start, runs.stop) if isinstance(runs, range) else runs


def trade_rows(tables: Tables, part: Trading) -> dict[str, Any] | InputError:
    """Return the `dates`, with the rows' `summary` and `notes`, or daily `returns`."""
    graded, settings = tables.graded[part.graded], part.block.settings
    if isinstance(graded, InputError):
        return graded
    window = tables.windows[graded.window]
    model = Model(graded.name, cast(Any, None), graded.verified, graded.notes)
    scored = Scored(model, window, [])
    try:
        first_fill = scored.first_fill(graded.level, settings)
    except TooLittleData as error:
        return error.with_traceback(None)
    period = Period.of(window.bars, window.first, first_fill)

    places = part.block.places_of(part.positions)
    values = vars(settings) | {
        name: tables.values[name][places[name]] for name in places
    }
    percentile = np.broadcast_to(values["percentile"], len(part.runs))
    least = np.searchsorted(graded.percentiles, percentile) + 1
    runs = describe_runs(least, values, settings.causal, part.wanted == "gross")
    gross, net, day_equity = account_many(
        window.tape,
        period.day_ends,
        tables.sides(
            graded.window, settings.protocol, settings.direction, settings.momentum_bars
        ),
        graded.grades,
        runs,
        settings,
        tables.threads.value,
    )
    if part.wanted != "summary":
        return {
            "dates": period.dates,
            "returns": daily_returns(day_equity, runs["cash"]),
        }

    summary = summarise(
        scored,
        settings,
        period,
        measure(gross, net, day_equity, runs["cash"], period),
        flagged_pct=graded.flagged_pct[least],
        **_buy_and_hold(window, period, part.block, runs),
    )
    # A copy frees the records behind a column that is a view of them.
    summary["long_trades"] = summary["long_trades"].copy()
    return {"dates": period.dates, "summary": summary, "notes": graded.notes}


def _buy_and_hold(
    window: Window, period: Period, block: Block, runs: np.ndarray
) -> dict[str, np.ndarray]:
    # The terms are the block's last axes, so consecutive runs repeat them in a cycle.
    lengths = dict(zip(block.axes, block.shape, strict=True))
    stake = runs[: math.prod(lengths.get(name, 1) for name in TERM_SETTINGS)]
    both, causal = np.tile(stake, 2), block.settings.causal
    both["size"][: len(stake)] = 1
    profits = buy_and_hold_profits(window.tape, period, both, causal).reshape(2, -1)
    of_whole, of_stake = profits[:, np.arange(len(runs)) % len(stake)]
    return {"buy_hold_profit": of_whole, "buy_hold_stake_profit": of_stake}
