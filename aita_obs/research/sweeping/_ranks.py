"""A sweep's first kind of work: scoring, and ranking scores among the thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from aita_obs.core import InputError, Settings, TooLittleData, in_threads
from aita_obs.features import NO_LEVEL
from aita_obs.research._market import Market
from aita_obs.research._notes import input_notes
from aita_obs.research._scored import Scored
from aita_obs.research._scored_market import ScoredMarket, score_market
from aita_obs.research.parallel import Incidental
from aita_obs.signals import (
    BoundModel,
    FoldScores,
    Model,
    NoScorer,
    WarmUp,
    flag_notes,
    join_scores,
    percentile_buckets,
)

MarketKey = tuple[Any, ...]
"""A market's place in the sweep, followed by the settings that choose its bars."""
Threshold = tuple[str | float, tuple[float, ...], bool]
"""A rule or a level, its percentiles, and whether scores count by absolute value."""
# Past this, over the models and instruments, scores are ranked and let go as they come.
_MOST_BARS_TO_HOLD = 1_000_000


@dataclass(frozen=True)
class ScoringInputs:
    """What all scoring shares.

    `how` holds the keywords that spread and show it, and `keep` a function that is
    handed the scores, or None on a worker.
    """

    markets: Mapping[MarketKey, Market]
    how: Incidental
    keep: Incidental


@dataclass(frozen=True)
class Scoring:
    """Models to score once, and the thresholds to apply."""

    market: MarketKey
    models: Mapping[str, Model]
    settings: Settings
    thresholds: list[Threshold]


@dataclass(frozen=True)
class RankedScores:
    """All that trading needs of a model's scores. Each list covers the instruments.

    Attributes
    ----------
    percentiles : array
        The thresholds, rising.
    ranks : list of int arrays
        For each bar, how many of them its score passes; `NO_LEVEL` if it has none.
    signs : list of arrays, optional
        The scores' signs, where those are the sides.
    weights : list of arrays, optional
        For supplied positions, the shares of equity before any veto.
    """

    name: str
    verified: bool
    notes: tuple[str, ...]
    warm_up: WarmUp | None
    has_veto: bool
    percentiles: np.ndarray
    ranks: list[np.ndarray]
    signs: list[np.ndarray] | None
    weights: list[np.ndarray] | None

    def scored(self, market: Market) -> ScoredMarket:
        """Return the model on `market`, without its scores."""
        model = BoundModel(self.name, NoScorer(), self.verified, warm_up=self.warm_up)
        return ScoredMarket(market, [Scored(model, w, []) for w in market.windows])

    @cached_property
    def has_threshold(self) -> list[np.ndarray]:
        """Whether each bar may signal. Positions do not wait for a veto that comes."""
        known = [ranks != NO_LEVEL for ranks in self.ranks]
        if self.weights is not None:
            known = [each | (each.any() or not self.has_veto) for each in known]
        return known

    @cached_property
    def flagged_pct(self) -> np.ndarray:
        """For each rank, the share of the bars with a threshold that reach it."""
        size = len(self.percentiles) + 2
        counts = np.sum([np.bincount(r + 1, minlength=size)[1:] for r in self.ranks], 0)
        return np.asarray(100 * counts[::-1].cumsum()[::-1] / (counts.sum() or np.nan))


def rank_models(
    inputs: ScoringInputs, scoring: Scoring
) -> list[list[RankedScores | InputError]]:
    """Return, for each threshold, each model's ranks or why it has too few bars."""
    market, settings = inputs.markets[scoring.market], scoring.settings
    rank = partial(_rank, scoring.thresholds, settings)
    sizes = [len(window) for window in market.windows]
    many = len(scoring.models) * sum(sizes) - sizes[0] > _MOST_BARS_TO_HOLD
    scores = score_market(
        scoring.models,
        market,
        settings,
        reduce=rank if many else None,
        **inputs.how.value,
    )
    found: list[list[RankedScores | InputError]] = [[] for _ in scoring.thresholds]
    for name, scored in scores.items():
        if isinstance(scored, TooLittleData):
            for row in found:
                row.append(TooLittleData(f"{name}: {scored}"))
            continue
        if isinstance(scored, Exception):
            raise scored
        if inputs.keep.value and not many:
            inputs.keep.value(scoring.market[0], settings, scored)
        for row, ranked in zip(
            found, _ranked_scores(scoring, scored, rank), strict=True
        ):
            row.append(ranked)
    return found


def _ranked_scores(
    scoring: Scoring, scored: ScoredMarket, rank: Any
) -> list[RankedScores]:
    def ranks_of(each: Scored) -> np.ndarray:
        if each.reduced:
            return np.hstack(each.reduced)
        return np.asarray(
            rank("", each.folds, each.window.first, len(each.window.bars))
        )

    model, rows = scored.model, in_threads(ranks_of, scored.instruments)
    notes = (*input_notes(scored), *_tie_notes(scoring, scored.instruments[0], rows[0]))
    facts = model.name, model.verified, notes, model.warm_up
    return [
        RankedScores(
            *facts,
            model.has_veto,
            np.sort(percentiles),
            [each[place] for each in rows],
            [each[-1].astype(np.int8) for each in rows] if by_size else None,
            _weights(scored.instruments),
        )
        for place, (_, percentiles, by_size) in enumerate(scoring.thresholds)
    ]


def _tie_notes(scoring: Scoring, scored: Scored, rows: np.ndarray) -> list[str]:
    """Explain a percentile that flags far fewer bars than it should, if one does."""
    for (rule, wanted, by_size), ranks in zip(scoring.thresholds, rows, strict=False):
        expected = (1 - max(wanted) / 100) * np.count_nonzero(ranks != NO_LEVEL)
        too_few = np.count_nonzero(ranks == len(wanted)) < expected / 2
        if rule == "percentile" and too_few and not scored.reduced:
            own = _flagging(scoring.settings, rule, by_size, max(wanted))
            return flag_notes(scored.flags(own), own)
    return []


def _flagging(
    settings: Settings, rule: str | float, by_size: bool, percentile: float
) -> Settings:
    """Return the settings under which a backtest would flag as a `Threshold` does."""
    direction = "sign" if by_size else Settings.direction
    return replace(settings, threshold=rule, percentile=percentile, direction=direction)


def _weights(instruments: Sequence[Scored]) -> list[np.ndarray] | None:
    weights = [each.weights for each in instruments]
    if all(each is None for each in weights):
        return None
    return [
        np.zeros(len(scored.window)) if each is None else each
        for scored, each in zip(instruments, weights, strict=True)
    ]


def _rank(
    thresholds: list[Threshold],
    settings: Settings,
    name: str,
    folds: list[FoldScores],
    first: int,
    last: int,
) -> np.ndarray:
    """Return a row of ranks for each threshold and, if any needs it, one of signs."""
    rows = []
    for rule, wanted, by_size in thresholds:
        own = _flagging(settings, rule, by_size, Settings.percentile)
        rows.append(percentile_buckets(folds, first, last, np.sort(wanted), own))
    if any(by_size for _, _, by_size in thresholds):
        rows.append(np.sign(np.nan_to_num(join_scores(folds, first, last))))
    return np.array(rows, np.int32)
