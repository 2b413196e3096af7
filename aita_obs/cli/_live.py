"""`aita-obs live`."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from aita_obs import reporting
from aita_obs.cli import _alerts, _record
from aita_obs.cli._fetch import MARKET_AT_EXCHANGE, one_or_several
from aita_obs.cli._flags import Flag, Flags, Options, spelt
from aita_obs.cli._inputs import build_models, load_market, load_other
from aita_obs.cli._job import Job
from aita_obs.cli._options import FILES, INSTRUMENTS, MODELS, READING, SETTINGS
from aita_obs.cli._recipe import as_list
from aita_obs.core import InputError, TooLittleData

if TYPE_CHECKING:
    from aita_obs.exchange.live import Observer, TraderConfig
    from aita_obs.research.live import PaperTrader

_MODEL: Flags = {
    **MODELS,
    "model": Flag(
        list[str],
        "Model",
        "A detector, a predictor such as LR:POT, an ensemble such as vote:EC+KNN+LOF, "
        "or an estimator's import path. Several need --ensemble.",
        default="EC",
    ),
}
_EXCHANGE: Flags = {
    **{key: replace(flag, required=False) for key, flag in MARKET_AT_EXCHANGE.items()},
    "warm_up": Flag(
        int,
        "Exchange",
        "Bars of history that train a new run's model.",
        least=0,
        default="a full training window",
    ),
    "record": Flag(
        bool,
        "Exchange",
        "Record the book and the trades too, for book features and costs.",
    ),
    **{key: replace(_record.FLAGS[key], needs="record") for key in ("depth", "every")},
    "queue_fills": Flag(
        bool,
        "Exchange",
        "Fill orders on the recorded ticks, with limit orders waiting in the queue.",
    ),
    "other_market": Flag(
        str, "Exchange", "A predictor's second listing, such as okx:BTC/USDT."
    ),
    "duration": _record.FLAGS["duration"],
}
_REPLAY: Flags = {
    "replay": Flag(list[Path], "Replay", "Take stored data in place of an exchange."),
    **{key: replace(flag, section="Replay") for key, flag in INSTRUMENTS.items()},
    "pace": Flag(
        str, "Replay", "Time for each bar, such as 200ms.", default="full speed"
    ),
}
_ALERTS: Flags = {
    "alerts": Flag(bool, "Alerts", "Also write each incident to the events."),
    "alert_model": Flag(
        str,
        "Alerts",
        "A detector, or a file from `aita-obs learn`.",
        default="bursts",
        needs="alerts",
    ),
    "per_day": replace(_alerts.FLAGS["per_day"], needs="alerts"),
}
_OUTPUT: Flags = {
    "out": Flag(
        Path,
        "Output",
        "The run's folder. A run that is already there is continued.",
        default="in data/; for a replay, a new one in reports/",
    ),
    "json": Flag(
        bool, "Output", "Print only the events, as JSON Lines, on standard output."
    ),
}
FLAGS = {**_EXCHANGE, **_MODEL, **_REPLAY, **READING, **_ALERTS, **_OUTPUT, **SETTINGS}
# A backtest's recipe can go live, its data giving way to the exchange or the replay.
_RECIPE_KEYS = {**_MODEL, **INSTRUMENTS, **READING, **SETTINGS, **FILES}


def run(options: Options) -> None:
    """Paper-trade each bar as it finishes. Run it again to catch up and continue.

    Several symbols are traded in one account.
    """
    replays = bool(options.keys() & {"replay", "universe", "pair", "ticks"})
    data = {"data": options["replay"]} if "replay" in options else {}
    job = Job.of(options | data, _RECIPE_KEYS)
    if replays:
        _check_replay(options)
    else:
        _check_exchange(options, job)
    console = Console(stderr="json" in options)

    from aita_obs.cli._live_screen import Screen
    from aita_obs.exchange import stopping_on_terminate
    from aita_obs.exchange.live import Observer

    with stopping_on_terminate(), Screen(console, "json" in options) as screen:
        observer = Observer(
            report=screen.show, say=screen.say, progress=screen.progress
        )
        trader = (_replay if replays else _follow)(job, options, observer)
        try:
            result = trader.result(screen.progress)
        except TooLittleData:
            if replays and "pace" not in options:
                raise
            screen.say("Stopped before an order could fill, so there is no summary.")
            return
    console.print()
    result.print(console)
    position = trader.position
    if any(position.values()) if isinstance(position, dict) else position:
        note = "The run keeps its position; this summary closes it at the last price."
        reporting.print_text(note, console)


def _check_replay(options: Options) -> None:
    for key in ("universe", "pair"):
        if key in options and "replay" in options:
            raise InputError(f"--{key} is a replay by itself. Leave --replay out.")
    for key in _EXCHANGE:
        if key in options:
            typed = options[key] if key == "exchange" else spelt(key)
            raise InputError(
                f"{typed} is for an exchange, not for --replay. Leave it out."
            )


def _check_exchange(options: Options, job: Job) -> None:
    if "symbols" not in options:
        raise InputError(
            "Name an exchange and a symbol, as in `live binance BTC/USDT`, or pass "
            "--replay FILE."
        )
    # What a recipe says of its own data is set aside, but its model's files are needed.
    misfits = [key for key in options if key in {*_REPLAY, *READING} - {"interval"}]
    for key in [*misfits, *job.only(("scores", "positions", "other"))]:
        hint = ", where --other-market names the second listing" * (key == "other")
        raise InputError(
            f"{spelt(key)} is for --replay, not for an exchange{hint}. Leave it out."
        )


def _replay(job: Job, options: Options, observer: "Observer") -> "PaperTrader":
    from aita_obs.exchange.live import trade_stored
    from aita_obs.research import BarsWithTicks

    market = load_market(job)
    config = _config(job, options, market)
    config = replace(
        config,
        other=load_other(job),
        described={**config.described, "ticks": job.recipe.get("ticks")},
    )
    if isinstance(market, BarsWithTicks):
        market, config = market.table, replace(config, ticks=market.ticks)
    stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    out = options.get("out", Path("reports", f"{stamp}-replay"))
    return trade_stored(market, config, observer, out=out, pace=options.get("pace"))


def _follow(job: Job, options: Options, observer: "Observer") -> "PaperTrader":
    from aita_obs.exchange.live import trade_live

    if job.earlier:
        # A tested run keeps its length of bar, and drops the `end` of its sample.
        given = {
            "interval": job.earlier.record["data"].get("interval", "1m"),
            **job.given,
        }
        if "end" not in options and job.settings.start is None:
            given["end"] = None
        job = replace(job, given=given)
    passed = "warm_up", "depth", "every", "other_market", "duration", "api_url", "out"
    keywords = {key: options[key] for key in passed if key in options}
    if "record" in options:
        keywords.setdefault("depth", 10)
    return trade_live(
        options["exchange"],
        one_or_several(options["symbols"]),
        _config(job, options),
        observer,
        **job.only(["interval"]),
        **keywords,
    )


def _config(job: Job, options: Options, market: object = None) -> "TraderConfig":
    from aita_obs.exchange.live import TraderConfig

    *members, model = build_models(job, market)
    if members and len(as_list(job.given.get("ensemble"))) != 1:
        raise InputError(
            "A live run trades one model. Name one, or join them with --ensemble mean."
        )
    files = {key: job.recipe.get(key) for key in ("scores", "other")}
    files |= {
        key: job.recipe[key] for key in ("positions", "veto") if key in job.recipe
    }
    alerts = {"model": options.get("alert_model"), "per_day": options.get("per_day")}
    return TraderConfig(
        model=model,
        features=job.features,
        settings=job.settings,
        queue_fills="queue_fills" in options,
        alerts=alerts if "alerts" in options else None,
        described={
            "params": job.given.get("params"),
            "features": job.features,
            **files,
        },
        recipe={key: value for key, value in job.recipe.items() if key in MODELS},
    )
