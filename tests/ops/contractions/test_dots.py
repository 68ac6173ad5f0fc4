import itertools

import numpy as np
import pytest

import numr as nr
from tests.support.whole import assert_identical, whole_numbers


@pytest.mark.parametrize(
    ("left", "right", "axes"),
    [
        ((2, 3), (4,), 0),
        ((2, 3), (2, 3), 2),
        ((), (), 0),
        ((2, 0), (0, 3), 1),
        ((2, 3, 4), (4, 2), ([-1, 0], [0, 1])),
    ],
)
def test_tensordot_edges(left, right, axes):
    a, b = whole_numbers(*left), whole_numbers(*right)
    assert_identical(nr.tensordot(a, b, axes), np.tensordot(a, b, axes))


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        ((3,), (2, 3), {}),
        ((2, 0), (2, 0), {}),
        ((3, 2), (3,), {"axis": 0}),
        ((4, 3, 1), (3, 5), {"axis": -2, "keepdims": True}),
        ((3,), (3,), {"keepdims": True}),
    ],
)
def test_vecdot_edges(left, right, options):
    a, b = whole_numbers(*left), whole_numbers(*right)
    expected = np.vecdot(a, b, **options)
    assert_identical(nr.vecdot(a, b, **options), expected)
    out = nr.empty(expected.shape)
    assert nr.vecdot(a, b, out, **options) is out
    assert out.tolist() == expected.tolist()


SHAPES = [(), (1,), (3,), (0,), (3, 3), (1, 3), (3, 1), (3, 0), (0, 3), (2, 1, 3), (2, 3, 3), (2, 1, 3, 3)]


@pytest.mark.parametrize("name", ["dot", "inner", "vdot", "vecdot", "matvec", "vecmat", "outer", "kron"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_every_pair_of_shapes_is_treated_as_numpy_does(name, dtype):
    for left, right in itertools.product(SHAPES, repeat=2):
        a, b = whole_numbers(*left, dtype=dtype), whole_numbers(*right[::-1], dtype=dtype).T
        try:
            expected = getattr(np, name)(a, b)
        except ValueError:
            with pytest.raises(ValueError, match=f"^{name}: "):
                getattr(nr, name)(a, b)
        else:
            assert_identical(getattr(nr, name)(a, b), expected)


@pytest.mark.parametrize("name", ["dot", "matvec", "vecmat", "outer"])
def test_out_may_be_an_operand(name):
    a = whole_numbers(3, 3)
    x, other = nr.array(a), a[0] if name == "outer" else a
    first = x[0] if name == "outer" else x
    expected = getattr(np, name)(np.array(first), other)
    assert getattr(nr, name)(first, other, out=x) is x
    assert_identical(x, expected)


def test_dtype_is_the_precision_of_the_sum():
    x = nr.asarray([[4096, 1]] * 2, "float32")
    assert (
        nr.vecdot(x, x, dtype=float).tolist() == nr.matvec(x, x[0], dtype=float).tolist() == [2**24 + 1] * 2
    )
    y = x.astype(float)
    with pytest.raises(TypeError, match="does not allow float64 to become int64"):
        nr.vecdot(y, y, dtype=int)


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        ((3,), (3,), {}),
        ((2, 1, 3), (4, 3), {"axisc": 1}),
        ((3, 2), (2, 3), {"axisa": 0, "axisc": 0}),
        ((3, 4), (3, 1), {"axis": 0}),
        ((0, 3), (3,), {}),
    ],
)
def test_cross_along_any_axes(left, right, options):
    a, b = whole_numbers(*left), whole_numbers(*right) ** 2
    assert_identical(nr.cross(a, b, **options), np.cross(a, b, **options))


def test_cross_of_two_components():
    assert nr.cross([[1.0, 2.0]], [3.0, 5.0]).tolist() == [-1]
    assert nr.cross([1.0, 2.0], [3.0, 5.0, 7.0]).tolist() == [14, -7, -1]


def test_bools_have_no_cross_product():
    with pytest.raises(TypeError, match="bools have no difference"):
        nr.cross([True] * 3, [True] * 3)


def test_a_vector_crossed_with_itself_is_exactly_zero():
    x = nr.asarray([0.1, 0.7, 1 / 3])
    assert nr.cross(x, x).tolist() == [0, 0, 0]


def test_element_wise_products_wrap():
    x = nr.asarray([100], "int8")
    for result in (nr.outer(x, x), nr.kron(x[None], x), nr.linalg.khatri_rao(x[None], x[None])):
        assert_identical(result, np.array([[16]], "int8"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: nr.dot(a, a), r"dot: .*\(2, 3\).*\(2, 3\)"),
        (lambda a: nr.cross(a[:, :1], a), "2 or 3 components"),
        (lambda a: nr.cross(a, nr.zeros((4, 3))), "do not broadcast"),
        (lambda a: nr.linalg.cross(a, a, axis=0), "length 3 along axis 0"),
        (lambda a: nr.linalg.outer(a, a[0]), "needs two vectors"),
        (lambda a: nr.tensordot(a, a, 1), "do not match"),
        (lambda a: nr.tensordot(a, a, 3), "cannot sum over 3 axes"),
        (lambda a: nr.tensordot(a, a, ([0, 0], [0, 0])), "repeats"),
        (lambda a: nr.tensordot(a, a, (0, 0, 0)), "axes is a count"),
        (lambda a: nr.vecdot(a, a[:, :1]), "differ in length"),
        (lambda a: nr.vecdot(a, nr.zeros((4, 3))), r"\(2, 3\) and \(4, 3\) do not broadcast"),
        (lambda a: nr.vecdot(a, 1.0), "out of range"),
        (lambda a: nr.vecdot(a, a, nr.zeros(3)), "does not fit the output"),
    ],
)
def test_shapes_that_do_not_fit(call, message):
    with pytest.raises(ValueError, match=message):
        call(nr.zeros((2, 3)))
