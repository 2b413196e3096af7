"""Every feature through Python and the command line, at three sizes.

    python -m benchmarks.everything [--bars N...] [--only WORD...] [--peers]

The markets are simulated with a seed that nothing was tuned on. Python's time is one
call with kernels loaded; the command's is the whole process, with its peak memory.
`--peers` also runs the modules that race each peer on real bars.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import aita_obs as ao
from aita_obs.detectors import DETECTORS, forget_shared_work
from aita_obs.predictors import CLASSIFIERS
from aita_obs.reporting import write_csv
from benchmarks._timing import time_call, time_python

SEED = 8_675
SIZES = [3_000, 30_000, 300_000]
RACES = ["command", "detectors", "sweep", "labels", "reading", "exchange"]


def features(bars: int) -> dict:
    """Map each feature to its call on a table and a CSV file, and to its command."""
    # A small market would end before a predictor's first fit.
    refit = min(10_080, bars * 2 // 3)

    def backtest(model, **changes):
        flags = [f"--{key.replace('_', '-')}={changes[key]}" for key in changes]
        return (
            lambda market, _: ao.backtest(market, model, **changes),
            ["backtest", "--no-report", f"--model={model}", *flags, "--data"],
        )

    def report(market, _):
        with tempfile.TemporaryDirectory() as folder:
            ao.backtest(market).save(folder)

    grid = {"percentile": range(90, 100), "hold_bars": range(1, 101)}
    return {
        "load": (lambda _, path: ao.load(path), ["inspect"]),
        **{name: backtest(name) for name in DETECTORS},
        **{
            f"{name}:POT": backtest(f"{name}:POT", predictor_refit_bars=refit)
            for name in CLASSIFIERS
        },
        "reports": (report, ["backtest", "--data"]),
        "compare": (
            lambda market, _: ao.compare(market).table,
            ["backtest", "--no-report", "--model=all", "--data"],
        ),
        "sweep": (
            lambda market, _: ao.sweep(market, **grid).table,
            ["sweep", "--no-report", "--percentile=90:99", "--hold=1:100", "--data"],
        ),
        "audit": (
            lambda market, _: ao.audit(market),
            ["audit", "--no-report", "--data"],
        ),
        "study lob": (
            lambda market, _: ao.study_lob(market),
            ["study", "lob", "--data"],
        ),
        "study etp": (
            lambda market, _: ao.study_etp({"bars": market}),
            ["study", "etp", "--data"],
        ),
        "live": (
            lambda market, _: ao.PaperTrader("EC").update(market),
            ["live", "--replay"],
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bars", type=int, nargs="+", default=SIZES)
    parser.add_argument("--only", nargs="+", choices=list(features(SIZES[0])))
    parser.add_argument("--peers", action="store_true")
    given = parser.parse_args()
    print("| Feature | Bars | Python | Command |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for place, bars in enumerate(given.bars):
            market, path = ao.simulate(bars, SEED), Path(folder) / "bars.csv"
            market.to_parquet(stored := path.with_suffix(".parquet"))
            write_csv(market.reset_index(), path)
            for name, (call, command) in features(bars).items():
                if given.only and name not in given.only:
                    continue

                def fresh(call=call, market=market, path=path):
                    forget_shared_work()
                    call(market, path)

                python = time_call(fresh, 1, warm=not place)
                source = path if name == "load" else stored
                whole = time_python(["-m", "aita_obs", *command, source], 1, False)
                print(f"| {name} | {bars:,} | {python} | {whole} |", flush=True)
    for module in RACES if given.peers else []:
        subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], check=True)


if __name__ == "__main__":
    main()
