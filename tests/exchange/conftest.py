import socket

import aiohttp
import pytest

from aita_obs.exchange.recording import _recorder


@pytest.fixture(autouse=True)
def long_polls(monkeypatch):
    """On the test clock, polls and savings are all that takes time, so make fewer."""
    monkeypatch.setattr(_recorder, "POLL_MS", 1000)
    monkeypatch.setattr(_recorder, "SAVE_MS", 10_000)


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
