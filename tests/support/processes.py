"""Running code in a fresh interpreter."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
#: Only a hang takes this long, even with every kernel to compile on a busy machine.
HANG_SECONDS = 600


def environment(**variables):
    path = os.pathsep.join([str(ROOT), *filter(None, [str(variables.pop("PYTHONPATH", ""))])])
    usual = {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""}  # so that only the first parses Numba
    return {**os.environ, **usual, **{name: str(value) for name, value in variables.items()}}


def run(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment(**variables),
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )


def output_of(code, **variables):
    """Return what the code prints. It must succeed."""
    finished = run("-c", textwrap.dedent(code), **variables)
    assert finished.returncode == 0, f"exit {finished.returncode}\n{finished.stdout}\n{finished.stderr}"
    return finished.stdout.strip()
