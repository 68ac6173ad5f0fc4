"""Shapes of products, and Python's own integers as their oracle."""

import itertools
import warnings

import numpy as np

import numr as nr
from numr.contract import as_dtype, integer_range

#: Rows, terms and columns: thin, tiny, ragged in each way, and deeper than one step.
SHAPES = [
    (1, 70, 1),
    (1, 33, 19),
    (21, 35, 1),
    (3, 4, 5),
    (13, 9, 37),
    (7, 30, 70),
    (31, 3, 18),
    (2, 1100, 3),
]


def tile_edges(depths, widest=70):
    """Return every count of rows up to two tiles, with every count of columns to beyond one."""
    return list(itertools.product(range(2, 14), depths, range(2, widest + 1)))


def integers(rng, shape, dtype, bits=None):
    """Draw from the dtype's range, or from that of so many bits, with the ends of it often."""
    least, greatest = integer_range(as_dtype(dtype))
    if bits:
        least, greatest = max(least, -(1 << bits)), min(greatest, (1 << bits) - 1)
    drawn = rng.integers(least, greatest, shape, dtype, endpoint=True)
    return np.where(rng.random(shape) < 0.2, rng.choice(np.array([least, greatest], dtype), shape), drawn)


def exact(x):
    return np.asarray(x).astype(object)


def assert_exact(wanted, dtype, function, /, *arguments, **keywords):
    """Assert that the call gives these Python integers, clamped, and warns just if that changed one."""
    wanted = np.asarray(wanted, object)
    clamped = np.asarray(np.clip(wanted, *integer_range(as_dtype(dtype))), object)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    np.testing.assert_array_equal(np.asarray(result), clamped.astype(dtype), strict=True)
    assert [w.category for w in caught] == [nr.SaturationWarning] * bool((clamped != wanted).any())
