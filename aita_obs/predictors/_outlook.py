"""The fitted step of the extended features: how large a move to expect.

One bar in a hundred is an anomaly, but every bar has a size. So the many clues are
weighed by regressions on sizes, and the classifier gets a few strong features: each
expected size, set against the threshold of the label itself.
"""

from dataclasses import dataclass

import numpy as np

from aita_obs.features import bar_extremes, matches
from aita_obs.predictors._labels import Labels

# The clues share a scale, so one ridge penalty is one prior: a weight of about 0.2.
_PENALTY = 100.0
_STEPS = 8
# A square over this many times its expectation counts as no more: one crash must not
# set the weights.
_CAP = 8.0
_CONTEXT = ("range_0", "range_128", "momentum_5", "momentum_60", "volume_2")
# A log size this far below its threshold stands for "cannot happen".
_OUT_OF_REACH = -3.0


@dataclass(frozen=True)
class _Regression:
    """A gamma regression, with a log link, of squared sizes on the clues."""

    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def of(cls, clues: np.ndarray, sizes: np.ndarray) -> "_Regression":
        """Fit each column of `sizes`, which are in units of the recent range."""
        if not len(clues):
            return cls(
                np.zeros((sizes.shape[1], clues.shape[1])), np.zeros(sizes.shape[1])
            )
        centre = clues.mean(axis=0)
        clues, squares = clues - centre, sizes * sizes
        # With this link, Fisher scoring has the same matrix at every step.
        inverse = np.linalg.inv(clues.T @ clues + _PENALTY * np.eye(len(centre)))
        weights = np.zeros((len(centre), sizes.shape[1]))
        intercepts = np.log(np.minimum(squares, _CAP).mean(axis=0) + 1e-12)
        for _ in range(_STEPS):
            expected = np.exp(np.clip(intercepts + clues @ weights, -50, 50))
            errors = np.minimum(squares / expected, _CAP) - 1
            intercepts += 0.8 * errors.mean(axis=0)
            weights += 0.8 * inverse @ (clues.T @ errors - _PENALTY * weights)
        return cls(weights.T / 2, (intercepts - centre @ weights) / 2)

    def log_sizes(self, clues: np.ndarray) -> np.ndarray:
        # A matrix product rounds one row differently from the same row in a batch.
        sums = [(clues * weights).sum(axis=1) for weights in self.weights]
        return np.asarray(np.column_stack(sums) + self.intercepts)


@dataclass(frozen=True)
class Outlook:
    """Turns rows of extended clues into the features for one target."""

    names: tuple[str, ...]
    target: str
    horizon: int
    own: _Regression
    residual: _Regression | None

    @classmethod
    def of(
        cls,
        names: tuple[str, ...],
        rows: np.ndarray,
        labels: Labels,
        predicted: np.ndarray,
        target: str,
        horizon: int,
    ) -> "Outlook":
        """Learn from `rows` the sizes of the moves `predicted`."""
        moves, clues = labels.moves, rows.astype(np.float64)
        unit = np.exp(clues[:, [names.index("range_level")]])
        returns = moves.returns[predicted]
        dip = np.log(moves.previous_close / bar_extremes(moves)[1])[predicted]
        sizes = np.column_stack([np.abs(returns), dip, np.maximum(-returns, 0)])
        residual = None
        if "residual_threshold" in names and (pair := labels.divergence) is not None:
            ours, common = matches(moves.time[predicted], pair.time)
            known = ~np.isnan(pair.level[common])
            ours, residuals = ours[known], pair.residuals[common[known], None]
            recent = unit[ours] * np.exp(clues[ours][:, [names.index("residual_8")]])
            residual = _Regression.of(clues[ours], residuals / recent)
        return cls(
            names, target, horizon, _Regression.of(clues, sizes / unit), residual
        )

    def features(self, rows: np.ndarray) -> np.ndarray:
        clues = rows.astype(np.float64)

        def clue(name: str) -> np.ndarray:
            return clues[:, [self.names.index(name)]]

        expected, rising = self.own.log_sizes(clues), clue("momentum_is_up")
        reach = expected - clue("threshold")
        # Only one bar ahead is the momentum that MR asks for known in full.
        reversal = np.where((rising > 0) | (self.horizon > 1), reach, _OUT_OF_REACH)
        # POT's threshold is one number for the whole fit, so it needs no subtracting.
        absolute = expected + clue("range_level")
        parts = {
            "POT": [absolute],
            "CV": [reach[:, :1]],
            "NR": [reach],
            "MR": [reversal, rising],
            "ANY": [absolute, reach, rising],
        }[self.target]
        if self.residual is not None:
            stray = self.residual.log_sizes(clues) + clue("residual_8")
            # Until CV has a threshold, no bar can pass it.
            limit = np.where(
                clue("has_residuals") > 0,
                clue("residual_threshold"),
                stray - _OUT_OF_REACH,
            )
            stray -= limit
            either = np.logaddexp(3 * stray, 3 * reach[:, :1]) / 3
            parts += [stray, either, clue("residual_8") - limit]
        return np.hstack(
            parts + [clue(name) for name in _CONTEXT if name in self.names]
        )
