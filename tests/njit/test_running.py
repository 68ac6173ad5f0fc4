"""Recipes under threads, errors, interrupts and limits."""

import ctypes
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

import numr as nr
from numr.njit import layout, sites
from numr.njit.recording import Recording
from tests.njit.matrix_calls import compiled
from tests.support.alarms import alarms


def sums(x, lengths):
    total = 0.0
    for length in lengths:
        total += nr.sum(x[:length])
    return total


def round_trips(x, lengths):
    out = np.empty(len(lengths))
    for at in range(len(lengths)):
        out[at] = nr.sum(nr.fft.irfft2(nr.fft.rfft2(x, (lengths[at], 6))))
    return out


def test_python_threads_share_plans_and_no_memory():
    rng, lengths = np.random.default_rng(15), np.tile(np.arange(4, 12), 100)
    inputs = rng.standard_normal((8, 5, 5))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda x: compiled(round_trips)(x, lengths), inputs))
    for x, result in zip(inputs, found, strict=True):
        assert result.tobytes() == round_trips(x, lengths[:8]).tobytes() * 100


def test_a_known_call_needs_no_gil():
    """The main thread keeps the GIL while it waits, in compiled code, for the other's calls to end."""
    x, flags = np.ones(8), np.zeros(2, np.int64)
    yield_processor = ctypes.CDLL(None).sched_yield
    yield_processor.argtypes, yield_processor.restype = (), ctypes.c_int

    @numba.njit(nogil=True)
    def work(x, flags, ready):
        for _ in range(2):
            flags[1] += nr.fft.fft(x)[0].real
            while flags[0] < ready:
                yield_processor()

    @numba.njit
    def wait(flags, goal):
        flags[0] = 1
        for _ in range(100_000_000):
            if flags[1] == goal:
                return True
            yield_processor()
        return False

    wait(np.zeros(2, np.int64), 0)
    work.compile((numba.typeof(x), numba.typeof(flags), numba.int64))
    thread = threading.Thread(target=work, args=(x, flags, 1))
    thread.start()
    while flags[1] == 0 and thread.is_alive():
        thread.join(0.01)
    assert wait(flags, 16)
    thread.join()


def guarded(x, n):
    try:
        return nr.fft.fft(x, axis=-1, n=n)[0].real
    except Exception:
        return nr.fft.fft(x, norm="forward")[0].real


def test_an_error_can_be_caught_in_compiled_code_and_keywords_keep_their_names_there():
    assert [compiled(guarded)(np.ones(4), n) for n in (4, 0, 3)] == [4, 1, 3]


def test_a_caught_error_keeps_no_locals_of_the_callers():
    def caller():
        x = np.ones(4)
        compiled(guarded)(np.ones(4), 0)
        return weakref.ref(x)

    caller()  # the compiler leaves cycles
    assert caller()() is None


def test_a_signal_handlers_error_is_not_taken_for_a_failure_to_record(monkeypatch):
    def handler(*_):
        raise TimeoutError

    monkeypatch.setattr(Recording, "call", handler)
    with pytest.raises(TimeoutError):
        compiled(sums)(np.ones(77), np.array([77]))


def test_a_traceback_holds_no_view_of_freed_memory():
    with pytest.raises(np.exceptions.AxisError) as caught:
        numba.njit(lambda: nr.sum(np.ones(4), 1))()
    assert not any("ops" in entry.path.parts for entry in caught.traceback)


@pytest.mark.full
def test_a_debugger_that_keeps_frames_cannot_make_a_temporary_pass_for_a_constant():
    """The arithmetic of an integer product is chosen by a survey, whose result Python reads."""
    square, small, frames = numba.njit(lambda a: nr.matmul(a, a)), np.ones((41, 41), np.int64), []
    square(small[:40, :40].copy())
    sys.setprofile(lambda frame, *_: frames.append(frame))
    try:
        square(small)
    finally:
        sys.setprofile(None)
    assert (square(small * 10_001) == 41 * 10_001**2).all()


def test_a_seat_keeps_few_recipes(monkeypatch):
    monkeypatch.setattr(sites, "MOST_RECIPES", 8)
    x, served = np.ones(40), sites.counts["recorded"]
    assert compiled(sums)(x, np.tile(np.arange(20, 40), 2)) == 2 * sum(range(20, 40))
    assert sites.counts["recorded"] == served + 40
    assert compiled(sums)(x, np.tile(np.arange(1, 4), 100)) == 600
    assert sites.counts["recorded"] <= served + 46


def test_a_seat_keeps_few_plans(monkeypatch):
    monkeypatch.setattr(sites, "MOST_CONSTANT_BYTES", 1)
    compiled(round_trips)(np.ones((5, 5)), np.array([20]))
    served = sites.counts["recorded"]
    compiled(round_trips)(np.ones((5, 5)), np.array([20]))
    assert sites.counts["recorded"] >= served + 2  # each transform has evicted the other


def test_with_every_seat_taken_python_serves():
    flags = sites._state[layout.FIRST_SEAT + layout.IS_TAKEN :: layout.SEAT_WORDS][: layout.SEATS]
    flags[:] = 1
    try:
        assert compiled(sums)(np.ones(9), np.array([9, 9])) == 18
    finally:
        flags[:] = 0


def test_a_change_of_numerics_outdates_recipes():
    x, lengths = np.ones(4), np.array([4])
    compiled(sums)(x, lengths)
    served = sites.counts.total()
    with nr.numerics("exact"):
        compiled(sums)(x, lengths)
    assert sites.counts.total() == served + 1


def test_too_large_a_result_is_a_memory_error():
    with pytest.raises(MemoryError):
        compiled(round_trips)(np.ones((5, 5)), np.array([1 << 55]))


@pytest.mark.full
def test_ctrl_c_stops_a_long_replayed_call():
    @numba.njit
    def repeat(x, count):
        for _ in range(count):
            nr.fft.fft(x)

    def interrupt(*_):
        raise KeyboardInterrupt

    x = np.broadcast_to(np.ones(1024, complex), (10_000, 1024))
    repeat(x, 1)
    with alarms(interrupt, 0.05, repeat=False), pytest.raises(KeyboardInterrupt):
        repeat(x, 10_000)
    repeat(x, 1)
