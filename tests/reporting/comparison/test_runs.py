import pytest

import aita_obs as ao


@pytest.mark.filterwarnings("ignore:The score tracks")
def test_the_takeaway_says_when_the_largest_moves_beat_every_model():
    made = ao.simulation(3000, edge_bps=30)
    marked = made.anomalies["edge"].astype(float)
    clock = (made.bars.index.minute.to_series(made.bars.index) == 0).astype(float)
    beaten = ao.compare(made.bars, {"clock": clock}, percentile=50)
    plain = beaten.baseline.summary["edge_bps"]
    assert f"The largest moves, with no model, had {plain:+.2f}" in beaten.view.takeaway
    ahead = ao.compare(made.bars, {"oracle": marked}, percentile=50)
    assert "largest moves" not in ahead.view.takeaway
