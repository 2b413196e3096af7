"""How well scores pick out anomalies. Outcomes are boolean, and in order of time."""

import numpy as np

_RESAMPLES = 2000


def auc(outcomes: np.ndarray, scores: np.ndarray) -> float:
    """Return the area under the ROC curve; NaN unless both outcomes occur."""
    pairs = int(outcomes.sum()) * int((~outcomes).sum())
    wins = _wins(scores[outcomes], scores[~outcomes]).sum()
    return float(wins / pairs) if pairs else np.nan


def auc_interval(
    outcomes: np.ndarray, scores: np.ndarray, seed: int
) -> tuple[float, float]:
    """Return the AUC's 95% block-bootstrap interval."""
    return _middle_95(_resampled_aucs(outcomes, scores, seed))


def auc_gain_interval(
    outcomes: np.ndarray, scores: np.ndarray, baseline: np.ndarray, seed: int
) -> tuple[float, float]:
    """Return the 95% interval of the AUC less that of `baseline`, on the same draws."""
    ours, theirs = (_resampled_aucs(outcomes, x, seed) for x in (scores, baseline))
    return _middle_95(ours - theirs)


def _middle_95(draws: np.ndarray) -> tuple[float, float]:
    if not len(draws):
        return np.nan, np.nan
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def _resampled_aucs(outcomes: np.ndarray, scores: np.ndarray, seed: int) -> np.ndarray:
    """Return the AUCs of resamples of whole blocks of consecutive bars.

    Anomalies come in bursts, so single bars would give far too narrow an interval.
    There are as many blocks as the cube root of the number of bars.
    """
    count = max(2, round(len(scores) ** (1 / 3)))
    block = np.arange(len(scores)) * count // max(len(scores), 1)
    hits, misses = (
        np.bincount(block[kind], minlength=count) for kind in (outcomes, ~outcomes)
    )
    # With the wins between each pair of blocks, a resample needs no sorting.
    wins = np.empty((count, count))
    for b in range(count):
        won = _wins(scores[outcomes], scores[~outcomes & (block == b)])
        wins[b] = np.bincount(block[outcomes], won, count)
    random = np.random.default_rng(seed)
    draws = random.multinomial(count, [1 / count] * count, _RESAMPLES)
    total = ((draws @ wins) * draws).sum(axis=1)
    pairs = (draws @ hits) * (draws @ misses)
    return np.asarray(total[pairs > 0] / pairs[pairs > 0])


def best_threshold(outcomes: np.ndarray, scores: np.ndarray) -> float:
    """Return the level for which flagging the scores above it has the highest F1."""
    levels, counts = np.unique(scores, return_counts=True)
    anomalies = np.sort(scores[outcomes])
    caught = len(anomalies) - np.searchsorted(anomalies, levels)
    alarms = np.cumsum(counts[::-1])[::-1]
    best = int(np.argmax(caught / (alarms + len(anomalies))))
    return float((levels[best] + (levels[best - 1] if best else 0)) / 2)


def precision_recall(outcomes: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    """Return precision, recall and F1; NaN for one that is undefined."""
    caught, alarms, anomalies = (
        int(x.sum()) for x in (outcomes & flagged, flagged, outcomes)
    )
    return {
        "precision": caught / alarms if alarms else np.nan,
        "recall": caught / anomalies if anomalies else np.nan,
        "f1": 2 * caught / (alarms + anomalies) if alarms + anomalies else np.nan,
    }


def _wins(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Count the scores of `theirs` below each of `ours`, a tie as half."""
    theirs = np.sort(theirs)
    below = np.searchsorted(theirs, ours) + np.searchsorted(theirs, ours, side="right")
    return np.asarray(below / 2)
