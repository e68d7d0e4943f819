import errno
import os
import runpy
import shutil
import subprocess
import sys

import pytest
from numba.core import caching

from swarm_ray.kernels import jit

KERNEL = """
from swarm_ray.kernels.jit import jit

@jit
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cache folder as Linux does")
def test_kernels_are_cached_where_their_folder_cannot_be_written(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops root too

    def run(cache):
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / cache), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, tmp_path / "kernel.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert run("cache") == ["42", "0"]
    assert run("cache") == ["42", "1"]
    assert run("__pycache__") == ["42", "0"]  # with nowhere to write, it still runs


@pytest.fixture
def run_anew(tmp_path, monkeypatch, capsys):
    """Defines and calls the kernel, as a new process would. Gives its result and its cache hits."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run():
        runpy.run_path(str(tmp_path / "kernel.py"), run_name="__main__")
        return capsys.readouterr().out.split()

    return run


def zero_the_middle(content):
    middle = len(content) // 2
    return content[:middle] + bytes(64) + content[middle + 64 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda whole: whole[:-40], zero_the_middle])
def test_a_damaged_cache_file_is_replaced(run_anew, tmp_path, suffix, damage):
    run_anew()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [run_anew(), run_anew()] == [["42", "0"], ["42", "1"]]


def test_a_kernel_runs_when_the_disk_of_the_cache_is_full(run_anew, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    assert [run_anew(), run_anew()] == [["42", "0"], ["42", "0"]]


def test_code_that_was_cached_for_other_argument_types_is_not_run(run_anew, tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL + "double(0.5)")
    run_anew()
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(for_floats, for_integers)
    assert run_anew() == ["42", "0"]


def test_an_upgrade_of_a_called_function_reaches_the_cached_kernel(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    caller = "from jit import jit\nfrom called import answer\n@jit\ndef ask(): return answer()"
    (tmp_path / "caller.py").write_text(caller)
    called = "from jit import helper\n@helper\ndef answer(): return {}"
    command = [sys.executable, "-B", "-c", "import caller; print(caller.ask())"]
    for answer in (1, 2):
        (tmp_path / "called.py").write_text(called.format(answer))
        assert int(subprocess.check_output(command, cwd=tmp_path)) == answer


def test_a_kernel_cached_for_one_vector_width_is_not_run_at_another(tmp_path):
    shutil.copy(jit.__file__, tmp_path)
    (tmp_path / "kernel.py").write_text("from jit import WIDE, jit\n@jit\ndef width(): return WIDE")
    for width in (16, 64):
        program = f"import jit; jit.WIDE = {width}; import kernel; print(kernel.width())"
        assert int(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)) == width
