"""What Ctrl-C and SIGTERM do to a job that is saving as it goes."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


def stopping_on_terminate() -> AbstractContextManager[None]:
    """Treat a service manager's request to stop as Ctrl-C, so that all is saved."""
    return _handled(signal.default_int_handler, signal.SIGTERM)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, so that work which must stay in step is never half done."""
    caught: list[int] = []
    with _handled(lambda stop, _: caught.append(stop), signal.SIGINT, signal.SIGTERM):
        yield
    if caught:
        signal.raise_signal(caught[0])


@contextmanager
def _handled(handler: Callable[..., object], *signals: int) -> Iterator[None]:
    with ExitStack() as restoring:
        # Only the main thread receives signals, and only it may set their handlers.
        if threading.current_thread() is threading.main_thread():
            for each in signals:
                restoring.callback(signal.signal, each, signal.signal(each, handler))
        yield
