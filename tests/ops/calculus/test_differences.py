import numpy as np
import pytest

import numr as nr
from tests.backend_parity import pretend  # noqa: F401  (registers the device)
from tests.support.numbers import assert_same

VALUES = np.random.default_rng(0).random((7, 3), "f4")


@pytest.mark.parametrize("n", [0, 1, 2, 5, 6, 7, 50])
def test_every_order_rounds_as_repeated_passes_do(n):
    assert_same(nr.diff(VALUES, n, axis=0), np.diff(VALUES, n, axis=0))


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize("x", [VALUES, VALUES[:1], VALUES[:0]])
def test_ends_of_any_length(x, n):
    for ends in [(np.float32(1), VALUES[:2]), (VALUES[:0], VALUES[:1]), (VALUES[:0], VALUES[:0])]:
        assert_same(nr.diff(x, n, 0, *ends), np.diff(x, n, 0, *ends))


def test_dtypes():
    assert_same(nr.diff([True, True, False], prepend=False), [True, False, True])
    assert_same(nr.diff(np.array([1, 0], "u1")), np.array([255], "u1"))
    assert_same(nr.diff(VALUES, append=0), np.diff(VALUES, append=0))
    assert nr.diff(nr.asarray(VALUES, device="pretend"), append=0).dtype is nr.float32


@pytest.mark.parametrize("x", [VALUES.T, VALUES[0, 0], VALUES[:0]])
def test_ediff1d(x):
    for ends in [{}, {"to_begin": 1}, {"to_end": VALUES}]:
        assert_same(nr.ediff1d(x, **ends), np.ediff1d(x, **ends))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nr.diff(VALUES, -1), ValueError, "negative"),
        (lambda: nr.diff(VALUES, 1.5), TypeError, "integer"),
        (lambda: nr.diff(3), ValueError, r"shape \(\)"),
        (lambda: nr.diff(VALUES, prepend=VALUES[0]), ValueError, "cannot be joined"),
        (lambda: nr.diff(VALUES, prepend=VALUES[:1]), ValueError, "cannot be joined"),
        (lambda: nr.ediff1d([1, 2], to_end=0.5), TypeError, "to_end is float64"),
        (lambda: nr.ediff1d([True]), TypeError, "use diff"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
