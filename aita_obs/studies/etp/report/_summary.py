"""The ETP study in a few lines."""

from dataclasses import asdict

import pandas as pd

from aita_obs.core import counted
from aita_obs.predictors import TARGETS
from aita_obs.reporting.document import show
from aita_obs.studies.etp._data import EtpData

_BASELINES = {
    "rule_auc": "best rule with no fitting",
    "volatility_auc": "volatility alone",
    "mirrored_auc": "mirrored label",
    "condition_auc": "MR's condition",
}


def title(study: EtpData) -> str:
    kind = "simulated instrument" if study.simulated else "instrument"
    return f"The ETP paper on {counted(len(study.names), kind)}"


def subtitle(study: EtpData) -> str:
    rows = study.tables["instruments"].query("selected")
    rules = ", ".join(
        f"{key} = {value:g}" for key, value in asdict(study.rules).items()
    )
    span = f"{rows['first'].min():%Y-%m-%d} to {rows['last'].max():%Y-%m-%d}"
    return f"{', '.join(study.names)}; {span}; {rules}"


def main_forecasts(study: EtpData) -> pd.DataFrame:
    """Return the forecasts one bar ahead, with cumulative features."""
    rows = study.tables["forecasts"]
    return rows[(rows["mode"] == "cumulative") & (rows["horizon"] == 1)]


def headline(study: EtpData) -> pd.DataFrame | None:
    """Return each target's mean AUC over the instruments, beside its baselines."""
    if "forecasts" not in study.tables or not len(rows := main_forecasts(study)):
        return None
    targets = [each for each in TARGETS if each in set(rows["target"])]
    means = rows.pivot_table("auc", "target", "classifier", sort=False)
    beside = rows.groupby("target")[list(_BASELINES)].mean().rename(columns=_BASELINES)
    means = pd.concat([means, beside.dropna(axis=1, how="all")], axis=1)
    table = marked(means, rows.groupby("target")["reliable"].all())
    table["fewest positives"] = rows.groupby("target")["positives"].min().map(show)
    return table.loc[targets].T.rename_axis("mean AUC")


def takeaway(study: EtpData) -> str:
    if headline(study) is None:
        return "No forecast could be scored. The reasons are listed below."
    rows = main_forecasts(study).query("reliable")
    if not len(rows):
        return "No forecast is scored on 30 anomalies or more, so no AUC is reliable."
    low, high = (show(end) for end in rows["auc"].agg(["min", "max"]))
    return (
        f"One bar ahead, with cumulative features, AUC runs from {low} to {high} "
        f"over {counted(len(rows), 'forecast')} with enough anomalies to score. "
        f"{rows['has_skill'].sum()} of them clearly beat the strongest rule that needs "
        f"no fitting, and {(rows['gain_high'] < 0).sum()} clearly fall short of it."
    )


def caveats(study: EtpData) -> dict[str, str]:
    """Return sentences by the badge that stands for each."""
    found = {}
    if study.simulated:
        found["simulated"] = "The data is simulated, and says nothing of any market."
    rows = study.tables.get("forecasts")
    if rows is not None and (few := int((~rows["reliable"]).sum())):
        found["few anomalies"] = (
            f"{few} of all {len(rows)} forecasts are scored on under 30 anomalies, "
            "and are unreliable. * marks each figure that rests on one."
        )
    return found


def unsupported(study: EtpData) -> list[str]:
    """Return a sentence for each reason, with the analyses and instruments it stops."""
    rows = study.unsupported
    whom = rows.groupby(["reason", "analysis"], sort=False)["instrument"].agg(", ".join)
    what = whom.reset_index().groupby(["reason", "instrument"], sort=False)["analysis"]
    return [
        f"{_listed(list(analyses))} ({instruments}): {reason}"
        for (reason, instruments), analyses in what
    ]


def marked(figures: pd.DataFrame, reliable: pd.Series) -> pd.DataFrame:
    """Format figures, with * after those in rows that rest on too few anomalies."""
    text = figures.map(lambda x: "" if pd.isna(x) else show(x, ".3f"))
    unreliable = figures.notna().mul(~reliable.reindex(figures.index), axis=0)
    return text.mask(unreliable, text + "*")


def _listed(analyses: list[str]) -> str:
    """Join names, with an opening that they share said once."""
    grouped: dict[str, list[str]] = {}
    for analysis in analyses:
        opening = next(
            (x for x in ("The feature ", "Table 3 for ") if x in analysis), ""
        )
        grouped.setdefault(opening, []).append(analysis.removeprefix(opening))
    text = []
    for opening, names in grouped.items():
        if opening == "The feature " and len(names) > 1:
            opening = "The features "
        text.append(opening + ", ".join(names))
    return ". ".join(text)
