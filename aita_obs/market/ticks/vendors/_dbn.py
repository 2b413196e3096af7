"""Databento's binary files as columns, without a Python object for each record."""

from collections.abc import Container, Iterator

import numpy as np
import pyarrow as pa

from aita_obs._jit import kernel
from aita_obs.core import InputError
from aita_obs.market.ticks._source import Batch, Source

_BLOCK_BYTES = 1 << 22
_LETTERS = [chr(code) for code in range(128)]


def dbn_batches(source: Source, wanted: Container[str]) -> Iterator[Batch]:
    """Yield the records with the `wanted` columns of Databento's CSV."""
    import databento_dbn as dbn

    layouts = {
        "mbo": (dbn.RType.MBO, dbn.MBOMsg),
        "mbp-1": (dbn.RType.MBP_1, dbn.MBP1Msg),
        "tbbo": (dbn.RType.MBP_1, dbn.MBP1Msg),
        "mbp-10": (dbn.RType.MBP_10, dbn.MBP10Msg),
        "trades": (dbn.RType.MBP_0, dbn.TradeMsg),
    }
    with source.file.open() as stream:
        prelude = stream.read(8)
        length = int.from_bytes(prelude[4:], "little")
        metadata = dbn.Metadata.decode(prelude + stream.read(length))
        if (schema := str(metadata.schema or "mixed")) not in layouts:
            raise InputError(
                f"{source.name} holds {schema} records. Request one of "
                f"{', '.join(layouts)}, or save bars as CSV."
            )
        record_type, message = layouts[schema]
        layout = np.dtype(message._dtypes)  # type: ignore[attr-defined]
        fields = [name for name in layout.names or () if name in wanted]
        # A continuous symbol stands for a different instrument after each roll.
        names = {
            interval["symbol"]: symbol
            for symbol, intervals in metadata.mappings.items()
            for interval in intervals
        }
        rest = b""
        while block := stream.read(_BLOCK_BYTES):
            data = np.frombuffer(rest + block, np.uint8)
            records, used = _records(data, int(record_type), layout.itemsize)
            rest = data[used:].tobytes()
            yield _columns(records.view(layout), fields, names)
        if rest:
            raise InputError(f"{source.name} ends inside a record. Download it again.")


def _columns(records: np.ndarray, fields: list[str], names: dict[str, str]) -> Batch:
    batch = {}
    for name in fields:
        values = np.ascontiguousarray(records[name])
        if values.dtype == "S1":
            codes = values.view(np.uint8).astype(np.int32)
            batch[name] = pa.DictionaryArray.from_arrays(codes, _LETTERS)
        else:
            batch[name] = pa.array(values)
    ids = batch["instrument_id"].dictionary_encode()
    symbols = [
        names.get(str(number), str(number)) for number in ids.dictionary.tolist()
    ]
    batch["symbol"] = pa.DictionaryArray.from_arrays(
        ids.indices, pa.array(symbols, pa.string())
    )
    return batch


@kernel()
def _records(data: np.ndarray, record_type: int, size: int) -> tuple[np.ndarray, int]:
    """Return the bytes of the whole records of one type, and how many were read.

    A record starts with its length in words of four bytes, and then its type.
    """
    kept, count, at = np.empty(len(data), np.uint8), 0, 0
    while at < len(data) and data[at] and at + 4 * int(data[at]) <= len(data):
        if data[at + 1] == record_type and 4 * int(data[at]) >= size:
            for offset in range(size):
                kept[np.uint64(count + offset)] = data[np.uint64(at + offset)]
            count += size
        at += 4 * int(data[at])
    return kept[:count], at
