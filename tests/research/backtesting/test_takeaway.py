import math
from dataclasses import replace

import pytest

from aita_obs.research.backtesting import caveats, takeaway
from tests.reporting.runs import make_run


# Every trade of `make_run` pays 16 bps.
@pytest.mark.parametrize(
    ("edge", "error", "profit", "words"),
    [
        (1.9, 1, -1, "cannot be told from zero, while costs took 16.00 bps"),
        (-1.9, 1, -1, "cannot be told from zero"),
        (50, 30, 1, "cannot be told from zero"),
        (5, math.nan, 1, "cannot be told from zero"),
        (0, 0, -1, "cannot be told from zero"),
        (-2.1, 1, -1, "is negative"),
        (2.1, 1, -1, "does not cover the 16.00 bps"),
        (17.9, 1, 1, "no more than luck could explain"),
        (18.1, 1, 1, "exceeds the 16.00 bps paid in costs in this sample"),
        (18.1, 1, -1, "yet the account made no money"),
    ],
)
def test_sentence_follows_edge_error_and_costs(edge, error, profit, words):
    figures = {"edge_bps": edge, "edge_se_bps": error, "net_profit": profit}
    assert words in takeaway(make_run(summary=figures))


def test_a_huge_edge_on_few_trades_claims_nothing():
    run = make_run(every=104, summary={"edge_bps": 900, "edge_se_bps": 1})
    assert takeaway(run) == "29 trades are too few to tell an edge from luck."


def test_no_trades():
    assert takeaway(make_run(every=0)).startswith("There were no trades")


def test_free_trading_is_not_called_beating_costs():
    run = make_run(summary={"edge_bps": 9, "edge_se_bps": 1})
    run = replace(run, trades=run.trades.assign(costs_paid=0.0))
    assert "no net costs were paid" in takeaway(run)


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ({"ruined": True}, "ruined"),
        ({"uses_future": True}, "uses the future"),
        ({"uses_future": None}, "not verified"),
    ],
)
def test_a_good_edge_keeps_its_caveat_in_the_same_sentence(figures, words):
    good = {"edge_bps": 50, "edge_se_bps": 1, "net_profit": 9}
    assert words not in takeaway(make_run(summary=good))
    assert words in takeaway(make_run(summary=good | figures))


def test_the_summary_says_whether_annualised_figures_are_reliable():
    for reliable, labels in ((False, ["under 90 days"]), (True, [])):
        run = make_run(summary={"annual_figures_reliable": reliable})
        assert list(caveats(run)) == labels
        assert ("(unreliable)" in run.text()) is not reliable


def test_an_edge_owed_to_stops_filling_at_their_level_is_no_edge():
    figures = {"edge_bps": 0.9, "edge_se_bps": 0.1}
    assert "above zero" in takeaway(make_run(summary=figures))
    run = make_run(summary=figures | {"stop_overshoot_bps": 0.8})
    assert takeaway(run).startswith(
        "The edge of +0.10 bps a trade (+0.90 with stops filled at their level) "
        "cannot be told from zero"
    )
    assert "+0.10 bps a trade, not +0.90" in caveats(run)["stops flatter the edge"]
