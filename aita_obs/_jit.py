"""The one way that kernels are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # No kernel is a C callback, and that wrapper takes time to compile.
    "no_cfunc_wrapper": True,
}


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """Compile a function with numba on first use, and cache it on disk.

    Kernels are serial and release the GIL, so a thread pool can spread them over cores.
    """

    def decorate(function: _Function) -> _Function:
        compiled = numba.njit(**_OPTIONS, **options)(function)
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            # numba names its cache files after this, and watches only the kernel's own
            # file: after an upgrade it would run the old code of an imported callee.
            function.__qualname__ += f"_{_digest_of_imports(function)}"
            # With no writable cache folder, the kernel compiles in every process.
            with suppress(RuntimeError):
                compiled._cache = _ForgivingCache(function)  # type: ignore[no-untyped-call]
        return cast(_Function, compiled)

    return decorate


class _ForgivingCache(FunctionCache):
    """numba's cache on disk, where trouble with a file costs only a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # numba would first import its whole compiler, which takes a fifth of a
            # short command's time. Compiled code needs only the memory manager.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:
            # Unpickling a damaged file can raise anything. An empty index replaces it.
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # The disk may be full, or a damaged index may be one that cannot be replaced.
        with suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def _digest_of_imports(function: Callable[..., Any]) -> str:
    """Hash what numba may build into a kernel: its module's constants and callees."""
    parts: list[object] = []
    for value in function.__globals__.values():
        if isinstance(value, int | float | np.number | np.dtype):
            parts.append(value)
        elif (callee := _compiled_from(value)) and (
            callee.__module__ != function.__module__
        ):
            # A kernel's name ends in such a digest, so a change reaches every caller.
            parts += [callee.__qualname__, _digest_of_file(callee.__code__.co_filename)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _compiled_from(value: object) -> Any:
    """Return the function behind a kernel or a numba intrinsic, and otherwise None."""
    of_numba = type(value).__module__.startswith("numba.")
    return getattr(value, "__wrapped__", None) if of_numba else None


@cache
def _digest_of_file(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
