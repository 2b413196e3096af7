from datetime import UTC, date, datetime

import numpy as np
import pytest

from aita_obs import InputError, Settings


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 33}, "size must be at most max_gross .1., got 33.*0.33"),
        ({"cash": 0}, "cash must be"),
        ({"fee_bps": float("nan")}, "fee_bps must be"),
        ({"fee_bps": None}, "fee_bps must be"),
        ({"hold_bars": 1.5}, "whole number"),
        ({"percentile": "95"}, "percentile must be"),
        ({"direction": "reverse"}, "Did you mean reversion"),
        ({"start": "01/02/2024"}, "2024-12-26"),
        ({"start": "2024-02-01", "end": "2024-01-01"}, "before end"),
        ({"protocol": "paper", "hold_bars": 2}, "hold_bars=2 cannot be honoured"),
        ({"protocol": "paper", "slippage_bps": 1}, "cannot be honoured"),
        ({"protocol": "paper-printed", "direction": "long"}, "always short"),
        ({"exit": "next-signal", "hold_bars": 2}, "no time limit"),
    ],
)
def test_a_meaningless_setting_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        Settings(**changes)


def test_unusual_settings_are_taken():
    settings = Settings(
        fee_bps=-1,
        hold_bars=np.int64(3),
        exit="HOLD",
        start=date(2024, 1, 1),
        end="2024-01-02T01:00+01:00",
    )
    assert (settings.fee_bps, settings.hold_bars, settings.exit) == (-1, 3, "hold")
    assert settings.in_zone(UTC).start == datetime(2024, 1, 1, tzinfo=UTC)
    assert settings.end == datetime(2024, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize("day", ["2024/01/05", "2024.01.05", "2024-1-5", "20240105"])
def test_a_date_with_the_year_first_may_be_spelt_any_usual_way(day):
    assert Settings(start=day).start == datetime(2024, 1, 5)
    assert Settings(end=f"{day} 09:30").end == datetime(2024, 1, 5, 9, 30)
