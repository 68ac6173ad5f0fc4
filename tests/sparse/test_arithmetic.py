import operator

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES
from numr.sparse import SparseEfficiencyWarning, coo_array, csr_array, sparray
from tests.support.sparse_arrays import (
    DEVICES,
    FORMATS,
    assert_same,
    class_of,
    host,
    snapshot,
    stored,
    untidy,
)

SHAPE = 7, 9
each_format = pytest.mark.parametrize("format", FORMATS)
each_device = pytest.mark.parametrize("device", DEVICES)


@each_format
@each_device
def test_two_sparse_operands(format, device):
    a, x = untidy(format, SHAPE, 50, 1, device=device)
    for other in FORMATS:
        b, y = untidy(other, SHAPE, 30, 2, device=device)
        for function in (operator.add, operator.sub, operator.mul, operator.ne, operator.gt):
            result = function(a, b)
            assert_same(result, function(x, y))
            assert (result.nnz, result.has_canonical_format) == (np.count_nonzero(function(x, y)), True)
    assert_same(a.maximum(b), np.maximum(x, y))
    assert_same(a - b.to_scipy(), x - y)
    assert_same(b.to_scipy() - a, y - x)
    assert_same(a + untidy("csr", SHAPE, 0, device=device, index="int64")[0], x)
    with np.errstate(all="ignore"):
        assert_same(a / b, x / y)
    with pytest.warns(SparseEfficiencyWarning):
        assert_same(a <= b, x <= y)
    with pytest.raises(ValueError, match="one shape"):
        a + b.T


FUNCTIONS = [
    *[operator.neg, operator.pos, abs, np.sign, np.floor, np.conj, np.real, np.imag],
    *[lambda v: 2 * v, lambda v: v / 4, lambda v: v * 1j, lambda v: v**2, lambda v: np.float32(3) * v],
    *[lambda v: v > 1, lambda v: v != 0, lambda v: 0 - v, lambda v: np.maximum(v, 0), lambda v: sum([v, v])],
    *[lambda v: v.astype("int32"), lambda v: v.astype(bool)],
]


@each_format
@each_device
def test_numbers_and_functions(format, device):
    a, x = untidy(format, SHAPE, 50, device=device)
    before = snapshot(a)
    for function in FUNCTIONS:
        result = function(a)
        assert isinstance(result, sparray)
        assert_same(result, function(x))
        for array in result._entries[:3]:
            array[...] = False
    assert snapshot(a) == before
    assert (a > 1).nnz == np.count_nonzero(x > 1)
    assert_same(abs(a).sqrt(), np.sqrt(abs(x)))
    assert_same(round(a / 4), np.round(x / 4))
    assert_same(a.data.max() * a, a.data.max().item() * x)
    for function in (lambda v: v == 0, lambda v: v < 1, lambda v: np.maximum(v, 1)):
        with pytest.warns(SparseEfficiencyWarning):
            assert_same(function(a), function(x))


@each_format
@each_device
@pytest.mark.parametrize("shape", [SHAPE, (9,), (1, 9), (7, 1), (1, 1)])
def test_dense_operands_on_either_side(format, device, shape):
    a, x = untidy(format, SHAPE, 50, device=device)
    y = 2 ** np.random.default_rng(0).integers(0, 4, shape).astype("float32")
    for dense in (y, nr.asarray(y, device=device)):
        for result, expected in [(a * dense, x * y), (dense * a, x * y), (a / dense, x / y)]:
            assert result.format == format
            assert_same(result, expected)
        for result, expected in [
            (a + dense, x + y),
            (dense - a, y - x),
            (dense < a, y < x),
            (a == dense, x == y),
        ]:
            assert type(result) is nr.Array
            assert_same(result, expected)
    small = csr_array(y, device=device)
    assert_same(a * small, x * y)
    assert_same(small * a, x * y)
    assert_same(small * x, x * y)


def test_a_sparse_row_and_column_broadcast_together():
    row, column = np.array([0.0, 2, 3]), np.array([[1.0], [0], [5]])
    assert_same(coo_array(row) * csr_array(column), row * column)
    assert_same(csr_array(column) * coo_array(row), row * column)
    assert_same(coo_array(row) + coo_array(row), 2 * row)


def test_a_vast_row_and_column_multiply_only_their_entries():
    length = 200_000
    row = coo_array((np.ones(length), (np.arange(length),)))
    column = coo_array(([3.0], ([7], [0])), shape=(length, 1))
    for product in (row * column, column * row):
        assert (product.shape, product.nnz, product[7].sum()) == ((length, length), length, 3 * length)


@pytest.mark.parametrize("library", [np, nr])
def test_a_dense_array_changes_in_place(library):
    a, x = untidy("csr", SHAPE, 50)
    total = same = library.ones(SHAPE, "float32")
    total += a
    total *= a
    assert total is same
    np.testing.assert_array_equal(total, (1 + x) * x)


