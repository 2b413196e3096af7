"""A model's scores on a window, ready to be traded under any trading settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aita_obs.core import Progress, Settings, TooLittleData
from aita_obs.research._window import Window
from aita_obs.signals import BoundModel, Flags, FoldScores, flag


@dataclass(frozen=True)
class Scored:
    """The folds of scores that `model` gave for the traded bars of `window`.

    Where `score_models` was told to reduce them, they hold no scores, and `reduced` has
    what was kept of each part, oldest first.
    """

    model: BoundModel
    window: Window
    folds: list[FoldScores]
    reduced: Sequence[Any] = ()

    def __post_init__(self) -> None:
        # Only running a function shows whether cutting the bars short can verify it.
        if not all(fold.verified for fold in self.folds):
            object.__setattr__(self, "model", replace(self.model, verified=False))

    @classmethod
    def of(cls, model: BoundModel, window: Window, progress: Progress) -> "Scored":
        folds = model.scorer.score(window.bars, window.first, progress)
        return cls(model, window, folds)

    @property
    def features(self) -> list[str]:
        """Every feature that some fit used."""
        return list(dict.fromkeys(n for fold in self.folds for n in fold.features))

    @property
    def notes(self) -> list[str]:
        later = (note for fold in self.folds for note in fold.notes)
        return list(dict.fromkeys([*self.model.notes, *later]))

    @property
    def weights(self) -> np.ndarray | None:
        """For `positions`, the share wanted at each traded close, before any veto."""
        return self.model.scorer.weights(self.window.bars, self.window.first)

    def flags(self, settings: Settings) -> Flags:
        """Set the threshold or, after `flags_under`, return the one that was set."""
        if self.reduced:
            return Flags.joined([part.whole() for part in self.reduced])
        return flag(self.folds, self.window.first, len(self.window.bars), settings)

    def first_fill(
        self, has_threshold: np.ndarray, settings: Settings, ready: int = 0
    ) -> int:
        """Return the first traded bar on which an order could fill.

        Parameters
        ----------
        has_threshold : bool array of shape (n_traded_bars,)
            False while the model warms up.
        ready : int
            No signal is taken before this traded bar.
        """
        known = has_threshold[ready:]
        # Positions do not wait for their veto, but one that never warms up is an error.
        if self.weights is not None and (known.any() or not self.model.has_veto):
            known = np.ones_like(known)
        if known.any() and len(has_threshold) > 1:
            if not settings.causal:
                return 0
            bar = ready + int(known.argmax()) + 1 + settings.delay_bars
            if bar < len(has_threshold):
                return bar
        if self.folds and all(fold.failure for fold in self.folds):
            raise TooLittleData(
                f"{self.folds[-1].failure} Every fit failed, so no bar has a score."
            )
        first_known = ready + int(known.argmax()) if known.any() else None
        sentences = [
            f"Too few bars for {self.model.name} to trade: the data has "
            f"{len(self.window.bars):,}.",
            self._shortage(first_known, settings),
            *self.notes[-1:],
        ]
        raise TooLittleData(" ".join(sentences))

    def _shortage(self, first_known: int | None, settings: Settings) -> str:
        """Say how many bars are needed, given the first traded one with a threshold."""
        if not settings.causal:
            return "It needs at least 2: a scored bar and the next. Give more bars."
        n_bars, to_fill = len(self.window.bars), 1 + settings.delay_bars
        if self.window.first and first_known == 0:
            return (
                f"Only {len(self.window):,} lie between start and end, and a signal "
                f"needs {to_fill:,} more to fill in. Widen that range."
            )
        warm_up, causes = self.model.warm_up or (settings.min_scores, ("min_scores",))
        if first_known is not None:
            warm_up = self.window.first + first_known
        elif (waited := n_bars + self._scores_lacking(settings)) > max(warm_up, n_bars):
            # Some bars had no score, so the threshold waits for that many more.
            warm_up, causes = waited, ("min_scores",)
        else:
            warm_up = max(warm_up, n_bars)
        needs = f"It needs at least {warm_up + 1 + to_fill:,}: "
        fill = f"one to signal on, and {to_fill:,} to fill in"
        if not warm_up or not causes:
            return f"{needs}{fill}. Give more bars."
        values = " and ".join(f"{name}={getattr(settings, name):,}" for name in causes)
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in causes)
        return (
            f"{needs}{warm_up:,} to warm up with {values}, {fill}. Give more bars, or "
            f"lower {' and '.join(causes)} ({flags})."
        )

    def _scores_lacking(self, settings: Settings) -> int:
        """Count the scores that the first threshold still waits for; 0 if unknown."""
        if not self.folds or self.reduced:
            return 0
        latest = self.folds[-1]
        have = len(latest.earlier) + np.count_nonzero(np.isfinite(latest.scores))
        return max(settings.scores_before_threshold - int(have), 0)
