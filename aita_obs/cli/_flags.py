"""What a flag is, and reading a command's words by its flags."""

import argparse
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn, get_args, get_origin

from aita_obs.core import InputError, user_path


@dataclass(frozen=True)
class Flag:
    """One flag of a command. Its name is also its keyword and its key in a recipe.

    Attributes
    ----------
    kind : type
        `int`, `float`, `str` or `Path`; `bool` for a switch; `list[str]` for a flag
        that may be repeated; and `list[Path]` for one that also takes several files at
        once, as a shell's wildcard makes them.
    section : str
        Its heading in the help.
    default : str
        What the help says holds without it. The default itself is the library's.
    spellings : tuple of str
        How it is typed, where that is not just its name after two hyphens.
    needs : str
        The name of another flag, without which this one means nothing.
    negatable : bool
        Whether a switch can be turned off with `--no-`, to override a recipe.
    """

    kind: Any
    section: str
    help: str
    _: KW_ONLY
    default: str = ""
    spellings: tuple[str, ...] = ()
    least: int | None = None
    needs: str = ""
    positional: bool = False
    required: bool = False
    negatable: bool = False

    @property
    def is_list(self) -> bool:
        return get_origin(self.kind) is list

    @property
    def item_kind(self) -> Any:
        return get_args(self.kind)[0] if self.is_list else self.kind

    @property
    def takes_files(self) -> bool:
        return self.is_list and self.item_kind is Path


Flags = dict[str, Flag]
Options = dict[str, Any]
"""The values of the flags that were given, by name."""


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        sentence = message[0].upper() + message[1:].removesuffix(".")
        raise InputError(f"{sentence}. See `{self.prog} --help`.")


def spelt(name: str) -> str:
    """Return a keyword as it is typed on the command line."""
    return "--" + name.replace("_", "-")


def without(flags: Flags, *names: str) -> Flags:
    return {name: flag for name, flag in flags.items() if name not in names}


def parse(command: str, about: str, flags: Flags, words: Sequence[str]) -> Options:
    """Return what the words give, or print the help and exit if they ask for it."""
    parser = _parser(command, about, flags)
    found, unknown = parser.parse_known_intermixed_args(_disambiguated(words))
    if unknown := [word for word in unknown if word != "--"]:
        _refuse_unknown(parser, unknown[0], flags)
    options = {}
    for name, flag in flags.items():
        value = getattr(found, name)
        if value == [] and not flag.positional:
            raise InputError(
                f"No file follows {spelt(name)}. Leave {spelt(name)} out, or name one."
            )
        if value not in (None, []):
            options[name] = _value(name, flag, value)
    for name in options:
        if (needed := flags[name].needs) and needed not in options:
            raise InputError(f"{spelt(name)} needs {spelt(needed)}. Add that too.")
    return options


def _parser(command: str, about: str, flags: Flags) -> Parser:
    arguments = [
        (name.upper() if flag.required else f"[{name.upper()}]") + "..." * flag.is_list
        for name, flag in flags.items()
        if flag.positional
    ]
    parser = Parser(
        command,
        usage=" ".join([command, *arguments, "[FLAGS]"]),
        description=about,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    titles = dict.fromkeys(flag.section for flag in flags.values())
    sections = {title: parser.add_argument_group(title) for title in titles}
    for name, flag in flags.items():
        default = f" Default: {flag.default}." if flag.default else ""
        text = (flag.help + default).replace("%", "%%")
        add = sections[flag.section].add_argument
        if flag.positional:
            one, many = (None, "+") if flag.required else ("?", "*")
            count: Any = many if flag.is_list else one
            add(name, nargs=count, metavar=name.upper(), help=text)
        else:
            spellings = flag.spellings or [spelt(name)]
            add(*spellings, dest=name, required=flag.required, help=text, **_form(flag))
    return parser


def _form(flag: Flag) -> dict[str, Any]:
    """Return argparse's keywords for what follows a flag."""
    if flag.negatable:
        return {"action": argparse.BooleanOptionalAction}
    if flag.kind is bool:
        return {"action": "store_true", "default": None}
    if flag.takes_files:
        return {"action": "extend", "nargs": "*", "metavar": "PATH"}
    shown = {int: "N", float: "NUMBER", str: "TEXT", Path: "PATH"}[flag.item_kind]
    return {"action": "append" if flag.is_list else "store", "metavar": shown}


def _disambiguated(words: Sequence[str]) -> list[str]:
    """Respell the values that argparse would take for flags.

    All of ours except -h have two hyphens, so values such as `-1,0` and `-05:00` are
    joined to their flags. After `--`, such a word is the name of a file.
    """
    clear: list[str] = []
    for word in words:
        last = clear[-1] if clear else ""
        follows_a_flag = last.startswith("--") and "=" not in last
        if word[:1] != "-":
            clear.append(word)
        elif "--" in clear:
            clear.append(f"./{word}")
        elif follows_a_flag and word[:2] != "--" and word != "-h":
            clear[-1] += f"={word}"
        else:
            clear.append(word)
    return clear


def _refuse_unknown(parser: Parser, word: str, flags: Flags) -> NoReturn:
    if not word.startswith("-"):
        parser.error(f"{word!r} follows no flag that takes it")
    known = [
        spelling
        for name, flag in flags.items()
        if not flag.positional
        for spelling in flag.spellings or [spelt(name)]
    ]
    typed = word.partition("=")[0]
    nearest = get_close_matches(typed, known, n=1)
    hint = f", but there is {nearest[0]}" if nearest else ""
    parser.error(f"There is no flag {typed}{hint}")


def _value(name: str, flag: Flag, given: Any) -> Any:
    if flag.item_kind is Path:
        return list(map(user_path, given)) if flag.is_list else user_path(given)
    if flag.is_list:
        return given
    try:
        value = flag.kind(given.removesuffix(".0") if flag.kind is int else given)
    except ValueError:
        wanted = "a whole number" if flag.kind is int else "a number"
        raise InputError(f"{spelt(name)} must be {wanted}, got {given!r}.") from None
    if flag.least is not None and value < flag.least:
        raise InputError(f"{spelt(name)} must be at least {flag.least}, got {value}.")
    return value
