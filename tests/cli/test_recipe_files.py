import pytest

from aita_obs import InputError
from aita_obs.cli._backtest import FLAGS
from aita_obs.cli._recipe import read_recipe


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.toml").write_bytes(text.encode(encoding))
    return read_recipe(tmp_path / "a.toml", FLAGS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_recipe_as_any_editor_saves_it(tmp_path, encoding, ending):
    text = ending.join(['data = "é.csv"', "Hold-Bars = 3", 'percentile = "97.5"'])
    expected = {"data": [tmp_path / "é.csv"], "hold_bars": 3, "percentile": 97.5}
    assert read(tmp_path, text, encoding) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("hold_bars = 1\nhold-bars = 2", "hold_bars twice"),
        (r'data = "data\trades.csv"', "single quotes"),
        ("data = 5", "must be a path"),
    ],
)
def test_a_doubtful_recipe_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_utf_16_which_toml_forbids_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match="TOML in UTF-8"):
        read(tmp_path, "hold_bars = 3", "utf-16")
