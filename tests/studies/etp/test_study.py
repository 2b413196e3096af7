import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aita_obs as ao
from aita_obs.studies.etp import read_instruments

RULES = {"n": 200, "p": 0.05}
SAVED = {
    *("instruments", "venues", "pairs", "weekly", "statistics", "distributions"),
    *("tails", "correlations", "intraday", "intraday_tests", "episodes", "counts"),
    *("pareto", "microstructure", "overlap", "hourly_rates", "weekday_rates"),
    *("forecasts", "importance", "top_features", "published"),
}
ODD = "<b>$x$"


def listings(bars=3300, seed=0, start="2024-03-25"):
    market = ao.simulation(
        bars,
        seed,
        start=start,
        hours="09:00-17:30",
        timezone="Europe/Berlin",
        inactive=0.1,
    )
    return market.bars, market.other


def described(instruments, **keywords):
    return ao.study_etp(instruments, classifiers=[], **(RULES | keywords))


def rows(study, table, **where):
    found = study.tables[table]
    return found[(found[list(where)] == pd.Series(where)).all(axis=1)]


def reasons(study, analysis):
    return " ".join(rows(study, "unsupported", analysis=analysis)["reason"])


@pytest.fixture(scope="module")
def pair():
    return dict(zip(("A", ODD), listings(), strict=True))


@pytest.fixture(scope="module")
def study(pair):
    return ao.study_etp(pair, calendar="XETR", classifiers=["LR", "RF"], **RULES)


@pytest.fixture(scope="module")
def plain(pair):
    """The first listing's returns and labels by plain pandas, in Berlin time."""
    bars = pair["A"]
    bars = bars.join(
        ao.labels(bars, other=pair[ODD], calendar="XETR", **RULES), how="inner"
    )
    bars = bars.tz_convert("Europe/Berlin")
    return bars.assign(r=np.log(bars["close"]).groupby(bars.index.date).diff())


def test_full_columns_support_every_analysis(study):
    assert set(study.tables) == SAVED
    assert study.unsupported.empty
    assert rows(study, "importance", instrument="A", target="CV").shape[0] == 34
    # Five targets of two listings: LR and RF in both modes, and LR two bars ahead.
    forecasts = study.tables["forecasts"]
    assert len(forecasts) == 2 * 5 * 5
    assert set(forecasts.query("horizon == 2")["classifier"]) == {"LR"}
    same = forecasts.query("horizon == 1").groupby(["instrument", "target"])["bars"]
    assert (same.nunique() == 1).all()


def test_statistics_leave_out_the_night(study, plain):
    (row,) = rows(study, "statistics", instrument="A").itertuples()
    returns = plain["r"].dropna()
    assert row.returns == len(returns)
    assert row.std_pct == pytest.approx(100 * returns.std())
    assert row.excess_kurtosis == pytest.approx(stats.kurtosis(returns, bias=False))


def test_hours_are_local_across_a_change_of_clocks(study, plain):
    assert plain.index[0].utcoffset() != plain.index[-1].utcoffset()
    hours = plain.groupby(plain.index.hour)
    found = rows(study, "intraday", instrument="A")
    assert list(found["hour"]) == list(range(9, 18))
    assert list(found["std_pct"]) == pytest.approx(list(100 * hours["r"].std()))
    assert list(found["mean_volume"]) == pytest.approx(list(hours["volume"].mean()))
    test = stats.kruskal(*(hour["volume"] for _, hour in hours))
    found = rows(study, "intraday_tests", instrument="A", variable="volume")
    assert found["h"].item() == pytest.approx(test.statistic)
    found = rows(study, "hourly_rates", instrument="A", target="NR")
    assert list(found["rate_pct"]) == pytest.approx(list(100 * hours["NR"].mean()))


def test_weeks_and_weekdays(study, plain):
    found = rows(study, "weekly", instrument="A")
    weeks = plain.groupby(plain.index.isocalendar()["week"].to_numpy())
    assert list(found["week"].dt.day) == [25, 1]
    assert list(found["close"]) == list(weeks["close"].last())
    assert list(found["volume"]) == pytest.approx(list(weeks["volume"].sum()))
    found = rows(study, "weekday_rates", instrument="A", target="MR", weekday="Tue")
    tuesdays = plain["MR"][plain.index.day_of_week == 1]
    assert found["rate_pct"].item() == pytest.approx(100 * tuesdays.mean())


