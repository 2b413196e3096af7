import pytest

import aita_obs as ao
from tests.research.alerts.thin import coin


def test_each_incident_has_a_close_up_of_its_own_price_and_volume():
    markets = {"A": coin(), "<B>": coin(1, (3.25,))}
    found = ao.alerts(markets)
    section, _ = ao.alert_report(markets, found).document().details()
    close_ups = section.blocks[-1].close_ups
    assert [each.start for each in close_ups] == found["time"].tolist()
    for close_up, name in zip(close_ups, found["instrument"], strict=True):
        price, volume = (panel.marks[0].values for panel in close_up.chart.panels)
        assert price["close"].equals(markets[name]["close"])
        assert volume.equals(markets[name]["volume"])


def test_a_quiet_watch_has_a_report_too(tmp_path):
    markets = {"A": coin()[["close"]]}
    report = ao.alert_report(markets, ao.alerts(markets, threshold=99))
    assert "0 incidents in 8.0 days" in str(report)
    assert (report.save(tmp_path) / "report.html").is_file()


def test_incidents_of_other_markets_are_refused():
    with pytest.raises(ao.InputError, match="not all of these instruments"):
        ao.alert_report(coin(), ao.alerts({"A": coin()}))
