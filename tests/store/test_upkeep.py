"""The store's limit, and the commands that fill and empty it."""

import os
import time

import pytest

import numr as nr
from numr import _warming
from numr.store import disk, upkeep
from tests.support.processes import run

DAY = 86400


@pytest.fixture
def store(tmp_path, monkeypatch):
    (folder := tmp_path / "kernels").mkdir(mode=0o700)
    monkeypatch.setattr(disk, "folder", lambda: folder)
    return folder


def key(number):
    return f"{number:032x}"


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


def command(store, *arguments, **variables):
    return run("-m", "numr", *arguments, NUMR_CACHE_DIR=store.parent, **variables)


def test_the_entries_that_have_gone_unused_for_longest_make_room(store, monkeypatch):
    for number in range(10):
        disk.write(key(number), disk.Compiled(bytes(1000)))
        age(store / key(number), 20 - number)
    assert disk.read(key(0))
    monkeypatch.setenv("NUMR_CACHE_LIMIT", "5K")
    disk.write(key(10), disk.Compiled(bytes(1000)))
    assert sorted(os.listdir(store)) == [key(x) for x in (0, 8, 9, 10)]


def test_many_small_entries_stay_near_the_limit(store, monkeypatch):
    monkeypatch.setenv("NUMR_CACHE_LIMIT", "20K")
    for number in range(1000):
        disk.write(key(number), disk.Compiled(bytes(100)))
    # A write trims with a chance of a tenth, so 300 in a row do not with one of 1e-14.
    assert 100 < len(os.listdir(store)) < 450


@pytest.mark.parametrize(("text", "size"), [("", 2**30), ("500m", 500 << 20), ("1.5 GiB", 3 << 29), ("0", 0)])
def test_the_forms_of_a_limit(monkeypatch, text, size):
    monkeypatch.setenv("NUMR_CACHE_LIMIT", text)
    assert upkeep.limit() == size


def test_clearing_spares_other_files_and_live_compiles(store):
    disk.write(key(1), disk.Compiled(b"code"))
    kept = ["notes.txt", "README", f"{key(2)}.lock"]
    for name in (*kept, abandoned := f"{key(3)}.{'0' * 16}.draft"):
        (store / name).touch()
    for name in ("notes.txt", abandoned):
        age(store / name, 2)
    assert "kernels     1\n" in command(store, "cache", "info").stdout
    assert command(store, "cache", "clear").stdout.startswith("Removed 1 kernels")
    assert sorted(os.listdir(store)) == sorted(kept)


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["cache", "info"], {"NUMR_CACHE_LIMIT": "lots"}, "NUMR_CACHE_LIMIT must be a size"),
        (["warm", "ftf"], {}, "no area 'ftf'; the areas are arrays, "),
    ],
)
def test_bad_input_is_one_line(store, arguments, variables, message):
    result = command(store, *arguments, **variables)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr


def test_warming_needs_a_store(monkeypatch):
    monkeypatch.setattr(disk, "folder", lambda: None)
    with pytest.raises(ValueError, match="NUMR_CACHE_DIR"):
        _warming.warm([], ["float64"])


def test_after_warming_an_area_needs_no_compiler():
    assert run("-m", "numr", "warm", "random").stdout.startswith("Added ")
    code = (
        "import numr, sys; numr.random.default_rng(1).normal(2, 3, (50, 50)); print('numba' in sys.modules)"
    )
    assert run("-c", code).stdout == "False\n"


@pytest.mark.parametrize("dtype", ["float64", pytest.param("float32", marks=pytest.mark.full)])
@pytest.mark.parametrize("area", _warming.AREAS)
def test_every_job_launches_kernels(area, dtype):

    for job in _warming.jobs_of([area], [dtype]):
        with nr.tally() as counts:
            _warming.run(job)
        assert counts.kernels, job
