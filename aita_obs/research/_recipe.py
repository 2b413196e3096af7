"""The recipe keys that a run's record holds."""

from collections.abc import Mapping
from typing import Any

TICKS = "ticks"
"""What a record lists as known to Python only, unless a command named their files."""


def with_given(
    own: Mapping[str, Any], given: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Lay a caller's recipe keys over a run's own, unless they name the models."""
    given = dict(given or {})
    if TICKS in given and TICKS in own.get("python_only", ()):
        others = [each for each in own["python_only"] if each != TICKS]
        own = {key: own[key] for key in own if key != "python_only"}
        own = {**own, "python_only": others} if others else own
    return (
        given
        if given.keys() & {"model", "scores", "positions", "ensemble"}
        else {**own, **given}
    )