def test_counts_and_overlap_follow_the_labels(study, plain):
    found = rows(study, "counts", instrument="A").set_index("target")["anomalies"]
    assert found.to_dict() == plain[found.index].sum().to_dict()
    assert rows(study, "counts", target="CV")["anomalies"].nunique() == 1
    known = plain[["POT", "NR"]].dropna() == 1
    found = rows(study, "overlap", instrument="A", first="POT", second="NR")
    assert found["jaccard"].item() == known.all(axis=1).sum() / known.any(axis=1).sum()


def test_microstructure_compares_anomalies_with_normal_bars(study, plain):
    marked, normal = (plain["effective_spread"][plain["MR"] == k] for k in (1, 0))
    (row,) = rows(
        study,
        "microstructure",
        instrument="A",
        target="MR",
        variable="effective_spread",
    ).itertuples()
    assert row.ratio == pytest.approx(marked.median() / normal.median())
    assert row.p == pytest.approx(stats.mannwhitneyu(marked, normal).pvalue)


def test_correlations_use_common_bars_and_days(study, pair, plain):
    closes = pd.concat([plain["close"], pair[ODD]["close"]], axis=1, join="inner")
    days = closes.index.date
    by_bar = np.log(closes).groupby(days).diff().corr().iloc[0, 1]
    last = [
        x.groupby(x.index.date).last() for x in (plain["close"], pair[ODD]["close"])
    ]
    by_day = np.log(pd.concat(last, axis=1, join="inner")).diff().corr().iloc[0, 1]
    found = study.tables["correlations"].set_index("frequency")["correlation"]
    assert found["bar"] == pytest.approx(by_bar)
    assert found["day"] == pytest.approx(by_day)


def test_each_episode_is_centred_on_an_anomaly_beyond_its_threshold(study):
    centres = rows(study, "episodes", offset=0)
    assert list(centres["target"]) == ["POT", "CV", "NR", "MR"]
    assert centres["anomaly"].all()
    assert (centres["value_pct"].abs() > centres["threshold_pct"].abs()).all()


def test_a_forecast_is_that_of_the_public_function(study, pair):
    alone = ao.forecast(
        pair["A"], "NR", "LR", calendar="XETR", horizon=2, same_bars=True, **RULES
    )
    found = rows(study, "forecasts", instrument="A", target="NR", horizon=2)
    assert found["auc"].item() == pytest.approx(alone.auc)


def test_report_keeps_names_as_text_and_says_simulated(study, tmp_path):
    folder = study.save(tmp_path / "out")
    html = (folder / "report.html").read_text(encoding="utf-8")
    assert "<b>$x$" not in html + study._repr_html_()
    assert "&lt;b&gt;$x$" in html
    for words in ("Figure 11", "Table 5", "horizon=2", "uses the future", "68 of 80"):
        assert words in html
    assert "Not supported" not in html
    assert {path.stem for path in folder.glob("*.csv")} == SAVED
    assert pd.read_csv(folder / "forecasts.csv")["simulated"].all()
    assert "simulated" in repr(study)
    assert len(study.plot().axes) == 2


def test_processes_give_the_same_tables(pair):
    short = {"A": pair["A"][:1200]}
    here, there = (
        ao.study_etp(short, classifiers="LR", jobs=jobs, **RULES) for jobs in (None, 2)
    )
    assert "forecasts" in here.tables
    for name, table in here.tables.items():
        pd.testing.assert_frame_equal(table, there.tables[name], check_exact=True)


