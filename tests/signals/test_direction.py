import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.signals import sides
from tests.markets import as_bars, minutes


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [0, -1, 0, 1, 1]),
        ({"direction": "momentum"}, [0, 1, 0, -1, -1]),
        ({"direction": "long"}, [1] * 5),
        ({"direction": "short"}, [-1] * 5),
        ({"momentum_bars": 3}, [0, 0, 0, 0, 1]),
    ],
)
def test_sides(changes, expected):
    bars = as_bars(pd.DataFrame({"close": [100, 103.7, 103.7, 100, 99]}, minutes(5)))
    assert sides(bars, 0, ao.Settings(**changes)).tolist() == expected


def test_momentum_skips_returns_across_breaks_from_any_start():
    steps = np.cumsum([1, 1, 1, 99, 99, 1, 1, 1])
    index = minutes(1)[0] + pd.to_timedelta(steps, "min")
    close = [100, 101, 104, 50, 40, 39.9, 39.8, 39]
    bars = as_bars(pd.DataFrame({"close": close}, index))
    settings = ao.Settings(direction="momentum", momentum_bars=2)
    for first in range(8):
        assert (
            sides(bars, first, settings).tolist() == [0, 0, 1, 0, 0, 1, -1, -1][first:]
        )
