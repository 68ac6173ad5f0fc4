import numpy as np
import pytest

import numr as nr
from tests.support.numbers import assert_same
from tests.support.saturation import assert_clamped_once

VALUES = np.random.default_rng(0).integers(-9, 10, (3, 20, 18)) * 6


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("gcd", "reduce"),
        ("logical_xor", "reduce"),
        ("logical_or", "accumulate"),
        ("bitwise_xor", "accumulate"),
        ("subtract", "accumulate"),
        ("divide", "reduce"),
    ],
)
def test_a_method_is_numpys_along_each_axis(name, method):
    for axis in range(3):
        with np.errstate(all="ignore"):
            assert_same(*(getattr(getattr(xp, name), method)(VALUES, axis) for xp in (nr, np)))


def test_logaddexp_starts_from_minus_infinity():
    terms = VALUES[0] * 20.0
    np.testing.assert_allclose(np.asarray(nr.logaddexp.reduce(terms)), np.logaddexp.reduce(terms), rtol=1e-15)
    assert nr.logaddexp.reduce([]) == -np.inf


@pytest.mark.parametrize(
    "keywords",
    [
        {"axis": ()},
        {"axis": -1, "keepdims": True},
        {"axis": (), "initial": 7},
        {"axis": 1, "initial": 7, "where": VALUES[0] > 0},
        {"axis": 2, "initial": 7, "where": False},
    ],
    ids=lambda keywords: " ".join(keywords),
)
def test_the_keywords_of_a_fold_from_the_left(keywords):
    assert_same(*(xp.subtract.reduce(VALUES, **keywords) for xp in (nr, np)))


def test_a_fold_of_a_vector_is_a_scalar():
    assert hash(nr.subtract.reduce([10, 1, 2])) == hash(7)
    assert hash(nr.subtract.reduce(np.zeros(0, int), initial=4)) == hash(4)


def test_a_narrow_fold_is_rounded_once_unless_it_steps_through_the_format():
    assert nr.subtract.reduce(np.array([4096] + [1] * 8, "f2")) == 4088
    values = np.array([1, 2, 2, 2], "f2")
    assert_same(nr.nextafter.reduce(values), np.nextafter.reduce(values))


def test_out_may_widen_a_fold():
    assert nr.subtract.reduce(np.array([1, 2], "u1"), out=np.zeros((), int)) == -1


def test_sums_saturate_and_only_a_result_can_warn():
    values = np.array([100, 100, -100, 100, 100], "i1")
    assert_clamped_once([300], nr.int8, nr.add.reduce, values, keepdims=True)
    assert_clamped_once([100, 200, 100, 200, 300], nr.int8, nr.add.accumulate, values)
    assert_clamped_once([100, 200], nr.int8, nr.add.reduceat, values, [0, 3])
    assert_clamped_once([100], nr.int8, nr.add.reduceat, np.repeat(values[1:3], [30_001, 30_000])[::-1], [0])


def test_segments_may_overlap_or_be_absent():
    values = np.arange(8.0)
    assert nr.add.reduceat(values, [0, 4, 1, 5, 5]).tolist() == [6, 4, 10, 5, 18]
    assert nr.add.reduceat(values, []).shape == (0,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nr.subtract.reduce(VALUES, None), ValueError, "only one axis"),
        (lambda: nr.subtract.reduce([]), ValueError, "initial="),
        (lambda: nr.subtract.reduce([1, 2], where=[True, False]), ValueError, "initial="),
        (lambda: nr.subtract.reduce([True, False]), TypeError, "not defined for bool"),
        (lambda: nr.less.reduce([1.0, 2.0]), TypeError, "its own result"),
        (lambda: nr.divide.reduce([1, 2], dtype=int), TypeError, "int64"),
        (lambda: nr.bitwise_or.accumulate([1.0]), TypeError, "float64"),
        (lambda: nr.power.reduce([2, -1]), ValueError, "negative powers"),
        (lambda: nr.add.accumulate(1), TypeError, "at least one axis"),
        (lambda: nr.add.accumulate(VALUES, None), ValueError, "one axis"),
        (lambda: nr.add.reduceat([1.0, 2.0], [0, 2]), IndexError, "less than .* 2"),
        (lambda: nr.add.reduceat([1.0, 2.0], [-1]), IndexError, "at least 0"),
        (lambda: nr.add.reduceat([], [0]), IndexError, "less than .* 0"),
        (lambda: nr.add.reduceat([1.0, 2.0], [0.5]), TypeError, "integers"),
        (lambda: nr.add.reduceat([1.0, 2.0], [[0]]), ValueError, "vector"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
