import operator
import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest

import aita_obs as ao
from aita_obs.research.parallel import _checkpoint, _digest, _workers, run_parts


def run(function, shared, parts, folder):
    """Return the values, and how many of them came from the checkpoint."""
    steps = []
    values = run_parts(
        function, shared, parts, checkpoint=folder, progress=lambda *s: steps.append(s)
    )
    return values, steps[0][1]


def test_values_come_back_from_a_checkpoint_as_they_went_in(tmp_path):
    market = ao.simulate(50)
    plain = {"a": (1, np.float64(2), None), 3: [market.index[0], "x", -np.inf]}
    values = [
        market,
        market["close"],
        np.arange(3),
        plain,
        ao.Settings(end="2024-01-01"),
    ]
    run(operator.getitem, values, range(5), tmp_path)
    (frame, series, array, *rest), found = run(
        operator.getitem, values, range(5), tmp_path
    )
    assert found == 5
    assert frame.equals(market)
    assert series.equals(market["close"])
    assert [array.tolist(), *rest] == [[0, 1, 2], *values[3:]]


def test_a_damaged_part_is_computed_again(tmp_path):
    run(operator.add, 1, range(3), tmp_path)
    cut, emptied, _ = tmp_path.glob("*.npz")
    cut.write_bytes(cut.read_bytes()[:100])
    emptied.write_bytes(b"")
    assert run(operator.add, 1, range(3), tmp_path) == ([1, 2, 3], 1)


def test_another_function_input_or_version_of_the_code_starts_afresh(
    tmp_path, monkeypatch
):
    run(operator.add, 1, range(3), tmp_path)
    assert run(operator.add, 1, range(2, 5), tmp_path) == ([3, 4, 5], 1)
    assert run(operator.sub, 1, range(3), tmp_path) == ([1, 0, -1], 0)
    assert run(operator.add, 2, range(3), tmp_path) == ([2, 3, 4], 0)
    monkeypatch.setattr(_digest, "code_version", lambda: "later")
    assert run(operator.add, 1, range(3), tmp_path) == ([1, 2, 3], 0)


def test_library_objects_are_known_by_state_and_users_own_not_at_all():
    class Mine(IsolationForest):
        pass

    digests = [_digest.digest(IsolationForest(n_estimators=n)) for n in (5, 5, 6)]
    assert digests[0] == digests[1] != digests[2]
    for own in (Mine(), run, [lambda: 0], pd.Series([run])):
        assert _digest.digest(own) is None


def test_a_checkpoint_that_cannot_be_written_is_refused_first(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ao.InputError, match="Cannot write"):
        run_parts(operator.truediv, 1, [0], checkpoint=tmp_path / "file")


def test_each_local_process_gets_the_shared_value_once():
    def turn(seen, part):
        seen.append(part)
        return os.getpid(), len(seen)

    turns = pd.DataFrame(run_parts(turn, [], range(12), jobs=2))
    # A second copy would start its count again.
    assert not turns.duplicated().any()


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(_workers, "PATIENCE_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ao.InputError, match="No Dask scheduler answers"):
            run_parts(operator.add, 1, [1], scheduler=address)


def test_a_scheduler_without_workers_is_named(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(_workers, "PATIENCE_SECONDS", 1)
    with (
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        pytest.raises(ao.InputError, match="has no workers"),
    ):
        run_parts(operator.add, 1, [1], scheduler=cluster.scheduler_address)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ao.InputError, match=r"aita-obs\[dask\]"):
        run_parts(operator.add, 1, [1], scheduler="unused")


def test_no_flipped_bit_in_a_part_crashes_or_changes_its_value(tmp_path):
    checkpoint = _checkpoint.Checkpoint(tmp_path, "job", {0: "part"})
    checkpoint.save(0, {"values": np.arange(12.0)})
    (path,) = tmp_path.glob("*.npz")
    whole = path.read_bytes()
    for at in range(len(whole)):
        flipped = whole[at] ^ 1 << at % 8
        path.write_bytes(whole[:at] + bytes([flipped]) + whole[at + 1 :])
        for found in checkpoint.finished().values():
            assert found["values"].tolist() == list(range(12))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX's orphans")
def test_workers_end_when_their_parent_is_killed():
    code = """
import time
from aita_obs.research.parallel import run_parts
run_parts(lambda *_: print(flush=True) or time.sleep(60), 0, range(2), jobs=2)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        assert parent.stdout.readline() == parent.stdout.readline() == b"\n"
        parent.kill()
        # The pipe ends only once every worker, which holds it too, has ended.
        parent.communicate(timeout=20)
