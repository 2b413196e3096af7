"""A model's scores on every instrument of a market, each as it would be alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aita_obs.core import (
    CORES,
    InputError,
    Progress,
    Settings,
    TooLittleData,
    no_progress,
)
from aita_obs.research._market import Market
from aita_obs.research._scored import Scored
from aita_obs.research._scoring import Reduce, score_models
from aita_obs.research._window import Window
from aita_obs.signals import BoundModel, Model, NoScorer


@dataclass(frozen=True)
class ScoredMarket:
    """The `Scored` of each of the market's windows, in their order."""

    market: Market
    instruments: Sequence[Scored]

    @cached_property
    def model(self) -> BoundModel:
        """What holds for the model on all instruments."""
        models = [scored.model for scored in self.instruments]
        scored = (model for model in models if not isinstance(model.scorer, NoScorer))
        bound = next(scored, models[0])
        return replace(bound, verified=all(model.verified for model in models))

    @property
    def features(self) -> list[str]:
        """Every feature that some fit used."""
        return list(
            dict.fromkeys(n for each in self.instruments for n in each.features)
        )

    def first_fills(
        self,
        has_threshold: Sequence[np.ndarray],
        settings: Settings,
        ready: Sequence[int] | None = None,
    ) -> tuple[list[int], list[str]]:
        """Return each instrument's `Scored.first_fill`, and notes.

        One with too few bars never trades, and gets a note. It is an error only if no
        instrument has enough.
        """
        fills, errors = [], []
        waits = ready or [0] * len(self.instruments)
        for scored, known, wait in zip(
            self.instruments, has_threshold, waits, strict=True
        ):
            try:
                fills.append(scored.first_fill(known, settings, wait))
            except TooLittleData as error:
                if not self.market.is_universe:
                    raise
                fills.append(len(scored.window))
                errors.append(f"{scored.window.name}: {error}")
        if len(errors) == len(fills):
            raise TooLittleData(errors[0])
        return fills, [f"Never traded {error}" for error in errors]


def score_market(
    models: Mapping[str, Model],
    market: Market,
    settings: Settings,
    progress: Progress = no_progress,
    *,
    reduce: Reduce | None = None,
    **workers: Any,
) -> dict[str, ScoredMarket | Exception]:
    """Do what `score_models` does, for all instruments side by side."""
    market.refuse_unusable(settings)
    parts = [_Part(market, models, window) for window in market.windows]
    if len(parts) == 1:
        done = [parts[0].score(settings, progress, reduce=reduce, **workers)]
    else:
        from aita_obs.research.parallel import run_parts

        # A user's own function or estimator may not be safe to call from two threads.
        threads = 1 if any(model.supplied for model in models.values()) else CORES
        done = run_parts(
            _score_part,
            (settings, reduce),
            parts,
            progress=progress,
            task="Scoring instruments",
            threads=threads,
            **workers,
        )
    return {
        name: _joined(name, market, [part[name] for part in done]) for name in models
    }


def score_one(
    model: Model,
    market: Market,
    settings: Settings,
    progress: Progress = no_progress,
    name: str | None = None,
    **how: Any,
) -> ScoredMarket:
    """Score a market with one model, and raise whatever error that meets."""
    (found,) = score_market(
        {name or model.name: model}, market, settings, progress, **how
    ).values()
    if isinstance(found, Exception):
        raise found
    return found


class _Part:
    """One instrument and its models, which is all that a worker is sent."""

    def __init__(
        self, market: Market, models: Mapping[str, Model], window: Window
    ) -> None:
        self.window, self.models = window, dict[str, Model]()
        self.refused: dict[str, Exception] = {}
        for name, model in models.items():
            try:
                self.models[name] = market.model_for(model, window)
            except InputError as error:
                self.refused[name] = error

    def score(
        self, settings: Settings, progress: Progress, **how: Any
    ) -> dict[str, Scored | Exception]:
        if not self.models:
            return {**self.refused}
        found = score_models(self.models, self.window, settings, progress, **how)
        return found | self.refused


def _score_part(
    shared: tuple[Settings, Reduce | None], part: _Part
) -> dict[str, Scored | Exception]:
    settings, reduce = shared
    return part.score(settings, no_progress, reduce=reduce)


def _joined(
    name: str, market: Market, found: Sequence[Scored | Exception]
) -> ScoredMarket | Exception:
    instruments = []
    some_scored = any(isinstance(scored, Scored) for scored in found)
    for window, scored in zip(market.windows, found, strict=True):
        if isinstance(scored, TooLittleData) and some_scored:
            unscored = BoundModel(name, NoScorer(), notes=(str(scored),))
            scored = Scored(unscored, window, [])
        elif isinstance(scored, InputError) and market.is_universe:
            return type(scored)(f"{window.name}: {scored}")
        elif isinstance(scored, Exception):
            return scored
        # A worker sends back a copy of the bars, which need not be kept.
        instruments.append(replace(scored, window=window))
    return ScoredMarket(market, instruments)
