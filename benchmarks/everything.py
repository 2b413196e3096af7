"""Every feature through Python and the command line, beside its fastest peer.

    python -m benchmarks.everything [--only GROUP_OR_FEATURE...] [--bars N...]

Each runs on a small, a usual and a tenfold simulated market. Python's time is one call
with kernels loaded; the command's is the whole process, with its peak memory. At the
end come the features that break a rule of growth or memory.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from aita_obs.detectors import forget_shared_work
from benchmarks._features import FEATURES, GROUPS, Feature, Work
from benchmarks._inputs import Inputs
from benchmarks._timing import Timing, time_call, time_python

SMALL_BARS = 3_000
MOST_GROWTH, MOST_MB = 13, 1024
# Work that takes longer than this is timed once, and a peer then sits out what follows.
LONG_SECONDS = 0.4


def timed(work: Work, first: bool, inputs: Inputs) -> Timing:
    """Time `work`, which may have to compile and import if this is its `first` use."""

    def fresh() -> None:
        forget_shared_work()
        work()

    made = len(vars(inputs))
    once = time_call(fresh, 1, warm=first)
    if once.seconds < LONG_SECONDS:
        return time_call(fresh, 3, warm=False)
    # An input that was made on the way does not belong in the time.
    return once if first or len(vars(inputs)) == made else timed(work, False, inputs)


def whole_command(feature: Feature, inputs: Inputs) -> Timing:
    return time_python(["-m", "aita_obs", *feature.command(inputs)], 1, warm=False)


def measure(
    name: str, sizes: list[int] | None, inputs_of: Callable[[int], Inputs]
) -> list[str]:
    """Print a row for each size, and return what breaks a rule."""
    feature, faults, seconds, peer = FEATURES[name], [], {}, None
    usual = feature.usual_bars
    for bars in sizes or (SMALL_BARS, usual, 10 * usual):
        inputs, first = inputs_of(bars), not seconds
        python = timed(partial(feature.call, inputs), first, inputs)
        seconds[bars] = python.seconds
        growth = whole = beside = ""
        if bars / 10 in seconds:
            times = python.seconds / seconds[bars // 10]
            growth = f"{times:.1f}×"
            # On a small market the training windows are not yet full.
            if times > MOST_GROWTH and bars > 10 * SMALL_BARS:
                faults.append(f"{name} grows {growth} up to {bars:,} bars")
        if feature.command and (sizes or bars == usual or not feature.variant):
            whole = whole_command(feature, inputs)
            if whole.peak_mb > MOST_MB:
                faults.append(f"{name} takes {whole.peak_mb:,.0f} MB on {bars:,} bars")
        if feature.peer and (first or peer.seconds < LONG_SECONDS):
            peer = timed(feature.peer(inputs), first, inputs)
            beside = f"{feature.peer_name} {peer}, {peer.seconds / python.seconds:.1f}×"
        cells = [name, f"{bars:,}", python, growth, whole, beside]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="NAME",
        choices=[*GROUPS, *FEATURES],
        default=list(GROUPS),
        help=f"features, or the groups {', '.join(GROUPS)}",
    )
    parser.add_argument(
        "--bars", type=int, nargs="+", help="other sizes; a year of minutes is 525600"
    )
    given = parser.parse_args()
    names = [name for chosen in given.only for name in GROUPS.get(chosen, [chosen])]
    print("| Feature | Bars | Python | Growth | Command | Peer, and its ratio |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as root:

        @cache
        def inputs_of(bars: int) -> Inputs:
            return Inputs(bars, Path(tempfile.mkdtemp(dir=root)))

        faults = [f for name in names for f in measure(name, given.bars, inputs_of)]
    print("", *(faults or ["No feature breaks a rule of growth or memory."]), sep="\n")


if __name__ == "__main__":
    main()
