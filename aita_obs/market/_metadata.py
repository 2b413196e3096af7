"""What is known about a bar table beyond its values."""

from dataclasses import dataclass
from datetime import tzinfo

import pandas as pd

from aita_obs.market._zones import find_zone

_KEY = "aita_obs"


@dataclass(frozen=True, kw_only=True)
class BarMetadata:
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
    timezone : str
        The market's zone, as a name or an offset such as "UTC+05:30". It governs the
        trading day and any time given without a zone. The index is UTC regardless.
    adjusted : bool
        Whether the columns on splits and dividends have been acted on already.
    real_moves : tuple of int
        The opens of bars whose jump is known to be real, so that no later load asks.
    from_exchange : bool
        Whether the bars are an exchange's own, so that any move within one is real.
    """

    interval_ns: int
    source: str = "a DataFrame"
    simulated: bool = False
    notes: tuple[str, ...] = ()
    timezone: str = "UTC"
    adjusted: bool = False
    real_moves: tuple[int, ...] = ()
    from_exchange: bool = False

    @property
    def zone(self) -> tzinfo:
        return find_zone(self.timezone)

    @classmethod
    def of(cls, table: pd.DataFrame) -> "BarMetadata | None":
        """Return the facts attached to `table`, if any."""
        stored = table.attrs.get(_KEY)
        if not stored:
            return None
        # Parquet gives tuples back as lists.
        lists = {name: tuple(v) for name, v in stored.items() if isinstance(v, list)}
        return cls(**stored | lists)

    @classmethod
    def of_loaded(cls, table: pd.DataFrame) -> "BarMetadata":
        """Return the facts of a table that `load` or `simulate` returned."""
        metadata = cls.of(table)
        assert metadata is not None
        return metadata

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        """Attach these facts as plain values, so that `to_parquet` keeps them."""
        table.attrs[_KEY] = dict(vars(self))
        return table


# A shorter public name for the same class.
About = BarMetadata
