"""Refit a predictor on labels already known, and score the bars that follow."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import Progress, Settings
from aita_obs.features import (
    EXTENDED_MEMORY_BARS,
    LONGEST_BARS,
    RESIDUAL_MEMORY_BARS,
    Divergence,
    Features,
    Moves,
)
from aita_obs.market import Bars
from aita_obs.predictors import (
    FeatureTable,
    Fit,
    Labels,
    Predictor,
    can_learn,
    examples,
    too_few_to_fit,
)
from aita_obs.signals._scorer import Stretch, stretch_from


@dataclass(frozen=True)
class _NoFit:
    """Stands for a fit that had too few anomalies to learn from.

    Every bar gets their rate in training, and a constant score flags nothing.
    """

    rate: float
    note: str


@dataclass(frozen=True)
class _Recent:
    """The moves of the bars from position `offset`."""

    offset: int
    moves: Moves
    divergence: Divergence | None

    def before(self, position: int) -> int:
        return self.moves.before(position - self.offset)


@dataclass(frozen=True)
class _Shifted:
    """The user's features, read through bars that begin at position `offset`."""

    source: Features
    bars: Bars
    offset: int

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    def rows(self, bars: Bars, first: int, last: int) -> np.ndarray:
        return self.source.rows(self.bars, self.offset + first, self.offset + last)


class PredictorScorer:
    """Scores each bar with the probability that the next one is an anomaly."""

    def __init__(
        self,
        predictor: Predictor,
        features: str | Features,
        other: Bars | None,
        settings: Settings,
    ) -> None:
        self.predictor = predictor
        self.features = features
        self.other = other
        self.settings = settings
        self._fit: Fit | _NoFit = _NoFit(np.nan, "")
        self._fitted_at = -1
        # That fit's scores of the bars just before `_scored_to`.
        self._scores, self._scored_to = np.empty(0), 0

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Stretch]:
        if not self.settings.causal:
            self._fit = self._learn(bars, 0)
            return [self._stretch(0, self._probabilities(bars, 0), np.empty(0))]
        every, stretches = self.settings.predictor_refit_bars, []
        position = max(first, every)
        while position < len(bars):
            fitted_at = position // every * every
            last = min(fitted_at + every, len(bars))
            stretches.append(self._walk(bars[:last], fitted_at, position))
            position = last
            progress(self.predictor.name, position - first, len(bars) - first)
        return stretches

    def _walk(self, bars: Bars, fitted_at: int, first: int) -> Stretch:
        if fitted_at != self._fitted_at or len(bars) < self._scored_to:
            oldest = max(0, fitted_at - self.predictor.train_bars)
            self._fit, self._fitted_at = (
                self._learn(bars[:fitted_at], oldest),
                fitted_at,
            )
            self._scores = np.empty(0)
            self._scored_to = max(0, fitted_at - self.settings.threshold_scores)
        if len(bars) > self._scored_to:
            fresh = self._probabilities(bars, self._scored_to)
            self._scores, self._scored_to = np.append(self._scores, fresh), len(bars)
        before, scores = np.split(
            self._scores, [len(self._scores) - (len(bars) - first)]
        )
        return self._stretch(first, scores, before)

    def _learn(self, bars: Bars, first: int) -> Fit | _NoFit:
        """Fit on the bars from position `first`. No later bar is in sight."""
        predictor = self.predictor
        recent = self._recent(bars, first, labelling=True)
        moves, start = recent.moves, recent.before(first)
        labels = Labels(moves, predictor.rules, slice(start, None), recent.divergence)
        table = self._table(bars, recent, start - predictor.horizon)
        predicted = examples(predictor, table, labels, len(moves) - 1)
        outcomes = labels[predictor.target][predicted] == 1
        if can_learn(outcomes):
            seed = self.settings.seed if predictor.seed is None else predictor.seed
            return Fit.of(predictor, table, labels, predicted, seed)
        end, why = bars[-1:].index[0], too_few_to_fit(predictor, outcomes)
        note = f"No trade from the fit at {end:%Y-%m-%d %H:%M}. {why}"
        return _NoFit(float(outcomes.mean()) if len(outcomes) else np.nan, note)

    def _probabilities(self, bars: Bars, first: int) -> np.ndarray:
        recent, lag = (
            self._recent(bars, first, labelling=False),
            self.predictor.horizon - 1,
        )
        table = self._table(bars, recent, recent.before(first) - lag)
        warm = table.warm()
        warm = warm[warm + lag < len(recent.moves)]
        scores = np.full(len(bars) - first, np.nan)
        scores[recent.moves.at[warm + lag] + recent.offset - first] = (
            self._fit.probabilities(table.take(warm))
            if isinstance(self._fit, Fit)
            else self._fit.rate
        )
        return scores

    def _table(self, bars: Bars, recent: _Recent, first: int) -> FeatureTable:
        source = self.features
        return FeatureTable.of(
            source
            if isinstance(source, str)
            else _Shifted(source, bars, recent.offset),
            recent.moves,
            self.predictor.rules,
            horizon=self.predictor.horizon,
            divergence=recent.divergence,
            first=max(first, 0),
        )

    def _recent(self, bars: Bars, first: int, labelling: bool) -> _Recent:
        """Reach back as far as any row or label from position `first` does."""
        rules, extended = self.predictor.rules, self.features == "extended"
        other = self.other if labelling or extended else None
        needed = self.predictor.horizon + max(
            EXTENDED_MEMORY_BARS if extended else LONGEST_BARS,
            rules.n if labelling or extended else 0,
        )
        common_needed = 2 * rules.n + RESIDUAL_MEMORY_BARS + self.predictor.horizon
        # Breaks and inactive bars do not count, so the reach is found by trial.
        reach = needed + needed // 16
        while True:
            offset = max(0, first - reach)
            moves, divergence = Moves.of(bars[offset:], self.settings), None
            enough = moves.before(first - offset) >= needed
            if other is not None:
                span = np.searchsorted(
                    other.time, [bars.time[offset], bars.time[-1] + 1]
                )
                second = Moves.of(other[span[0] : span[1]], self.settings)
                divergence = Divergence.of(moves, second, rules.p, rules.n)
                enough &= (
                    np.searchsorted(divergence.time, bars.time[first]) >= common_needed
                )
            if enough or not offset:
                return _Recent(offset, moves, divergence)
            reach *= 2

    def _stretch(self, first: int, scores: np.ndarray, before: np.ndarray) -> Stretch:
        fit = self._fit
        if isinstance(fit, Fit):
            return stretch_from(
                first, scores, before, native=fit.threshold, features=fit.features
            )
        return stretch_from(first, scores, before, native=1.0, notes=(fit.note,))
