import numpy as np
import pytest

import numr as nr
from tests.support.guarded import beside_unreadable_pages
from tests.support.numbers import assert_same
from tests.support.strided import random_shape, scattered, threads


def awkward_arrays(dtype, count):
    """Yield small whole numbers in many layouts, each with an axis."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        shape = random_shape(rng, 60_000) + ((int(rng.integers(2, 6)),) if rng.random() < 0.2 else ())
        values = rng.integers(0, 250, [n if rng.random() < 0.9 else 1 for n in shape]).astype(dtype)
        is_plain = rng.random() < 0.4
        values = beside_unreadable_pages(values, rng.random() < 0.7) if is_plain else scattered(rng, values)
        yield np.broadcast_to(values, shape), int(rng.integers(len(shape))), rng


@pytest.mark.parametrize("dtype", ["f8", "i4", "c16"])
def test_running_sums_in_any_layout(dtype):
    for values, axis, rng in awkward_arrays(dtype, 150):
        options = {"axis": axis, "dtype": dtype, "include_initial": rng.random() < 0.5}
        actual, expected = (xp.cumulative_sum(values, **options) for xp in (nr, np))
        assert np.array_equal(actual, expected), (values.shape, values.strides, options)


@pytest.mark.parametrize(("name", "dtype"), [("maximum", "u1"), ("subtract", "i2")])
def test_scans_from_the_first_element_in_any_layout(name, dtype):
    for values, axis, _ in awkward_arrays(dtype, 100):
        actual, expected = (getattr(xp, name).accumulate(values, axis) for xp in (nr, np))
        assert np.array_equal(actual, expected), (values.shape, values.strides, axis)


@pytest.mark.parametrize(("name", "dtype"), [("add", "f8"), ("subtract", "i8")])
def test_segments_in_any_layout(name, dtype):
    for values, axis, rng in awkward_arrays(dtype, 100):
        length = values.shape[axis]
        starts = np.sort(rng.integers(0, length, min(rng.choice([1, 2, 9, 700]), 2 * length)))
        starts = starts[::-1] if rng.random() < 0.2 else starts
        actual, expected = (getattr(xp, name).reduceat(values, starts, axis) for xp in (nr, np))
        assert np.array_equal(actual, expected), (values.shape, values.strides, axis, starts)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((711, 613), 0), ((711, 613), 1), ((100_003, 3), 0), ((100_003, 3), 1), ((30_011, 40), 0)],
)
def test_the_same_bits_at_any_thread_count_and_alignment(shape, axis):
    values = np.random.default_rng(2).normal(size=shape).astype(np.float32)
    with threads(1):
        expected = np.asarray(nr.cumsum(values, axis))
    for count in (2, 3, 5):
        shifted = np.empty(values.size + count, np.float32)[count:].reshape(shape)
        shifted[...] = values
        with threads(count):
            assert_same(nr.cumsum(shifted, axis), expected)


def test_sixty_four_axes():
    values = np.arange(2.0**16).reshape((2, 1, 1, 1) * 16)
    for axis in (0, 1, 60, 63):
        assert np.array_equal(nr.cumsum(values, axis), values.cumsum(axis))
