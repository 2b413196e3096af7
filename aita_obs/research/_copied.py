"""Fields of a result that the caller may edit without changing the result."""

from copy import copy
from functools import partial
from typing import Any, Generic, TypeVar, cast

import pandas as pd

T = TypeVar("T")


class Copied(Generic[T]):
    """A dataclass field that hands out a copy of its value. It has no default.

    Given a `partial`, it calls that when the value is first wanted.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Any, owner: type | None = None) -> T:
        if result is None:
            # This is how a dataclass learns that the field has no default.
            raise AttributeError(self._name)
        if isinstance(value := vars(result)[self._name], partial):
            value = vars(result)[self._name] = value()
        # pandas copies the values themselves only once somebody writes to them.
        lazy = isinstance(value, pd.DataFrame | pd.Series)
        return cast(T, value.copy(deep=False) if lazy else copy(value))

    def __set__(self, result: Any, value: "T | partial[T]") -> None:
        vars(result)[self._name] = value
