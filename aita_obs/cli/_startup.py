"""What a short command can spare itself, since the process is its own."""

import sys
from importlib import import_module


def load_numba_without_blas() -> None:
    """Keep numba from importing scipy.linalg, which costs 0.1 s and 15 MB.

    It does so only to choose how `np.convolve` and `np.correlate` compile, and no
    kernel uses them. scipy.linalg can still be imported afterwards.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]
