"""Several models' scores, combined through their ranks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aita_obs.core import Progress, Settings
from aita_obs.detectors import DETECTORS
from aita_obs.features import share_below, trailing_sum
from aita_obs.market import Bars
from aita_obs.signals._direction import sides
from aita_obs.signals._model import Model, WarmUp
from aita_obs.signals._scorer import FoldScores, Scorer
from aita_obs.signals._together import ScorerSet

ENSEMBLE_RULES = ("mean", "vote", "weighted")
# The settings that say what a member's signals would have earned.
_WEIGHT_SETTINGS = (
    "percentile",
    "direction",
    "momentum_bars",
    "hold_bars",
    "delay_bars",
)
# Under `threshold="native"`, a vote needs most members to rank a bar above this.
_VOTE_RANK = 0.95
# Weighing takes several numbers for each member and bar.
_BARS_AT_ONCE = 2**16

SignalReturns = Callable[[Bars, np.ndarray, Settings], np.ndarray]
"""Gives each signal's gross return on the bar when it is known, and NaN elsewhere."""


@dataclass(frozen=True, eq=False)
class Ensemble(Model):
    """Models to combine, by name, and the rule that combines them.

    `signal_returns` is handed in, since only the engine may say what a trade earns.
    """

    members: Mapping[str, Model]
    rule: str
    signal_returns: SignalReturns

    @property
    def name(self) -> str:
        whole = list(self.members) == list(DETECTORS)
        return f"{self.rule}:{'all' if whole else '+'.join(self.members)}"

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        plain = _for_members(settings)
        members = [member.scorer(bars, plain) for member in self.members.values()]
        return EnsembleScorer(members, self.rule, self.signal_returns, settings)

    def with_inputs(self, features: Any, other: Any) -> Self:
        changed = self._with_each(lambda member: member.with_inputs(features, other))
        for member in changed.members.values():
            if member.features is not None:
                changed = replace(changed, features=member.features)
            if member.other is not None:
                changed = replace(changed, other=member.other)
        return changed

    def for_instrument(self, name: str) -> Self:
        return self._with_each(lambda member: member.for_instrument(name))

    def for_pair(self, first: Bars, second: Bars) -> Self:
        return self._with_each(lambda member: member.for_pair(first, second))

    @property
    def verified(self) -> bool:
        return all(member.verified for member in self.members.values())

    @property
    def supplied(self) -> bool:
        return any(member.supplied for member in self.members.values())

    @property
    def optional_settings(self) -> frozenset[str]:
        return frozenset().union(*(m.optional_settings for m in self.members.values()))

    @property
    def scoring_settings(self) -> tuple[str, ...]:
        nested = any(member.scoring_settings for member in self.members.values())
        return _WEIGHT_SETTINGS if nested or self.rule == "weighted" else ()

    def warm_up(self, settings: Settings) -> WarmUp:
        # A member ranks a bar once it could have set a threshold for it.
        plain = _for_members(settings)
        bars, causes = max(member.warm_up(plain) for member in self.members.values())
        return WarmUp(
            bars + settings.scores_before_threshold,
            tuple(dict.fromkeys(["min_scores", *causes])),
        )

    def spell(self, params: dict[str, Any]) -> str | None:
        names = [
            name
            for member in self.members.values()
            if not isinstance(member, Ensemble) and (name := member.spell(params))
        ]
        whole = len(names) == len(self.members)
        return f"{self.rule}:{'+'.join(names)}" if whole else None

    def _with_each(self, change: Callable[[Model], Model]) -> Self:
        members = {name: change(member) for name, member in self.members.items()}
        return replace(self, members=members)


def _for_members(settings: Settings) -> Settings:
    """Only the members' scores count, so they need no outlier rule of their own."""
    return settings.updated(threshold="percentile")


