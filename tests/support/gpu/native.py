"""Building the executors' C code, with the compiler in the ziglang wheel."""

import ctypes
import hashlib
import platform
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

from numr.store import disk

HERE = Path(__file__).parent
#: A library has one set of fibers, which two devices must not use at once.
running = threading.Lock()


@cache
def digest(*patterns):
    texts = (path.read_bytes() for pattern in patterns for path in sorted(HERE.glob(pattern)))
    return hashlib.sha256(b"".join(texts) + platform.machine().encode()).hexdigest()[:32]


@cache
def library(source):
    """Return the shared library of a C file here. The kernel store keeps it."""
    key = digest(source, "*.h")
    with tempfile.TemporaryDirectory() as folder, disk.claim(key):
        path = Path(folder, "executor.so")
        if stored := disk.read(key):
            path.write_bytes(stored.code)
        else:
            options = "-shared", "-fPIC", "-O2", "-ffp-contract=off", "-mcpu=baseline", "-o", path
            subprocess.run([sys.executable, "-m", "ziglang", "cc", *options, HERE / source], check=True)
            disk.write(key, disk.Compiled(path.read_bytes()))
        return ctypes.CDLL(str(path))
