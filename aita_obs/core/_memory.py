"""Handing freed memory back to the system."""

import ctypes
import platform


def release_freed_memory() -> None:
    """Make glibc give back what threads have freed, which others cannot reuse."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
