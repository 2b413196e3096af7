import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from aita_obs.research._curves import Curves, PackedFlags
from aita_obs.signals import Flags

VALUES = st.sampled_from([0.0, -0.0, 1.5, -2.0, np.nan])


@given(st.lists(st.tuples(*[VALUES] * 5), min_size=1, max_size=30))
def test_every_curve_comes_back_as_it_was_given(rows):
    scores, level, low, high, equity = np.array(rows).T.copy()
    flags = Flags(scores, level, low, high)
    own = {"equity": equity, "flagged": flags.flagged}
    index = pd.date_range("2024", periods=len(rows), freq="min")
    curves = Curves(index, PackedFlags(flags), {"close": high}, own)
    expected = own | {
        "close": high,
        "score": scores,
        "normalised": flags.normalise(scores),
        "threshold": flags.normalise(level),
    }
    assert len(curves) == len(expected)
    for name, curve in curves.items():
        assert curve.to_numpy().tobytes() == expected[name].tobytes()
        assert curve.name == name
        assert curve.index.equals(index)
