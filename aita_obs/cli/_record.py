"""`aita-obs record`."""

import time
from pathlib import Path

from aita_obs import reporting
from aita_obs.cli._fetch import MARKET_AT_EXCHANGE, one_or_several
from aita_obs.cli._flags import Flag, Options
from aita_obs.cli._options import OUTPUT
from aita_obs.cli._status import LastingConsole, StatusLine

FLAGS = {
    **MARKET_AT_EXCHANGE,
    "depth": Flag(
        int, "Exchange", "Levels a side in snapshots, at most 100.", default="10"
    ),
    "every": Flag(str, "Exchange", "Time between snapshots.", default="1s"),
    "duration": Flag(
        str, "Exchange", "Stop after this, such as 8h.", default="at Ctrl-C"
    ),
    "out": Flag(
        Path,
        "Output",
        "The folder.",
        default="data/EXCHANGE/SYMBOL/recording, with `universe` for several symbols",
    ),
    "json": OUTPUT["json"],
}


def run(options: Options) -> None:
    """Record the book's updates and the trades. Run it again to continue."""
    from aita_obs.exchange import record, stopping_on_terminate

    as_json, symbol = options.pop("json", False), one_or_several(options.pop("symbols"))
    status = StatusLine(LastingConsole(stderr=True), seconds_between_lines=60)

    def say(sentence: str) -> None:
        status.say(_stamped(sentence))

    def saved(snapshots: int, trades: int) -> None:
        counts = f"Saved {snapshots:,} snapshots and {trades:,} trades."
        status.update(_stamped(f"{counts} Ctrl-C stops."))

    with stopping_on_terminate(), status:
        recorded = record(symbol=symbol, say=say, saved=saved, **options)
    print(reporting.to_json(recorded.summary) if as_json else repr(recorded))


def _stamped(sentence: str) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime())} {sentence}"
