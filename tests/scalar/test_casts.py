import itertools
import math
from bisect import bisect_left
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from numr.contract import (
    ALL_DTYPES,
    INTEGERS,
    NARROW_FLOATS,
    bfloat16,
    float8_e4m3fn,
    float16,
    float32,
    float64,
    integer_range,
    is_integer,
)
from numr.scalar import record
from numr.scalar.casts import cast
from tests.support.numbers import assert_same, edge_values
from tests.support.numpy_lanes import run

FRACTION_BITS = {"float8_e4m3fn": 3, "float8_e5m2": 2, "bfloat16": 7, "float16": 10}
IN_NUMPY = [dtype for dtype in ALL_DTYPES if dtype.storage.name == dtype.name]


def converted(values, source, target, saturate=False):
    return run(record(lambda x: cast(x, target, saturate=saturate), source), values)[0]


def all_codes(dtype):
    return np.arange(1 << dtype.bits, dtype=f"u{dtype.itemsize}")


@cache
def ladder(dtype):
    """Return the values of the codes from zero up to the one that overflow gives, read as finite."""
    fraction_bits = FRACTION_BITS[dtype.name]
    exponents = 1 << (dtype.bits - 1 - fraction_bits)
    last = 0x7E if dtype is float8_e4m3fn else (exponents - 1) << fraction_bits
    fields = (divmod(code, 1 << fraction_bits) for code in range(last + 1))
    bias = exponents // 2 - 1
    return [math.ldexp(f + (bool(e) << fraction_bits), max(e, 1) - bias - fraction_bits) for e, f in fields]


def decoded(dtype):
    sizes = np.full(1 << (dtype.bits - 1), np.nan)
    sizes[: len(ladder(dtype))] = ladder(dtype)
    if dtype is not float8_e4m3fn:
        sizes[len(ladder(dtype)) - 1] = np.inf
    return np.concatenate([sizes, -sizes])


def nearest_code(number, dtype):
    rungs, size = ladder(dtype), abs(number)
    code = min(bisect_left(rungs, size), len(rungs) - 1)
    if code and size < rungs[code]:
        middle = (Fraction(rungs[code - 1]) + Fraction(rungs[code])) / 2
        code -= size < middle or (size == middle and code % 2)
    return code | (math.copysign(1, number) < 0) << (dtype.bits - 1)


def assert_rounds_once(values, source, target):
    codes = converted(values, source, target).view(f"u{target.itemsize}")
    assert codes.tolist() == [nearest_code(x, target) for x in values.tolist()]


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_every_narrow_code_widens_exactly(dtype):
    widened = converted(all_codes(dtype).view(dtype.storage), dtype, float32)
    assert_same(widened, decoded(dtype).astype(np.float32))


@pytest.mark.parametrize("source", [float32, float64], ids=str)
@pytest.mark.parametrize("target", NARROW_FLOATS, ids=str)
def test_floats_round_once_on_both_sides_of_every_tie(source, target):
    rungs = np.array(ladder(target))
    ties = ((rungs[:-1] + rungs[1:]) / 2).astype(source.storage)
    edges = edge_values(source.storage)
    values = [rungs[:-1].astype(source.storage), -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)]
    assert_rounds_once(np.concatenate([*values, edges[:-1]]), source, target)
    assert np.isnan(decoded(target)[converted(edges[-1:], source, target).view(f"u{target.itemsize}")])


@pytest.mark.parametrize("source", INTEGERS, ids=str)
@pytest.mark.parametrize("target", NARROW_FLOATS, ids=str)
def test_integers_round_once(source, target):
    least, greatest = integer_range(source)
    near_ties = itertools.product((1, -1), (257, 259), range(56), (-1, 0, 1))
    numbers = [sign * ((tie << shift) + nudge) for sign, tie, shift, nudge in near_ties]
    values = np.array([x for x in numbers if least <= x <= greatest], source.storage)
    assert_rounds_once(np.concatenate([values, edge_values(source.storage)]), source, target)


def test_overflow_of_the_narrow_floats():
    huge = np.array([1e300, -np.inf])
    assert decoded(float8_e4m3fn)[converted(huge, float64, float8_e4m3fn)].tolist() == [448, -448]
    assert decoded(bfloat16)[converted(huge, float64, bfloat16)].tolist() == [np.inf, -np.inf]
    assert converted(huge, float64, float16).tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize("source", IN_NUMPY, ids=str)
@pytest.mark.parametrize("target", IN_NUMPY, ids=str)
def test_casts_between_numpys_dtypes(source, target):
    values = edge_values(source.storage)
    actual = converted(values, source, target)
    if source.kind == "c" and target.kind not in "bc":
        values = values.real
    if is_integer(target) and values.dtype.kind == "f":
        least, greatest = integer_range(target)
        clamped = [0 if math.isnan(x) else int(min(max(x, least), greatest)) for x in values.tolist()]
        assert actual.tolist() == clamped
    else:
        with np.errstate(all="ignore"):
            assert_same(actual, values.astype(target.storage))


@pytest.mark.parametrize("source", NARROW_FLOATS, ids=str)
@pytest.mark.parametrize("target", ALL_DTYPES, ids=str)
def test_narrow_floats_cast_as_their_values_do(source, target):
    numbers = ~np.isnan(decoded(source))
    actual = converted(all_codes(source)[numbers].view(source.storage), source, target)
    assert_same(actual, converted(decoded(source)[numbers], float64, target))


@pytest.mark.parametrize("source", INTEGERS, ids=str)
@pytest.mark.parametrize("target", INTEGERS, ids=str)
def test_saturating_casts_clamp(source, target):
    values, (least, greatest) = edge_values(source.storage), integer_range(target)
    expected = [min(max(x, least), greatest) for x in values.tolist()]
    assert converted(values, source, target, saturate=True).tolist() == expected
