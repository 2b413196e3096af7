"""From a classifier's margin to a probability that means what it says."""

from dataclasses import dataclass, replace

import numpy as np

_KNOT_QUANTILES = (0.5, 0.9, 0.99)
# Every slope stays above zero, so the order of the bars, and the AUC, is kept.
_LEAST_SLOPE = 0.01


@dataclass(frozen=True)
class Calibration:
    """Platt scaling with a few bends: log-odds that rise piecewise with the margin."""

    knots: np.ndarray
    slopes: np.ndarray
    intercept: float

    @classmethod
    def of(
        cls, margins: np.ndarray, outcomes: np.ndarray, shift: float
    ) -> "Calibration":
        """Fit on held-out rows.

        Where they hold few anomalies, or none, the result stays near `margin + shift`.
        """
        from scipy.optimize import minimize

        if not len(margins):
            return cls(np.empty(0), np.ones(1), shift)
        knots = np.quantile(margins, _KNOT_QUANTILES)
        basis = np.array([np.ones(len(margins)), *_pieces(margins, knots)])
        prior = np.append(shift, np.ones(len(knots) + 1))
        bends = np.diff(np.eye(len(prior))[1:], axis=0)
        precision = np.eye(len(prior)) + 2 * bends.T @ bends

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds, pull = weights @ basis, precision @ (weights - prior)
            # This is logaddexp(0, log_odds), in functions that NumPy vectorises.
            softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
            value = softplus.sum() - log_odds[outcomes].sum()
            slope = basis @ (np.exp(log_odds - softplus) - outcomes)
            return value + pull @ (weights - prior) / 2, slope + pull

        bounds = [(None, None), *[(_LEAST_SLOPE, None)] * (len(knots) + 1)]
        weights = minimize(loss, prior, jac=True, bounds=bounds).x
        return cls(knots, weights[1:], float(weights[0]))

    def levelled(self, margins: np.ndarray, rate: float) -> "Calibration":
        """Move every log-odds alike, so that these margins have a mean of `rate`."""
        from scipy.optimize import brentq
        from scipy.special import expit, logit

        log_odds = np.clip(self._log_odds(margins), -50, 50)
        ends = logit(rate) - log_odds.max() - 1, logit(rate) - log_odds.min() + 1
        move = brentq(lambda by: expit(log_odds + by).mean() - rate, *ends, xtol=1e-4)
        return replace(self, intercept=self.intercept + move)

    def apply(self, margins: np.ndarray) -> np.ndarray:
        from scipy.special import expit

        return np.asarray(expit(self._log_odds(margins)))

    def _log_odds(self, margins: np.ndarray) -> np.ndarray:
        pieces = zip(self.slopes, _pieces(margins, self.knots), strict=True)
        return np.asarray(self.intercept + sum(slope * part for slope, part in pieces))


def _pieces(margins: np.ndarray, knots: np.ndarray) -> list[np.ndarray]:
    """Split each margin into its parts between the knots, which add up to it."""
    spans = zip([-np.inf, *knots], [*knots, np.inf], strict=True)
    return [np.clip(margins, *span) - np.clip(0.0, *span) for span in spans]
