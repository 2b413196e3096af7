"""`aita-obs record`."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from aita_obs import reporting
from aita_obs.cli._fetch import ApiUrl, Exchange, Json, Symbols, one_or_several

_SECONDS_BETWEEN_LINES = 60


def record(
    exchange: Exchange,
    symbols: Symbols,
    depth: Annotated[int, Option(help="Levels a side in snapshots, at most 100.")] = 10,
    every: Annotated[str, Option(help="Time between snapshots.")] = "1s",
    duration: Annotated[
        str | None, Option(help="Stop after this, such as 14d. Default: at Ctrl-C.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="The folder. Default: data/EXCHANGE/SYMBOL/recording, "
            "with `universe` in place of several symbols."
        ),
    ] = None,
    api_url: ApiUrl = None,
    json: Json = False,
) -> None:
    """Record the book's updates and the trades. Run it again to continue."""
    from aita_obs.exchange import record

    log = _Log()
    with stopping_on_terminate():
        try:
            recorded = record(
                exchange,
                one_or_several(symbols),
                depth=depth,
                every=every,
                duration=duration,
                out=out,
                api_url=api_url,
                say=log.say,
                saved=log.saved,
            )
        finally:
            log.clear()
    typer.echo(reporting.to_json(recorded.summary) if json else repr(recorded))


@contextmanager
def stopping_on_terminate() -> Iterator[None]:
    """Treat a service manager's request to stop as Ctrl-C, so that all is saved."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


class _Log:
    """Standard error: one changing line on a terminal, else a line a minute."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._next_line = 0.0

    def say(self, sentence: str) -> None:
        self.clear()
        self._write(f"{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime())} {sentence}\n")

    def saved(self, snapshots: int, trades: int) -> None:
        sentence = f"Saved {snapshots:,} snapshots and {trades:,} trades."
        if self._on_terminal:
            self._write(f"\r{sentence} Ctrl-C stops.")
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.say(sentence)

    def clear(self) -> None:
        if self._on_terminal:
            self._write("\r\x1b[K")

    def _write(self, text: str) -> None:
        # A closed terminal or pipe is no reason to stop recording.
        with suppress(OSError):
            typer.echo(text, err=True, nl=False)
