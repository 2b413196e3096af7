"""The document of the ETP study, in the order of the paper."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

import aita_obs.studies.etp.report._charts as charts
from aita_obs.predictors import TARGETS
from aita_obs.reporting.document import (
    Block,
    Document,
    Finding,
    Folded,
    Formats,
    Paragraph,
    Remarks,
    Section,
    Table,
    compact,
    p_text,
    show,
)
from aita_obs.research._papers import ETP_PAPER
from aita_obs.research.forecasting._document import AUC_KEY, MEANINGS
from aita_obs.studies.etp._data import EtpData
from aita_obs.studies.etp.report._forecasts import (
    alarms,
    auc_tables,
    importance,
    pivot_cells,
)
from aita_obs.studies.etp.report._summary import (
    caveats,
    headline,
    subtitle,
    takeaway,
    title,
    unsupported,
)

_SOURCE = (
    f"The published figures are those of {ETP_PAPER}, for its own four ETPs, whose "
    "data is private. A range spans the instruments."
)
# The published findings of these sections concern a table made from the one they need.
_PUBLISHED_UNDER = {
    "instruments": "venues",
    "intraday": "intraday_tests",
    "importance": "top_features",
}


def describe(study: EtpData) -> Document:
    warnings = caveats(study)
    blocks: list[Block] = [Finding([takeaway(study)], AUC_KEY)]
    if (means := headline(study)) is not None:
        meanings = "; ".join(f"{name} is {text}" for name, text in MEANINGS.items())
        blocks += [Table(means), Paragraph(f"{meanings}.")]
    blocks.append(Remarks(warnings=warnings.values(), notes=study.notes))
    beside = _beside(study.tables["published"])
    blocks.append(Section("Beside the published figures", [beside, Paragraph(_SOURCE)]))
    if reasons := unsupported(study):
        blocks.append(Section("Not supported by this data", [Remarks(notes=reasons)]))
    return Document(
        title=title(study),
        subtitle=[subtitle(study)],
        caveats=warnings,
        blocks=blocks,
        details=partial(_details, study),
    )


def _details(study: EtpData) -> Iterator[Section]:
    findings = study.tables["published"]
    by_hour, by_day = (partial(charts.rates, by=by) for by in ("hour", "weekday"))
    # Each has a title, the table that it needs, and what shows that table.
    analyses: list[tuple[str, str, Callable[[EtpData], Iterator[Block]]]] = [
        ("Figures 1 and 2: venues, ranking and selection", "instruments", _selection),
        ("Figure 3: weekly price and volume", "weekly", charts.weekly),
        ("Table 1: returns", "statistics", _statistics),
        ("Figures 4 and 5: five distributions", "distributions", _distributions),
        ("Figure 6: correlation by bar and by day", "correlations", _correlations),
        ("Figure 7: intraday patterns", "intraday", _intraday),
        ("Figure 8: example episodes", "episodes", charts.episodes),
        ("Table 2: anomaly counts", "counts", _counts),
        ("Table 3: microstructure ratios", "microstructure", _microstructure),
        ("Figure 9: Jaccard overlap", "overlap", _overlap),
        ("Figure 10: anomaly rates by hour", "hourly_rates", by_hour),
        ("Figure 11: anomaly rates by weekday", "weekday_rates", by_day),
        ("Table 4: AUC one bar ahead", "forecasts", auc_tables),
        ("Precision and recall", "forecasts", alarms),
        ("Table 5: permutation importance", "importance", importance),
    ]
    for heading, needed, blocks_of in analyses:
        if needed not in study.tables:
            missing = Paragraph("Not supported by this data: see the list above.")
            yield Section(heading, [missing])
            continue
        blocks = list(blocks_of(study))
        own = findings["table"] == _PUBLISHED_UNDER.get(needed, needed)
        if own.any():
            blocks.append(_beside(findings[own]))
        # A finding stands once, in the first section on its table.
        findings = findings[~own]
        yield Section(heading, blocks)


def _beside(findings: pd.DataFrame) -> Table:
    return Table(findings.set_index("finding")[["published", "here"]])


def _table(rows: pd.DataFrame, formats: Formats | None = None, keys: int = 1) -> Table:
    """Show rows under their first `keys` columns, with headers in words."""

    def worded(name: str) -> str:
        return name.replace("_pct", ", %").replace("_", " ")

    shown = rows.rename(columns=worded)
    rules = {worded(name): rule for name, rule in (formats or {}).items()}
    return Table(shown.set_index(list(shown.columns[:keys])), rules)


def _selection(study: EtpData) -> Iterator[Block]:
    rows = study.tables["instruments"]
    if "venues" in study.tables:
        yield charts.venues(study.tables["venues"], "Share of the instruments.")
    if rows["value"].notna().any():
        yield charts.ranking(
            rows,
            "Value traded, each in its own quote currency. The dark ones have the most "
            "active bars, and are analysed below.",
        )
    columns = ["instrument", "venue", "timezone", "active_bars", "value", "selected"]
    yield _table(
        rows[columns].dropna(axis=1, how="all"),
        {"value": lambda x: show(x) if pd.isna(x) else compact(x, digits=4)},
    )


def _statistics(study: EtpData) -> Iterator[Block]:
    yield Paragraph("Log returns between active bars. One across a break is left out.")
    formats = dict.fromkeys(("std_pct", "min_pct", "max_pct"), ".3f")
    rows = study.tables["statistics"].drop(columns=["active_bars", "median_pct"])
    yield _table(rows, formats | {"mean_pct": ".5f"})


def _distributions(study: EtpData) -> Iterator[Block]:
    rows = study.tables["distributions"]
    yield Paragraph(
        "Maximum-likelihood fits, the best by Anderson-Darling first. The p-values "
        "allow for the parameters being estimated from the same returns. They take "
        "returns to be independent and continuous, so volatility clusters and price "
        "ticks also count against a fit. Returns of exactly zero inflate the "
        "likelihoods of the generalised normal and the double Weibull, so go by AD."
    )
    ranked = pd.concat(
        own.sort_values("ad") for _, own in rows.groupby("instrument", sort=False)
    )
    names = {"ks": "KS", "ks_p": "KS p", "ad": "AD", "ad_p": "AD p"}
    shown = ranked[["instrument", "distribution", *names, "log_likelihood"]]
    formats: Formats = {
        "KS": ".4f",
        "KS p": p_text,
        "AD p": p_text,
        "log_likelihood": ",.1f",
    }
    yield _table(shown.rename(columns=names), formats, keys=2)
    yield Remarks(
        notes=[
            f"{row.instrument}, {row.distribution}: the likelihood still rose at the "
            "edge of the range searched, so the fit is the best within it."
            for row in rows[rows["at_limit"]].itertuples()
        ]
    )
    for side, own in study.tables["tails"].groupby("tail"):
        moves = "fall" if side == "left" else "rise"
        caption = (
            f"The {side} tail: the probability of a {moves} of at least so many %."
        )
        yield charts.tails(own, caption)


def _correlations(study: EtpData) -> Iterator[Block]:
    rows = study.tables["correlations"].sort_values("frequency")
    rows = rows.assign(frequency="by " + rows["frequency"])
    days = rows["returns"][rows["frequency"] == "by day"]
    few = f" The daily ones rest on as few as {days.min():,} days." if len(days) else ""
    yield charts.matrices(
        rows,
        "frequency",
        "correlation",
        study.names,
        f"Pearson correlations of returns between the times that both traded.{few}",
    )


def _intraday(study: EtpData) -> Iterator[Block]:
    yield charts.intraday(study.tables["intraday"], "By local hour.")
    if (tests := study.tables.get("intraday_tests")) is not None:
        yield _table(tests.rename(columns={"h": "Kruskal-Wallis H"}), {"p": p_text})


def _counts(study: EtpData) -> Iterator[Block]:
    rows = study.tables["counts"]
    cells = [f"{x.anomalies:,} ({x.rate_pct:.3f}%)" for x in rows.itertuples()]
    yield Paragraph(
        "Anomalies, and their share of the bars on which the label is known."
    )
    yield Table(pivot_cells(rows.assign(cell=cells), ["instrument"], "target"))
    if (fits := study.tables.get("pareto")) is not None:
        shown = fits[["instrument", "shape"]].assign(
            **{f"{name}_pct": 100 * fits[name] for name in ("start", "scale", "level")}
        )
        yield Folded(
            "POT's generalised Pareto fit, to the first 80% of bars",
            [_table(shown, dict.fromkeys(shown.columns, ".4f"))],
        )


def _microstructure(study: EtpData) -> Iterator[Block]:
    rows = study.tables["microstructure"]
    cells = [show(x.ratio) + " †" * (not x.p < 0.05) for x in rows.itertuples()]
    rows = rows.assign(cell=cells)
    yield Paragraph(
        "The median on anomalies over the median on normal bars. † marks where a "
        "two-sided Mann-Whitney test finds no difference at 0.05. Amihud's ratio and "
        "Kyle's λ have the bar's own return on top, so they rise on any large move. "
        "Order imbalance has a normal median near 0, so its ratio is erratic."
    )
    ratios = pivot_cells(rows, ["instrument", "target"], "variable")
    yield _table(ratios.reset_index(), keys=2)
    medians = dict.fromkeys(("anomaly_median", "normal_median"), ".3g")
    yield Folded(
        "Medians and p-values",
        [_table(rows.drop(columns=["cell", "u"]), {**medians, "p": p_text}, keys=3)],
    )


def _overlap(study: EtpData) -> Iterator[Block]:
    yield charts.matrices(
        study.tables["overlap"],
        "instrument",
        "jaccard",
        TARGETS,
        "Bars marked by both over bars marked by either, where both labels are known.",
    )
