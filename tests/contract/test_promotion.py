import itertools

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, as_dtype, can_cast, promote

IN_NUMPY = [dtype for dtype in ALL_DTYPES if not dtype.name.startswith(("bfloat", "float8"))]


def test_pairs_and_triples_promote_as_in_numpy():
    for count in (1, 2, 3):
        for dtypes in itertools.product(IN_NUMPY, repeat=count):
            assert promote(*dtypes) == np.result_type(*(x.name for x in dtypes)), dtypes


def test_python_scalars_are_weak_as_in_numpy():
    for dtype, scalar in itertools.product(IN_NUMPY, (True, 1, 1.0, 1j)):
        assert promote(dtype, type(scalar)) == np.result_type(dtype.name, scalar)
    assert (promote(int, bool), promote(int, float)) == (nr.int64, nr.float64)


@pytest.mark.parametrize(
    "row",
    [
        "bfloat16 float16 float32",
        "float8_e4m3fn float8_e5m2 float16",
        "float8_e4m3fn bfloat16 bfloat16",
        "float8_e5m2 float16 float16",
        "float8_e5m2 float64 float64",
        "float8_e4m3fn bool float8_e4m3fn",
        "float8_e4m3fn int8 float16",
        "bfloat16 uint8 bfloat16",
        "float8_e5m2 int16 float32",
        "bfloat16 uint16 float32",
        "float8_e4m3fn int32 float64",
        "bfloat16 int64 float64",
        "bfloat16 complex64 complex64",
    ],
)
def test_the_added_floats(row):
    a, b, common = map(as_dtype, row.split())
    assert promote(a, b) is promote(b, a) is common


def test_the_default_float_applies_only_where_no_float_was_given():
    def on_metal(*operands):
        return promote(*operands, default_float=nr.float32).name

    assert on_metal(nr.int64, float) == on_metal(nr.int8, nr.uint64) == on_metal(float) == "float32"
    assert on_metal(nr.int8, complex) == "complex64"
    assert on_metal(nr.float32, nr.int32) == "float64"


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
def test_casting_rules_are_numpys(casting):
    for source, target in itertools.product(IN_NUMPY, repeat=2):
        assert can_cast(source, target, casting) == np.can_cast(source.name, target.name, casting)
