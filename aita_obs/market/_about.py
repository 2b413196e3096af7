"""What is known about a bar table beyond its values."""

from dataclasses import asdict, dataclass

import pandas as pd

_KEY = "aita_obs"


@dataclass(frozen=True, kw_only=True)
class About:
    """Facts that travel with a bar table in `DataFrame.attrs`.

    Attributes
    ----------
    interval_ns : int
        Length of one bar.
    source : str
        The files or the simulation that the bars came from.
    simulated : bool
        Whether outputs must say "simulated".
    notes : tuple of str
        One sentence for each thing that was dropped or assumed.
    """

    interval_ns: int
    source: str = "a DataFrame"
    simulated: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: pd.DataFrame) -> "About | None":
        """Return the facts attached to `table`, if any."""
        stored = table.attrs.get(_KEY)
        return cls(**{**stored, "notes": tuple(stored["notes"])}) if stored else None

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        """Attach these facts as plain values, so that `to_parquet` keeps them."""
        table.attrs[_KEY] = asdict(self)
        return table
