"""A model's scores on a window, ready to be traded under any trading settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aita_obs.core import Progress, Settings, TooLittleData
from aita_obs.research._models import Model
from aita_obs.research._window import Window
from aita_obs.signals import Flags, Stretch, flag


@dataclass(frozen=True)
class Scored:
    """The stretches that `model` gave for the traded bars of `window`.

    Where `score_models` was told to reduce them, they hold no scores, and `reduced` has
    what was kept of each part, oldest first.
    """

    model: Model
    window: Window
    stretches: list[Stretch]
    reduced: Sequence[Any] = ()

    @classmethod
    def of(cls, model: Model, window: Window, progress: Progress) -> "Scored":
        return cls(
            model, window, model.scorer.score(window.bars, window.first, progress)
        )

    @property
    def features(self) -> list[str]:
        """Every feature that some fit used."""
        return list(dict.fromkeys(n for part in self.stretches for n in part.features))

    @property
    def notes(self) -> list[str]:
        later = (note for stretch in self.stretches for note in stretch.notes)
        return list(dict.fromkeys([*self.model.notes, *later]))

    def flags(self, settings: Settings) -> Flags:
        """Set the threshold or, after `flags_under`, return the one that was set."""
        if parts := [vars(part.whole()).values() for part in self.reduced]:
            return Flags(*map(np.concatenate, zip(*parts, strict=True)))
        return flag(self.stretches, self.window.first, len(self.window.bars), settings)

    def first_fill(self, level: np.ndarray, settings: Settings, ready: int = 0) -> int:
        """Return the first traded bar on which an order could fill.

        Parameters
        ----------
        level : array of shape (n_traded_bars,)
            The threshold; NaN while the model warms up.
        ready : int
            No signal is taken before this traded bar.
        """
        known = ~np.isnan(level[ready:])
        if known.any() and len(level) > 1:
            if not settings.causal:
                return 0
            bar = ready + int(known.argmax()) + 1 + settings.delay_bars
            if bar < len(level):
                return bar
        if self.stretches and all(stretch.failure for stretch in self.stretches):
            raise TooLittleData(
                f"{self.stretches[-1].failure} Every fit failed, so no bar has a score."
            )
        if settings.causal and self.window.first and known[:1].any():
            cause = (
                f"Only {len(level):,} lie between start and end, and a signal needs "
                f"{1 + settings.delay_bars:,} more to fill in. Widen that range."
            )
        elif settings.causal:
            cause = (
                f"It first needs a fit, if it has one, and {settings.min_scores:,} "
                f"earlier scores, then {1 + settings.delay_bars:,} more to fill in. "
                "Give more bars, or lower min_scores (--min-scores) and first_fit_bars "
                "(--first-fit-bars; for a predictor, --predictor-refit-bars)."
            )
        else:
            cause = "It needs a scored bar and the one after it. Give more bars."
        raise TooLittleData(
            " ".join(
                [
                    f"Too few bars for {self.model.name} to trade: the data has "
                    f"{len(self.window.bars):,}. {cause}",
                    *self.notes[-1:],
                ]
            )
        )
