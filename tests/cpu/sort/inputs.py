"""Inputs that are hard for a sort, and checks that go by bits."""

import contextlib
import itertools

import numpy as np

from numr.cpu.sort import tuning


@contextlib.contextmanager
def tuned(**settings):
    before = tuning.TUNING.copy()
    for name, value in settings.items():
        tuning.TUNING[getattr(tuning, name)] = value
    try:
        yield
    finally:
        tuning.TUNING[:] = before


def bits(values):
    values = np.ascontiguousarray(values)
    return values.view(f"u{min(values.itemsize, 8)}")


def any_bits(rng, shape, dtype):
    """Return values with every bit drawn evenly, so floats span their range and include NaNs."""
    count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return rng.integers(0, 256, count, np.uint8).view(dtype).reshape(shape)


def with_specials(rng, shape, dtype):
    """Return floats among which are many zeros, infinities and NaNs of both signs and of two payloads."""
    specials = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, np.nan, -np.nan], dtype)
    bits(specials)[-2:] |= 1
    return np.where(
        rng.random(shape) < 0.4, rng.choice(specials, shape), rng.normal(size=shape).astype(dtype)
    )


def patterns(rng, length, dtype):
    """Return hard lines of a wide integer dtype, as the rows of a matrix."""
    ramp, limits = np.arange(length), np.iinfo(dtype)
    lines = [
        ramp,
        ramp[::-1],
        np.minimum(ramp, ramp[::-1]),
        np.maximum(ramp, ramp[::-1]),
        np.roll(ramp, 1),
        ramp % 64,
        ramp * 0 + 7,
        rng.integers(0, 3, length),
        np.where(rng.random(length) < 0.98, 5, ramp),
        1 << rng.integers(0, limits.bits - 1, length),
        rng.choice(np.array([limits.min, limits.min + 1, 0, limits.max - 1, limits.max], dtype), length),
        any_bits(rng, length, dtype),
        (any_bits(rng, length, dtype) >> limits.bits - 3 << limits.bits - 3)
        + (ramp[::-1] // 2).astype(dtype),
    ]
    return np.stack([line.astype(dtype) for line in lines])


def descending_order(values, axis=-1):
    backwards = np.argsort(np.flip(values, axis), axis, stable=True)
    return values.shape[axis] - 1 - np.flip(backwards, axis)


def assert_partitioned(result, ordered, places):
    """Each stretch between the places must hold the values that it holds in the sorted lines."""
    edges = sorted({0, ordered.shape[-1], *places, *(place + 1 for place in places)})
    stretches = [np.sort(np.asarray(result)[..., a:b]) for a, b in itertools.pairwise(edges)]
    wanted = [np.sort(ordered[..., a:b]) for a, b in itertools.pairwise(edges)]
    np.testing.assert_array_equal(np.concatenate(stretches, -1), np.concatenate(wanted, -1))
