"""The real market data in the folder that AITA_OBS_DATA names, or else the simulator's.

docs/datasets.md says what that folder holds, and where each file comes from.
"""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import aita_obs as ao

SETTING = "AITA_OBS_DATA"
LOBSTER = "ticks/LOBSTER_SampleFile_GOOG_2012-06-21_10.zip"
PAPER_WINDOW = {"start": "2024-12-26", "end": "2025-01-13T04:44"}
CANDLE_COLUMNS = ["open", "high", "low", "close", "volume", "value"]


def _find(name: str) -> Path | None:
    """Return a file or folder under `data/`, if the data folder has it."""
    folder = os.environ.get(SETTING)
    # Timed commands run in another folder, so the path must be absolute.
    path = Path(folder, "data", name).resolve() if folder else None
    return path if path and path.exists() else None


def required(name: str) -> Path:
    """Return real data for which the simulator is no substitute, or end the program."""
    return _find(name) or sys.exit(
        f"This needs real data: set {SETTING} to a folder that holds data/{name}. "
        "See docs/datasets.md."
    )


@cache
def optional(name: str, otherwise: str = "the simulator stands in") -> Path | None:
    """Return real data if it is there, and say once what happens if it is not."""
    path = _find(name)
    if path is None:
        print(f"There is no ${SETTING}/data/{name}, so {otherwise}.", flush=True)
    return path


@cache
def minutes_file() -> Path:
    """Return OKX's half year of BTC minutes, or simulated candles of the same times."""
    if real := optional("okx_btc.parquet"):
        return real
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    path = Path(folder, "simulated.parquet")
    bars = ao.simulate(262_080, start="2024-10-01")[CANDLE_COLUMNS]
    bars.reset_index().to_parquet(path)
    return path


def paper_flags() -> list[object]:
    """Return the flags that give a command the paper window."""
    window = [f"--{key}={time}" for key, time in PAPER_WINDOW.items()]
    return ["--data", minutes_file(), *window]
