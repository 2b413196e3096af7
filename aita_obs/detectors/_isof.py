"""Isolation forest (Liu, Ting and Zhou, 2008)."""

import math
from typing import ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import InputError, Rule, in_parts
from aita_obs.detectors._base import Detector, Parameter

_N_ESTIMATORS = Rule(int, "Trees.", least=1, most=100_000)
_MAX_SAMPLES = Rule(float, "Rows for each tree; up to 1, their share.", positive=True)
_USUAL_SAMPLES = 256
_MOST_SAMPLES_IN_ALL = 20_000_000
_ROWS_PER_TASK = 4096
# So many rows descend a tree side by side, and wait for memory together.
_ROWS_AT_ONCE = 128


class IsoF(Detector):
    """2 ** -(mean depth at which random cuts isolate the row / the depth expected)."""

    parameters: ClassVar = {
        "n_estimators": Parameter(100, _N_ESTIMATORS),
        "max_samples": Parameter("auto", _MAX_SAMPLES, ("auto",), ("auto", 64, 1024)),
    }

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        n_trees, size = self.params["n_estimators"], self._sample_size(len(rows))
        if n_trees * size > _MOST_SAMPLES_IN_ALL:
            raise InputError(
                f"IsoF's trees would hold {n_trees * size:,} rows, and the limit "
                f"is {_MOST_SAMPLES_IN_ALL:,}. Lower n_estimators or max_samples."
            )
        self._depth = math.ceil(math.log2(size))
        counts = np.arange(2.0, size + 1)
        depths = 2 * (np.log(counts - 1) + np.euler_gamma - (counts - 1) / counts)
        expected = np.concatenate([[0, 0, 1], depths[1:]])
        draws = np.random.default_rng(self.seed).random((n_trees, 3, size))
        shape = (n_trees, 2 * size)
        features, lefts = np.zeros((2, *shape), np.uint32)
        self._trees = features, lefts, np.zeros(shape), np.zeros(shape)
        sample, untried = np.arange(len(rows)), np.arange(rows.shape[1])
        _grow(rows, draws, self._depth, expected, sample, untried, *self._trees)
        self._expected_total = n_trees * expected[size]
        return self._score(rows)

    def _sample_size(self, n_rows: int) -> int:
        given = self.params["max_samples"]
        size = _USUAL_SAMPLES if given == "auto" else given
        return max(2, min(n_rows, int(size * n_rows if size <= 1 else size)))

    def _score(self, rows: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(rows))
        forest = (*self._trees, self._depth, self._expected_total)

        def score(first: int, last: int) -> None:
            nodes = np.zeros(_ROWS_AT_ONCE, np.uint32)
            _descend(*forest, nodes, rows[first:last], scores[first:last])

        in_parts(score, len(rows), _ROWS_PER_TASK)
        return scores


@kernel()
def _grow(
    rows: np.ndarray,
    draws: np.ndarray,
    max_depth: int,
    expected: np.ndarray,
    sample: np.ndarray,
    untried: np.ndarray,
    features: np.ndarray,
    lefts: np.ndarray,
    cuts: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Write each node's feature, left child, cut and path length, by tree.

    The right child follows the left. A leaf is its own left child, cut at infinity.
    `sample` and `untried` number the rows and the features, and are shuffled.
    """
    n_trees, _, size = draws.shape
    n_features, spans = rows.shape[1], np.empty((2 * size, 3), np.int64)
    for tree in range(n_trees):
        for at in range(size):
            other = at + int(draws[tree, 0, at] * (len(rows) - at))
            sample[at], sample[other] = sample[other], sample[at]
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, size, 0
        node, n_nodes = 0, 1
        while node < n_nodes:
            first, last, depth = spans[node, 0], spans[node, 1], spans[node, 2]
            lefts[tree, node], cuts[tree, node] = node, np.inf
            lengths[tree, node] = depth + expected[last - first]
            choices = n_features if depth < max_depth and last - first > 1 else 0
            draw = draws[tree, 1, n_nodes // 2]
            while choices:
                pick = int(draw * choices)
                draw = draw * choices - pick
                choices -= 1
                feature = untried[pick]
                untried[pick], untried[choices] = untried[choices], feature
                low, high = np.inf, -np.inf
                for at in range(first, last):
                    low = min(low, rows[sample[at], feature])
                    high = max(high, rows[sample[at], feature])
                if low == high:
                    continue
                cut = low + draws[tree, 2, n_nodes // 2] * (high - low)
                cut = cut if cut < high else low
                split = first
                for at in range(first, last):
                    row = sample[at]
                    sample[at], sample[split] = sample[split], row
                    split += rows[row, feature] <= cut
                features[tree, node], cuts[tree, node] = feature, cut
                lefts[tree, node] = n_nodes
                spans[n_nodes, 0], spans[n_nodes, 1] = first, split
                spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = split, last
                spans[n_nodes, 2] = spans[n_nodes + 1, 2] = depth + 1
                n_nodes += 2
                break
            node += 1


@kernel()
def _descend(
    features: np.ndarray,
    lefts: np.ndarray,
    cuts: np.ndarray,
    lengths: np.ndarray,
    depth: int,
    expected_total: float,
    nodes: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
) -> None:
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[first : first + _ROWS_AT_ONCE]
        for tree in range(len(cuts)):
            for _ in range(depth):
                for row in range(len(part)):
                    node = nodes[row]
                    right = part[row, features[tree, node]] > cuts[tree, node]
                    nodes[row] = lefts[tree, node] + right
            for row in range(len(part)):
                scores[first + row] += lengths[tree, nodes[row]]
                nodes[row] = 0
    for row in range(len(rows)):
        scores[row] = 2.0 ** (-scores[row] / expected_total)
