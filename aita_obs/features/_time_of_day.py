"""When a bar falls. Pumps are announced for the hour, at the times a crowd is awake."""

import numpy as np

from aita_obs.market import DAY_NS, HOUR_NS, MINUTE_NS

CLOCK_FEATURES = ("near_hour", "near_half_hour", "day_sine", "day_cosine")
# Nearness to a round time falls to a third over this long.
_NEAR_NS = 2 * MINUTE_NS


def clock_features(opens: np.ndarray, interval_ns: int) -> np.ndarray:
    """Return `CLOCK_FEATURES` at the middle of each bar, in UTC."""
    middle = opens + interval_ns // 2
    nearness = [
        np.exp(-np.abs((middle + period // 2) % period - period // 2) / _NEAR_NS)
        for period in (HOUR_NS, 30 * MINUTE_NS)
    ]
    angle = 2 * np.pi * (middle % DAY_NS) / DAY_NS
    return np.column_stack([*nearness, np.sin(angle), np.cos(angle)])
