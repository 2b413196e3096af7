"""Rules that foresee anomalies with no fitting. A forecast's skill is what it adds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from aita_obs.features import MOMENTUM_BARS, NO_MOVE, Divergence
from aita_obs.predictors._examples import Examples

_HALF_LIVES = (4, 32)
# Moves before these weigh under a millionth in the slowest mean.
_LEAD_MOVES = 20 * max(_HALF_LIVES)

_Named = Iterator[tuple[str, np.ndarray]]


def simple_rules(examples: Examples) -> dict[str, np.ndarray]:
    """Return by name each rule's score for the moves predicted.

    A rule sets the recent size of moves against the threshold that the label must pass,
    both as they are known when the move is predicted. For MR it also takes the label's
    condition on momentum, which is known in advance.
    """
    labels, target = examples.labels, examples.predictor.target
    known = examples.predicted - examples.predictor.horizon
    ranges = np.log(labels.moves.highest / labels.moves.lowest)
    sizes = dict(_smoothed("range", ranges, known))
    rules = dict(sizes) if target in ("POT", "CV", "ANY") else {}
    if target in ("NR", "MR", "ANY"):
        rules |= _over_threshold(sizes, -labels.level[known + 1])
    if target == "CV" and labels.divergence is not None:
        rules |= _residual_rules(examples, labels.divergence)
    if target == "MR":
        rising = _chance_of_a_rise(examples, known)
        rules = {f"{name}, after a rise": rising * rules[name] for name in rules}
        rules["the rise alone"] = rising
    return {name: np.nan_to_num(scores) for name, scores in rules.items()}


def _smoothed(what: str, values: np.ndarray, known: np.ndarray) -> _Named:
    """Yield exponentially weighted means of `values`, at the positions `known`."""
    oldest = max(0, int(known.min()) - _LEAD_MOVES)
    recent = pd.Series(values[oldest:])
    for half_life in _HALF_LIVES:
        means = recent.ewm(halflife=half_life).mean().to_numpy()
        yield f"smoothed {what} (half-life {half_life})", means[known - oldest]


def _over_threshold(
    sizes: dict[str, np.ndarray], threshold: np.ndarray
) -> dict[str, np.ndarray]:
    nearness = 1 / np.maximum(threshold, NO_MOVE)
    rules = {f"{name} over the threshold": sizes[name] * nearness for name in sizes}
    # Where volatility is steady, only the threshold's own noise can be foreseen.
    return rules | {"nearness of the threshold": nearness}


def _residual_rules(examples: Examples, pair: Divergence) -> dict[str, np.ndarray]:
    """Return the rules for CV, whose threshold is one for the size of a residual."""
    moves, horizon = examples.labels.moves, examples.predictor.horizon
    last_seen = moves.time[examples.predicted - horizon]
    latest = np.searchsorted(pair.time, last_seen, side="right") - 1
    latest = latest.clip(0, len(pair.time) - 2)
    sizes = dict(_smoothed("residual", np.abs(pair.residuals), latest))
    return _over_threshold(sizes, pair.level[latest + 1])


def _chance_of_a_rise(examples: Examples, known: np.ndarray) -> np.ndarray:
    """Return the chance that MR's five returns add up to a rise: 0 or 1 if all came."""
    from scipy.special import ndtr

    labels, horizon = examples.labels, examples.predictor.horizon
    so_far = labels.momentum(horizon)[examples.predicted]
    if horizon == 1:
        return np.asarray(so_far > NO_MOVE, np.float64)
    *_, (_, variance) = _smoothed("square", labels.moves.returns**2, known)
    to_come = min(horizon - 1, MOMENTUM_BARS)
    return np.asarray(ndtr(so_far / np.maximum(np.sqrt(to_come * variance), NO_MOVE)))
