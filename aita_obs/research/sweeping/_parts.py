"""The two kinds of work that a worker is given: grading bars, and trading grades."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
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
from aita_obs.research._notes import input_notes
from aita_obs.research._scored import Scored
from aita_obs.research._scoring import score_models
from aita_obs.research._trade import summarise
from aita_obs.research._window import Window
from aita_obs.research.parallel import Incidental
from aita_obs.research.sweeping._grid import Block
from aita_obs.signals import (
    BoundModel,
    FoldScores,
    Model,
    WarmUp,
    join_scores,
    percentile_buckets,
    sides,
)

Wanted = Literal["summary", "net", "gross"]
Threshold = tuple[str | float, tuple[float, ...], bool]
"""A rule or a level, its percentiles, and whether scores count by absolute value."""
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
    how: Incidental
    keep: Incidental


@dataclass(frozen=True)
class Scoring:
    """Models to score once, and the thresholds to apply."""

    market: int
    window: int
    models: Mapping[str, Model]
    settings: Settings
    thresholds: list[Threshold]


@dataclass(frozen=True)
class Graded:
    """All that trading needs of a model's scores."""

    window: int
    name: str
    verified: bool
    notes: tuple[str, ...]
    warm_up: WarmUp | None
    percentiles: np.ndarray
    grades: np.ndarray
    signs: np.ndarray | None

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
        window,
        settings,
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
            each = grading(name, scored.folds, window.first, len(window.bars))
            if inputs.keep.value:
                inputs.keep.value(scoring.market, settings, scored)
        model, signs = scored.model, each[-1].astype(np.int8)
        facts = name, model.verified, tuple(input_notes(scored)), model.warm_up
        for row, (_, wanted, by_size), grades in zip(
            found, scoring.thresholds, each, strict=False
        ):
            signed = signs if by_size else None
            row.append(Graded(scoring.window, *facts, np.sort(wanted), grades, signed))
    return found


def _grade_each(
    thresholds: list[Threshold],
    settings: Settings,
    name: str,
    folds: list[FoldScores],
    first: int,
    last: int,
) -> np.ndarray:
    """Return a row of grades for each threshold and, if any needs it, one of signs."""
    rows = []
    for rule, wanted, by_size in thresholds:
        direction = "sign" if by_size else Settings.direction
        own = replace(
            settings,
            threshold=rule,
            percentile=Settings.percentile,
            direction=direction,
        )
        rows.append(percentile_buckets(folds, first, last, np.sort(wanted), own))
    if any(by_size for _, _, by_size in thresholds):
        rows.append(np.sign(np.nan_to_num(join_scores(folds, first, last))))
    return np.array(rows, np.int32)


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
    model = BoundModel(
        graded.name,
        cast(Any, None),
        graded.verified,
        graded.notes,
        warm_up=graded.warm_up,
    )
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
        graded.signs
        if graded.signs is not None
        else tables.sides(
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
