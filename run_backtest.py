"""`python run_backtest.py ...` is `aita-obs backtest ...`."""

import sys

from aita_obs.cli import run

if __name__ == "__main__":
    run(["backtest", *sys.argv[1:]])
