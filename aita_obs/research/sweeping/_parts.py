"""The two kinds of work that a worker is given: grading bars, and trading grades."""

from collections.abc import Mapping
from dataclasses import dataclass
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
from aita_obs.signals import grade, sides

Wanted = Literal["summary", "net", "gross"]


@dataclass(frozen=True)
class Inputs:
    """What all scoring shares. `how` holds the keywords that spread and show it."""

    windows: list[Window]
    features: Any
    other: Any
    how: Incidental


@dataclass(frozen=True)
class Scoring:
    """Models to score once, and the thresholds (a rule and percentiles) to apply."""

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


def grade_models(inputs: Inputs, scoring: Scoring) -> list[list[Graded | InputError]]:
    """Return, for each threshold, each model's grades or why it has too few bars."""
    window, settings = inputs.windows[scoring.window], scoring.settings
    scores = score_models(
        scoring.models,
        inputs.features,
        window,
        settings,
        other=inputs.other,
        **inputs.how.value,
    )
    found: list[list[Graded | InputError]] = [[] for _ in scoring.thresholds]
    for name, scored in scores.items():
        for row, (rule, wanted) in zip(found, scoring.thresholds, strict=True):
            if isinstance(scored, TooLittleData):
                row.append(TooLittleData(f"{name}: {scored}"))
                continue
            if isinstance(scored, Exception):
                raise scored
            rising, ruled = np.sort(wanted), settings.updated(threshold=rule)
            grades = grade(
                scored.stretches, window.first, len(window.bars), rising, ruled
            )
            facts = (
                name,
                scored.model.verified,
                tuple(input_notes(scored)),
            )
            row.append(Graded(scoring.window, *facts, rising, grades))
    return found


@dataclass(frozen=True)
class Tables:
    """What all trading shares. `values` holds each axis, with NaN for None."""

    windows: list[Window]
    graded: list[Graded | InputError]
    values: Mapping[str, np.ndarray]
    threads: Incidental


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
    scored, known = Scored(model, window, []), graded.grades != NO_LEVEL
    try:
        first_fill = scored.first_fill(np.where(known, 0.0, np.nan), settings)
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
        sides(window.bars, window.first, settings),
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

    reached = np.bincount(graded.grades[known], minlength=least.max() + 1)[::-1]
    summary = summarise(
        scored,
        settings,
        period,
        measure(gross, net, day_equity, runs["cash"], period),
        flagged_pct=100 * reached.cumsum()[::-1][least] / known.sum(),
        **_buy_and_hold(window, period, part.block, runs),
    )
    # A copy frees the records behind a column that is a view of them.
    summary["long_trades"] = summary["long_trades"].copy()
    return {"dates": period.dates, "summary": summary, "notes": graded.notes}


def _buy_and_hold(
    window: Window, period: Period, block: Block, runs: np.ndarray
) -> dict[str, np.ndarray]:
    # The terms are the block's last axes, so consecutive runs repeat them in a cycle.
    lengths = [
        n
        for axis, n in zip(block.axes, block.shape, strict=True)
        if axis in TERM_SETTINGS
    ]
    stake = runs[: int(np.prod(lengths))]
    whole = stake.copy()
    whole["size"] = 1
    both, causal = (
        np.concatenate([whole, stake], dtype=runs.dtype),
        block.settings.causal,
    )
    profits = buy_and_hold_profits(window.tape, period, both, causal).reshape(2, -1)
    of_whole, of_stake = profits[:, np.arange(len(runs)) % len(stake)]
    return {"buy_hold_profit": of_whole, "buy_hold_stake_profit": of_stake}
