"""Every feature through Python and the command line, beside its fastest peer.

    python -m benchmarks.everything [--bars N...] [--only FEATURE...]

The markets are simulated, with a book, from a seed that nothing was tuned on. Python's
time is one call with kernels loaded; the command's is the whole process, with its peak
memory. At the end come the features that break a rule of growth or memory.
"""

import argparse
import tempfile
from pathlib import Path

from aita_obs.detectors import forget_shared_work
from benchmarks._features import Feature, Work, features
from benchmarks._timing import Timing, time_call, time_python

SEED = 8_675
SIZES = [3_000, 30_000, 300_000]
YEAR = 525_600
MOST_GROWTH, MOST_MB = 13, 1024
# A peer that takes longer than this sits out the larger markets.
PATIENCE_SECONDS = 3


def timed(work: Work, first: bool) -> Timing:
    """Time `work` once if it is long, and otherwise take the best of five."""

    def fresh() -> None:
        forget_shared_work()
        work()

    once = time_call(fresh, 1, warm=first)
    return once if once.seconds > 0.5 else time_call(fresh, warm=False)


def command(feature: Feature, first: bool = False) -> Timing | None:
    return feature.command and time_python(
        ["-m", "aita_obs", *feature.command], 1, first, exit_code=feature.exit_code
    )


def measure(name: str, markets: dict[int, dict[str, Feature]]) -> list[str]:
    """Print a row for each size, and return what breaks a rule."""
    faults, seconds, patient = [], {}, True
    for bars, listed in markets.items():
        feature, first = listed[name], not seconds
        whole = command(feature, first)
        if whole and bars <= YEAR and whole.peak_mb > MOST_MB:
            faults.append(f"{name} takes {whole.peak_mb:,.0f} MB on {bars:,} bars")
        # The year is there for its memory, which the command shows.
        python = timed(feature.call, first) if bars != YEAR or first else None
        growth = beside = ""
        if python:
            seconds[bars] = python.seconds
        if python and bars / 10 in seconds:
            times = python.seconds / seconds[bars // 10]
            growth = f"{times:.1f}×"
            if times > MOST_GROWTH:
                faults.append(f"{name} grows {growth} up to {bars:,} bars")
        if python and feature.peer and patient:
            peer = timed(feature.peer(), first)
            patient = peer.seconds < PATIENCE_SECONDS
            beside = f"{feature.peer_name} {peer}, {peer.seconds / python.seconds:.1f}×"
        cells = [name, f"{bars:,}", python or "", growth, whole or "", beside]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bars", type=int, nargs="+", default=[*SIZES, YEAR])
    parser.add_argument("--only", nargs="+", metavar="FEATURE")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        markets = {
            bars: features(bars, SEED, Path(tempfile.mkdtemp(dir=folder)))
            for bars in given.bars
        }
        names = list(markets[given.bars[0]])
        if not set(given.only or ()) <= set(names):
            parser.error(f"--only takes: {', '.join(names)}")
        print("| Feature | Bars | Python | Growth | Command | Peer, and its ratio |")
        print("| --- " * 6 + "|")
        faults = [f for name in given.only or names for f in measure(name, markets)]
    print("", *(faults or ["No feature breaks a rule of growth or memory."]), sep="\n")


if __name__ == "__main__":
    main()
