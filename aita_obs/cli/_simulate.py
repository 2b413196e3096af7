"""The simulate command."""

import os
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from aita_obs.core import InputError, replacing

if TYPE_CHECKING:
    import pandas as pd

    from aita_obs.market import Universe


def simulate(
    out: Annotated[
        Path | None,
        Option(help="A .parquet or .csv file. Default: a new one in data/."),
    ] = None,
    bars: Annotated[int, Option(help="Bars to write, at most 10,000,000.")] = 26_204,
    seed: Annotated[int, Option(help="The same seed gives the same market.")] = 0,
    edge_bps: Annotated[
        float,
        Option(help="Plant this reversal after outliers; negative for momentum."),
    ] = 0,
    other: Annotated[
        Path | None, Option(help="Also write a second listing of the same asset here.")
    ] = None,
    truth: Annotated[
        Path | None, Option(help="Also write where each anomaly was planted here.")
    ] = None,
    start: Annotated[str, Option(help="No bar opens earlier.")] = "2024-01-01",
    interval: Annotated[str, Option(help="Length of a bar, from 1s to 1d.")] = "1min",
    hours: Annotated[
        str | None, Option(help="Exchange hours on weekdays, such as 09:00-17:30.")
    ] = None,
    timezone: Annotated[str, Option(help="The zone of --hours and --start.")] = "UTC",
    inactive: Annotated[
        float, Option(help="Share of bars without a trade, which are gaps.")
    ] = 0,
    ticks: Annotated[
        int | None,
        Option(help="Write this many seconds of book updates and trades, not bars."),
    ] = None,
    instruments: Annotated[
        int | None,
        Option(help="Write a universe of so many instruments, with a symbol column."),
    ] = None,
    correlation: Annotated[
        float | None,
        Option(help="The share of their moves that is common.", show_default="0.7"),
    ] = None,
) -> None:
    """Write a simulated market: bars, trades and a book, with planted anomalies.

    It has no trading edge unless --edge-bps plants one. No file is overwritten.
    """
    if instruments is None and correlation is not None:
        raise InputError("--correlation is for a universe. Pass --instruments too.")
    if instruments is not None and (other or truth or ticks):
        raise InputError("--other, --truth and --ticks are for one market, not many.")
    out = out or _unused_path()
    _check_targets([path for path in (out, other, truth) if path])

    if ticks is not None:
        given = (bars, edge_bps, other, start, interval, hours, timezone, inactive)
        if given != (26_204, 0, None, "2024-01-01", "1min", None, "UTC", 0):
            raise InputError("--ticks takes only --out, --seed and --truth.")
        _write_ticks(ticks, seed, out, truth)
        return

    from aita_obs import market

    options: dict[str, Any] = {
        "edge_bps": edge_bps,
        "start": start,
        "interval": interval,
        "hours": hours,
        "timezone": timezone,
        "inactive": inactive,
    }
    if instruments is not None:
        options |= {} if correlation is None else {"correlation": correlation}
        universe = market.simulate_universe(instruments, bars, seed, **options)
        files: list[tuple[Path | None, pd.DataFrame, str]] = [
            (out, _stacked(universe), f"simulated bars of {instruments} instruments")
        ]
    elif other or truth:
        made = market.simulation(bars, seed, **options)
        files = [
            (out, made.bars, "simulated bars"),
            (other, made.other, "simulated bars of a second listing"),
            (truth, made.anomalies, "rows of ground truth for the simulated bars"),
        ]
    else:
        files = [(out, market.simulate(bars, seed, **options), "simulated bars")]

    # No file appears until every one has been written.
    with ExitStack() as drafts:
        for path, table, _ in files:
            if path:
                _write(table, drafts.enter_context(replacing(path)), path.suffix)
    for path, table, what in files:
        if path:
            typer.echo(f"Wrote {len(table):,} {what} to {path}")
    first, last = files[0][1].index[[0, -1]].strftime("%Y-%m-%d %H:%M")
    edge = f"a planted edge of {edge_bps:g} bps" if edge_bps else "no trading edge"
    where = " in the first listing" if other else ""
    typer.echo(f"Seed {seed}, {first} to {last} UTC, with {edge}{where}.")


def _write_ticks(seconds: int, seed: int, out: Path, truth: Path | None) -> None:
    from aita_obs.market.ticks import simulate_ticks

    if out.suffix.lower() != ".parquet":
        raise InputError(f"Ticks are written as Parquet. End {out} in .parquet.")
    made = simulate_ticks(seconds, seed)
    made.ticks.save(out)
    typer.echo(f"Wrote {len(made.ticks):,} simulated events to {out}")
    if truth:
        with replacing(truth) as draft:
            _write(made.anomalies, draft, truth.suffix)
        typer.echo(f"Wrote the ground truth of {seconds:,} seconds to {truth}")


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
