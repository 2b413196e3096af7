"""Fills on ticks: latency, walking the book, and a place in the queue."""

import lazy_loader

# Names load on first use, so that a run on bars does not import the replay.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
