"""Trades and book updates: reading them, rebuilding the book, and making bars."""

import lazy_loader

# Names load on first use, so that reading ordinary bars imports no compiler.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
