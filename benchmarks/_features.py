"""Each feature as a Python call, as a command, and as its fastest peer does it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd
from sklearn.linear_model import Ridge

import aita_obs as ao
from aita_obs.detectors import DETECTORS
from aita_obs.predictors import CLASSIFIERS
from benchmarks import _peers, labels, sweep
from benchmarks._inputs import Inputs

Work = Callable[[], object]


@dataclass(frozen=True)
class Feature:
    """One row of the table. Each function takes the inputs of one size.

    `peer` prepares, outside the clock, the work that `peer_name` is timed on. A
    `variant` has another row's command but for a word, so that runs at one size only.
    """

    call: Callable[[Inputs], object]
    command: Callable[[Inputs], list[object]] | None = None
    peer_name: str = ""
    peer: Callable[[Inputs], Work] | None = None
    usual_bars: int = 30_000
    variant: bool = False


def quiet(command: str, inputs: Inputs, *flags: object) -> list[object]:
    return [command, "--no-report", "--data", inputs.market_file, *flags]


def on_universe(command: str, inputs: Inputs, *flags: object) -> list[object]:
    return [command, "--no-report", "--universe", inputs.universe_folder, *flags]


def saved(result) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)


def detector(name: str) -> Feature:
    return Feature(
        lambda x: ao.backtest(x.market, name),
        lambda x: quiet("backtest", x, f"--model={name}"),
        "library",
        lambda x: _peers.refits(x.market, name),
        variant=name != "EC",
    )


def refit_bars(inputs: Inputs) -> int:
    """A small market would end before a predictor's first fit."""
    return min(10_080, inputs.bars * 2 // 3)


def predictor(name: str, features: str = "paper") -> Feature:
    model = ao.predictor(name, features=features)
    flags = [f"--model={name}", f"--param=features={features}"]
    return Feature(
        lambda x: ao.backtest(x.market, model, predictor_refit_bars=refit_bars(x)),
        lambda x: quiet("backtest", x, *flags, "--predictor-refit-bars", refit_bars(x)),
        variant=True,
    )


def own_labels(inputs: Inputs) -> ao.Result:
    model = ao.predictor(
        Ridge(),
        target=lambda bars: bars["close"].shift(-3) / bars["close"] - 1,
        horizon=3,
        features=lambda bars: pd.DataFrame(
            {lag: bars["close"].pct_change(lag) for lag in (1, 5, 30)}
        ),
    )
    settings = {"direction": "sign", "predictor_refit_bars": refit_bars(inputs)}
    return ao.backtest(inputs.market, model, **settings)


MAKER = {"entry": "limit", "exit_order": "limit"}
MAKER_FLAGS = ["--entry=limit", "--exit-order=limit"]
GRID_FLAGS = ["--percentile=90:99.5:0.5", "--hold=1:50"]

DATA = {
    "load": Feature(
        lambda x: ao.load(x.csv_file),
        lambda x: ["inspect", x.csv_file],
        "pandas",
        lambda x: partial(pd.read_csv, x.csv_file, parse_dates=["time"], index_col=0),
    ),
    "load a universe": Feature(lambda x: ao.universe(x.universe_folder)),
    "ticks to bars": Feature(
        lambda x: ao.load(x.ticks_file), lambda x: ["inspect", x.ticks_file]
    ),
}
TRADING = {
    "backtest": Feature(
        lambda x: ao.backtest(x.market, x.scores, direction="long"),
        lambda x: quiet("backtest", x, "--scores", x.scores_file, "--direction=long"),
        "pandas and raptorbt",
        lambda x: partial(_peers.threshold_and_trade, x.market, x.scores),
    ),
    "limit orders": Feature(
        lambda x: ao.backtest(x.market, **MAKER),
        lambda x: quiet("backtest", x, *MAKER_FLAGS),
        variant=True,
    ),
    "funding": Feature(
        lambda x: ao.backtest(ao.load(x.market, funding=x.funding), hold_bars=60),
        lambda x: quiet("backtest", x, "--funding", x.funding_file, "--hold=60"),
        variant=True,
    ),
    "positions and a veto": Feature(
        lambda x: ao.backtest(x.market, ao.positions(x.trend, veto="EC")).veto,
        lambda x: quiet("backtest", x, "--positions", x.trend_file, "--veto=EC"),
    ),
    "universe": Feature(
        lambda x: ao.backtest(x.universe, size=0.1),
        lambda x: on_universe("backtest", x, "--size=0.1"),
    ),
    "pair": Feature(
        lambda x: ao.backtest(ao.pair(x.market, x.simulation.other)),
        lambda x: ["backtest", "--no-report", "--pair", x.market_file, x.other_file],
    ),
    "tick replay": Feature(
        lambda x: ao.backtest(x.tick_bars, ticks=x.ticks, latency_ms=5, **MAKER),
        lambda x: [
            *("backtest", "--no-report", "--ticks", x.ticks_file),
            *("--latency-ms=5", *MAKER_FLAGS),
        ],
    ),
}
MODELS = {
    "labels": Feature(
        lambda x: labels.ours(x.market, x.simulation.other),
        None,
        "pandas",
        lambda x: partial(
            _peers.plain_labels_and_features, x.market, x.simulation.other
        ),
    ),
    **{f"{name}:POT": predictor(f"{name}:POT") for name in CLASSIFIERS},
    "LR:NR, extended": predictor("LR:NR", "extended"),
    "own labels": Feature(own_labels),
}
RESEARCH = {
    "compare": Feature(
        lambda x: ao.compare(x.market).table,
        lambda x: quiet("backtest", x, "--model=all"),
        variant=True,
    ),
    "sweep": Feature(
        lambda x: ao.sweep(x.market, x.scores, direction="long", **sweep.GRID).table,
        lambda x: quiet(
            "sweep", x, "--scores", x.scores_file, "--direction=long", *GRID_FLAGS
        ),
        "raptorbt",
        lambda x: sweep.with_raptorbt(
            x.market, sweep.positions(x.market, x.scores, direction="long")
        ),
    ),
    "sweep a universe": Feature(
        lambda x: ao.sweep(x.universe, **sweep.GRID).table,
        lambda x: on_universe("sweep", x, *GRID_FLAGS),
        variant=True,
    ),
    "audit": Feature(lambda x: ao.audit(x.market), partial(quiet, "audit")),
    "audit a sweep": Feature(lambda x: ao.audit(ao.sweep(x.market, **sweep.GRID))),
    "audit a universe": Feature(
        lambda x: ao.audit(x.universe, size=0.1, **MAKER),
        lambda x: on_universe("audit", x, "--size=0.1", *MAKER_FLAGS),
        variant=True,
    ),
}
WATCHING = {
    "alerts": Feature(lambda x: ao.alerts(x.market), partial(quiet, "alerts")),
    "learn": Feature(
        lambda x: ao.learn({"bars": x.market, "other": x.simulation.other}, x.events),
        lambda x: [
            *("learn", x.market_file, x.other_file),
            *("--events", x.events_file, "--out=model.json"),
        ],
    ),
    "live": Feature(
        lambda x: ao.PaperTrader("EC").update(x.market),
        lambda x: ["live", "--replay", x.market_file],
    ),
    "live on a universe": Feature(
        lambda x: ao.PaperTrader("EC", size=0.1).update(x.universe),
        lambda x: ["live", "--universe", x.universe_folder, "--size=0.1"],
        usual_bars=10_000,
        variant=True,
    ),
}
REPORTS = {
    "report": Feature(
        lambda x: saved(ao.backtest(x.market)),
        lambda x: ["backtest", "--data", x.market_file],
        "quantstats alone",
        lambda x: partial(_peers.tearsheet, ao.backtest(x.market), x.folder),
    ),
    "universe's report": Feature(
        lambda x: saved(ao.backtest(x.universe, size=0.1)),
        lambda x: ["backtest", "--universe", x.universe_folder, "--size=0.1"],
        variant=True,
    ),
    "comparison's report": Feature(
        lambda x: saved(ao.compare(x.market, ["EC", "HBOS", "K-Means"])),
        lambda x: [
            *("backtest", "--data", x.market_file),
            *("--model=EC", "--model=HBOS", "--model=K-Means"),
        ],
        variant=True,
    ),
    "audit's report": Feature(
        lambda x: saved(ao.audit(x.market)),
        lambda x: ["audit", "--data", x.market_file],
        variant=True,
    ),
    "alerts' report": Feature(
        lambda x: saved(ao.alert_report(x.market, ao.alerts(x.market))),
        lambda x: ["alerts", "--data", x.market_file],
        variant=True,
    ),
}
STUDIES = {
    "study lob": Feature(
        lambda x: saved(ao.study_lob(x.market)),
        lambda x: ["study", "lob", "--data", x.market_file],
        usual_bars=6_000,
        variant=True,
    ),
    "study etp": Feature(
        lambda x: saved(ao.study_etp({"bars": x.market})),
        lambda x: ["study", "etp", "--data", x.market_file],
        usual_bars=6_000,
        variant=True,
    ),
}
GROUPS = {
    "data": DATA,
    "trading": TRADING,
    "detectors": {name: detector(name) for name in DETECTORS},
    "models": MODELS,
    "research": RESEARCH,
    "watching": WATCHING,
    "reports": REPORTS,
    "studies": STUDIES,
}
FEATURES = {name: row for group in GROUPS.values() for name, row in group.items()}
