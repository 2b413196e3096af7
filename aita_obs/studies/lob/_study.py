"""The thirteen detectors under the paper's protocol and without look-ahead."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs import reporting
from aita_obs.core import Progress, Settings, no_progress
from aita_obs.features import BOOK_FEATURES, OrderBookFeatures
from aita_obs.market import load, simulate
from aita_obs.research._compare import Comparison, compare
from aita_obs.research._models import build_models
from aita_obs.research._recipe import with_given
from aita_obs.research._record import run_record
from aita_obs.research._shown import Shown
from aita_obs.research._window import Window
from aita_obs.studies.lob._detection import detection_aucs
from aita_obs.studies.lob._published import BUY_AND_HOLD_PROFIT, published

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class LobStudy(Shown):
    """The order-book paper, rerun.

    Attributes
    ----------
    comparisons : mapping
        A `Comparison` for each protocol and each of "with book" and "without book".
    detection : DataFrame
        Each detector's ROC AUC on each kind of planted anomaly.
    """

    comparisons: Mapping[tuple[str, str], Comparison]
    detection: pd.DataFrame
    settings: Settings

    @cached_property
    def table(self) -> pd.DataFrame:
        """The summary of each model, under each protocol and set of features."""
        tables = [
            comparison.table.assign(protocol=protocol, features=features)
            for (protocol, features), comparison in self.comparisons.items()
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def view(self) -> reporting.LobView:
        bars = next(iter(self.comparisons.values())).baseline.bars
        return reporting.LobView(
            {key: comparison.view for key, comparison in self.comparisons.items()},
            published(),
            BUY_AND_HOLD_PROFIT,
            self.detection,
            pd.DataFrame(dict(bars.columns), bars.index, copy=False),
        )

    def plot(self) -> "Figure":
        """Draw profit per trade: published, under the paper's protocol, and causal."""
        return self.view.plot()

    def save(
        self, out: str | Path | None = None, recipe: Mapping[str, Any] | None = None
    ) -> Path:
        """Write the report and its tables, as `Result.save` does."""
        # The causal run saw the most bars.
        bars = list(self.comparisons.values())[-1].baseline.bars
        # The first run was given no features, as the study was.
        own = next(iter(self.comparisons.values())).recipe
        record = run_record(bars, self.settings, with_given(own, recipe))
        tables = {
            "summary": self.table,
            "published": published().rename_axis("model").reset_index(),
            "detection": self.detection.rename_axis("model")
            .reset_index()
            .assign(simulated=True),
        }
        with reporting.output_folder(Path(out) if out else None, "study-lob") as output:
            reporting.write_page(output.staging, self.view.page(), record)
            for name, table in tables.items():
                reporting.write_csv(table, output.staging / f"{name}.csv")
        return output.path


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
    plain = [name for name in names if name not in BOOK_FEATURES]
    sets = (
        {"with book": None, "without book": plain}
        if len(plain) < len(names)
        else {"without book": None}
    )
    comparisons = {}
    for protocol in ("paper" if settings.causal else settings.protocol, "causal"):
        for label, features in sets.items():
            comparisons[protocol, label] = compare(
                table,
                named,
                features,
                percentiles=percentiles,
                settings=settings.under(protocol),
                progress=_titled(progress, f"{protocol}, {label}"),
                **workers,
            )
    planted = _titled(progress, "planted anomalies")
    return LobStudy(
        comparisons, detection_aucs(named, settings.seed, planted, **workers), settings
    )


def _titled(progress: Progress, title: str) -> Progress:
    return lambda task, done, total: progress(f"{task} ({title})", done, total)
