"""The one way that kernels are compiled."""

import hashlib
import sys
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
            function.__qualname__ += f"_{_digest_of_imports(function.__globals__)}"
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


def _digest_of_imports(names: dict[str, Any]) -> str:
    """Hash what numba may build into a module's kernels, besides the module's text."""
    parts: list[object] = []
    for value in names.values():
        if isinstance(value, int | float | np.number | np.dtype):
            parts.append(value)
        elif (module := _defining_module(value)) and module != names["__name__"]:
            parts.append(_digest_of_module(module))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _defining_module(value: object) -> str | None:
    """Name the module of a kernel, an intrinsic or a named tuple, or return None."""
    # numba reads a tuple's fields by position, and its cache does not note their names.
    if isinstance(value, type) and hasattr(value, "_fields"):
        return value.__module__
    if type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__"):
        return str(value.__wrapped__.__module__)
    return None


@cache
def _digest_of_module(name: str) -> tuple[bytes, str]:
    """Hash a module's text and its imports, so that a change reaches every user."""
    names = vars(sys.modules[name])
    text = Path(names["__file__"]).read_bytes()
    return hashlib.sha256(text).digest(), _digest_of_imports(names)
