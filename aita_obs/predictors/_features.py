"""The rows that a classifier is given."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aita_obs.features import (
    Divergence,
    Features,
    Moves,
    extended_features,
    lacking_paper_features,
    paper_features,
)
from aita_obs.predictors._labels import LabelRules

FEATURE_SETS = ("paper", "extended")
MODES = ("cumulative", "session")


@dataclass(frozen=True)
class FeatureTable:
    """A row for each move from `first`, known at its close. All NaN while warming up.

    Attributes
    ----------
    rows : array of shape (n_moves - first, n_features)
        Each column is contiguous.
    kind : {"paper", "extended", "supplied"}
    session : bool
        Whether windows keep to the bar's own session.
    """

    names: tuple[str, ...]
    rows: np.ndarray
    first: int
    kind: str
    session: bool = False

    @classmethod
    def of(
        cls,
        source: str | Features,
        moves: Moves,
        rules: LabelRules,
        *,
        horizon: int = 1,
        divergence: Divergence | None = None,
        session: bool = False,
        first: int = 0,
    ) -> "FeatureTable":
        """Compute the named set, or read the user's own, for the moves from `first`."""
        if not isinstance(source, str):
            start = moves.at[first] if first < len(moves) else len(moves.bars)
            every = source.rows(moves.bars, start, len(moves.bars))
            rows = np.asfortranarray(every[moves.at[first:] - start])
            rows[np.isnan(rows).any(axis=1)] = np.nan
            return cls(source.names, rows, first, "supplied")
        if source == "paper":
            return cls(*paper_features(moves, session, first), first, source, session)
        names, rows = extended_features(
            moves,
            p=rules.p,
            n=rules.n,
            horizon=horizon,
            divergence=divergence,
            session=session,
            first=first,
        )
        return cls(names, rows, first, source, session)

    def ready(self, moves: Moves, lag: int, first: int, last: int) -> np.ndarray:
        """Return the moves from `first` up to `last` with a row `lag` moves before."""
        low, high = np.searchsorted(self._warm, [first - lag, last - lag])
        ready = self._warm[low:high] + lag
        if self.session:
            ready = ready[moves.session[ready] == moves.session[ready - lag]]
        return np.asarray(ready)

    def take(self, moves: np.ndarray) -> np.ndarray:
        """Return a copy of the rows of these moves, each column contiguous."""
        at = moves - self.first
        if len(at) and (np.diff(at) == 1).all():
            return self.rows[at[0] : at[-1] + 1].copy("F")
        return np.asarray(self.rows.T.take(at, axis=1).T)

    @cached_property
    def _warm(self) -> np.ndarray:
        return self.first + np.flatnonzero(~np.isnan(self.rows[:, :1]).all(axis=1))


def feature_notes(source: str | Features, present: Iterable[str]) -> tuple[str, ...]:
    """Say which of the paper's features the bars' columns cannot give."""
    lacking = lacking_paper_features(present) if source == "paper" else {}
    if not lacking:
        return ()
    columns = dict.fromkeys(column for needs in lacking.values() for column in needs)
    return (
        f"{34 - len(lacking)} of the paper's 34 features were used. Without "
        f"{', '.join(columns)}, these were left out: {', '.join(lacking)}.",
    )
