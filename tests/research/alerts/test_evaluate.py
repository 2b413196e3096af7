import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from tests.research.alerts.thin import START, at, coin


def table(**minutes):
    rows = [
        (name, START + pd.Timedelta(minutes=minute))
        for name, own in minutes.items()
        for minute in own
    ]
    return pd.DataFrame(rows, columns=["instrument", "time"])


def test_figures_count_events_and_keep_instruments_apart():
    alerts = table(A=[101, 104, 205, 500], B=[100, 306])
    events = table(A=[100, 200, 300], B=[300])
    figures = ao.evaluate(alerts, events, periods=(START, at(3)))
    # Two of four events are caught, one of them twice, and three alerts are false.
    assert figures[["events", "caught", "false_alerts"]].tolist() == [4, 2, 3]
    assert figures["precision"] == pytest.approx(2 / 5)
    assert figures["recall"] == pytest.approx(2 / 4)
    assert figures["f1"] == pytest.approx(4 / 9)
    assert figures["false_alerts_per_day"] == pytest.approx(3 / 6)
    assert figures["delay_seconds"] == (60 + 300) / 2


def test_no_alert_is_an_f1_of_zero_and_unknown_days_are_not_guessed():
    figures = ao.evaluate(table(), table(A=[100]))
    assert figures[["recall", "f1"]].tolist() == [0, 0]
    assert figures[["precision", "false_alerts_per_day"]].isna().all()


def test_only_what_was_watched_counts():
    found = ao.alerts({"A": coin(), "B": coin(1, (3.25,))}, per_day=0.2)
    events = table(A=[6.75 * 1440, 20 * 1440], C=[100])
    figures = ao.evaluate(found, events)
    assert figures[["events", "caught"]].tolist() == [1, 1]
    assert figures["days"] == pytest.approx(16, abs=0.1)
    assert figures["false_alerts"] == len(found) - 1
    narrow = ao.evaluate(found, events, periods={"A": (at(6.7), at(6.8))})
    assert narrow[["alerts", "f1"]].tolist() == [1, 1]


def test_a_quiet_instrument_still_misses_its_event():
    found = {"A": ao.alerts(coin(), threshold=99), "B": ao.alerts(coin())}
    assert ao.evaluate(found, table(A=[9720], B=[9720]))["recall"] == 0.5


def test_an_alert_on_the_long_bar_that_holds_an_event_is_right():
    found = ao.alerts(ao.load(coin(), interval="1h"), threshold=2)
    assert ao.evaluate(found, table(A=[6.75 * 1440 + 40]))["recall"] == 1


def test_events_read_from_a_file_as_users_save_it(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text(
        "Symbol;Time;Note\nA;2024/03/01 01:40;x\n;;\nB;2024/03/01 05:00;y\n"
    )
    figures = ao.evaluate(table(A=[100], B=[300]), path)
    np.testing.assert_array_equal(figures[["events", "f1"]], [2, 1])


@pytest.mark.parametrize(
    ("alerts", "events", "message"),
    [
        (table(A=[1]), table(B=[1]), "Name them alike"),
        (table(A=[1])[["time"]], table(A=[1], B=[1]), "the market has no name"),
        (table(A=[1], B=[1]), table(A=[1])[["time"]], "the events name none"),
        (table(A=[1]), table(A=[1, 2]).assign(instrument=["A", None]), "Event 2 "),
    ],
)
def test_events_that_cannot_be_matched_are_refused(alerts, events, message):
    with pytest.raises(ao.InputError, match=message):
        ao.evaluate(alerts, events)
