import gzip
import subprocess
import sys

import pytest

from aita_obs import InputError, load
from aita_obs.market import BarMetadata
from tests.market.tables import assert_same, minute_bars, notes

BARS = minute_bars()
CSV = BARS.to_csv(lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
SPELLINGS = {
    "plain": CSV,
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "spaces after commas": CSV.replace(",", ", "),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "thousands": BARS.to_csv(float_format="{:,.2f}".format),
    "quoted": BARS.to_csv(quoting=1),
    "capitals": f"{HEADER.upper()}\n{BODY}",
    "other names": f"Date Time,Open Price,Max Price,Min Price,End Price,Volume\n{BODY}",
    "letters": f"t,o,h,l,c,v\n{BODY}",
    "nameless index": BARS.rename_axis(None).to_csv(),
    "row numbers": BARS.reset_index().to_csv(),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "empty rows": "\n" + CSV.replace("\n", "\n\n,,,,,\n  \n", 9),
    "title": f"Prices, as exported\n\n{CSV}",
    "title from a spreadsheet": f"Prices,,,,,\n,,,,,\n{CSV}",
    "trailing separators": CSV.replace("\n", ",\n"),
    "columns reversed": BARS.reset_index().iloc[:, ::-1].to_csv(index=False),
}


def saved(tmp_path, text, name="bars.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_usual_spelling_of_a_csv_gives_the_same_table(tmp_path, spelling):
    assert_same(load(saved(tmp_path, SPELLINGS[spelling])), BARS)


def test_gzip_is_read(tmp_path):
    (tmp_path / "bars.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    assert_same(load(tmp_path / "bars.csv.gz"), BARS)


@pytest.mark.parametrize("table", [BARS, BARS.reset_index()], ids=["index", "column"])
def test_parquet_gives_a_table_that_can_be_edited(tmp_path, table):
    table.to_parquet(tmp_path / "bars.parquet")
    market = load(str(tmp_path / "bars.parquet"))
    assert_same(market, BARS)
    assert BarMetadata.of(market) == BarMetadata(
        interval_ns=60 * 10**9, source="bars.parquet"
    )
    market.iloc[0, 0] = 1.0
    assert market["open"].iloc[0] == 1


@pytest.mark.parametrize("suffix", ["parquet", "feather", "csv"])
def test_closes_alone_can_be_edited_too(tmp_path, suffix):
    getattr(BARS[["close"]], f"to_{suffix}")(path := tmp_path / f"bars.{suffix}")
    market = load(path)
    market.iloc[0, 0] = 1.0
    assert market["close"].iloc[0] == 1


def test_a_late_fraction_among_whole_prices_is_not_rounded(tmp_path):
    rows = [f"{1_700_000_000 + 60 * bar},100" for bar in range(50_000)]
    path = saved(tmp_path, "\n".join(["time,close", *rows]) + ".6")
    assert load(path)["close"].iloc[-1] == 100.6


def test_a_path_is_never_a_pattern_a_query_or_a_partition(tmp_path):
    folder = tmp_path / "close=7"
    folder.mkdir()
    saved(folder, (BARS * 2).to_csv(), "it's1.csv")
    assert_same(load(saved(folder, CSV, "it's[1].csv")), BARS)


def test_a_last_line_cut_short_is_dropped_and_reported(tmp_path):
    market = load(saved(tmp_path, CSV[:-20]))
    assert_same(market, BARS[:-1])
    assert "line 201" in notes(market)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CSV.replace("1000.75", "oops", 1), "'close' holds 'oops' at line 3"),
        ("Title\n\n" + CSV.replace("1000.75", "oops", 1), "'oops' at line 5"),
        (CSV.replace("1000.75", "1,000.75", 1), "line 3 has more fields"),
        ("Title\n\n" + CSV.replace("1001.75", "1,001.75", 1), "line 7 has more"),
        (CSV.replace("close", "shut"), "no prices.*'shut'.*headed close"),
        (CSV.replace("time", "when"), "no time.*'when'"),
        (CSV.replace("volume", "Close"), "both 'close' and 'Close'"),
        ('time,close\n2024-01-01,"1,234"\n2024-01-02,"1,235"', "thousands or decimals"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_csv_gets_a_message_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, text))


@pytest.mark.parametrize("name", ["bars.parquet", "bars.csv", "bars.csv.gz"])
def test_a_damaged_file_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(1, 256)) * 9 + bytes(9))
    with pytest.raises(InputError, match=f"Cannot read .*{name}"):
        load(tmp_path / name)


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no file .*absent\.csv"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no data in"):
        load(tmp_path)
    with pytest.raises(InputError, match="from a float"):
        load(1.0)
    with pytest.raises(InputError, match="nothing to load"):
        load()


def test_parquet_bars_import_nothing_heavy(tmp_path):
    BARS.to_parquet(tmp_path / "bars.parquet")
    script = "import sys, aita_obs; aita_obs.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, tmp_path / "bars.parquet"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "pyarrow.parquet" in modules
    assert not modules & {"scipy", "numba", "pyarrow.dataset"}
