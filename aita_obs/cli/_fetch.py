"""`aita-obs fetch`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from aita_obs import reporting
from aita_obs.cli._output import progress_shown

Exchange = Annotated[
    str, Argument(help="As ccxt names it: binance, okx, bybit, kraken, coinbase, ...")
]
Symbols = Annotated[
    list[str],
    Argument(help="One or more, such as BTC/USDT, or BTC/USDT:USDT for the perpetual."),
]
API_URL_HELP = "Reach the exchange at this base URL: a mirror or a proxy."
ApiUrl = Annotated[str | None, Option(help=API_URL_HELP)]
Json = Annotated[bool, Option("--json", help="Print the outcome as JSON.")]


def one_or_several(symbols: list[str]) -> str | list[str]:
    return symbols[0] if len(symbols) == 1 else symbols


def fetch(
    exchange: Exchange,
    symbols: Symbols,
    start: Annotated[
        str | None,
        Option(
            help="Such as 2024-12-26, in UTC, or 7d for so long before the end. "
            "Default: where the folder's data starts."
        ),
    ] = None,
    end: Annotated[str | None, Option(help="Exclusive. Default: now.")] = None,
    interval: Annotated[
        str | None, Option(help="Length of a candle. Default: 1m.")
    ] = None,
    trades: Annotated[
        bool, Option("--trades", help="Fetch trades instead of candles.")
    ] = False,
    funding: Annotated[
        bool, Option("--funding", help="Fetch a perpetual's funding rates too.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(
            help="The folder. Default: data/EXCHANGE/SYMBOL/INTERVAL, "
            "with `universe` in place of several symbols."
        ),
    ] = None,
    api_url: ApiUrl = None,
    json: Json = False,
) -> None:
    """Download finished candles or trades. Run it again to resume or to update."""
    from aita_obs.exchange import fetch

    with progress_shown() as progress:
        fetched = fetch(
            exchange,
            one_or_several(symbols),
            start,
            end,
            interval=interval,
            trades=trades,
            funding=funding,
            out=out,
            api_url=api_url,
            progress=progress,
            say=lambda sentence: typer.echo(sentence, err=True),
        )
    typer.echo(reporting.to_json(fetched.summary) if json else repr(fetched))
