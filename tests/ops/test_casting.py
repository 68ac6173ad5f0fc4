from fractions import Fraction

import numpy as np
import pytest
from numpy.exceptions import ComplexWarning

import numr as nr
from tests.support.numbers import assert_same


def test_astype_follows_the_contract():
    assert nr.astype([-1.9, np.nan, np.inf, 1e30], "int32").tolist() == [-1, 0, 2**31 - 1, 2**31 - 1]
    assert nr.astype([300, -1], "uint8").tolist() == [44, 255]
    assert nr.astype([300, -1], "uint8", saturate=True).tolist() == [255, 0]
    assert nr.astype([2**62 + 1], "uint64").tolist() == [2**62 + 1]
    assert nr.astype([1e4, -np.inf], nr.float8_e4m3fn).tolist() == [448, -448]
    assert nr.astype([1 + 2**-11 + 2**-40], "float16").tolist() == [1 + 2**-10]


def test_astype_copies_unless_told_not_to():
    x = nr.ones(3)
    assert x.astype(float, copy=False) is x
    assert not np.shares_memory(x.astype(float), x)


def test_losing_an_imaginary_part_warns():
    with pytest.warns(ComplexWarning, match="astype"):
        assert nr.astype([1 + 2j], float).tolist() == [1]
    with pytest.warns(ComplexWarning, match="assignment"):
        nr.zeros(1)[:] = nr.asarray([1j])


def test_a_copy_is_writable_even_of_a_scalar():
    total = nr.sum([1.0, 2.0])
    for changeable in (total.copy(), nr.asarray(3.0).astype("f4"), nr.broadcast_to(total, 2).copy()):
        changeable[...] = 5
    assert hash(total) == hash(total.astype("f4")) == hash(3)


def test_a_copy_keeps_every_bit():
    bits = np.array([0x7FF0_0000_0000_0001, 0xFFF8_0000_0000_1234, 1 << 63], np.uint64)
    assert_same(np.asarray(nr.copy(bits.view(float))).view(np.uint64), bits)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8", "c16"])
@pytest.mark.parametrize("shape", [(257, 130), (64, 1024), (5, 67, 70)])
def test_ascontiguousarray_copies_only_what_is_not_row_major(dtype, shape):
    values = np.random.default_rng(0).integers(0, 250, shape).astype(dtype)
    assert np.shares_memory(nr.ascontiguousarray(values), values)
    turned = np.asarray(nr.ascontiguousarray(values.T))
    assert turned.flags.c_contiguous
    assert_same(turned, values.T)


def test_assignment_broadcasts_and_casts():
    x = nr.zeros((2, 3), "int16")
    x[0], x[1, 1:], x[1, 0] = 2.7, np.array([[[-1.5, 1e9]]]), True
    assert x.tolist() == [[2, 2, 2], [1, -1, 32767]]


def test_assignment_reads_the_old_values():
    x = nr.arange(100.0)
    x[1:] = x[:-1]
    x[:] = x[::-1]
    assert x.tolist() == [*range(98, -1, -1), 0]


@pytest.mark.parametrize(
    ("value", "error"),
    [([1, 2], ValueError), (np.ones((2, 3)), ValueError), (1000, OverflowError), (1j, TypeError)],
)
def test_a_bad_assignment_changes_nothing(value, error):
    x = nr.zeros(3, "int8")
    with pytest.raises(error):
        x[:] = value
    assert x.tolist() == [0, 0, 0]


def test_assigned_python_values_are_read_in_the_targets_dtype():
    x, small = nr.zeros(2), nr.zeros(2, "uint8")
    x[0] = Fraction(1, 2)
    assert x.tolist() == [0.5, 0]
    with pytest.raises(OverflowError, match="256"):
        small[:] = range(255, 257)
