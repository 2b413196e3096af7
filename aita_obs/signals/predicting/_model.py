"""A predictor of the ETP paper's anomalies, as a model that a backtest can trade."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aita_obs.core import Progress, Settings
from aita_obs.market import Bars
from aita_obs.predictors import (
    FALLS,
    Predictor,
    checked_features,
    feature_notes,
    no_second_listing,
)
from aita_obs.signals._features import is_predictor_set
from aita_obs.signals._model import Model, WarmUp, is_table
from aita_obs.signals._scorer import FoldScores, Scorer
from aita_obs.signals.predicting._anomalies import PredictorScorer
from aita_obs.signals.predicting._inputs import (
    THREE_LABELS,
    schedule_notes,
    second_listing,
    source_of,
)


@dataclass(frozen=True, eq=False)
class PredictorModel(Model):
    """A `Predictor`. Its own features and second listing come before the run's.

    Attributes
    ----------
    legs : pair of Bars, optional
        A pair's legs, which are then the two listings that it compares.
    """

    predictor: Predictor
    legs: tuple[Bars, Bars] | None = None

    @property
    def name(self) -> str:
        return self.predictor.name

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        if self.legs:
            leg, second_leg = self.legs
            on_leg = replace(self, legs=None, other=second_leg)
            return _LegScorer(on_leg.scorer(_same_span(leg, bars), settings), leg)
        predictor = self.predictor
        source, notes = source_of(self.features_in_use, bars, settings)
        notes += feature_notes(source, bars.columns)
        other = self.other if predictor.other is None else predictor.other
        notes += predictor.ignored(source == "extended", paired=other is not None)
        second = None
        if predictor.compares_listings and other is not None:
            # A live run starts with a few bars, which the other listing may well lack.
            early = settings.causal and len(bars) < settings.predictor_refit_bars
            second = second_listing(other, bars[:0] if early else bars, settings)
        elif predictor.target == "CV":
            raise no_second_listing()
        elif predictor.target == "ANY":
            notes += (THREE_LABELS,)
        notes += schedule_notes(predictor.train_bars, settings)
        return PredictorScorer(predictor, source, second, settings, notes)

    def with_inputs(self, features: Any, other: Any) -> Self:
        model = self
        suitable = is_table(features) or is_predictor_set(features)
        if suitable and self.predictor.features is None:
            model = replace(model, features=features)
        if other is not None and self.predictor.other is None:
            model = replace(model, other=other)
        return model

    def for_pair(self, first: Bars, second: Bars) -> Self:
        has_other = self.other is not None or self.predictor.other is not None
        if has_other or not self.predictor.compares_listings:
            return self
        return replace(self, legs=(first, second))

    @property
    def supplied(self) -> bool:
        return not (self.verified and self.predictor.classifier.built_in)

    @property
    def predicts_falls(self) -> bool:
        return self.predictor.target in FALLS

    def warm_up(self, settings: Settings) -> WarmUp:
        first_fit = WarmUp(settings.predictor_refit_bars, ("predictor_refit_bars",))
        return max(super().warm_up(settings), first_fit)

    def spell(self, params: dict[str, Any]) -> str | None:
        given = self.predictor.keywords()
        # A recipe holds one set of parameters for each name.
        if given is not None and params.setdefault(self.name, given) == given:
            return self.name
        return None

    @property
    def features_in_use(self) -> Any:
        own = self.predictor.features
        return checked_features(self.features) if own is None else own


class _LegScorer(Scorer):
    """Scores a pair's ratio with what a scorer makes of the pair's first leg."""

    def __init__(self, scorer: Scorer, leg: Bars) -> None:
        self.members, self.notes, self._leg = [scorer], scorer.notes, leg

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        return self.members[0].score(_same_span(self._leg, bars), first, progress)

    def update_legs(self, first: Bars, second: Bars) -> None:
        self._leg = first
        self.update_other(second)


def _same_span(leg: Bars, ratio: Bars) -> Bars:
    """Cut a leg to the ratio's bars. Both have a bar at the same times."""
    start = int(np.searchsorted(leg.time, ratio.time[0]))
    return leg[start : start + len(ratio)]
