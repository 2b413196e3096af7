"""`aita-obs simulate`."""

import os
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from aita_obs.cli._flags import Flag, Flags, Options
from aita_obs.core import InputError, replacing

if TYPE_CHECKING:
    import pandas as pd

    from aita_obs.market import Universe

_BARS: Flags = {
    "bars": Flag(int, "Bars", "Bars to write, at most 10,000,000.", default="26204"),
    "edge_bps": Flag(
        float, "Bars", "Plant this reversal after outliers; negative for momentum."
    ),
    "start": Flag(str, "Bars", "No bar opens earlier.", default="2024-01-01"),
    "interval": Flag(str, "Bars", "Length of a bar, from 1s to 1d.", default="1min"),
    "hours": Flag(str, "Bars", "Exchange hours on weekdays, such as 09:00-17:30."),
    "timezone": Flag(str, "Bars", "The zone of --hours and --start.", default="UTC"),
    "inactive": Flag(float, "Bars", "Share of bars without a trade, which are gaps."),
}
FLAGS = {
    "seed": Flag(int, "Market", "The same seed gives the same market.", default="0"),
    "ticks": Flag(
        int, "Market", "Write this many seconds of book updates and trades, not bars."
    ),
    "instruments": Flag(
        int, "Market", "Write a universe of so many instruments, with a symbol column."
    ),
    "correlation": Flag(
        float,
        "Market",
        "The share of their moves that is common.",
        default="0.7",
        needs="instruments",
    ),
    **_BARS,
    "out": Flag(
        Path, "Output", "A .parquet or .csv file.", default="a new one in data/"
    ),
    "other": Flag(Path, "Output", "Also write a second listing of the asset here."),
    "truth": Flag(Path, "Output", "Also write where each anomaly was planted here."),
}


def run(options: Options) -> None:
    """Write a simulated market: bars, trades and a book, with planted anomalies.

    It has no trading edge unless --edge-bps plants one. No file is overwritten.
    """
    if "instruments" in options and options.keys() & {"other", "truth", "ticks"}:
        raise InputError("--other, --truth and --ticks are for one market, not many.")
    if "ticks" in options and options.keys() & {*_BARS, "other"}:
        raise InputError("--ticks takes only --out, --seed and --truth.")
    out, seed = options.pop("out", None) or _unused_path(), options.pop("seed", 0)
    other, truth = options.pop("other", None), options.pop("truth", None)
    _check_targets([path for path in (out, other, truth) if path])
    if "ticks" in options:
        _write_ticks(options["ticks"], seed, out, truth)
    else:
        _write_bars(options, seed, out, other, truth)


def _write_bars(
    options: Options, seed: int, out: Path, other: Path | None, truth: Path | None
) -> None:
    from aita_obs import market

    if "instruments" in options:
        universe = market.simulate_universe(seed=seed, **options)
        files: list[tuple[Path | None, pd.DataFrame, str]] = [
            (out, _stacked(universe), f"simulated bars of {len(universe)} instruments")
        ]
    elif other or truth:
        made = market.simulation(seed=seed, **options)
        files = [
            (out, made.bars, "simulated bars"),
            (other, made.other, "simulated bars of a second listing"),
            (truth, made.anomalies, "rows of ground truth for the simulated bars"),
        ]
    else:
        files = [(out, market.simulate(seed=seed, **options), "simulated bars")]

    # No file appears until every one has been written.
    with ExitStack() as drafts:
        for path, table, _ in files:
            if path:
                _write(table, drafts.enter_context(replacing(path)), path.suffix)
    for path, table, what in files:
        if path:
            print(f"Wrote {len(table):,} {what} to {path}")
    first, last = files[0][1].index[[0, -1]].strftime("%Y-%m-%d %H:%M")
    edge_bps = options.get("edge_bps")
    edge = f"a planted edge of {edge_bps:g} bps" if edge_bps else "no trading edge"
    where = " in the first listing" if other else ""
    print(f"Seed {seed}, {first} to {last} UTC, with {edge}{where}.")


def _write_ticks(seconds: int, seed: int, out: Path, truth: Path | None) -> None:
    from aita_obs.market.ticks import simulate_ticks

    if out.suffix.lower() != ".parquet":
        raise InputError(f"Ticks are written as Parquet. End {out} in .parquet.")
    made = simulate_ticks(seconds, seed)
    made.ticks.save(out)
    print(f"Wrote {len(made.ticks):,} simulated events to {out}")
    if truth:
        with replacing(truth) as draft:
            _write(made.anomalies, draft, truth.suffix)
        print(f"Wrote the ground truth of {seconds:,} seconds to {truth}")


def _stacked(universe: "Universe") -> "pd.DataFrame":
    """Return one table of all the instruments' bars, with a symbol column."""
    import pandas as pd

    table = pd.concat([bars.assign(symbol=name) for name, bars in universe.items()])
    metadata = replace(universe.metadata, source="simulated universe")
    return metadata.attach(table.sort_index(kind="stable"))


def _unused_path() -> Path:
    names = (f"simulated-{n}.parquet" for n in count(1))
    return next(p for name in names if not os.path.lexists(p := Path("data", name)))


def _check_targets(paths: list[Path]) -> None:
    for path in paths:
        if path.suffix.lower() not in (".parquet", ".csv"):
            raise InputError(
                f"Cannot tell which format to write to {path}. "
                "End the name in .parquet or .csv."
            )
        if os.path.lexists(path):
            raise InputError(
                f"{path} already exists. Delete it or choose another name."
            )
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError(
            "Two of --out, --other and --truth name the same file. Give each its own."
        )


def _write(table: "pd.DataFrame", draft: Path, suffix: str) -> None:
    if suffix.lower() == ".parquet":
        # Hardly a value repeats, so a dictionary would only cost time.
        table.to_parquet(draft, use_dictionary=False)
        return

    import pyarrow
    import pyarrow.csv

    seconds = table.index.as_unit("s")
    if (seconds == table.index).all():
        table = table.set_axis(seconds)
    # CSV has nowhere else to keep the flag that makes every output say "simulated".
    rows = pyarrow.Table.from_pandas(table.assign(simulated=1).reset_index())
    pyarrow.csv.write_csv(rows, draft)
