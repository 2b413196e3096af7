"""The thirteen detectors under the paper's protocol and without look-ahead."""

import gc
from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

from aita_obs.core import Progress, Settings, no_progress, release_freed_memory
from aita_obs.features import BOOK_FEATURES, ORDER_FLOW_FEATURES, OrderBookFeatures
from aita_obs.market import load, simulate
from aita_obs.reporting import Files, Reportable
from aita_obs.reporting.document import Chart, Document
from aita_obs.research._compare import Comparison, compare
from aita_obs.research._models import build_models
from aita_obs.research._recipe import with_given
from aita_obs.research._record import run_record
from aita_obs.research._window import Window
from aita_obs.studies.lob._charts import profit_per_trade
from aita_obs.studies.lob._data import LobData, ProtocolSummary
from aita_obs.studies.lob._detection import detection_aucs, manipulation_aucs
from aita_obs.studies.lob._document import describe
from aita_obs.studies.lob._published import published


class LobStudy(LobData, Reportable):
    """The order-book paper, rerun. `LobData` lists what it holds.

    `plot` draws profit per trade: published, under the paper's protocol, and causal.
    """

    def document(self) -> Document:
        return describe(self)

    def _chart(self) -> Chart:
        return profit_per_trade(self)

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        # The causal run saw the most bars.
        bars = self.main["causal"].bars
        # A main run was given no features, as the study was.
        own = next(iter(self.main.values())).recipe
        record = run_record(bars, self.settings, with_given(own, recipe))
        tables = {
            "summary": self.table,
            "published": published().rename_axis("model").reset_index(),
        }
        for name in ("detection", "manipulation"):
            aucs = getattr(self, name).rename_axis("model").reset_index()
            tables[name] = aucs.assign(simulated=True)
        return Files(label="study-lob", record=record, tables=tables)


def study_lob(
    market: Any = None,
    models: Any = "all",
    *,
    percentiles: Mapping[str, float] | None = None,
    settings: Settings | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> LobStudy:
    """Rerun the order-book paper on `market`, or on the simulator.

    The arguments are those of `compare`. Both `paper` and `causal` are run, the first
    without the settings that it cannot honour; `protocol="paper-printed"` takes the
    place of `paper`.
    """
    settings = (settings or Settings()).updated(**changes)
    table = simulate(seed=settings.seed) if market is None else load(market)
    named, workers = build_models(models), {"jobs": jobs, "scheduler": scheduler}
    names = OrderBookFeatures.of(Window.of(table, settings).bars).names
    plain = [name for name in names if name not in BOOK_FEATURES + ORDER_FLOW_FEATURES]
    sets = (
        {"with book": None, "without book": plain}
        if len(plain) < len(names)
        else {"without book": None}
    )
    compare_under = partial(
        _compare_under, table, named, sets, settings, percentiles=percentiles
    )
    protocols = ("paper" if settings.causal else settings.protocol, "causal")
    main, tables = {}, {}
    # The main runs go last, since their curves stay in memory for the report.
    for label, protocol in product(reversed(sets), protocols):
        titled = _titled(progress, f"{protocol}, {label}")
        runs = compare_under(protocol, label, progress=titled, **workers)
        tables[protocol, label] = runs.table
        if label == next(iter(sets)):
            main[protocol] = ProtocolSummary.of(runs)
        del runs
        gc.collect()
        release_freed_memory()
    rankings = {key: tables[key] for key in product(protocols, sets)}
    planted = _titled(progress, "planted anomalies")
    detection = detection_aucs(named, settings.seed, planted, **workers)
    manipulation = manipulation_aucs(named, settings.seed, planted, **workers)
    release_freed_memory()
    return LobStudy(main, rankings, compare_under, detection, manipulation, settings)


def _compare_under(
    market: Any,
    models: Any,
    feature_sets: Mapping[str, Any],
    settings: Settings,
    protocol: str,
    label: str,
    **keywords: Any,
) -> Comparison:
    features = feature_sets[label]
    return compare(
        market, models, features, settings=settings.under(protocol), **keywords
    )


def _titled(progress: Progress, title: str) -> Progress:
    return lambda task, done, total: progress(f"{task} ({title})", done, total)
