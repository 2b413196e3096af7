"""The figures that the paper's text gives, each beside the study's own."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

Tables = Mapping[str, pd.DataFrame]
_Finding = tuple[str, str, str]

# Finding, the paper's figure, the column and its format, and which rows to take.
_RANGES: dict[str, list[tuple[str, str, str, str, dict[str, Any]]]] = {
    "statistics": [
        ("Active bars", "73,448 to 155,510", "active_bars", ",d", {}),
        ("Mean return, %", "-0.00380 to -0.00029", "mean_pct", ".5f", {}),
        ("Standard deviation, %", "0.123 to 0.370", "std_pct", ".3f", {}),
        ("Excess kurtosis", "27.55 to 58.48", "excess_kurtosis", ".2f", {}),
    ],
    "correlations": [
        (f"Correlation by {each}", paper, "correlation", ".3f", {"frequency": each})
        for each, paper in {"bar": "0.174 to 0.435", "day": "0.745 to 0.982"}.items()
    ],
    "counts": [
        ("POT anomalies", "279 to 931", "anomalies", ",d", {"target": "POT"}),
        ("CV anomalies", "339 to 795", "anomalies", ",d", {"target": "CV"}),
        ("NR rate, %", "0.791 to 0.929", "rate_pct", ".3f", {"target": "NR"}),
        ("MR rate, %", "0.412 to 0.588", "rate_pct", ".3f", {"target": "MR"}),
    ],
    "microstructure": [
        (
            f"{name} on {target}, ratio",
            paper,
            "ratio",
            ".2f",
            {"target": target, "variable": name},
        )
        for target, name, paper in [
            ("POT", "effective_spread", "2.05 and 3.99 quoted"),
            ("POT", "kyle_lambda", "3.42 and 11.24 quoted"),
            ("NR", "relative_volume", "2.67 to 5.08"),
            ("CV", "order_imbalance", "-0.04 to 0.47"),
        ]
    ],
    "overlap": [
        (
            f"Jaccard, {one} with {other}",
            paper,
            "jaccard",
            ".3f",
            {"first": one, "second": other},
        )
        for one, other, paper in [
            ("NR", "MR", "0.319 to 0.467"),
            ("POT", "NR", "0.243 to 0.343"),
            ("POT", "MR", "0.224 to 0.284"),
        ]
    ],
    "forecasts": [
        (f"AUC, {target}", paper, "auc", ".3f", {"target": target, "horizon": 1})
        for target, paper in {
            "POT": "up to 0.823",
            "CV": "up to 0.774",
            "NR": "0.577 to 0.732",
            "MR": "0.558 to 0.764",
            "ANY": "0.633 to 0.740",
        }.items()
    ],
}
_FEATURES = {
    "POT": "roll_std_15, drawdown_15, drawdown_5",
    "CV": "hl_range, atr_5, roll_std_15",
    "NR": "drawdowns, vol_ratio",
    "MR": "rsi_5, vol_ratio, roll_mean_5",
    "ANY": "vol_ratio, rolling deviations, ATR",
}


def beside_the_paper(tables: Tables) -> pd.DataFrame:
    """Return a row for each published finding that the study could also measure."""
    rows = []
    for name, words in _ORDER.items():
        if (table := tables.get(name)) is None:
            continue
        for finding, paper, column, spec, where in _RANGES.get(name, ()):
            chosen = table[(table[list(where)] == pd.Series(where)).all(axis=1)]
            rows.append((name, finding, paper, _span(chosen[column], spec)))
        rows += [(name, *row) for row in (words(table) if words else ())]
    measured = [row for row in rows if row[-1]]
    return pd.DataFrame(measured, columns=["table", "finding", "paper", "here"])


def _span(values: pd.Series, spec: str) -> str:
    known = values.dropna()
    ends = (known.min(), known.max()) if len(known) else ()
    return " to ".join(dict.fromkeys(format(end, spec) for end in ends))


def _share(holds: pd.Series) -> str:
    return f"{holds.sum()} of {len(holds)}" if len(holds) else ""


def _venues(table: pd.DataFrame) -> Iterator[_Finding]:
    yield (
        "Largest venue's share",
        "46.6% of 200",
        (f"{table['share_pct'].max():.1f}% of {table['instruments'].sum()}"),
    )


def _distributions(table: pd.DataFrame) -> Iterator[_Finding]:
    rejected = table[["ks_p", "ad_p"]].max(axis=1) < 0.001
    yield "Fits that both tests reject at 0.001", "20 of 20", _share(rejected)
    best = table.loc[table.groupby("instrument")["ad"].idxmin(), "distribution"]
    wins = ", ".join(f"{name} ({n})" for name, n in best.value_counts().items())
    yield "Best fit by AD", "NIG (3), double Weibull (1)", wins


def _intraday(table: pd.DataFrame) -> Iterator[_Finding]:
    yield "Kruskal-Wallis rejects at 0.05", "8 of 8", _share(table["p"] < 0.05)


def _microstructure(table: pd.DataFrame) -> Iterator[_Finding]:
    yield "Mann-Whitney rejects at 0.05", "all", _share(table["p"] < 0.05)


def _overlap(table: pd.DataFrame) -> Iterator[_Finding]:
    with_cv = table["jaccard"][(table[["first", "second"]] == "CV").any(axis=1)]
    yield "Jaccard, CV with the others", "0.012 to 0.030", _span(with_cv, ".3f")


def _pooled(table: pd.DataFrame, key: str) -> pd.Series:
    sums = table[table["target"] != "ANY"].groupby(key)[["anomalies", "bars"]].sum()
    rates = sums["anomalies"] / sums["bars"]
    return rates if rates.any() else rates[:0]


def _hours(table: pd.DataFrame) -> Iterator[_Finding]:
    if len(rates := _pooled(table, "hour")) > 1:
        yield "Hour of the highest rate", "15:00 on Xetra", f"{rates.idxmax():02}:00"


def _weekdays(table: pd.DataFrame) -> Iterator[_Finding]:
    if len(rates := _pooled(table, "weekday")) > 1:
        ours = f"{rates.idxmax()}, {rates.idxmin()}"
        yield "Days of the highest and lowest rate", "Fri, Wed", ours


def _forecasts(table: pd.DataFrame) -> Iterator[_Finding]:
    table = table[table["horizon"] == 1]
    modes = table.pivot(index=["instrument", "model"], columns="mode", values="auc")
    modes = modes.reindex(columns=["cumulative", "session"]).dropna()
    if len(gain := modes["cumulative"] - modes["session"]):
        yield "Cumulative beats session", "68 of 80", _share(gain > 0)
        yield "Its mean gain in AUC", "+0.009", f"{gain.mean():+.3f}"
    precise = _share(table["paper_precision"] > 0.1)
    yield "Precision over 0.10 (uses the future)", "rarely", precise


def _features(table: pd.DataFrame) -> Iterator[_Finding]:
    for target, rows in table.groupby("target", sort=False):
        ours = ", ".join(rows["feature"].head(3))
        yield f"Leading features, {target}", _FEATURES[target], ours


_ORDER: dict[str, Callable[[pd.DataFrame], Iterator[_Finding]] | None] = {
    "venues": _venues,
    "statistics": None,
    "distributions": _distributions,
    "correlations": None,
    "intraday_tests": _intraday,
    "counts": None,
    "microstructure": _microstructure,
    "overlap": _overlap,
    "hourly_rates": _hours,
    "weekday_rates": _weekdays,
    "forecasts": _forecasts,
    "top_features": _features,
}
