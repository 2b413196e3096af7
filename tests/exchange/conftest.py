import gc
import os
import socket
from weakref import WeakSet

import aiohttp
import pytest

from aita_obs.exchange.recording import _channel, _recorder, _stream
from tests.exchange.server import Server


@pytest.fixture(autouse=True)
def long_polls(monkeypatch):
    """On the test clock, polls and savings are all that takes time, so make fewer."""
    monkeypatch.setattr(_recorder, "POLL_MS", 1000)
    monkeypatch.setattr(_recorder, "SAVE_MS", 10_000)


@pytest.fixture(autouse=True)
def less_housekeeping(monkeypatch):
    """No test cuts the power, and ccxt's large objects keep the collector busy."""
    monkeypatch.setattr(os, "fsync", lambda file: None)
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    yield
    gc.set_threshold(*usual)


@pytest.fixture(autouse=True)
def no_real_timers(monkeypatch):
    """Keep the machine's speed out of the outcome, and show `Server` every stream."""
    monkeypatch.setattr(_channel, "_CONNECTING_SECONDS", 600)
    monkeypatch.setattr(_stream, "_PING_MS", 600_000)
    streams, start = WeakSet(), _stream.Stream.__init__

    def noted(stream, *args):
        start(stream, *args)
        streams.add(stream)

    monkeypatch.setattr(_stream.Stream, "__init__", noted)
    monkeypatch.setattr(Server, "client_streams", streams)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Fail a test that looks up any host but loopback, before it can connect."""
    lookup, strangers = socket.getaddrinfo, []

    def checked(host, *args, **kwargs):
        if host != "127.0.0.1":
            strangers.append(host)
            raise OSError(f"tests may not reach {host}")
        return lookup(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", checked)
    # With aiodns installed, the streams would look hosts up without `socket`.
    monkeypatch.setattr(aiohttp.connector, "DefaultResolver", aiohttp.ThreadedResolver)
    yield
    assert not strangers
