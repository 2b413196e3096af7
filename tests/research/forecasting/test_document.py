import math

import pytest

from aita_obs.research.forecasting._document import takeaway


@pytest.mark.parametrize(
    ("low", "high", "simple", "reliable", "words"),
    [
        (0.9, 1.0, 0.6, False, "too few anomalies"),
        (0.3, 0.49, 0.6, True, "worse than chance"),
        (0.5, 0.8, 0.4, True, "cannot be told from chance"),
        (0.6, 0.8, math.nan, True, "beats chance."),
        (0.6, 0.8, 0.65, True, "does not clearly beat recent volatility"),
        (0.7, 0.8, 0.65, True, "and beats recent volatility"),
    ],
)
def test_the_takeaway_goes_by_the_interval(low, high, simple, reliable, words):
    summary = {"auc": (low + high) / 2, "auc_low": low, "auc_high": high}
    summary |= {"volatility_auc": simple, "reliable": reliable}
    assert words in takeaway(summary)
