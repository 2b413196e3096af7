"""`aita-obs live`."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Console
from typer import Argument

from aita_obs import reporting
from aita_obs.cli._fetch import API_URL_HELP, one_or_several
from aita_obs.cli._job import Job
from aita_obs.cli._options import (
    FILES,
    INSTRUMENTS,
    MODELS,
    READING,
    SETTINGS,
    Group,
    option,
    takes,
)
from aita_obs.cli._record import stopping_on_terminate
from aita_obs.core import InputError, TooLittleData

if TYPE_CHECKING:
    from aita_obs.exchange.live import Strategy

_MODEL: Group = {
    **MODELS,
    "model": option(
        list[str],
        "Model",
        "A detector, a predictor such as LR:POT, an ensemble such as vote:EC+KNN+LOF, "
        "or an estimator's import path. Several need --ensemble.",
        show_default="EC",
    ),
}
_EXCHANGE: Group = {
    "warm_up": option(
        int,
        "Exchange",
        "Bars of history that train a new run's model.",
        min=0,
        show_default="a full training window",
    ),
    "record": option(
        bool,
        "Exchange",
        "Record the book and the trades too, for book features and costs.",
        "--record",
    ),
    "depth": option(
        int, "Exchange", "Levels a side to record.", min=1, max=100, show_default="10"
    ),
    "every": option(str, "Exchange", "Time between snapshots.", show_default="1s"),
    "queue_fills": option(
        bool,
        "Exchange",
        "Fill orders on the recorded ticks, with limit orders waiting in the queue.",
        "--queue-fills",
    ),
    "other_market": option(
        str, "Exchange", "A predictor's second listing, such as okx:BTC/USDT."
    ),
    "duration": option(
        str, "Exchange", "Stop after this, such as 8h.", show_default="at Ctrl-C"
    ),
    "api_url": option(str, "Exchange", API_URL_HELP),
}
_REPLAY: Group = {
    "replay": option(list[Path], "Replay", "Take stored data in place of an exchange."),
    "universe": option(list[Path], "Replay", "Replay many instruments in one account."),
    "pair": option(list[Path], "Replay", "Replay two files, one against the other."),
    "hedge": option(
        float, "Replay", "A pair's stake in its second leg.", show_default="1"
    ),
    "funding": option(list[Path], "Replay", "Funding rates, matched by symbol."),
    "ticks": option(list[Path], "Replay", "Book updates and trades to fill on."),
    "pace": option(
        str, "Replay", "Time for each bar, such as 200ms.", show_default="full speed"
    ),
}
_ALERTS: Group = {
    "alerts": option(
        bool, "Alerts", "Also write each incident to the events.", "--alerts"
    ),
    "alert_model": option(
        str,
        "Alerts",
        "A detector, or a file from `aita-obs learn`.",
        show_default="bursts",
    ),
    "per_day": option(
        float,
        "Alerts",
        "Incidents to allow in a day, for each instrument.",
        show_default="1, or a learnt model's own threshold",
    ),
}
_OUTPUT: Group = {
    "out": option(
        Path,
        "Output",
        "The run's folder. A run that is already there is continued.",
        show_default="in data/; for a replay, a new one in reports/",
    ),
    "json": option(
        bool,
        "Output",
        "Print only the events, as JSON Lines, on standard output.",
        "--json",
    ),
}
_OF_READING = tuple(key for key in READING if key != "interval")
_OF_FILES = ("pace", "hedge", "funding", "scores", "positions", "other", *_OF_READING)


@takes(_MODEL, _EXCHANGE, _REPLAY, READING, _ALERTS, _OUTPUT, SETTINGS)
def live(
    exchange: Annotated[
        str | None, Argument(help="As ccxt names it: binance, okx, kraken, ...")
    ] = None,
    symbols: Annotated[
        list[str] | None,
        Argument(help="Such as BTC/USDT. Several are traded in one account."),
    ] = None,
    **options: Any,
) -> None:
    """Paper-trade each bar as it finishes. Run it again to catch up and continue."""
    own = {key: options.pop(key) for key in (*_EXCHANGE, *_ALERTS, "replay", "pace")}
    replays = any([own["replay"], *map(options.get, ("universe", "pair", "ticks"))])
    # A backtest's recipe can go live, its data giving way to the exchange or replay.
    job = Job.of(options | dict.fromkeys(FILES) | {"data": own["replay"]})
    flags = {key: options[key] for key in (*INSTRUMENTS, *_OF_READING)}
    _refuse_misfits(exchange, symbols, replays, {**job.given, **own, **flags})
    if job.recorded and not replays:
        job = _going_live(job, job.recorded.record, options)
    console = Console(stderr=bool(options["json"]))

    from aita_obs.cli._live_screen import Screen
    from aita_obs.exchange.live import Observer, trade_live, trade_stored
    from aita_obs.research import BarsWithTicks

    strategy = _strategy(job, replays, own)
    with stopping_on_terminate(), Screen(console, bool(options["json"])) as screen:
        observer = Observer(
            report=screen.show, say=screen.say, progress=screen.progress
        )
        if replays:
            stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
            out = options["out"] or Path("reports", f"{stamp}-replay")
            market = job.market()
            if isinstance(market, BarsWithTicks):
                market, strategy = market.table, replace(strategy, ticks=market.ticks)
            trader = trade_stored(market, strategy, observer, out=out, pace=own["pace"])
        else:
            assert exchange
            assert symbols
            given = {key: own[key] for key in _EXCHANGE if own[key] is not None}
            given.pop("queue_fills", None)
            if given.pop("record", None):
                given.setdefault("depth", 10)
            given["interval"] = job.given.get("interval", "1m")
            given["out"] = options["out"]
            trader = trade_live(
                exchange, one_or_several(symbols), strategy, observer, **given
            )
        try:
            result = trader.result(screen.progress)
        except TooLittleData:
            if replays and not own["pace"]:
                raise
            screen.say("Stopped before an order could fill, so there is no summary.")
            return
    console.print()
    result.print(console)
    position = trader.position
    if any(position.values()) if isinstance(position, dict) else position:
        note = "The run keeps its position; this summary closes it at the last price."
        reporting.print_text(note, console)


def _going_live(job: Job, record: Mapping[str, Any], flags: Mapping[str, Any]) -> Job:
    """Keep a tested run's length of bar, and drop the `end` of its sample."""
    given = {"interval": record["data"].get("interval", "1m"), **job.given}
    if flags["end"] is None and job.settings.start is None:
        given["end"] = None
    return replace(job, given=given)


