import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from tests.markets import random_walk

MARKET = random_walk(3000)
DRAWS = pd.Series(np.random.default_rng(1).random(3000), MARKET.index)


def notes_of(scores, **changes):
    return " ".join(
        ao.backtest(MARKET, scores, **{"direction": "long"} | changes).notes
    )


def test_a_score_that_is_mostly_at_its_top_is_told_what_to_pass():
    often_on = (DRAWS < 0.56).astype(float)
    notes = notes_of(often_on)
    assert "scores are tied" in notes
    assert "threshold=0.5" in notes
    assert (
        "scores are tied" in ao.sweep(MARKET, often_on, percentile=[90, 95]).notes[-1]
    )
    remedied = ao.backtest(MARKET, often_on, direction="long", threshold=0.5)
    assert remedied.flagged.tolist() == (often_on == 1).tolist()


@pytest.mark.parametrize("scores", [DRAWS, 1.0 * (DRAWS < 0.01), DRAWS.round(2)])
def test_rare_events_and_a_few_ties_need_no_remark(scores):
    assert "tied" not in notes_of(scores)


def test_a_level_out_of_reach_and_a_score_with_one_sign_are_pointed_out():
    assert "No bar is flagged: threshold=95" in notes_of(DRAWS, threshold=95)
    assert "only ever goes long" in notes_of(DRAWS, direction="sign")
