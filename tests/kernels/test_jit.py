import os
import shutil
import subprocess
import sys

import pytest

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
