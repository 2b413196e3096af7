"""The AUC that the extended features gain, and how well probabilities are calibrated.

The features were chosen on OKX from October 2024 to January 2025, on bitFlyer, and on
the first 80% of two of the four listings. No bar scored here played a part in that.
"""

import pandas as pd

import aita_obs as ao
from aita_obs.predictors import CLASSIFIERS, FEATURE_SETS
from aita_obs.research.forecasting import Listing
from benchmarks._data import required

TARGETS = ("POT", "NR", "MR")


def markets() -> dict[str, pd.DataFrame]:
    okx = ao.load(required("okx_btc.parquet"))
    listings = sorted(required("two_venues").iterdir())
    return {
        "okx_btc, February and March": okx.loc["2025-02-01":],
        **{path.stem: ao.load(path) for path in listings},
        "coinbase_btc": ao.load(required("coinbase_btc.parquet")),
    }


def measure(name: str, market: pd.DataFrame) -> list[dict[str, object]]:
    listing, rows = Listing.of(market), []
    for features in FEATURE_SETS:
        for classifier in CLASSIFIERS:
            for target in TARGETS:
                forecast = listing.forecast(target, classifier, features=features)
                outcomes = forecast.outcomes.dropna()
                chances = forecast.probabilities[outcomes.index]
                top = chances > chances.quantile(0.99)
                rows.append(
                    {
                        "market": name,
                        **forecast.summary,
                        "predicted": chances.sum(),
                        "top_predicted": chances[top].sum(),
                        "top_observed": outcomes[top].sum(),
                    }
                )
    return rows


def main() -> None:
    table = pd.DataFrame([row for pair in markets().items() for row in measure(*pair)])
    for by in ("classifier", "target", ["market", "classifier"]):
        areas = table.pivot_table("auc", by, "features", sort=False)
        print(areas.assign(gain=areas["extended"] - areas["paper"]).round(3), "\n")
    print("Against the strongest rule that needs no fitting")
    table["falls_short"] = table["gain_high"] < 0
    against = table.groupby(["features", "target"], sort=False).agg(
        auc=("auc", "mean"),
        rule_auc=("rule_auc", "mean"),
        forecasts=("auc", "size"),
        with_skill=("has_skill", "sum"),
        falls_short=("falls_short", "sum"),
    )
    print(against.round(3), "\n")
    print("AUC of recent volatility alone, and on the mirrored label (paper features)")
    paper = table[table["features"] == "paper"].groupby("target", sort=False)
    print(
        paper[["volatility_auc", "mirrored_auc", "condition_auc"]].mean().round(3), "\n"
    )
    print("Anomalies predicted over those observed: on all bars, and on the top 1%")
    counts = ["predicted", "positives", "top_predicted", "top_observed"]
    sums = table.groupby(["features", "classifier"], sort=False)[counts].sum()
    ratios = {
        "all": sums["predicted"] / sums["positives"],
        "top": sums["top_predicted"] / sums["top_observed"],
    }
    print(pd.DataFrame(ratios).round(2))


if __name__ == "__main__":
    main()
