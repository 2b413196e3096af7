"""A strategy's own positions, and anomalies as a reason to stand aside."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aita_obs.core import InputError, Progress, Settings, no_progress
from aita_obs.market import Bars, Growing
from aita_obs.signals._model import BoundModel, Model, WarmUp
from aita_obs.signals._scorer import FoldScores, Scorer, join_scores

_OF_SIGNALS = ("size", "hold_bars", "exit", "momentum_bars")
_OF_FLAGS = ("direction", "percentile", "threshold")


@dataclass(frozen=True, eq=False)
class Positions(Model):
    """The signed share of equity wanted at each close. `positions` makes one.

    Its scores and flags are those of the `veto`. Without one, nothing is flagged.
    """

    weights: Model
    veto: Model | None = None

    supplied = True

    @property
    def name(self) -> str:
        name = self.weights.name
        return f"{name} (veto: {self.veto.name})" if self.veto else name

    def scorer(self, bars: Bars, settings: Settings) -> "PositionsScorer":
        veto = self.veto.scorer(bars, settings) if self.veto else None
        return PositionsScorer(self.weights.scorer(bars, settings), veto)

    def bind(self, bars: Bars, settings: Settings) -> BoundModel:
        if not settings.causal:
            raise InputError(
                f"Positions are traded at the next open, which protocol="
                f"{settings.protocol!r} does not do. Leave protocol out."
            )
        bound = super().bind(bars, settings)
        assert isinstance(bound.scorer, PositionsScorer)
        # The weights are read here, since only the veto's scoring may go to a worker.
        found = bound.scorer.read_weights(bars)
        return replace(
            bound,
            verified=bound.verified and all(fold.verified for fold in found),
            notes=(
                *bound.notes,
                *(note for fold in found for note in fold.notes),
                *self._notes_on_unused(settings),
            ),
        )

    def _notes_on_unused(self, settings: Settings) -> list[str]:
        unused = _OF_SIGNALS if self.veto else (*_OF_SIGNALS, *_OF_FLAGS)
        given = settings.given(unused)
        note = "No effect on positions, which set their own trades"
        return [f"{note}: {', '.join(given)}."] if given else []

    def with_inputs(self, features: Any, other: Any) -> Self:
        if self.veto is None:
            return self
        veto = self.veto.with_inputs(features, other)
        return replace(self, veto=veto, features=veto.features, other=veto.other)

    def for_instrument(self, name: str) -> Self:
        veto = self.veto and self.veto.for_instrument(name)
        return replace(self, weights=self.weights.for_instrument(name), veto=veto)

    def for_pair(self, first: Bars, second: Bars) -> Self:
        return replace(self, veto=self.veto and self.veto.for_pair(first, second))

    @property
    def verified(self) -> bool:
        return self.weights.verified and (self.veto is None or self.veto.verified)

    @property
    def has_veto(self) -> bool:
        return self.veto is not None

    @property
    def optional_settings(self) -> frozenset[str]:
        own = self.weights.optional_settings
        return own | self.veto.optional_settings | {"veto_bars"} if self.veto else own

    @property
    def scoring_settings(self) -> tuple[str, ...]:
        return self.veto.scoring_settings if self.veto else ()

    def warm_up(self, settings: Settings) -> WarmUp:
        return self.veto.warm_up(settings) if self.veto else WarmUp(0, ())


class PositionsScorer(Scorer):
    """Serves the weights, and the scores of the veto."""

    def __init__(self, weights: Scorer, veto: Scorer | None) -> None:
        self._source, self._veto = weights, veto
        self.members = [veto] if veto else []
        self._carried = Growing(np.float64)
        self.notes = weights.notes + (veto.notes if veto else ())
        self.features = veto.features if veto else None

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        return self._veto.score(bars, first, progress) if self._veto else []

    def weights(self, bars: Bars, first: int) -> np.ndarray:
        """Return the weights without the veto: carried forward, and 0 at the start."""
        if len(self._carried) < len(bars):
            self.read_weights(bars)
        return self._carried.values[first : len(bars)]

    def read_weights(self, bars: Bars) -> list[FoldScores]:
        """Add the weights of the bars that are new, and return them as they came."""
        first = len(self._carried)
        folds = self._source.score(bars, first, no_progress)
        last = self._carried.values[-1] if first else 0.0
        wanted = np.append(last, join_scores(folds, first, len(bars)))
        latest_known = np.where(np.isnan(wanted), 0, np.arange(len(wanted)))
        self._carried.extend(wanted[np.maximum.accumulate(latest_known)][1:])
        return folds


def vetoed(weights: np.ndarray, flagged: np.ndarray, veto_bars: int) -> np.ndarray:
    """Return `weights`, with 0 at each flagged close and the `veto_bars` - 1 after."""
    bar = np.arange(len(weights))
    last_flag = np.maximum.accumulate(np.where(flagged, bar, -veto_bars))
    return np.where(bar - last_flag < veto_bars, 0.0, weights)
