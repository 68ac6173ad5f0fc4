import pickle

import ml_dtypes
import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, as_dtype


def test_each_of_the_17_is_exported_named_and_pickled():
    assert len(set(ALL_DTYPES)) == 17
    for dtype in ALL_DTYPES:
        assert getattr(nr, dtype.name) is as_dtype(dtype.name) is pickle.loads(pickle.dumps(dtype))


@pytest.mark.parametrize("spelling", [np.float32, np.dtype("f4"), np.dtype(">f4"), "float32", "f4", "single"])
def test_numpys_spellings_work(spelling):
    assert as_dtype(spelling) is nr.float32
    assert nr.float32 == spelling
    assert nr.float64 != spelling


def test_python_types_follow_the_default_float():
    assert [as_dtype(x).name for x in (bool, int, float, complex)] == [
        "bool",
        "int64",
        "float64",
        "complex128",
    ]
    assert [as_dtype(x, nr.float32).name for x in (float, complex)] == ["float32", "complex64"]


def test_numpy_takes_our_dtypes():
    assert np.zeros(1, nr.int16).dtype == np.int16
    assert {np.dtype("int16"): "found"}[nr.int16] == "found"
    assert nr.bfloat16 != np.uint16
    assert np.zeros(1, nr.bfloat16).dtype == ml_dtypes.bfloat16


@pytest.mark.parametrize("spelling", ["float8_e4m3", "U3", object, "datetime64[s]", None, 3, "f4,f4", "(("])
def test_anything_else_is_a_type_error(spelling):
    with pytest.raises(TypeError, match="dtype"):
        as_dtype(spelling)
    assert nr.float64 != spelling
