import numpy as np
import pytest

import numr as nr
from numr.linalg import LinAlgError, SingularMatrixError, matrix_power, multi_dot
from numr.linalg.chains import _cheapest_splits
from tests.support.whole import assert_identical, whole_numbers


@pytest.mark.parametrize("shape", [(3, 3), (2, 1, 2, 2), (0, 0), (0, 2, 2)])
def test_powers(shape):
    a = whole_numbers(*shape)
    for n in range(14):
        assert_identical(matrix_power(a, n), np.linalg.matrix_power(a, n))


def test_the_first_power_is_a_copy():
    a = nr.eye(2)
    matrix_power(a, 1)[...] = 5
    assert a.tolist() == [[1, 0], [0, 1]]


def test_negative_powers_are_those_of_the_inverse():
    shear = [[1, 2], [0, 1]]
    for n in (-1, -2, -7):
        assert_identical(matrix_power(shear, n), np.array([[1.0, 2 * n], [0, 1]]))
    with pytest.raises(SingularMatrixError):
        matrix_power(nr.ones((2, 2)), -1)


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 3), (3,)],
        [(3,), (3, 4), (4,)],
        [(3,), (3, 4), (4, 2)],
        [(9, 2), (2, 9), (9, 1), (1, 5), (5,)],
        [(2, 0), (0, 3), (3, 2)],
    ],
)
def test_chains(shapes):
    factors = [whole_numbers(*shape) for shape in shapes]
    expected = np.linalg.multi_dot(factors)
    assert_identical(multi_dot(factors), expected)
    out = nr.empty(expected.shape)
    assert multi_dot(factors, out=out) is out
    assert out.tolist() == expected.tolist()


def test_the_order_is_the_cheapest_of_all():
    def cost(start, stop, choices):
        return min(
            (
                cost(start, at, choices) + cost(at, stop, choices) + lengths[[start, at, stop]].prod()
                for at in choices(start, stop)
            ),
            default=0,
        )

    for lengths in np.random.default_rng(0).integers(1, 40, (20, 7)):
        splits = _cheapest_splits(lengths.tolist())
        ours = cost(0, 6, lambda *span, splits=splits: [splits[span]] if span in splits else [])
        assert ours == cost(0, 6, lambda start, stop: range(start + 1, stop))


def test_a_chain_never_forms_a_vast_intermediate():
    column = nr.ones((10**6, 1))
    assert multi_dot([column, column.T, column])[0, 0] == 10**6


def test_narrow_floats_round_once():
    nilpotent = nr.asarray([[0, 300, 0], [0, 0, 300], [0, 0, 0]], "float16")
    for result in (matrix_power(nilpotent, 3), multi_dot([nilpotent] * 3)):
        assert_identical(result, np.zeros((3, 3), "float16"))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: matrix_power(a, 2), LinAlgError, "must be square"),
        (lambda a: matrix_power(a[:, :2], 2.0), TypeError, "must be an integer"),
        (lambda a: multi_dot([a]), ValueError, "at least two"),
        (lambda a: multi_dot([a, a[0], a]), LinAlgError, r"array 1 has the shape \(3,\)"),
        (lambda a: multi_dot([a, a.T, a.T]), ValueError, r"arrays 1 and 2 .*\(3, 2\) and \(3, 2\)"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call(nr.zeros((2, 3)))
