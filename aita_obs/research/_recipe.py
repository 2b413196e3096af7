"""The recipe keys that a run's record holds."""

from collections.abc import Mapping
from typing import Any


def with_given(
    own: Mapping[str, Any], given: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Lay a caller's recipe keys over a run's own, unless they name the models."""
    given = dict(given or {})
    return (
        given
        if given.keys() & {"model", "scores", "positions", "ensemble"}
        else {**own, **given}
    )
