import os
import subprocess
import sys

import pytest

import numr as nr
from numr.core import device


def info(**environment):
    command = [sys.executable, "-m", "numr", "info"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_the_command_reports_the_settings(tmp_path):
    report = info(NUMR_SIMD="baseline", NUMR_NUM_THREADS="3", NUMR_CACHE_DIR=str(tmp_path)).stdout
    lines = [" ".join(line.split()) for line in report.splitlines()]
    assert {"level baseline", "threads 3", f"folder {tmp_path}/kernels", "kernels 0", "cpu usable"} <= set(
        lines
    )


def test_a_bad_setting_is_one_line():
    result = info(NUMR_SIMD="mmx")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "NUMR_SIMD" in result.stderr


def test_an_unusable_backend_gives_its_reason(monkeypatch, capsys):
    def absent():
        raise nr.DeviceUnavailableError("no driver is installed")

    monkeypatch.setitem(device._factories, "absent", absent)
    nr.show_config()
    assert "unusable: no driver is installed" in capsys.readouterr().out
    assert "absent" not in nr.devices()
    with pytest.raises(nr.DeviceUnavailableError, match="no driver"):
        nr.ones(1, device="absent")
