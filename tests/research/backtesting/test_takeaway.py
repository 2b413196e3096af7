from dataclasses import replace

import pytest

import aita_obs as ao
from aita_obs.research.backtesting import caveats, takeaway
from tests.reporting.runs import make_run

PLANTED = ao.simulate(4000, seed=1, edge_bps=15)


@pytest.mark.parametrize(
    ("settings", "opening", "words"),
    [
        ({"end": PLANTED.index[700]}, "Too little data", "to tell an edge from luck"),
        ({"direction": "momentum"}, "No edge found", "is no gain"),
        ({}, "Edge below costs", "does not cover the"),
        ({"fee_bps": 1}, "Edge after costs", "by more than luck explains"),
        ({"protocol": "paper"}, "Suspected look-ahead", "nobody could have traded it"),
    ],
)
def test_the_sentence_opens_with_the_verdict(settings, opening, words):
    result = ao.backtest(PLANTED, **settings)
    assert takeaway(result).startswith(f"{opening} on simulated bars: ")
    assert words in takeaway(result)
    assert result.verdict == opening.lower()


def test_a_backtest_a_comparison_and_an_audit_share_one_test():
    result, audit = ao.backtest(PLANTED), ao.audit(PLANTED)
    row = ao.compare(PLANTED, ["EC"]).table.loc["EC"]
    assert result.judgement.p_value == row["p_value"] == audit.p_value
    assert result.judgement.reason in audit.sentence
    assert (
        row["edge_low_bps"] / 2,
        row["edge_high_bps"] / 2,
    ) == audit.break_even_interval


def test_no_trades():
    assert takeaway(make_run(every=0)).endswith("this run made none.")


@pytest.mark.parametrize(
    ("figures", "words"),
    [({"ruined": True}, "ruined"), ({"uses_future": None}, "not verified")],
)
def test_a_good_edge_keeps_its_caveat_in_the_same_sentence(figures, words):
    good = ao.backtest(PLANTED, fee_bps=1)
    assert words not in takeaway(good)
    assert words in takeaway(replace(good, summary=good.summary | figures))


def test_costs_that_ruin_the_account_do_not_hide_the_edge():
    ruined = ao.backtest(PLANTED, fee_per_order=50)
    assert len(ruined.trades) < 30
    assert ruined.verdict == "edge below costs"


def test_the_summary_says_whether_annualised_figures_are_reliable():
    for reliable, labels in ((False, ["under 90 days"]), (True, [])):
        run = make_run(summary={"annual_figures_reliable": reliable})
        assert list(caveats(run)) == labels
        assert ("(unreliable)" in run.text()) is not reliable


def test_only_stops_filled_at_their_level_carry_a_caveat():
    for fill, flattered in (("close", False), ("level", True)):
        result = ao.backtest(
            PLANTED, direction="momentum", stop_loss_bps=2, stop_fill=fill
        )
        assert ("stops flatter the edge" in caveats(result)) is flattered
