"""Whole processes, from the interpreter's start to its exit."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAIN_JOB = Path(__file__).parents[2] / "examples" / "find_cycles.py"

_WORK = "fft(solve(asarray([[3.0, 1.0], [1.0, 2.0]]), asarray([9.0, 8.0])))"
SCRIPTS = {
    "numr": f"from numr import asarray; from numr.linalg import solve; from numr.fft import fft; {_WORK}",
    "peer": f"from numpy import asarray; from scipy.linalg import solve; from scipy.fft import fft; {_WORK}",
}
#: A child's ru_maxrss starts from its parent's, so on Linux the child reads its own high-water mark.
_PRINT_PEAK_BYTES = """
import resource, sys
if sys.platform == "linux":
    print(1024 * int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]))
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
_PRINT_COMPILE_SECONDS = """
import time, numr as nr
nr.sum(-nr.asarray([1.0]))  # imports Numba, and compiles the drivers that all maps and reductions share
functions = set(getattr(nr, name) for name in nr.__all__ if hasattr(getattr(nr, name), "nin"))
for function in sorted(functions, key=lambda x: x.__name__):
    x = nr.asarray([1], "{dtype}")
    started = time.perf_counter()
    try:
        function(*[x] * function.nin)
    except TypeError:  # it is not defined for this dtype
        continue
    print(time.perf_counter() - started, function.__name__)
"""


def _python(*arguments, **variables):
    command, environment = [sys.executable, *arguments], {**os.environ, **variables}
    return subprocess.run(command, env=environment, check=True, capture_output=True).stdout


class KernelsStored:
    """A script that imports, solves a system and takes an FFT."""

    param_names = ("library",)
    params = (list(SCRIPTS),)
    timeout = 300

    def setup(self, library):
        _python("-c", SCRIPTS[library])

    def time_script(self, library):
        _python("-c", SCRIPTS[library])

    def track_peak_memory(self, library):
        return int(_python("-c", SCRIPTS[library] + _PRINT_PEAK_BYTES))

    track_peak_memory.unit = "bytes"


class EmptyStore:
    timeout = 300

    def track_main_job(self):
        with tempfile.TemporaryDirectory() as store:
            started = time.perf_counter()
            _python(MAIN_JOB, NUMR_CACHE_DIR=store)
            return time.perf_counter() - started

    track_main_job.unit = "seconds"


class ElementwiseCompile:
    """The first call of each element-wise function, with an empty store."""

    param_names = ("dtype",)
    params = (["int8", "int64", "float8_e4m3fn", "float32", "float64", "complex128"],)
    timeout = 300

    def track_slowest(self, dtype):
        with tempfile.TemporaryDirectory() as store:
            lines = _python("-c", _PRINT_COMPILE_SECONDS.format(dtype=dtype), NUMR_CACHE_DIR=store)
        return max(float(line.split()[0]) for line in lines.splitlines())

    track_slowest.unit = "seconds"
