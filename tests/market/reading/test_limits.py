"""A small file that unpacks without end is refused at the limit."""

import pyarrow as pa
import pytest

from aita_obs import InputError, load
from aita_obs.market.reading import _limits
from tests.market.tables import assert_same, minute_bars

BARS = minute_bars(100)
CSV = BARS.to_csv().encode()
LINES = BARS.reset_index().to_json(orient="records", lines=True, date_format="iso")


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(_limits, "MAX_LINE_BYTES", 2**20)
    monkeypatch.setattr(_limits, "MAX_BYTES_WITHOUT_ROWS", 2**20)


def saved(path, data):
    with pa.output_stream(path) as stream:
        stream.write(data)
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.csv.zst", "a.jsonl", "a.jsonl.gz"])
@pytest.mark.parametrize(
    ("filler", "message"),
    [(b"1", "a line over"), (b"\n", "lines with no data"), (b" \r", "lines with no")],
)
def test_endless_text_is_refused(tmp_path, name, filler, message):
    rows = CSV if "csv" in name else LINES.encode()
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path / name, rows + filler * 2**21))


def test_empty_rows_below_the_limit_are_passed_over(tmp_path):
    assert_same(load(saved(tmp_path / "a.csv", CSV + b",,,,,\n" * 100_000)), BARS)
