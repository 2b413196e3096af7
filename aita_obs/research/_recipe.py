"""The recipe keys that a run's record holds."""

from collections.abc import Mapping
from typing import Any

TICKS = "ticks"
"""What a record lists as known to Python only, unless a command named their files."""


def python_only(recipe: Mapping[str, Any], *things: str) -> dict[str, Any]:
    """Return `recipe`, with `things` among those that no recipe can spell."""
    recipe = dict(recipe)
    if listed := [*recipe.pop("python_only", ()), *things]:
        recipe["python_only"] = listed
    return recipe


def with_given(
    own: Mapping[str, Any], given: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Lay a caller's recipe keys over a run's own, unless they name the models."""
    given = dict(given or {})
    if given.keys() & {"model", "scores", "positions", "ensemble"}:
        return given
    still = [thing for thing in own.get("python_only", ()) if thing not in given]
    return python_only({**own, "python_only": still}) | given
