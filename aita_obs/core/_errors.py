"""Errors that a user can cause."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class TooLittleData(InputError):
    """A fit lacks the rows it needs. A later, fuller window may succeed."""


def choose(what: str, given: object, choices: Iterable[str]) -> str:
    """Return the choice that `given` spells, whatever its case, hyphens or spaces."""
    choices = list(choices)
    if isinstance(given, str) and given in choices:
        return str(given)
    by_key = {_key(choice): choice for choice in choices}
    key = _key(str(given))
    if key in by_key:
        return by_key[key]
    nearest = get_close_matches(key, by_key, n=1)
    hint = f" Did you mean {by_key[nearest[0]]}?" if nearest else ""
    raise InputError(
        f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(by_key.values())}."
    )


def _key(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).casefold()
