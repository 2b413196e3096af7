"""Inputs that a checkpoint leaves out of its key."""

from typing import Any


class Incidental:
    """Wraps an input that changes how work is done, never its value or its key."""

    def __init__(self, value: Any) -> None:
        self.value = value
