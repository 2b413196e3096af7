"""What the labels mark, and when (Tables 2 and 3, and Figures 8 to 11)."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from aita_obs.core import InputError
from aita_obs.features import MICROSTRUCTURE, lacking_paper_features
from aita_obs.market import utc_index
from aita_obs.predictors import TARGETS
from aita_obs.research.forecasting import Listing
from aita_obs.studies.etp._tables import Tables

DEFINITIONS = ("POT", "CV", "NR", "MR")
_FEWEST_TO_COMPARE = 5
_EPISODE_BARS = 30
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

KnownLabels = Mapping[str, np.ndarray]
"""Each move's labels, for the targets that some bar can have."""


def known_labels(
    name: str, listing: Listing, alone: str, tables: Tables
) -> KnownLabels:
    """Return the labels that the data supports. `alone` is why there is no CV."""
    known = {}
    for target in TARGETS:
        try:
            listing.require(target)
            if np.isnan(listing.labels[target]).all():
                raise listing.too_short(target)
            known[target] = listing.labels[target]
        except InputError as error:
            reason = alone if target == "CV" and alone else error
            tables.unsupported(f"{target} labels and forecasts", name, reason)
    return known


def counts(name: str, listing: Listing, known: KnownLabels, tables: Tables) -> None:
    for target, labels in known.items():
        tables.add("counts", instrument=name, target=target, **_rate(labels))
    if "POT" in known:
        tables.add("pareto", instrument=name, **asdict(listing.labels.tail))


def rates(
    name: str, clock: pd.DatetimeIndex, known: KnownLabels, tables: Tables
) -> None:
    """The share of bars marked, by local hour and by weekday."""
    hours, days = clock.hour.to_numpy(), clock.day_of_week.to_numpy()
    for target, labels in known.items():
        keys, valid = {"instrument": name, "target": target}, ~np.isnan(labels)
        for hour in np.unique(hours[valid]):
            rate = _rate(labels[hours == hour])
            tables.add("hourly_rates", **keys, hour=int(hour), **rate)
        for day in np.unique(days[valid]):
            rate = _rate(labels[days == day])
            tables.add("weekday_rates", **keys, weekday=WEEKDAYS[day], **rate)


def _rate(labels: np.ndarray) -> dict[str, float]:
    bars, marked = int((~np.isnan(labels)).sum()), int((labels == 1).sum())
    return {"bars": bars, "anomalies": marked, "rate_pct": 100 * marked / bars}


def microstructure(
    name: str, listing: Listing, known: KnownLabels, tables: Tables
) -> None:
    """Each variable's median on anomalies over its median on other bars."""
    lacking = lacking_paper_features(listing.bars.columns)
    for variable in MICROSTRUCTURE:
        if variable in lacking:
            tables.lacks_columns(f"Table 3 for {variable}", name, *lacking[variable])
    for feature, columns in lacking.items():
        tables.lacks_columns(f"The feature {feature}", name, *columns)
    present = listing.features()
    for variable in filter(present.__contains__, MICROSTRUCTURE):
        values = present[variable].to_numpy(np.float64)
        for target in filter(known.__contains__, DEFINITIONS):
            marked, normal = (
                values[(known[target] == kind) & np.isfinite(values)] for kind in (1, 0)
            )
            if min(len(marked), len(normal)) < _FEWEST_TO_COMPARE:
                reason = (
                    f"Too few anomalies to compare: it takes {_FEWEST_TO_COMPARE}. "
                    "Give more bars, or raise p."
                )
                tables.unsupported(f"Table 3 for {target}", name, reason)
                continue
            high, usual = np.median(marked), np.median(normal)
            if not usual:
                reason = (
                    "The median on normal bars is 0. Both medians and the test stand."
                )
                tables.unsupported(f"The ratio of {variable}", name, reason)
            test = stats.mannwhitneyu(marked, normal, method="asymptotic")
            tables.add(
                "microstructure",
                instrument=name,
                target=target,
                variable=variable,
                anomalies=len(marked),
                anomaly_median=high,
                normal_median=usual,
                ratio=high / usual if usual else np.nan,
                u=test.statistic,
                p=test.pvalue,
            )


def overlap(name: str, known: KnownLabels, tables: Tables) -> None:
    """Jaccard's index of each two definitions, on the bars that have both labels."""
    for first, second in combinations(filter(known.__contains__, DEFINITIONS), 2):
        marks = known[first] + known[second]
        both, either = int((marks == 2).sum()), int((marks >= 1).sum())
        if not either:
            reason = "Neither definition marks a bar. Give more bars, or raise p."
            tables.unsupported(f"Overlap of {first} and {second}", name, reason)
            continue
        row = {"both": both, "either": either, "jaccard": both / either}
        tables.add("overlap", instrument=name, first=first, second=second, **row)


def episodes(
    listings: Mapping[str, Listing], known: Mapping[str, KnownLabels], tables: Tables
) -> None:
    """The bars around each definition's largest anomaly, on the first that has one."""
    for target in DEFINITIONS:
        labelled = [name for name in listings if target in known[name]]
        name = next(
            (name for name in labelled if (known[name][target] == 1).any()), None
        )
        if name is None:
            for each in labelled:
                tables.unsupported(f"An episode of {target}", each, "No bar is marked.")
            continue
        listing = listings[name]
        rows = pd.DataFrame({"anomaly": known[name][target] == 1}, listing.index)
        if target == "CV" and (pair := listing.labels.divergence) is not None:
            rows = rows.reindex(utc_index(pair.time), fill_value=False)
            values, level = pair.residuals, pair.level
        else:
            values = listing.moves.returns
            level = listing.labels.level
            if target == "POT":
                level = np.full(len(values), -listing.labels.tail.level)
        centre = int(np.argmax(np.where(rows["anomaly"], np.abs(values), -1)))
        rows = rows.assign(
            offset=np.arange(len(rows)) - centre,
            value_pct=100 * values,
            threshold_pct=100 * level,
        )
        near = rows[rows["offset"].abs() <= max(_EPISODE_BARS, listing.rules.K)]
        near = near.rename_axis("time").reset_index()
        tables.extend("episodes", near, instrument=name, target=target)
