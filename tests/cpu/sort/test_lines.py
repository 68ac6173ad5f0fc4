"""Lines along any axis of any layout, and Ctrl-C."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numr as nr
from tests.cpu.sort.inputs import bits, tuned, with_specials
from tests.support.alarms import alarms
from tests.support.strided import random_shape, scattered, threads


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "uint8", "complex128"])
def test_any_axis_of_any_layout(dtype):
    rng = np.random.default_rng(0)
    for _ in range(25):
        shape = random_shape(rng, 40_000)
        drawn = rng.integers(0, 200, shape) if dtype == "uint8" else with_specials(rng, shape, "float64")
        values, axis = scattered(rng, drawn.astype(dtype)), int(rng.integers(len(shape)))
        order = np.argsort(values, axis, stable=True)
        wanted = np.take_along_axis(values, order, axis)
        with tuned(PIECE=200, LONG=5000), threads(3):
            assert_array_equal(nr.argsort(values, axis), order)
            assert_array_equal(bits(nr.sort(values, axis, stable=True)), bits(wanted))
            assert_array_equal(nr.sort(values, axis), wanted)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_repeated_and_overlapping_elements(axis):
    line = np.random.default_rng(1).normal(size=130)
    values = np.broadcast_to(np.lib.stride_tricks.sliding_window_view(line, 70), (60, 61, 70))
    assert_array_equal(nr.sort(values, axis), np.sort(values, axis))
    assert_array_equal(nr.argsort(values, axis), np.argsort(values, axis, stable=True))


class Stop(Exception):
    pass


@pytest.mark.parametrize("function", [nr.sort, nr.argsort])
@pytest.mark.parametrize("shape", [(1_000_000,), (2, 500_000), (5000, 200), (200_000, 5)])
def test_a_signal_handler_runs_inside_a_long_sort_and_can_stop_it(function, shape):
    values, frames = nr.asarray(np.random.default_rng(2).normal(size=shape)), []
    wanted = np.asarray(function(values))

    def handler(_number, frame):
        if frame.f_code.co_name in ("launch", "apply"):
            frames.append(frame)
            if frames.count(frame) == 4:  # so many in one call can come only from inside its kernel
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise Stop

    def repeat_until_stopped():
        for _ in range(50):
            function(values)

    with tuned(LONG=10_000), pytest.raises(Stop), alarms(handler, 2e-4):
        repeat_until_stopped()
    assert_array_equal(function(values), wanted)
