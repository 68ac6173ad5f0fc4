import itertools
import math
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest

import numr as nr
from numr.contract import float32, float64
from numr.scalar import monoids, record
from numr.scalar.language import convert
from tests.support.guarded import beside_unreadable_pages
from tests.support.numbers import assert_same
from tests.support.strided import random_shape, scattered, threads


def random_axes(rng, shape):
    return tuple(np.flatnonzero(rng.random(len(shape)) < 0.5).tolist())


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("sum", "f8"), ("sum", "i8"), ("sum", "c16"), ("max", "u1"), ("min", "f4"), ("all", "?")],
)
def test_any_layout_and_axes(name, dtype):
    rng = np.random.default_rng(0)
    for _ in range(250):
        shape = random_shape(rng, 150_000)
        values = scattered(
            rng, rng.integers(0, 250, [n if rng.random() < 0.9 else 1 for n in shape]).astype(dtype)
        )
        values, options = np.broadcast_to(values, shape), {"axis": random_axes(rng, shape)}
        options["keepdims"] = rng.random() < 0.5
        actual, expected = (getattr(xp, name)(values, **options) for xp in (nr, np))
        assert np.array_equal(actual, expected), (shape, values.strides, options)


@pytest.mark.parametrize(("name", "dtype"), [("sum", "?"), ("var", "f8")])
def test_masks_in_any_layout(name, dtype):
    rng = np.random.default_rng(5)
    for _ in range(150):
        shape = random_shape(rng, 60_000)
        values, mask = (
            scattered(rng, rng.integers(0, 4, [n if rng.random() < 0.7 else 1 for n in shape]).astype(kind))
            for kind in (dtype, bool)
        )
        values, axes = np.broadcast_to(values, shape), random_axes(rng, shape)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a slice may be all masked
            actual, expected = (getattr(xp, name)(values, axes, where=mask) for xp in (nr, np))
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-11, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_short_records_are_read_within_their_memory(dtype):
    for fields, count in itertools.product((2, 3, 4, 5, 8, 17), (16, 33, 34, 5000)):
        values = np.random.default_rng(6).integers(0, 250, (count, fields)).astype(dtype)
        for axis, at_end in itertools.product((0, 1), (False, True)):
            assert_same(nr.argmax(beside_unreadable_pages(values, at_end), axis), values.argmax(axis))


@pytest.mark.parametrize(("name", "dtype"), [("argmax", "f8"), ("argmin", "f4"), ("argmax", "i2")])
def test_positions_are_of_the_first_winner_in_any_layout(name, dtype):
    rng = np.random.default_rng(1)
    for _ in range(250):
        shape = random_shape(rng, 150_000)
        values = scattered(rng, rng.integers(0, rng.choice([1, 3, 1000]), shape).astype(dtype))
        if values.dtype.kind == "f" and rng.random() < 0.3:
            values[rng.random(shape) < 0.01] = np.nan
        axis = rng.choice([None, *range(len(shape))])
        actual, expected = (getattr(xp, name)(values, axis) for xp in (nr, np))
        assert np.array_equal(actual, expected), (shape, values.strides, axis)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((3_000_017,), 0),
        ((1111, 1013), 0),
        ((1111, 1013), 1),
        ((200_003, 3), 0),
        ((200_003, 3), 1),
        ((5, 300_001), 1),
        ((70, 90, 131), (0, 2)),
        ((30_011, 40), 0),
    ],
)
@pytest.mark.parametrize("function", [nr.sum, nr.var], ids=["sum", "var"])
def test_the_same_bits_at_any_thread_count_alignment_and_direction(function, shape, axis):
    values = np.random.default_rng(2).normal(size=shape).astype(np.float32)
    with threads(1):
        expected = np.asarray(function(values, axis))
    for count in (1, 2, 3, 5):
        shifted = np.empty(values.size + count, np.float32)[count:].reshape(shape)
        shifted[...] = values
        with threads(count):
            for _ in range(2):  # successive large calls run in opposite directions
                assert_same(function(shifted, axis), expected)


SAME_EVERYWHERE = """
import hashlib, numpy as np, numr as nr
x = nr.asarray(np.random.default_rng(3).normal(size=(301, 1013)).astype(np.float32))
results = [nr.sum(x), nr.sum(x, 0), nr.sum(x, 1), nr.sum(x[:, :3], 1), nr.sin(x.T * 1e5)]
results += [nr.std(x), nr.cumsum(x, 0), nr.cumsum(x, 1)]
results += [nr.exp((x * 9).astype('f2')), x.astype('f8').T.copy()]
print(hashlib.sha256(b"".join(np.asarray(result).tobytes() for result in results)).hexdigest())
"""


def test_the_same_bits_at_every_simd_level():
    def digest(level):
        return subprocess.check_output(
            [sys.executable, "-c", SAME_EVERYWHERE], env=os.environ | {"NUMR_SIMD": level}
        )

    assert len({digest(level) for level in ("avx512", "avx2", "neon", "baseline")}) == 1


@pytest.mark.parametrize(
    ("shape", "axis"), [((2**22,), 0), ((2**18, 17), 0), ((2**20, 2), 0), ((999, 3, 999), (0, 2))]
)
def test_error_grows_slowly_along_every_axis(shape, axis):
    tenth = np.float32(0.1)
    sums = np.asarray(nr.sum(np.full(shape, tenth), axis))
    np.testing.assert_allclose(sums, float(tenth) * math.prod(shape) / sums.size, rtol=4 * np.finfo("f4").eps)


@pytest.mark.parametrize("axis", [0, 1])
def test_an_expression_of_several_broadcast_inputs(axis):
    def squared_difference(x, centre):
        return (convert(x, float64) - centre) * (convert(x, float64) - centre)

    expression = record(squared_difference, float32, float64)
    values = np.random.default_rng(4).integers(0, 50, (1030, 67)).astype(np.float32)
    centre = values.max(axis, keepdims=True).astype(float)
    out = np.empty(centre.size)
    specs = tuple(nr.asarray(x)._spec for x in (values, centre, out))
    backend = nr.Device("cpu")._backend
    backend.reduce(monoids.float_sum(float64, float64), expression, (axis,), specs[:2], specs[2:])(
        values, centre, out
    )
    assert np.array_equal(out, ((values - centre) ** 2).sum(axis))


def test_sixty_four_axes():
    values = np.arange(2.0**16).reshape((2, 1, 1, 1) * 16)
    for axis in (None, 0, (0, 8, 60), tuple(range(0, 64, 8))):
        assert np.array_equal(nr.sum(values, axis), values.sum(axis))
