import numpy as np
import pytest

import numr as nr

LIKE = np.ones((2, 3), "int16")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("zeros", ((2, 0, 3),)),
        ("zeros", (300_000, "float32")),
        ("ones", ((), complex)),
        ("full", ((2, 2), [1, 2])),
        ("zeros_like", (LIKE,)),
        ("ones_like", (LIKE, float)),
        ("full_like", (LIKE, 7.9)),
        ("eye", (3,)),
        *(("eye", (3, 5, k)) for k in (-3, -1, 2, 4, 9)),
        ("arange", (0,)),
        ("arange", (70_001,)),
        ("arange", (9, -900, -2)),
        ("arange", (-(2**63), 2**63 - 1, 2**62)),
        ("arange", (1, 3.1, 0.25)),
        ("arange", (5, 1)),
        ("linspace", (-1, 2.7, 1001)),
        ("linspace", (0, 1, 4, False)),
        ("linspace", (3, 4, 1)),
        ("linspace", (3, 4, 0)),
    ],
)
def test_values_and_dtypes_are_numpys(name, arguments):
    ours, numpys = (getattr(xp, name)(*arguments) for xp in (nr, np))
    np.testing.assert_array_equal(np.asarray(ours), numpys, strict=True)


def test_ranges_take_a_dtype():
    assert nr.arange(3, dtype="float32").dtype == "float32"
    assert nr.linspace(-1, 1, 5, dtype=int).tolist() == [-1, -1, 0, 0, 1]
    assert nr.empty_like(LIKE).dtype == "int16"


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: nr.empty(-1), ValueError),
        (lambda: nr.empty((1,) * 65), ValueError),
        (lambda: nr.empty(2.0), TypeError),
        (lambda: nr.full(1, 300, "int8"), OverflowError),
        (lambda: nr.arange(0, 1, 0), ValueError),
        (lambda: nr.arange(np.inf), ValueError),
        (lambda: nr.arange(2**63, 2**63 + 2), OverflowError),
        (lambda: nr.linspace(0, 1, -1), ValueError),
        (lambda: nr.linspace(0, 1j), TypeError),
    ],
)
def test_bad_arguments_raise(call, error):
    with pytest.raises(error):
        call()


@pytest.mark.parametrize("shape", [10**15, 2**63, (10**10, 10**10)])
def test_an_impossible_allocation_is_a_memory_error_and_life_goes_on(shape):
    with pytest.raises(MemoryError, match="allocate"):
        nr.zeros(shape)
    assert float(nr.ones(10**6).sum()) == 10**6
