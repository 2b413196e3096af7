import os
import sys

import pytest

from aita_obs.reporting.tearsheets import _workers, prepare_tearsheets, rendering

JOB = {"dates": ["2024-01-01"], "returns": [0.25], "benchmark": [0], "periods": 365}


def render(job):
    with rendering([job]) as wait:
        return wait()[0]


def waiting():
    prepare_tearsheets()
    (worker,) = _workers._waiting
    return worker


def test_one_worker_serves_call_after_call():
    worker = waiting()
    assert "<td>25.0%</td>" in render(JOB)
    assert "<td>25.0%</td>" not in render(JOB | {"returns": [0.5]})
    assert waiting() is worker


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_leaves_its_parents_worker_alone(monkeypatch):
    worker = waiting()
    monkeypatch.setattr(_workers, "_start", lambda: None)
    if not (child := os.fork()):
        os._exit(_workers._take() is not None)
    assert os.waitpid(child, 0)[1] == 0
    assert "<td>25.0%</td>" in render(JOB)
    assert waiting() is worker


def test_a_failure_shows_what_the_worker_printed():
    with pytest.raises(RuntimeError, match=r"(?s)no tearsheet.*KeyError: 'dates'"):
        render({})
    assert not _workers._waiting


def test_an_interrupt_ends_the_worker():
    worker = waiting()
    with pytest.raises(KeyboardInterrupt), rendering([JOB]):
        raise KeyboardInterrupt
    assert worker.returncode not in (None, 0)


def test_a_waiting_worker_that_has_died_is_replaced():
    dead = waiting()
    dead.kill()
    dead.wait()
    with _workers._take() as fresh:
        assert fresh.poll() is None
        fresh.kill()