def test_closes_alone_list_the_columns_lacking(pair, tmp_path):
    study = described(pair["A"][["close"]][:600])
    assert "volume" in reasons(study, "Weekly volume")
    assert "bid and ask" in reasons(study, "Table 3 for effective_spread")
    assert "buy_volume" in reasons(study, "Table 3 for order_imbalance")
    assert "high, low" in reasons(study, "The feature atr_5")
    assert "second listing" in reasons(study, "CV labels and forecasts")
    html = (study.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    assert "Lacks the column volume." in html


def test_too_few_anomalies_get_reasons_and_no_table(pair, tmp_path):
    study = ao.study_etp(pair["A"][:300], classifiers="LR")
    assert "forecasts" not in study.tables
    assert "Too few anomalies" in reasons(study, "POT forecasts with session features")
    assert "lower n" in reasons(study, "NR labels and forecasts")
    html = (study.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    assert "No forecast could be scored" in html
    with pytest.raises(ao.InputError, match="No forecast"):
        study.plot()


def test_hourly_bars_get_cumulative_forecasts_alone():
    study = ao.study_etp(ao.simulate(1500, interval="1h"), classifiers="LR", **RULES)
    assert set(study.tables["forecasts"]["mode"]) == {"cumulative"}
    assert "shorter bars" in reasons(study, "Forecasts with session features")


def test_listings_that_never_overlap(pair):
    apart = {"okx_btc": pair["A"][:25], "binance_btc": pair[ODD][-25:]}
    study = described(apart)
    assert "never overlap" in reasons(study, "CV labels and forecasts")
    assert "correlations" not in study.tables
    with pytest.raises(ao.InputError, match=r"okx_btc with binance_btc.*never overlap"):
        described(apart, pairs=[("okx_btc", "binance_btc")])


def test_names_give_pairs_venues_and_calendars(pair):
    first, second = pair["A"][:25], pair[ODD][:24]
    study = described(
        {"okx_btc": first, "okx_eth": first, "Binance-BTC": second, "V.ST": first},
        venue={"okx_eth": "elsewhere"},
    )
    assert study.tables["pairs"].to_numpy().tolist() == [
        ["okx_btc", "Binance-BTC", "by their names"]
    ]
    found = study.tables["instruments"].set_index("instrument")
    assert found["venue"].to_dict() == {
        "okx_btc": "okx",
        "okx_eth": "elsewhere",
        "Binance-BTC": "binance",
        "V.ST": "Nasdaq Stockholm",
    }
    assert found["calendar"].dropna().to_dict() == {"V.ST": "XSTO"}


def test_selection_is_by_active_bars_and_other_assets_stay_unpaired(pair):
    idle = pair["A"][:900].assign(volume=np.arange(900) % 2 * 1e6, value=1e12)
    unrelated = listings(700, seed=5)[0]
    study = described({"idle": idle, "A": pair["A"][:800], "B": unrelated}, select=2)
    found = study.tables["instruments"].set_index("instrument")
    assert found.index[0] == "idle"
    assert found["selected"].to_dict() == {"idle": False, "A": True, "B": True}
    assert "pairs" not in study.tables


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"pairs": ["A"]}, "two instruments"),
        ({"pairs": [("A", "A")]}, "itself"),
        ({"calendar": {"Z": "XETR"}}, "Unknown instrument 'Z'"),
        ({"calendar": ["XETR", "XSTO"]}, "which instrument"),
        ({"calendar": "XETRR"}, "Did you mean XETR"),
        ({"select": 0}, "select"),
    ],
)
def test_bad_arguments_name_their_cause(pair, keywords, message):
    with pytest.raises(ao.InputError, match=message):
        described(pair, **keywords)


def test_files_name_their_instruments(tmp_path):
    for name in ("okx/btc.csv", "okx/VBTC.XE.csv.gz", "okx/README.md", "htx/btc.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(read_instruments(tmp_path / "okx")) == ["VBTC.XE", "btc"]
    assert list(read_instruments(tmp_path / "*" / "btc.csv")) == ["htx_btc", "okx_btc"]


def test_with_no_calendar_days_and_hours_are_the_markets_own():
    # In summer, Sydney's session runs through midnight in UTC.
    market = ao.simulation(
        7200, 0, start="2024-02-05", hours="10:00-16:00", timezone="Australia/Sydney"
    )
    both = {"A": market.bars, "B": market.other}
    both = {name: ao.load(t, timezone="Australia/Sydney") for name, t in both.items()}
    found, known = (described(both, calendar=name) for name in (None, "XASX"))
    pd.testing.assert_frame_equal(
        found.tables["correlations"], known.tables["correlations"]
    )
    assert "day" in set(found.tables["correlations"]["frequency"])
    assert found.tables["intraday"]["hour"].tolist() == 2 * list(range(10, 16))