@each_format
def test_scaling_in_place(format):
    a, x = untidy(format, SHAPE, 50)
    same = a
    a *= 3
    values = a.data
    a /= 2
    assert a is same
    assert a.data is values
    a += a
    assert_same(a, x * 3)
    integers = a.astype("int32")
    with pytest.raises(TypeError, match="cannot be stored as int32"):
        integers *= 0.5


def test_stored_infinities_and_nans_meet_the_zeros_of_the_other_operand():
    x, y = np.array([[np.inf, np.nan, 0, np.inf, 0]]), np.array([[0, 0, np.nan, np.inf, 0]])
    a, b = csr_array(x), csr_array(y)
    with np.errstate(invalid="ignore"):
        for function in (np.multiply, np.subtract, np.maximum, np.not_equal):
            assert_same(function(a, b), function(x, y))


@each_format
def test_scaling_leaves_unstored_zeros_and_sums_duplicates_first(format):
    a = stored(format, (1, 3), [0, 0, 0, 0], [0, 0, 1, 1], np.array([2, -1, 1e308, -1e308]))
    assert_same(a * np.inf, [[np.inf, np.nan, 0]])
    assert_same(a * 10, [[10.0, 0, 0]])
    assert_same(a / np.array([0, 1, 0.0]), [[np.inf, 0, 0]])


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: a + 1, NotImplementedError),
        (lambda a: a**0, NotImplementedError),
        (lambda a: a ** np.ones(2), NotImplementedError),
        (lambda a: 1 / a, TypeError),
        (lambda a: a * "2", TypeError),
        (lambda a: a.multiply(None), TypeError),
        (np.cos, TypeError),
        (nr.sqrt, TypeError),
        (lambda a: np.add.reduce(a), TypeError),
        (lambda a: a.astype("int8", casting="safe"), TypeError),
        (lambda a: a * np.ones(3), ValueError),
        (lambda a: a * np.ones((2, 2, 2)), ValueError),
        (lambda a: a + a.to_device("pretend"), ValueError),
    ],
)
def test_what_has_no_sparse_meaning_is_refused(function, error):
    with pytest.raises(error):
        function(csr_array(np.eye(2, dtype="float32")))


def test_mixed_dtypes_promote_as_dense_arrays_do():
    a, x = untidy("csr", SHAPE, 50, 1, "int8")
    b, y = untidy("csr", SHAPE, 50, 2, "complex128")
    assert_same(a + b, x + y)
    assert_same(a * 0.5, x * 0.5)
    assert_same(b.conj().T, y.conj().T)
    assert_same(a.power(2, dtype="float32"), x.astype("float32") ** 2)


@each_format
def test_duplicates_sum_exactly_and_element_wise_arithmetic_wraps(format):
    a = stored(format, (1, 2), [0] * 4, [0, 0, 0, 1], np.array([127, 1, -2, 5], "int8"))
    assert host(a).tolist() == [[126, 5]]
    assert host(a + a).tolist() == host(a * 2).tolist() == [[-4, 10]]
    a.data[2] = 100
    with pytest.warns(nr.SaturationWarning):
        assert host(a.astype("int32")).tolist() == [[127, 5]]
    halves = stored(format, (1, 1), [0, 0], [0, 0], np.array([0.5, 0.5], "float32"))
    assert host(halves.astype("int32")).tolist() == [[1]]
    ones = class_of(format)((np.ones(3000, "float16"), np.zeros((2, 3000), int)))
    assert host(ones).tolist() == [[3000]]


#: The other dtypes run with --full-matrix.
USUAL = ("bool", "uint8", "int64", "bfloat16", "complex64")


@pytest.mark.parametrize(
    "dtype",
    [pytest.param(x, id=x.name, marks=[pytest.mark.full] * (x.name not in USUAL)) for x in ALL_DTYPES],
)
def test_each_dtype_gives_what_the_dense_array_gives(dtype):
    rng = np.random.default_rng(0)
    row, col = rng.integers(0, 5, (2, 20), "int32")
    values = rng.integers(0, 3, 20)
    a, x = stored("csr", (5, 5), row, col, nr.asarray(values).astype(dtype)), np.zeros((5, 5))
    np.add.at(x, (row, col), values)
    x = nr.asarray(x).astype(dtype)
    functions = [lambda v: v + v.T, lambda v: v[1:, [3, 0]], lambda v: v.diagonal(), lambda v: v.max(0)]
    functions += [lambda v: v.sum(), lambda v: v.sum(0), lambda v: v.sum(1), lambda v: v.mean(0)]
    for function in functions:
        result, expected = function(a), function(x)
        assert result.dtype is expected.dtype
        np.testing.assert_allclose(host(result).astype(complex), host(expected).astype(complex), 1e-6)
