import os
import subprocess
import sys
from itertools import product

import numba

from aita_obs._jit import kernel

KERNEL = """
from aita_obs._jit import kernel
{imports}

@kernel()
def {name}():
    return {value}
"""
INTRINSIC = """
from numba import int64
from numba.extending import intrinsic

@intrinsic
def bottom(typing):
    return int64(), lambda context, *_: context.get_constant(int64, {value})
"""
NAMED_TUPLE = """
from collections import namedtuple
{imports}

{name} = namedtuple("{name}", "{fields}")
"""
READER = """
from aita_obs._jit import kernel
from run import Run

@kernel()
def first_open(run: Run):
    return run.bar.open
"""


def printed(code, folder):
    env = os.environ | {"NUMBA_DISABLE_JIT": "0"}
    run = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(run, cwd=folder, env=env, text=True).split()


def test_a_cached_kernel_follows_changes_in_the_files_it_imports_from(tmp_path):
    def write(name, value, imports=""):
        source = KERNEL.format(name=name, value=value, imports=imports)
        (tmp_path / f"{name}.py").write_text(source)

    def value_and_cache_hits():
        code = "from top import top; print(top(), top.stats.cache_hits.total())"
        return printed(code, tmp_path)

    write("top", "middle() + STEP", "from middle import middle\nfrom step import STEP")
    write("middle", "bottom()", "from bottom import bottom")
    (tmp_path / "bottom.py").write_text(INTRINSIC.format(value=1))
    (tmp_path / "step.py").write_text("STEP = 10")
    assert value_and_cache_hits() == ["11", "0"]
    assert value_and_cache_hits() == ["11", "1"]
    (tmp_path / "bottom.py").write_text(INTRINSIC.format(value=2))
    assert value_and_cache_hits() == ["12", "0"]
    (tmp_path / "step.py").write_text("STEP = 20")
    assert value_and_cache_hits() == ["22", "0"]


def test_a_cached_kernel_follows_the_order_of_a_nested_tuples_fields(tmp_path):
    def write(name, fields, imports=""):
        source = NAMED_TUPLE.format(name=name, fields=fields, imports=imports)
        (tmp_path / f"{name.lower()}.py").write_text(source)

    code = (
        "from bar import Bar; from reader import Run, first_open;"
        "print(first_open(Run(Bar(open=1, close=2))))"
    )
    (tmp_path / "reader.py").write_text(READER)
    write("Run", "bar", "from bar import Bar")
    for fields in ("open close", "close open"):
        write("Bar", fields)
        assert printed(code, tmp_path) == ["1"]


def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def value_and_cache_hits():
        @kernel()
        def seven():
            return 7

        return seven(), seven.stats.cache_hits.total()

    assert value_and_cache_hits() == (7, 0)
    for pattern, share in product(("*.nbi", "*.nbc"), (0, 0.5)):
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
        assert value_and_cache_hits() == (7, 0)
        assert value_and_cache_hits() == (7, 1)
