"""The ETP study's sections on prediction."""

from collections.abc import Iterator

import pandas as pd

from aita_obs.reporting.document import (
    UNDEFINED,
    Block,
    Folded,
    Paragraph,
    Remarks,
    Table,
    show,
)
from aita_obs.studies.etp._data import EtpData
from aita_obs.studies.etp._prediction import TOP_FEATURES
from aita_obs.studies.etp.report._charts import aucs
from aita_obs.studies.etp.report._summary import marked

_KEYS = ["instrument", "target"]
_FORECAST = [*_KEYS, "classifier", "mode"]


def pivot_cells(rows: pd.DataFrame, down: list[str], across: str) -> pd.DataFrame:
    """Lay out the column `cell`, indexed by `down`, in the rows' order."""
    wide = rows.pivot(index=down, columns=across, values="cell")
    order = rows.set_index(down).index.unique()
    return wide.reindex(index=order, columns=rows[across].unique()).fillna(UNDEFINED)


def auc_tables(study: EtpData) -> Iterator[Block]:
    every = study.tables["forecasts"]
    yield Paragraph(
        "Each classifier is fitted once, on the first 80% of bars, and scored on the "
        "rest. Cumulative features reach back across sessions, and session features do "
        "not; both are scored on the same bars. * marks under 30 anomalies among them, "
        "which is unreliable."
    )
    yield aucs(study)
    for mode, rows in every[every["horizon"] == 1].groupby("mode"):
        cells = [_with_interval(row) for _, row in rows.iterrows()]
        wide = pivot_cells(rows.assign(cell=cells), [*_KEYS, "positives"], "classifier")
        yield Paragraph(f"With {mode} features:")
        yield Table(wide.reset_index("positives"))
    yield from _baselines(study)
    yield from _horizons(study)


def _with_interval(row: pd.Series) -> str:
    low, high = show(row["auc_low"]), show(row["auc_high"])
    return f"{show(row['auc'], '.3f')}{'*' * (not row['reliable'])} ({low}–{high})"


def _baselines(study: EtpData) -> Iterator[Block]:
    rows = study.tables["forecasts"].query("horizon == 1")
    rows = rows.set_index(_FORECAST)
    shown = pd.DataFrame(
        {
            "AUC": rows["auc"],
            "best rule": rows["rule_auc"],
            "gain, from": rows["gain_low"],
            "gain, to": rows["gain_high"],
            "volatility alone": rows["volatility_auc"],
            "mirrored label": rows["mirrored_auc"],
            "MR's condition": rows["condition_auc"],
            "average precision": rows["average_precision"],
            "by chance": rows["positives"] / rows["bars"],
        }
    )
    yield Paragraph(
        "Baselines show what an AUC is worth. The best rule needs no fitting: it sets "
        "the smoothed size of recent moves against the label's own threshold, and for "
        "MR asks for the rise before. A forecast has skill only where the 95% interval "
        "of its gain over that rule is above zero. Volatility alone ranks bars by the "
        "deviation of the last 30 returns. The mirrored label scores the same "
        "probabilities against rises: an AUC as high there means that the model "
        "foresees a move's size, not its direction. MR's condition, the sign of "
        "momentum, is known in advance."
    )
    yield Folded(
        "Baselines and average precision of every forecast",
        [Table(marked(shown.dropna(axis=1, how="all"), rows["reliable"]))],
    )


def _horizons(study: EtpData) -> Iterator[Block]:
    rows = study.tables["forecasts"].query(
        "classifier == 'LR' and mode == 'cumulative'"
    )
    if not (rows["horizon"] == 2).any():
        return
    yield Paragraph(
        "Read literally, the paper's features end two bars before the label, though it "
        "calls that one bar ahead. LR under both readings:"
    )
    rows = rows.assign(
        cell=[_with_interval(row) for _, row in rows.iterrows()],
        horizon="horizon=" + rows["horizon"].astype(str),
    )
    yield Table(pivot_cells(rows, _KEYS, "horizon"))


def alarms(study: EtpData) -> Iterator[Block]:
    rows = study.tables["forecasts"].query("horizon == 1")
    figures = {key: key for key in ("threshold", "precision", "recall")} | {"f1": "F1"}
    names = figures | {f"paper_{key}": f"{name} ‡" for key, name in figures.items()}
    yield Paragraph(
        "An alarm is a calibrated probability above the threshold with the best F1 on "
        "the end of the training bars. ‡ marks the paper's rule, the best on the "
        "test bars themselves, which uses the future. Precision is n/a where there was "
        "no alarm. The published thresholds, 0.436 to 0.950, are on class-weighted "
        "scores, and are not comparable with these."
    )
    by_target, each = rows.groupby("target", sort=False), rows.set_index(_FORECAST)
    middle = marked(by_target[list(names)].median(), by_target["reliable"].all())
    yield Table(
        middle.rename(columns=names).replace("", UNDEFINED).rename_axis("median")
    )
    shown = marked(each[list(names)], each["reliable"]).rename(columns=names)
    yield Folded("Every forecast", [Table(shown.replace("", UNDEFINED))])


def importance(study: EtpData) -> Iterator[Block]:
    yield Paragraph(
        "The AUC that RF loses on the test bars when one cumulative feature is "
        "shuffled. Features that say the same thing hide each other's worth."
    )
    if (top := study.tables.get("top_features")) is not None:
        cells = top["feature"] + " (" + top["instruments"].astype(str) + ")"
        cells = cells.where(top["reliable"], cells + "*")
        yield Paragraph(
            "In brackets, the instruments on which it is among the first five."
        )
        yield Remarks(
            notes=[
                f"{target}: {', '.join(own)}"
                for target, own in cells.groupby(top["target"], sort=False)
            ]
        )
    rows = study.tables["importance"].query(f"rank <= {TOP_FEATURES}")
    shown = rows.rename(columns={"auc_lost": "AUC lost"}).set_index(_KEYS)
    yield Folded(
        "The first five of each instrument", [Table(shown, {"AUC lost": ".4f"})]
    )
