import math

import pytest

from aita_obs.features import FAMILIES, Reading, reason
from aita_obs.features._reasons import PHRASES


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        (("return", math.log(0.984), 0, 0.0008), "fell 1.6%, 20 times the usual move"),
        (("volume_deviation", math.log(12.01), 0, 1), "volume 12 times the usual"),
        (("bid_volume", math.log(0.06), 0, 1), "size bid 5% of the usual"),
        (("spread", 0.0012, 0.0002, 1e-4), "spread 12 bps, 6.0 times the usual"),
        (("imbalance", -0.8, 0, 0.2), "asks held 90% of the book's size"),
        (("mine", 1234.5, 2, 1), "mine was 1,234, usually 2"),
        (("return", 0.01, math.nan, math.nan), "rose 1.0%"),
    ],
)
def test_a_reading_is_put_in_real_units(reading, words):
    assert reason([Reading(*reading)]) == words


def test_only_the_first_reading_is_named_whatever_its_size():
    readings = [
        Reading(name, z, 0, 1) for name, z in zip("abc", (1, 3, 1), strict=True)
    ]
    assert reason(readings) == "a was 1, usually 0; b was 3, usually 0"
    assert reason([Reading("a", math.nan, 0, 1)]) == ""


def test_every_built_in_feature_has_words():
    assert set(FAMILIES) <= set(PHRASES)
