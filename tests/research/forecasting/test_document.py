import pytest

from aita_obs.research.forecasting._document import takeaway


@pytest.mark.parametrize(
    ("low", "high", "gain", "reliable", "words"),
    [
        (0.9, 1.0, 0.1, False, "too few anomalies"),
        (0.3, 0.49, 0.1, True, "worse than chance"),
        (0.5, 0.8, 0.1, True, "cannot be told from chance"),
        (0.6, 0.8, 0.01, True, "no skill: it is not clearly above"),
        (0.6, 0.8, -0.1, True, "no skill: it is below"),
        (0.7, 0.8, 0.1, True, "shows skill"),
    ],
)
def test_the_takeaway_goes_by_the_intervals(low, high, gain, reliable, words):
    summary = {"auc": (low + high) / 2, "auc_low": low, "auc_high": high}
    summary |= {"rule": "range", "rule_auc": summary["auc"] - gain}
    summary |= {"gain_high": gain + 0.02, "has_skill": gain > 0.02}
    assert words in takeaway(summary | {"reliable": reliable})
