"""Slow, obvious twins of the scores that no library gives for new rows."""

import numpy as np


def distances(rows, training, own=False):
    table = np.sqrt(((rows[:, None] - training[None]) ** 2).sum(axis=2))
    if own:
        np.fill_diagonal(table, np.inf)
    return table


def neighbours(rows, training, k, own=False):
    return np.argsort(distances(rows, training, own), axis=1, kind="stable")[:, :k]


def core_distances(training, min_samples):
    return np.sort(distances(training, training), axis=1)[:, min_samples - 1]


def dbscan(rows, training, eps, min_samples):
    core = training[core_distances(training, min_samples) <= eps]
    return distances(rows, core).min(axis=1) / eps


def optics(rows, training, min_samples):
    cores = core_distances(training, min_samples)
    return np.maximum(distances(rows, training), cores).min(axis=1)


def reachability_plot(rows, min_samples):
    reaches = np.maximum(distances(rows, rows), core_distances(rows, min_samples))
    reach, waiting = np.full(len(rows), np.inf), list(range(len(rows)))
    while waiting:
        row = waiting.pop(np.argmin(reach[waiting]))
        reach[waiting] = np.minimum(reach[waiting], reaches[waiting, row])
    return reach


def sod(rows, training, k, ref_set, alpha, own=False):
    theirs = [set(near) for near in neighbours(training, training, k, own=True)]
    gaps = distances(rows, training, own)
    scores = []
    for at, near in enumerate(neighbours(rows, training, k, own)):
        others = [o for o in range(len(training)) if not (own and o == at)]
        mine = set(near)
        others.sort(key=lambda o: (-len(mine & theirs[o]), gaps[at, o], o))
        reference = training[others[:ref_set]]
        variances = reference.var(axis=0)
        counted = variances < alpha * variances.mean()
        offsets = (rows[at] - reference.mean(axis=0))[counted]
        score = np.sqrt(np.mean(offsets**2)) if counted.any() else 0
        above = np.maximum(rows[at] - training.max(axis=0), 0)
        below = np.maximum(training.min(axis=0) - rows[at], 0)
        scores.append(max(score, np.sqrt(np.mean((above + below) ** 2))))
    return np.array(scores)
