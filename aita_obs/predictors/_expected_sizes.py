"""The fitted step of the extended features: how large a move to expect.

One bar in a hundred is an anomaly, but every bar has a size. So the many features are
weighed by regressions on sizes, and the classifier gets a few strong ones: each
expected size, set against the threshold of the label itself.
"""

from dataclasses import dataclass

import numpy as np

from aita_obs.features import matches
from aita_obs.predictors._algebra import products, weighted_sums
from aita_obs.predictors._examples import Examples

# The features share a scale, so one ridge penalty is one prior: a weight of about 0.2.
_PENALTY = 100.0
_STEPS = 8
_ROWS_AT_ONCE = 4096
# A square over this many times its expectation counts as no more: one crash must not
# set the weights.
_CAP = 8.0
_CONTEXT = ("range_0", "range_128", "momentum_5", "momentum_60", "volume_2")
# A log size this far below its threshold stands for "cannot happen".
_OUT_OF_REACH = -3.0


@dataclass(frozen=True)
class _Regression:
    """A gamma regression, with a log link, of squared sizes on the features."""

    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, sizes: np.ndarray) -> "_Regression":
        """Fit each row of `sizes`, in units of the recent range, on the features."""
        if not (count := features.shape[1]):
            return cls(np.zeros((len(sizes), len(features))), np.zeros((len(sizes), 1)))
        centre, squares = features.mean(axis=1, dtype=np.float64), sizes * sizes
        # With this link, Fisher scoring has the same matrix at every step.
        curvature = _PENALTY * np.eye(len(features))
        for first in range(0, count, _ROWS_AT_ONCE):
            centred = features[:, first : first + _ROWS_AT_ONCE] - centre[:, None]
            curvature += centred @ centred.T
        inverse = np.linalg.inv(curvature)
        weights = np.zeros((len(sizes), len(features)))
        levels = np.log(np.minimum(squares, _CAP).mean(axis=1) + 1e-12)
        for _ in range(_STEPS):
            intercepts = levels - weights @ centre
            logs = weighted_sums(weights, features) + intercepts[:, None]
            errors = np.minimum(squares / np.exp(np.clip(logs, -50, 50)), _CAP) - 1
            slope = products(errors, features) - np.outer(errors.sum(axis=1), centre)
            levels += 0.8 * errors.mean(axis=1)
            weights += 0.8 * (slope - _PENALTY * weights) @ inverse
        return cls(weights / 2, (levels - weights @ centre)[:, None] / 2)

    def log_sizes(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(weighted_sums(self.weights, features) + self.intercepts)


@dataclass(frozen=True)
class ExpectedSizes:
    """Turns rows of extended features into the few that one target needs."""

    names: tuple[str, ...]
    target: str
    horizon: int
    own: _Regression
    residual: _Regression | None

    @classmethod
    def of(cls, examples: Examples) -> "ExpectedSizes":
        """Learn from the rows of `examples` the sizes of the moves they predict."""
        examples = examples.at_most(examples.predictor.size_rows)
        names, predicted = examples.table.names, examples.predicted
        moves, pair = examples.labels.moves, examples.labels.divergence
        features = examples.rows().T
        unit = np.exp(features[names.index("range_level")], dtype=np.float64)
        returns = moves.returns[predicted]
        dip = np.log(moves.previous_close[predicted] / moves.lowest[predicted])
        sizes = np.array([np.abs(returns), dip, np.maximum(-returns, 0)])
        own, residual = _Regression.of(features, sizes / unit), None
        if "residual_threshold" in names and pair is not None:
            ours, common = matches(moves.time[predicted], pair.time)
            known = ~np.isnan(pair.level[common])
            ours, residuals = ours[known], pair.residuals[None, common[known]]
            recent = unit[ours] * np.exp(features[names.index("residual_8"), ours])
            residual = _Regression.of(features.take(ours, axis=1), residuals / recent)
        predictor = examples.predictor
        return cls(names, predictor.target, predictor.horizon, own, residual)

    def features(self, rows: np.ndarray) -> np.ndarray:
        features = np.ascontiguousarray(rows.T)

        def feature(name: str) -> np.ndarray:
            return features[[self.names.index(name)]].astype(np.float64)

        expected, rising = self.own.log_sizes(features), feature("momentum_is_up")
        reach = expected - feature("threshold")
        # Only one bar ahead is the momentum that MR asks for known in full.
        reversal = np.where((rising > 0) | (self.horizon > 1), reach, _OUT_OF_REACH)
        # POT's threshold is one number for the whole fit, so it needs no subtracting.
        absolute = expected + feature("range_level")
        parts = {
            "POT": [absolute],
            "CV": [reach[:1]],
            "NR": [reach],
            "MR": [reversal, rising],
            "ANY": [absolute, reach, rising],
        }[self.target]
        if self.residual is not None:
            divergence = self.residual.log_sizes(features) + feature("residual_8")
            # Until CV has a threshold, no bar can pass it.
            limit = np.where(
                feature("has_residuals") > 0,
                feature("residual_threshold"),
                divergence - _OUT_OF_REACH,
            )
            divergence -= limit
            either = np.logaddexp(3 * divergence, 3 * reach[:1]) / 3
            parts += [divergence, either, feature("residual_8") - limit]
        context = [feature(name) for name in _CONTEXT if name in self.names]
        return np.vstack(parts + context).T
