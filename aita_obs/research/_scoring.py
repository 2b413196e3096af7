"""Score several models on one window, sharing work, here or on workers."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from aita_obs.core import InputError, Progress, Settings, no_progress
from aita_obs.market import Bars
from aita_obs.research._curves import PackedFlags
from aita_obs.research._models import refuse_unused_settings
from aita_obs.research._scored import Scored
from aita_obs.research._window import Window
from aita_obs.signals import (
    BoundModel,
    DetectorScorer,
    FoldScores,
    Model,
    Scorer,
    ScorerSet,
    flag,
)

_FITS_A_PART_ON_WORKERS = 4
_FITS_A_PART_HERE = 64

Reduce = Callable[[str, list[FoldScores], int, int], Any]
"""Called with a model's name, and its folds from one bar up to another."""


def score_models(
    models: Mapping[str, Model],
    window: Window,
    settings: Settings,
    progress: Progress,
    *,
    reduce: Reduce | None = None,
    **workers: Any,
) -> dict[str, Scored | Exception]:
    """Score what `build_models` returns. A failure stops only its model.

    Parameters
    ----------
    reduce : callable, optional
        What to keep of the scores, as `Scored.reduced`. They are then let go part by
        part: those of thirteen detectors take 330 MB for a year of minutes.
    **workers
        The `jobs` and `scheduler` of `run_parts`.
    """
    refuse_unused_settings(models.values(), settings)
    found: dict[str, Scored | Exception] = {}
    bound: dict[str, BoundModel] = {}
    for name, model in models.items():
        try:
            bound[name] = model.bind(window.bars, settings)
        except InputError as error:
            found[name] = error
    scorers = {name: each.scorer for name, each in bound.items()}
    work = _Work(scorers, window.bars, reduce)
    if any(value is not None for value in workers.values()):
        from aita_obs.research.parallel import run_parts

        parts = _parts(scorers, window, settings, _FITS_A_PART_ON_WORKERS)
        done = run_parts(
            _on_worker, work, parts, progress=progress, task="Scoring", **workers
        )
    else:
        parts = _parts(scorers, window, settings, _FITS_A_PART_HERE)
        done = _here(work, parts, window, progress)
    for name, each in bound.items():
        pieces = [part.pop(name) for part in done if name in part]
        found[name] = _joined(replace(each, name=name), window, pieces)
    return {name: found[name] for name in models}


def flags_under(own: Mapping[str, Settings]) -> Reduce:
    """Keep only each model's flags at its own threshold, which `trade` can take."""
    return partial(_packed_flags, own)


def _packed_flags(
    own: Mapping[str, Settings],
    name: str,
    folds: list[FoldScores],
    first: int,
    last: int,
) -> PackedFlags:
    return PackedFlags(flag(folds, first, last, own[name]))


class _Part(NamedTuple):
    """Models to take from bar `first` up to `last`."""

    names: list[str]
    first: int
    last: int


class _Piece(NamedTuple):
    """What one model made of one part."""

    folds: list[FoldScores]
    reduced: list[Any]


_Pieces = dict[str, _Piece | Exception]


@dataclass(frozen=True)
class _Work:
    scorers: Mapping[str, Scorer]
    bars: Bars
    reduce: Reduce | None

    def do(self, part: _Part, progress: Progress) -> _Pieces:
        scorers = ScorerSet([self.scorers[name] for name in part.names])
        scored = scorers.score(self.bars[: part.last], part.first, progress)
        return {
            name: self._kept(name, found, part)
            for name, found in zip(part.names, scored, strict=True)
        }

    def _kept(
        self, name: str, folds: list[FoldScores] | Exception, part: _Part
    ) -> _Piece | Exception:
        if isinstance(folds, InputError):
            # Its frames hold the training rows, and its message says all.
            return folds.with_traceback(None)
        if isinstance(folds, Exception):
            return folds
        if self.reduce is None:
            return _Piece(folds, [])
        try:
            reduced = self.reduce(name, folds, part.first, part.last)
        except InputError as error:
            return error
        return _Piece([fold.without_scores() for fold in folds], [reduced])


def _parts(
    scorers: Mapping[str, Scorer], window: Window, settings: Settings, fits: int
) -> list[_Part]:
    """Split detectors by time, as they share each fit's work, and others by model."""
    first, last = window.first, len(window.bars)
    step = fits * settings.refit_bars if settings.causal else last
    edges = [first, *range(first // step * step + step, last, step), last]
    together = [
        n for n, scorer in scorers.items() if isinstance(scorer, DetectorScorer)
    ]
    alone = [_Part([name], first, last) for name in scorers if name not in together]
    return alone + [_Part(together, *span) for span in pairwise(edges) if together]


def _here(
    work: _Work, parts: list[_Part], window: Window, progress: Progress
) -> list[_Pieces]:
    done: list[_Pieces] = []
    failed: set[str] = set()
    # The latest fits are the largest, so one that is too large is refused at once.
    for names, first, last in reversed(parts):

        def of_all(task: str, steps: int, _: int, later: int = last) -> None:
            progress(task, len(window.bars) - later + steps, len(window))

        part = _Part([name for name in names if name not in failed], first, last)
        pieces = work.do(part, progress if last - first == len(window) else of_all)
        failed |= {name for name in pieces if isinstance(pieces[name], Exception)}
        done.append(pieces)
    return done[::-1]


def _on_worker(work: _Work, part: _Part) -> _Pieces:
    # A scorer remembers its last fit, and a worker's threads share what it was sent.
    fresh = deepcopy({name: work.scorers[name] for name in part.names})
    return replace(work, scorers=fresh).do(part, no_progress)


def _joined(
    model: BoundModel, window: Window, pieces: Sequence[_Piece | Exception]
) -> Scored | Exception:
    folds, reduced = [], []
    for piece in pieces:
        if isinstance(piece, Exception):
            return piece
        folds += piece.folds
        reduced += piece.reduced
    return Scored(model, window, folds, reduced)
