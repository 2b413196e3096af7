"""Groups of flags that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from aita_obs.core import Settings

Group = Mapping[str, Any]
"""Annotated types by keyword. A flag is None unless given, so recipes can set it."""

_SHORT_FLAGS = {"hold_bars": "--hold", "delay_bars": "--delay"}
# typer would show Python's types, and <bool> after a switch that takes no value.
_VALUES: dict[Any, str] = {list[Path]: "<path>...", list[str]: "<str>", bool: ""}


def option(kind: Any, panel: str, help: str, *flags: str, **more: Any) -> Any:
    """Describe a flag that is None unless given."""
    more.setdefault("metavar", _VALUES.get(kind))
    return Annotated[
        kind | None, typer.Option(*flags, help=help, rich_help_panel=panel, **more)
    ]


def takes(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add groups of flags to a command, which receives them as `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = {name: kind for group in groups for name, kind in group.items()}
        keyword = inspect.Parameter.KEYWORD_ONLY
        shared = [
            inspect.Parameter(name, keyword, default=None, annotation=kind)
            for name, kind in added.items()
        ]
        vars(command)["__signature__"] = signature.replace(parameters=own + shared)
        command.__annotations__ |= added
        return command

    return decorate


def setting_flags(as_text: bool = False) -> Group:
    """Make a flag of each setting; `as_text` leaves the parsing to the command."""
    flags, defaults = {}, Settings()
    for name, rule in Settings.rules().items():
        flag = "--" + name.replace("_", "-")
        plain = rule.kind in (int, float, bool) and not as_text
        switch = plain and rule.kind is bool
        default = getattr(defaults, name)
        flags[name] = option(
            rule.kind if plain else str,
            # A column for --no-... would leave the other settings no room for help.
            "Switches" if switch else "Settings",
            rule.help
            + (f" One of: {', '.join(rule.choices)}." if rule.choices else ""),
            f"{flag}/--no-{flag[2:]}" if switch else flag,
            *([_SHORT_FLAGS[name]] if name in _SHORT_FLAGS else []),
            show_default=default is not None and str(default).removesuffix(".0"),
        )
    return flags


SETTINGS = setting_flags()
MODELS: Group = {
    "model": option(
        list[str],
        "Model",
        "A detector, all, a predictor such as LR:POT, an ensemble such as "
        "vote:EC+KNN+LOF, or an estimator's import path. Repeat it to compare.",
        show_default="EC",
    ),
    "params": option(
        list[str],
        "Model",
        "A model's parameter, as n_neighbors=30 or KNN.n_neighbors=30.",
        "--param",
    ),
    "ensemble": option(
        list[str], "Model", "Add an ensemble of the models: mean, vote or weighted."
    ),
    "other": option(
        list[Path], "Model", "A second listing of the asset, for predictors."
    ),
    "scores": option(
        list[Path], "Model", "Your own scores: a table of time and score."
    ),
    "positions": option(
        list[Path], "Model", "Your own strategy: a table of time and share of equity."
    ),
    "veto": option(
        list[str], "Model", "A model whose flags close those positions for a while."
    ),
    "features": option(
        list[str],
        "Model",
        "Features for detectors, comma-separated; paper or extended for predictors.",
    ),
    "strategy": option(
        Path, "Model", "A TOML recipe, or a run.json to repeat. Flags override it."
    ),
}
PERCENTILES: Group = {
    "percentiles": option(
        list[str], "Model", "One model's own percentile, as EC=97.5."
    ),
}
FILES: Group = {
    "data": option(list[Path], "Data", "Bars. Without data, a simulated market."),
    "book": option(list[Path], "Data", "Order-book snapshots."),
    "trades": option(list[Path], "Data", "Trades."),
}
INSTRUMENTS: Group = {
    "universe": option(
        list[Path],
        "Data",
        "Many instruments in one account: a folder, files, or a file with a symbol "
        "column.",
    ),
    "pair": option(list[Path], "Data", "Two files, to trade one against the other."),
    "hedge": option(
        float,
        "Data",
        "A pair's stake in its second leg, for each unit in its first.",
        show_default="1",
    ),
    "funding": option(list[Path], "Data", "Funding rates, matched by symbol."),
    "ticks": option(
        list[Path],
        "Data",
        "Book updates and trades to fill orders on. Alone, they give the bars too.",
    ),
}
READING: Group = {
    "interval": option(str, "Data", "The length of a bar, such as 1m or 4h."),
    "columns": option(
        list[str], "Data", "Headers that are not recognised, as close=PX_LAST."
    ),
    "timezone": option(
        str,
        "Data",
        "The market's zone: that of its days, and of stamps and dates that name none.",
        show_default="the stamps', or UTC",
    ),
    "stamps": option(
        str,
        "Data",
        "Whether a bar is stamped at its open or its close.",
        show_default="open",
    ),
    "dates": option(
        str, "Data", "For dates such as 01/02/2024: day-first or month-first."
    ),
    "symbol": option(
        str, "Data", "The instrument to keep, where a file holds several."
    ),
    "adjust": option(
        str,
        "Data",
        "Apply the splits and dividends that columns list: auto, always or never.",
        show_default="auto",
    ),
    "splits": option(
        list[str], "Data", "Splits that no column lists, as 2020-08-31=4."
    ),
    "real_moves": option(
        list[str], "Data", "Days or times whose doubtful jump really traded, or all."
    ),
    "bad_bars": option(list[str], "Data", "Days, times or FIRST/LAST to leave out."),
}
PARALLEL: Group = {
    "jobs": option(int, "Workers", "Local processes; -1 for one a core."),
    "scheduler": option(str, "Workers", "The address of a Dask scheduler."),
}
OUTPUT: Group = {
    "out": option(Path, "Output", "A new or empty folder.", show_default="in reports/"),
    "no_report": option(bool, "Output", "Write nothing.", "--no-report"),
    "json": option(bool, "Output", "Print only JSON on standard output.", "--json"),
}