class EnsembleScorer(Scorer):
    """Scores each bar from its rank among each member's earlier scores.

    `mean` averages the ranks. `vote` takes the highest rank that most members reach.
    `weighted` averages them by each member's earlier gross return per signal, where
    that is positive. A bar that any member cannot rank has no score.
    """

    def __init__(
        self,
        members: Sequence[Scorer],
        rule: str,
        signal_returns: SignalReturns,
        settings: Settings,
    ) -> None:
        self.members, self.rule, self.settings = members, rule, settings
        self._signal_returns = signal_returns
        self.notes = tuple(note for member in members for note in member.notes)
        self._together = ScorerSet(members)
        self._verified = True
        # These are the ranks and the scores of the bars just before `_scored_to`.
        self._ranks, self._scores = np.empty((len(members), 0)), np.empty(0)
        self._oldest = self._scored_to = 0
        self._facts: dict[str, tuple[str, ...]] = {"features": (), "notes": ()}
        # Each member has the reason why its latest fit failed, or "" once any worked.
        self._failures: dict[int, str] = {}

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        window, step = self.settings.threshold_scores, self.settings.refit_bars
        if not self.settings.causal:
            step = len(bars)
        # Folds start on a fixed grid, each from one window before its grid point,
        # so that a threshold does not depend on where a call begins.
        oldest = max(0, first // step * step - window - self._weight_bars)
        if not self._oldest <= oldest <= self._scored_to <= len(bars):
            self._oldest = self._scored_to = oldest
        kept = slice(oldest - self._oldest, self._scored_to - self._oldest)
        self._ranks, self._scores = self._ranks[:, kept], self._scores[kept]
        self._oldest = oldest
        if self._scored_to < len(bars):
            self._extend(bars, progress)

        facts: dict[str, Any] = {
            "native": _VOTE_RANK if self.rule == "vote" else np.nan,
            "failure": next(filter(None, self._failures.values()), ""),
            "verified": self._verified,
            **self._facts,
        }
        folds = []
        for grid in range(first // step * step, len(bars), step):
            start = max(first, grid)
            before = self._scores[max(0, grid - window) - oldest : start - oldest]
            scores = self._scores[start - oldest : grid + step - oldest]
            folds.append(FoldScores.of(start, scores, before, **facts))
        return folds

    @property
    def _weight_bars(self) -> int:
        """How far back the weights look."""
        settings = self.settings
        lag = 1 + settings.delay_bars + settings.hold_bars
        return settings.threshold_scores + lag if self.rule == "weighted" else 0

    def _extend(self, bars: Bars, progress: Progress) -> None:
        first = self._scored_to
        self._ranks = np.hstack([self._ranks, self._new_ranks(bars, progress)])
        parts = [self._scores]
        for start in range(first, len(bars), _BARS_AT_ONCE):
            last = min(start + _BARS_AT_ONCE, len(bars))
            ranks = self._ranks[:, : last - self._oldest]
            parts.append(self._combine(ranks, bars[:last], last - start))
        self._scores, self._scored_to = np.concatenate(parts), len(bars)

    def _new_ranks(self, bars: Bars, progress: Progress) -> np.ndarray:
        first = self._scored_to
        scored = self._together.score(bars, first, progress)
        ranks = np.full((len(self.members), len(bars) - first), np.nan)
        for member, (row, found) in enumerate(zip(ranks, scored, strict=True)):
            if isinstance(found, Exception):
                raise found
            for fold in found:
                place = fold.first - first
                row[place : place + len(fold.scores)] = self._rank(fold)
                self._verified &= fold.verified
                if self._failures.get(member) != "":
                    self._failures[member] = fold.failure
                for name, known in self._facts.items():
                    added = getattr(fold, name)
                    self._facts[name] = tuple(dict.fromkeys(known + added))
        return ranks

    def _rank(self, fold: FoldScores) -> np.ndarray:
        ranks, known = fold.scores.copy(), ~np.isnan(fold.scores)
        scores, window = ranks[known], self.settings.threshold_scores
        if self.settings.causal:
            ranks[known] = share_below(
                fold.earlier, scores, window, self.settings.min_scores
            )
        else:
            ranks[known] = np.searchsorted(np.sort(scores), scores) / len(scores)
        return ranks

    def _combine(self, history: np.ndarray, bars: Bars, count: int) -> np.ndarray:
        """Score the last `count` bars, given the ranks up to the last."""
        ranks = history[:, -count:]
        if self.rule == "vote":
            majority = np.sort(ranks, axis=0)[(len(ranks) - 1) // 2]
            return np.where(np.isnan(ranks).any(axis=0), np.nan, majority)
        weights = np.ones_like(ranks)
        if self.rule == "weighted":
            earned = np.maximum(self._earnings(history, bars, count), 0)
            weights = np.where(earned.any(axis=0), earned, weights)
        # Python's sum adds members in one order, however many bars there are.
        return np.asarray(sum(weights * ranks) / sum(weights))

    def _earnings(self, history: np.ndarray, bars: Bars, count: int) -> np.ndarray:
        """Return each member's mean return per finished signal, on the last bars."""
        settings, window = self.settings, self.settings.threshold_scores
        ranks = history[:, -(count + self._weight_bars) :]
        first, lag = len(bars) - ranks.shape[1], self._weight_bars - window
        flagged = (ranks > settings.percentile / 100).T
        # Ranks are never negative, so under `direction="sign"` every signal is long.
        side = sides(bars, first, settings, np.ones(len(flagged)))
        earned = self._signal_returns(
            bars[first:], side * flagged.any(axis=1), settings
        )
        finished = np.zeros_like(flagged)
        finished[lag:] = flagged[:-lag] & ~np.isnan(earned[lag:, None])
        total = trailing_sum(np.where(finished, earned[:, None], 0.0), window)
        made = trailing_sum(finished.astype(np.float64), window)
        return np.asarray(total / np.maximum(made, 1))[-count:].T