def _refuse_misfits(
    exchange: str | None,
    symbols: list[str] | None,
    replays: bool,
    given: dict[str, Any],
) -> None:
    # The parser takes a flag that follows --replay for its file.
    files = {str(path) for path in given["replay"] or ()}
    for key in ("universe", "pair"):
        if f"--{key}" in files or (files and given.get(key)):
            raise InputError(f"--{key} is a replay by itself. Leave --replay out.")
    if replays:
        unused, why = list(_EXCHANGE), "is for an exchange, not for --replay"
    elif not exchange or not symbols:
        raise InputError(
            "Name an exchange and a symbol, as in `live binance BTC/USDT`, or pass "
            "--replay FILE."
        )
    else:
        unused, why = list(_OF_FILES), "is for --replay, not for an exchange"
        if given.get("other"):
            why += ", where --other-market names the second listing"
    named = [key for key in unused if given.get(key) is not None]
    if not named and not given["record"]:
        named = [key for key in ("depth", "every") if given[key] is not None]
        why = "needs --record"
    if not named and not given["alerts"]:
        named = [key for key in ("alert_model", "per_day") if given[key] is not None]
        why = "needs --alerts"
    if named:
        raise InputError(f"--{named[0].replace('_', '-')} {why}. Leave it out.")


def _strategy(job: Job, replays: bool, own: dict[str, Any]) -> "Strategy":
    from aita_obs.exchange.live import Strategy

    *members, model = job.models()
    if members and len(job.given.get("ensemble") or ()) != 1:
        raise InputError(
            "A live run trades one model. Name one, or join them with --ensemble mean."
        )
    files = {key: job.recipe.get(key) for key in ("scores", "other")}
    files |= {
        key: job.recipe[key] for key in ("positions", "veto") if key in job.recipe
    }
    if replays:
        files["ticks"] = job.recipe.get("ticks")
    return Strategy(
        model=model,
        features=job.features,
        other=job.other() if replays else None,
        settings=job.settings,
        queue_fills=bool(own["queue_fills"]),
        alerts={"model": own["alert_model"], "per_day": own["per_day"]}
        if own["alerts"]
        else None,
        described={
            "params": job.given.get("params"),
            "features": job.features,
            **files,
        },
        recipe={key: value for key, value in job.recipe.items() if key in MODELS},
    )
