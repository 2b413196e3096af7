"""A predictor of the ETP paper's anomalies, as a model that a backtest can trade."""

from dataclasses import dataclass, replace
from typing import Any, Self

from aita_obs.core import Settings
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
from aita_obs.signals._scorer import Scorer
from aita_obs.signals.predicting._anomalies import PredictorScorer
from aita_obs.signals.predicting._inputs import THREE_LABELS, second_listing, source_of


@dataclass(frozen=True, eq=False)
class PredictorModel(Model):
    """A `Predictor`. Its own features and second listing come before the run's."""

    predictor: Predictor

    @property
    def name(self) -> str:
        return self.predictor.name

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        predictor = self.predictor
        source, notes = source_of(self._features, bars, settings)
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

    @property
    def verified(self) -> bool:
        return not is_table(self._features)

    @property
    def supplied(self) -> bool:
        return not (self.verified and self.predictor.classifier.built_in)

    @property
    def predicts_falls(self) -> bool:
        return self.predictor.target in FALLS

    @property
    def optional_settings(self) -> frozenset[str]:
        return frozenset(() if self.verified else {"score_stamps"})

    def warm_up(self, settings: Settings) -> WarmUp:
        first_fit = WarmUp(settings.predictor_refit_bars, "predictor_refit_bars")
        return max(super().warm_up(settings), first_fit)

    def spell(self, params: dict[str, Any]) -> str | None:
        given = self.predictor.keywords()
        # A recipe holds one set of parameters for each name.
        if given is not None and params.setdefault(self.name, given) == given:
            return self.name
        return None

    @property
    def _features(self) -> Any:
        own = self.predictor.features
        return checked_features(self.features) if own is None else own


def schedule_notes(train_bars: int, settings: Settings) -> tuple[str, ...]:
    """Say when a predictor fits, or that its `train_bars` do not apply."""
    if settings.causal:
        return (
            f"A predictor fits at each multiple of {settings.predictor_refit_bars:,} "
            "bars (predictor_refit_bars), and has no score before the first.",
        )
    if train_bars != Predictor.train_bars:
        return ("train_bars has no effect: this protocol fits on the whole sample.",)
    return ()
