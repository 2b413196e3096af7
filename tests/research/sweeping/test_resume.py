import subprocess
import sys

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.sweeping import _ranks
from tests.research.sweeping.test_sweep import spread_out

GRID = {"delay_bars": range(6), "percentile": [80, 95], "hold_bars": range(1, 9)}
MARKET = spread_out(800)


def interrupt(task, done, total):
    if task == "Sweeping" and done == 4:
        raise KeyboardInterrupt


def reused(market, model, folder, **changes):
    """Check a sweep against one without a checkpoint; count the parts it found."""
    steps = []
    grid = GRID | changes
    table = ao.sweep(
        market, model, checkpoint=folder, progress=lambda *s: steps.append(s), **grid
    ).table
    pd.testing.assert_frame_equal(
        table, ao.sweep(market, model, **grid).table, check_exact=True
    )
    return next(done for task, done, _ in steps if task == "Sweeping")


def test_an_interrupted_sweep_resumes_without_scoring_again(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        ao.sweep(MARKET, "EC", checkpoint=tmp_path, progress=interrupt, **GRID)
    assert reused(MARKET, "EC", tmp_path) == 4
    monkeypatch.delattr(_ranks, "score_market")
    assert len(ao.sweep(MARKET, "EC", checkpoint=tmp_path, **GRID).table) == 96


def test_parts_from_other_data_settings_or_models_are_never_used(tmp_path):
    scores, nudged = MARKET["volume"], MARKET.copy()
    nudged.iloc[700, 0] *= 1.00001
    assert [reused(MARKET, scores, tmp_path) for _ in range(2)] == [0, 6]
    assert reused(nudged, scores, tmp_path) == 0
    assert reused(MARKET, -scores, tmp_path) == 0
    assert reused(MARKET, scores, tmp_path, fee_bps=1) == 0
    assert reused(MARKET, scores, tmp_path, hold_bars=range(2, 10)) == 0


def test_a_function_is_known_by_the_scores_it_gives(tmp_path):
    def signed(bars):
        return sign * bars["volume"]

    found = []
    for sign in (1, -1, 1):  # noqa: B007
        found.append(reused(MARKET, signed, tmp_path))
    assert found == [0, 0, 6]


def test_local_processes_give_the_same_table():
    arguments = (
        [MARKET, spread_out(700, 1)],
        {"EC": "EC", "mine": lambda b: b["volume"]},
    )
    here, there = (ao.sweep(*arguments, jobs=jobs, **GRID).table for jobs in (None, 2))
    pd.testing.assert_frame_equal(here, there, check_exact=True)


def test_a_cluster_that_loses_a_worker_gives_the_same_table(tmp_path):
    distributed = pytest.importorskip("distributed")
    grid = GRID | {"delay_bars": range(40)}
    cluster = distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
    )
    command = [
        *(
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
        ),
        *("--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"),
        *("--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"),
    ]
    workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
    unfinished = []

    def end_a_worker(task, done, total):
        if task == "Sweeping" and done == 1:
            workers[0].kill()
            unfinished.extend(
                t for t in [*cluster.scheduler.tasks.values()] if t.state != "memory"
            )

    try:
        cluster.wait_for_workers(2, timeout=120)
        there = ao.sweep(
            MARKET,
            "EC",
            scheduler=cluster.scheduler_address,
            progress=end_a_worker,
            **grid,
        )
        assert len(cluster.scheduler.workers) == 1
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
        cluster.close()
    assert unfinished
    here = ao.sweep(MARKET, "EC", **grid)
    pd.testing.assert_frame_equal(there.table, here.table, check_exact=True)
