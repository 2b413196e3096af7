"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """Compile a function with numba on first use, and cache it on disk.

    Kernels are serial and release the GIL, so a thread pool can spread them over
    cores. A cached kernel keeps stale code of a callee in another file: keep kernels
    that call each other together.
    """

    def decorate(function: _Function) -> _Function:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # With no writable cache folder, the kernel compiles in every process.
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            with suppress(RuntimeError):
                compiled.enable_caching()
        return cast(_Function, compiled)

    return decorate
