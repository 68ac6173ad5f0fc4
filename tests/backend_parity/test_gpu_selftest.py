import pytest

import numr as nr
from numr import _selftest
from numr.__main__ import main


def test_every_check_agrees_and_is_timed(gpu, capsys, monkeypatch):
    monkeypatch.setattr(_selftest, "_TIMED_SECONDS", 0)
    main(["selftest", gpu, "--order", "8"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[-1] == "19 of 19 agree"
    assert all(line.endswith("µs") for line in lines[1:-1])


def test_a_wrong_result_fails(gpu, capsys, monkeypatch):
    wrong = _selftest._Check("wrong", lambda a: lambda: a if a.device == "cpu" else a * nr.nan)
    monkeypatch.setattr(_selftest, "_CHECKS", (wrong,))
    with pytest.raises(SystemExit, match="1"):
        main(["selftest", gpu, "--order", "2"])
    assert "DIFFERS" in capsys.readouterr().out


@pytest.mark.parametrize(("device", "words"), [("tpu", "there is no device 'tpu'"), ("cuda:99", "numr: ")])
def test_a_missing_device_is_said_in_a_line(device, words):
    with pytest.raises(SystemExit, match=words):
        main(["selftest", device])
