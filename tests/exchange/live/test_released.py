"""Folders that the released code wrote, from the market of `test_trade`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange.live import TraderConfig
from tests.exchange.live.test_trade import MARKET, START, follow
from tests.exchange.server import Server
from tests.research.live.parity import assert_agree, column, logged

SAMPLES = Path(__file__).parents[1] / "samples" / "format-1"
SETTINGS = ao.Settings(
    first_fit_bars=30,
    train_bars=40,
    refit_bars=20,
    min_scores=10,
    percentile=60,
    hold_bars=2,
)


def resume(name, folder, settings, *times, **options):
    """Carry on with a copy for two minutes from each time; return what was said."""
    shutil.copytree(SAMPLES / name, folder, dirs_exist_ok=True)
    config, said = TraderConfig(settings=settings), []
    with Server(MARKET) as server:
        for time in times:
            server.clock.set(f"2024-01-01 {time}")
            said.append(follow(server, folder, "2min", config=config, **options)[1])
    written = (SAMPLES / name / "events.jsonl").read_bytes()
    assert (folder / "events.jsonl").read_bytes().startswith(written)
    events = logged(folder)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    marks = column(events, "mark", "time")
    assert marks == ao.load(folder)[START:].index.tolist()
    assert marks[-1] > pd.Timestamp(f"2024-01-01 {times[-1]}", tz="UTC")
    return said


def test_a_run_whose_rules_are_unchanged_carries_on_as_one(tmp_path):
    said = resume("live", tmp_path, SETTINGS, "03:20:30")
    assert "corrected" not in said[0]
    result = ao.backtest(tmp_path, settings=SETTINGS, start=START)
    assert_agree(logged(tmp_path), result, 1e-9)


def test_a_corrected_rule_is_said_once_and_the_run_carries_on(tmp_path):
    settings = SETTINGS.updated(stop_loss_bps=3, take_profit_bps=5)
    said = resume("live-stops", tmp_path, settings, "03:20:30", "03:30:30", "03:33:30")
    assert ["rules have been corrected" in text for text in said] == [
        True,
        False,
        False,
    ]
    equity = column(logged(tmp_path), "mark", "equity")
    corrected = ao.backtest(tmp_path, settings=settings, start=START).equity
    assert equity[14] != pytest.approx(corrected.iloc[14], 1e-6)
    np.testing.assert_allclose(equity[15:-1], corrected[15:-1], 1e-12)


def test_a_recorded_run_goes_on_streaming_with_the_columns_that_it_had(tmp_path):
    settings = SETTINGS.updated(start=START)
    resume("live-record", tmp_path, settings, "03:04:40", depth=1, every="30s")
    before = pd.read_parquet(SAMPLES / "live-record" / "bars")
    assert list(pd.read_parquet(tmp_path / "bars")) == list(before)
    assert len(pd.read_parquet(tmp_path / "recording" / "updates"))
    ids = pd.read_parquet(tmp_path / "recording" / "trades")["id"].astype(int)
    assert set(np.diff(ids)) == {1}


def test_a_new_setting_cannot_be_slipped_into_an_old_run(tmp_path):
    with pytest.raises(ao.InputError, match="entry is market, not limit"):
        resume("live", tmp_path, SETTINGS.updated(entry="limit"), "03:20:30")
