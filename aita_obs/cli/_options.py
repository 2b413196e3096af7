"""Groups of flags that several commands share."""

from pathlib import Path

from aita_obs.cli._flags import Flag, Flags, spelt
from aita_obs.core import Settings

_SHORT_FLAGS = {"hold_bars": ["--hold"], "delay_bars": ["--delay"]}


def setting_flags(as_text: bool = False) -> Flags:
    """Make a flag of each setting; `as_text` leaves the parsing to the command."""
    flags, defaults = {}, Settings()
    for name, rule in Settings.rules().items():
        kind = rule.kind if rule.kind in (int, float, bool) and not as_text else str
        choices = f" One of: {', '.join(rule.choices)}." if rule.choices else ""
        default = getattr(defaults, name)
        flags[name] = Flag(
            kind,
            "Settings",
            rule.help + choices,
            default="" if default is None else str(default).removesuffix(".0"),
            spellings=(spelt(name), *_SHORT_FLAGS.get(name, ())),
            negatable=kind is bool,
        )
    return flags


SETTINGS = setting_flags()
MODELS: Flags = {
    "model": Flag(
        list[str],
        "Model",
        "A detector, all, a predictor such as LR:POT, an ensemble such as "
        "vote:EC+KNN+LOF, or an estimator's import path. Repeat it to compare.",
        default="EC",
    ),
    "params": Flag(
        list[str],
        "Model",
        "A model's parameter, as n_neighbors=30 or KNN.n_neighbors=30.",
        spellings=("--param",),
    ),
    "ensemble": Flag(
        list[str], "Model", "Add an ensemble of the models: mean, vote or weighted."
    ),
    "other": Flag(
        list[Path], "Model", "A second listing of the asset, for predictors."
    ),
    "scores": Flag(list[Path], "Model", "Your own scores: a table of time and score."),
    "positions": Flag(
        list[Path], "Model", "Your own strategy: a table of time and share of equity."
    ),
    "veto": Flag(
        list[str], "Model", "A model whose flags close those positions for a while."
    ),
    "features": Flag(
        list[str],
        "Model",
        "Features for detectors, comma-separated; paper or extended for predictors.",
    ),
    "strategy": Flag(
        Path, "Model", "A TOML recipe, or a run.json to repeat. Flags override it."
    ),
}
FILES: Flags = {
    "data": Flag(list[Path], "Data", "Bars. Without data, a simulated market."),
    "book": Flag(list[Path], "Data", "Order-book snapshots."),
    "trades": Flag(list[Path], "Data", "Trades."),
}
INSTRUMENTS: Flags = {
    "universe": Flag(
        list[Path],
        "Data",
        "Many instruments in one account: a folder, files, or a file with a symbol "
        "column.",
    ),
    "pair": Flag(list[Path], "Data", "Two files, to trade one against the other."),
    "hedge": Flag(
        float,
        "Data",
        "A pair's stake in its second leg, for each unit in its first.",
        default="1",
    ),
    "funding": Flag(list[Path], "Data", "Funding rates, matched by symbol."),
    "ticks": Flag(
        list[Path],
        "Data",
        "Book updates and trades to fill orders on. Alone, they give the bars too.",
    ),
}
READING: Flags = {
    "interval": Flag(str, "Data", "The length of a bar, such as 1m or 4h."),
    "columns": Flag(
        list[str], "Data", "Headers that are not recognised, as close=PX_LAST."
    ),
    "timezone": Flag(
        str,
        "Data",
        "The market's zone: that of its days, and of stamps and dates that name none.",
        default="the stamps', or UTC",
    ),
    "stamps": Flag(
        str,
        "Data",
        "Whether a bar is stamped at its open or its close.",
        default="open",
    ),
    "dates": Flag(
        str, "Data", "For dates such as 01/02/2024: day-first or month-first."
    ),
    "symbol": Flag(str, "Data", "The instrument to keep, where a file holds several."),
    "adjust": Flag(
        str,
        "Data",
        "Apply the splits and dividends that columns list: auto, always or never.",
        default="auto",
    ),
    "splits": Flag(list[str], "Data", "Splits that no column lists, as 2020-08-31=4."),
    "real_moves": Flag(
        list[str], "Data", "Days or times whose doubtful jump really traded, or all."
    ),
    "bad_bars": Flag(list[str], "Data", "Days, times or FIRST/LAST to leave out."),
}
PARALLEL: Flags = {
    "jobs": Flag(int, "Workers", "Local processes; -1 for one a core."),
    "scheduler": Flag(str, "Workers", "The address of a Dask scheduler."),
}
OUTPUT: Flags = {
    "out": Flag(Path, "Output", "A new or empty folder.", default="in reports/"),
    "no_report": Flag(bool, "Output", "Write nothing."),
    "json": Flag(bool, "Output", "Print only JSON on standard output."),
}
BACKTEST: Flags = {
    **MODELS,
    "percentiles": Flag(list[str], "Model", "One model's own percentile, as EC=97.5."),
    **(FILES | INSTRUMENTS | READING | OUTPUT | PARALLEL | SETTINGS),
}
"""The flags of `backtest`, from which the other commands that trade take theirs."""
