"""The figures that the paper's text gives, each beside the study's own."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

_Comparisons = Iterator[tuple[str, str, str]]
"""What was found, the paper's figure, and the study's: empty if it has none."""

_AUCS = {
    "POT": "up to 0.823",
    "CV": "up to 0.774",
    "NR": "0.577 to 0.732",
    "MR": "0.558 to 0.764",
    "ANY": "0.633 to 0.740",
}
_FEATURES = {
    "POT": "roll_std_15, drawdown_15, drawdown_5",
    "CV": "hl_range, atr_5, roll_std_15",
    "NR": "drawdowns, vol_ratio",
    "MR": "rsi_5, vol_ratio, roll_mean_5",
    "ANY": "vol_ratio, rolling deviations, ATR",
}


def beside_the_paper(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return a row for each published finding that the study could also measure."""
    rows = [
        (name, finding, paper, here)
        for name, findings in _BY_TABLE.items()
        if name in tables
        for finding, paper, here in findings(tables[name])
        if here
    ]
    return pd.DataFrame(rows, columns=["table", "finding", "published", "here"])


def _span(table: pd.DataFrame, column: str, spec: str, **where: str) -> str:
    """Format the range of a column, over the rows that have the values `where`."""
    chosen = (table[list(where)] == pd.Series(where)).all(axis=1)
    known = table.loc[chosen, column].dropna()
    ends = (known.min(), known.max()) if len(known) else ()
    return " to ".join(dict.fromkeys(format(end, spec) for end in ends))


def _share(holds: pd.Series) -> str:
    return f"{holds.sum()} of {len(holds)}" if len(holds) else ""


def _marked(figure: str, rows: pd.DataFrame) -> str:
    """Mark a figure if any of the forecasts behind it had too few anomalies."""
    return f"{figure} (unreliable)" if figure and not rows["reliable"].all() else figure


def _venues(table: pd.DataFrame) -> _Comparisons:
    largest = f"{table['share_pct'].max():.1f}% of {table['instruments'].sum()}"
    yield "Largest venue's share", "46.6% of 200", largest


def _statistics(table: pd.DataFrame) -> _Comparisons:
    yield "Active bars", "73,448 to 155,510", _span(table, "active_bars", ",d")
    yield "Mean return, %", "-0.00380 to -0.00029", _span(table, "mean_pct", ".5f")
    yield "Standard deviation, %", "0.123 to 0.370", _span(table, "std_pct", ".3f")
    yield "Excess kurtosis", "27.55 to 58.48", _span(table, "excess_kurtosis", ".2f")


def _correlations(table: pd.DataFrame) -> _Comparisons:
    for each, paper in {"bar": "0.174 to 0.435", "day": "0.745 to 0.982"}.items():
        here = _span(table, "correlation", ".3f", frequency=each)
        yield f"Correlation by {each}", paper, here


def _counts(table: pd.DataFrame) -> _Comparisons:
    yield "POT anomalies", "279 to 931", _span(table, "anomalies", ",d", target="POT")
    yield "CV anomalies", "339 to 795", _span(table, "anomalies", ",d", target="CV")
    yield "NR rate, %", "0.791 to 0.929", _span(table, "rate_pct", ".3f", target="NR")
    yield "MR rate, %", "0.412 to 0.588", _span(table, "rate_pct", ".3f", target="MR")


def _distributions(table: pd.DataFrame) -> _Comparisons:
    rejected = table[["ks_p", "ad_p"]].max(axis=1) < 0.001
    yield "Fits that both tests reject at 0.001", "20 of 20", _share(rejected)
    best = table.loc[table.groupby("instrument")["ad"].idxmin(), "distribution"]
    wins = ", ".join(f"{name} ({n})" for name, n in best.value_counts().items())
    yield "Best fit by AD", "NIG (3), double Weibull (1)", wins


def _intraday(table: pd.DataFrame) -> _Comparisons:
    yield "Kruskal-Wallis rejects at 0.05", "8 of 8", _share(table["p"] < 0.05)


def _microstructure(table: pd.DataFrame) -> _Comparisons:
    for target, name, paper in [
        ("POT", "effective_spread", "2.05 and 3.99 quoted"),
        ("POT", "kyle_lambda", "3.42 and 11.24 quoted"),
        ("NR", "relative_volume", "2.67 to 5.08"),
        ("CV", "order_imbalance", "-0.04 to 0.47"),
    ]:
        here = _span(table, "ratio", ".2f", target=target, variable=name)
        yield f"{name} on {target}, ratio", paper, here
    yield "Mann-Whitney rejects at 0.05", "all", _share(table["p"] < 0.05)


def _overlap(table: pd.DataFrame) -> _Comparisons:
    for one, other, paper in [
        ("NR", "MR", "0.319 to 0.467"),
        ("POT", "NR", "0.243 to 0.343"),
        ("POT", "MR", "0.224 to 0.284"),
    ]:
        here = _span(table, "jaccard", ".3f", first=one, second=other)
        yield f"Jaccard, {one} with {other}", paper, here
    with_cv = table[(table[["first", "second"]] == "CV").any(axis=1)]
    here = _span(with_cv, "jaccard", ".3f")
    yield "Jaccard, CV with the others", "0.012 to 0.030", here


def _pooled(table: pd.DataFrame, key: str) -> pd.Series:
    sums = table[table["target"] != "ANY"].groupby(key)[["anomalies", "bars"]].sum()
    rates = sums["anomalies"] / sums["bars"]
    return rates if rates.any() else rates[:0]


def _hours(table: pd.DataFrame) -> _Comparisons:
    if len(rates := _pooled(table, "hour")) > 1:
        yield "Hour of the highest rate", "15:00 on Xetra", f"{rates.idxmax():02}:00"


def _weekdays(table: pd.DataFrame) -> _Comparisons:
    if len(rates := _pooled(table, "weekday")) > 1:
        ours = f"{rates.idxmax()}, {rates.idxmin()}"
        yield "Days of the highest and lowest rate", "Fri, Wed", ours


def _forecasts(table: pd.DataFrame) -> _Comparisons:
    table = table[table["horizon"] == 1]
    for target, paper in _AUCS.items():
        own = table[table["target"] == target]
        yield f"AUC, {target}", paper, _marked(_span(own, "auc", ".3f"), own)
    modes = table.pivot(index=["instrument", "model"], columns="mode", values="auc")
    modes = modes.reindex(columns=["cumulative", "session"]).dropna()
    if len(gain := modes["cumulative"] - modes["session"]):
        yield "Cumulative beats session", "68 of 80", _marked(_share(gain > 0), table)
        yield "Its mean gain in AUC", "+0.009", _marked(f"{gain.mean():+z.3f}", table)
    precise = _share(table["paper_precision"] > 0.1)
    yield "Precision over 0.10 (uses the future)", "rarely", _marked(precise, table)


def _features(table: pd.DataFrame) -> _Comparisons:
    for target, rows in table.groupby("target", sort=False):
        ours = ", ".join(rows["feature"].head(3))
        yield f"Leading features, {target}", _FEATURES[target], _marked(ours, rows)


_BY_TABLE: dict[str, Callable[[pd.DataFrame], _Comparisons]] = {
    "venues": _venues,
    "statistics": _statistics,
    "distributions": _distributions,
    "correlations": _correlations,
    "intraday_tests": _intraday,
    "counts": _counts,
    "microstructure": _microstructure,
    "overlap": _overlap,
    "hourly_rates": _hours,
    "weekday_rates": _weekdays,
    "forecasts": _forecasts,
    "top_features": _features,
}
