"""A model's scores on a window, ready to be traded under any trading settings."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from aita_obs.core import InputError, Progress, Settings, TooLittleData, no_progress
from aita_obs.market import Bars
from aita_obs.research._models import Model, bind, refuse_unused
from aita_obs.research._window import Window
from aita_obs.signals import DetectorScorer, Flags, Scorer, Stretch, flag, score_each

_FITS_A_PART = 4


@dataclass(frozen=True)
class Scored:
    """The stretches that `model` gave for the traded bars of `window`."""

    model: Model
    window: Window
    stretches: list[Stretch]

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
                "Give more bars, or lower min_scores and first_fit_bars (for a "
                "predictor, predictor_refit_bars)."
            )
        else:
            cause = "It needs a scored bar and the one after it. Give more bars."
        raise TooLittleData(
            " ".join(
                [
                    f"Too few bars: {self.model.name} cannot trade in "
                    f"{len(self.window.bars):,}. {cause}",
                    *self.notes[-1:],
                ]
            )
        )


def score_models(
    models: Mapping[str, Any],
    features: Any,
    window: Window,
    settings: Settings,
    progress: Progress,
    other: Any = None,
    **workers: Any,
) -> dict[str, Scored | Exception]:
    """Score what `named_models` returns, sharing work. A failure stops only its model.

    `workers` are the `jobs` and `scheduler` of `run_parts`.
    """
    refuse_unused(models.values(), features, settings, other)
    results: dict[str, Scored | Exception] = {}
    bound: dict[str, Model] = {}
    for name, model in models.items():
        try:
            bound[name] = replace(
                bind(model, features, window.bars, settings, other), name=name
            )
        except InputError as error:
            results[name] = error
    scorers = [model.scorer for model in bound.values()]
    if any(value is not None for value in workers.values()):
        found = _on_workers(scorers, window, settings, progress, workers)
    else:
        found = score_each(scorers, window.bars, window.first, progress)
    for model, stretches in zip(bound.values(), found, strict=True):
        results[model.name] = (
            stretches
            if isinstance(stretches, Exception)
            else Scored(model, window, stretches)
        )
    return {name: results[name] for name in models}


def _on_workers(
    scorers: list[Scorer],
    window: Window,
    settings: Settings,
    progress: Progress,
    workers: Mapping[str, Any],
) -> list[list[Stretch] | Exception]:
    from aita_obs.research.parallel import run_parts

    # Detectors share the work of each fit, so they stay together and split by time.
    together = [
        n for n, scorer in enumerate(scorers) if isinstance(scorer, DetectorScorer)
    ]
    first, last = window.first, len(window.bars)
    step = _FITS_A_PART * settings.refit_bars if settings.causal else last
    edges = [first, *range(first // step * step + step, last, step), last]
    parts = [([n], first, last) for n in range(len(scorers)) if n not in together]
    parts += [(together, *span) for span in pairwise(edges) if together]
    done = run_parts(
        _score_part,
        (scorers, window.bars),
        parts,
        progress=progress,
        task="Scoring",
        **workers,
    )
    found: list[list[Stretch] | Exception] = [[] for _ in scorers]
    for (places, _, _), pieces in zip(parts, done, strict=True):
        for place, piece in zip(places, pieces, strict=True):
            if isinstance(so_far := found[place], list):
                found[place] = piece if isinstance(piece, Exception) else so_far + piece
    return found


def _score_part(
    shared: tuple[list[Scorer], Bars], part: tuple[list[int], int, int]
) -> list[list[Stretch] | Exception]:
    (scorers, bars), (places, first, last) = shared, part
    # A scorer remembers its last fit, and a worker's threads share what it was sent.
    fresh = deepcopy([scorers[place] for place in places])
    return score_each(fresh, bars[:last], first, no_progress)
