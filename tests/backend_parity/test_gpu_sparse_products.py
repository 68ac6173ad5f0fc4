"""Sparse products and triangular solves on a GPU."""

import numpy as np
import pytest
import scipy.sparse

import numr as nr
from numr import sparse
from numr.contract import ALL_DTYPES
from numr.core.op import forget_prepared_calls
from numr.gpu.sparse import launch, regrouping, solving
from numr.sparse.linalg import spsolve_triangular
from tests.support.gpu.devices import default_float

FORMATS = "csr", "csc", "coo"


def in_full(*cases):
    return [pytest.param(*(x if type(x) is tuple else (x,)), marks=pytest.mark.full) for x in cases]


def host(x):
    return np.asarray(x.to_device("cpu"))


def moved(a, gpu, index=None):
    """Return SciPy's matrix on the GPU, with its entries as they are."""
    ours = getattr(sparse, f"{a.format}_array")(a).to_device(gpu)
    for name in (("row", "col") if a.format == "coo" else ("indices", "indptr")) if index else ():
        setattr(ours, name, getattr(ours, name).astype(index))
    return ours


def with_lengths(lengths, columns=97, dtype="f4"):
    """The entries are small integers, so sums are exact. Rows are unsorted, and have duplicates."""
    rng, count = np.random.default_rng(0), int(np.sum(lengths))
    parts = (
        rng.integers(-3, 4, count).astype(dtype),
        rng.integers(0, columns, count),
        np.cumsum([0, *lengths]),
    )
    return scipy.sparse.csr_array((parts[0], *(x.astype("i4") for x in parts[1:])), (len(lengths), columns))


def dense_for(a, *columns):
    return np.random.default_rng(1).integers(-3, 4, (a.shape[1], *columns)).astype(a.dtype)


def assert_product(a, x, gpu, index=None):
    np.testing.assert_array_equal(host(moved(a, gpu, index) @ nr.asarray(x, device=gpu)), a @ x, strict=True)


@pytest.fixture
def tune(monkeypatch):
    def change(module, **constants):
        for name, value in constants.items():
            monkeypatch.setattr(module, name, value)
        forget_prepared_calls()

    yield change
    forget_prepared_calls()


@pytest.mark.parametrize("columns", [(), pytest.param((4,), marks=pytest.mark.full)], ids=str)
@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_products_in_every_dtype(dtype, columns, gpu):
    a = with_lengths([2, 0, 2500 if columns else 9, 1])
    a.data = (np.arange(a.nnz) % (1200 if columns else 4) == 0).astype("f4")
    ours, x = moved(a, gpu), nr.ones((97, *columns), dtype, device=gpu)
    ours.data = ours.data.astype(dtype)
    with nr.tally() as counts:
        product = ours @ x
    assert {device for device, _ in counts.kernels} == {gpu}
    assert not counts.transfers[gpu, "download"]
    assert host(product).reshape(4, -1).shape[1] == np.prod(columns)
    assert product.reshape(4, -1)[:, -1].tolist() == [1, 0, 1 if dtype is nr.bool else 2, 0]


PATTERNS = {
    "short": [5] * 700,
    "empty rows": [0] * 4000 + [3] + [0] * 2000,
    "no entries": [0] * 9,
    "one huge row": [1] * 300 + [30_000] + [2] * 300,
    "long rows": [1000, 2047, 2048, 1919, 1920, 1921, 129, 4000],
    "ends on the cuts": [1919, 1919, 3839, 447, 447],
    "around the slack": [1790, 300, 1617, 300, 1620, 300],
    "uneven": np.minimum(np.random.default_rng(0).zipf(1.6, 400), 900).tolist(),
    "many that wait": [0, 0, 0, 0, 0, 33] * 120,
}


@pytest.mark.parametrize("waves", [0, 1000], ids=["cut first", "cut within"])
@pytest.mark.parametrize("name", PATTERNS)
def test_rows_of_any_length(name, waves, gpu, tune):
    tune(launch, FEW_WAVES=waves)
    a = with_lengths(PATTERNS[name])
    for columns in ((), (3,)):
        assert_product(a, dense_for(a, *columns), gpu)


@pytest.mark.parametrize("columns", [1, 4, 33, *in_full(132)])
def test_dense_operands_of_any_width_and_layout(columns, gpu):
    a = with_lengths([3] * 20 + [700, 0, 40])
    values, ours = dense_for(a, columns + 1), moved(a, gpu)
    x = nr.asarray(values, device=gpu)
    for view in (
        lambda x: x[:, 1:].copy(),
        lambda x: x[:, 1:],
        lambda x: x[::-1, :0:-1],
        lambda x: x[::-1, 0],
    ):
        np.testing.assert_array_equal(host(ours @ view(x)), a @ view(values))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("index", ["i4", *in_full("i8", "widened")])
def test_formats_and_indices(format, index, gpu, tune):
    if index == "widened":
        tune(regrouping, WIDE_COUNT=0)
    a = with_lengths([3] * 200 + [0, 2500]).asformat(format)
    assert_product(a, dense_for(a), gpu, "i4" if index == "widened" else index)
    assert_product(a.T, dense_for(a.T), gpu, "i4" if index == "widened" else index)


@pytest.mark.parametrize("format", FORMATS)
def test_empty_operands(format, gpu):
    for shape, columns in (((0, 4), ()), ((4, 0), ()), ((4, 0), (3,)), ((4, 3), (0,)), ((4, 3), ())):
        a = scipy.sparse.csr_array(shape, dtype="f4").asformat(format)
        assert_product(a, dense_for(a, *columns), gpu)


def test_strided_vectors_of_a_matrix(gpu):
    a = with_lengths([3] * 50)
    ours = moved(a, gpu)
    ours.data = nr.asarray(a.data[::-1].copy(), device=gpu)[::-1]
    np.testing.assert_array_equal(host(ours @ nr.asarray(dense_for(a), device=gpu)), a @ dense_for(a))


@pytest.mark.parametrize(
    ("data", "dense"),
    [
        ("f4", "c8"),
        *in_full(("i2", "f4"), ("i2", "float64"), ("c8", "complex128"), ("u4", "i8"), ("?", "i4")),
    ],
)
def test_mixed_dtypes(data, dense, gpu):
    a = with_lengths([3] * 50)
    a.data = (abs(a.data) * (1 + 2j if data == "c8" else 1)).astype(data)
    x = (dense_for(a) * (2 - 1j if dense[0] == "c" else 1)).astype(dense)
    np.testing.assert_array_equal(host(moved(a, gpu) @ nr.asarray(x, device=gpu)), a.astype(dense) @ x)


@pytest.mark.parametrize("dtype", [*in_full("i2", "i4"), "i8"])
def test_integers_are_exact_and_clamped_once(dtype, gpu):
    limits = np.iinfo(dtype)
    data = np.array([limits.max] * 1500 + [-limits.max] * 1500 + [1, limits.min, limits.max], dtype)
    a = scipy.sparse.csr_array((data, np.zeros(3003, "i4"), np.array([0, 3001, 3002, 3003], "i4")), (3, 1))
    product = moved(a, gpu) @ nr.asarray(np.array([-limits.max], dtype), device=gpu)
    with pytest.warns(nr.SaturationWarning):
        assert product.tolist() == [-limits.max, limits.max, limits.min]


def test_a_long_row_keeps_its_digits(gpu):
    count = 1 << 17
    a = scipy.sparse.csr_array(
        (np.full(count, 0.1, "f4"), np.zeros(count, "i4"), np.array([0, count], "i4")), (1, 1)
    )
    product = moved(a, gpu) @ nr.ones(1, nr.float32, device=gpu)
    np.testing.assert_allclose(host(product), count * float(a.data[0]), rtol=4 * np.finfo("f4").eps)


def damaged(a, gpu, name, at, value):
    ours, vector = moved(a, gpu), getattr(a, name).astype("i4")
    vector[at] = value
    getattr(ours, name)[...] = nr.asarray(vector, device=gpu)
    return ours


def damages(a):
    """Yield a vector's name, a place in it, and a bad value."""
    for name in ("row", "col") if a.format == "coo" else ("indices",):
        yield from ((name, at, value) for at, value in ((0, -1), (-1, 600), (700, 2**31 - 1)))
    if a.format != "coo":
        bad = (
            (0, 1),
            (0, -1),
            (300, -(2**31)),
            (300, 2**31 - 1),
            (-1, a.nnz + 1),
            (-1, 0),
            (slice(1, -1, 2), a.nnz),
        )
        yield from (("indptr", at, value) for at, value in (*bad, (9, int(a.indptr[10]) + 1)))


@pytest.mark.parametrize(
    ("format", "columns"), [("csr", ()), *in_full(("coo", ()), ("csc", ()), ("csr", (3,)))]
)
def test_damage_is_reported_when_the_host_waits(format, columns, gpu):
    a = with_lengths([4] * 600, 600).asformat(format)
    x = nr.asarray(dense_for(a, *columns), device=gpu)
    for name, at, value in damages(a):
        damaged(a, gpu, name, at, value) @ x
        with pytest.raises(ValueError, match=r"matmul: .* out of range") as caught:
            nr.synchronize(gpu)
        assert caught.type is ValueError


def triangular(name, order, dtype):
    """Both triangles have entries, and the diagonal dominates."""
    rng = np.random.default_rng(0)
    if name == "bidiagonal":
        pattern = np.eye(order, k=1, dtype=bool)
    elif name == "grid":
        pattern = np.eye(order, k=1, dtype=bool) * (np.arange(order) % 17 > 0) | np.eye(
            order, k=17, dtype=bool
        )
    elif name == "arrow":
        pattern = np.zeros((order, order), bool)
        pattern[[0, -1]] = True
    else:
        pattern = rng.random((order, order)) < {"diagonal": 0, "scattered": 0.01, "dense": 1}[name]
    values = (pattern | pattern.T) * rng.uniform(-1, 1, pattern.shape) * (1 + 1j if dtype[0] == "c" else 1)
    values /= np.maximum(abs(values).sum(1, keepdims=True), 1)
    return (values + np.diag(rng.uniform(2, 3, order))).astype(dtype)


def assert_solves(ours, values, b, lower=True, unit_diagonal=False):
    triangle = np.tril(values) if lower else np.triu(values)
    if unit_diagonal:
        np.fill_diagonal(triangle, 1)
    x = spsolve_triangular(ours, nr.asarray(b, device=ours.device), lower, unit_diagonal=unit_diagonal)
    assert (x.device, x.shape) == (ours.device, b.shape)
    tolerance = 16 * np.finfo(host(x).dtype).eps * abs(host(x)).max()
    np.testing.assert_allclose(triangle.astype("c16") @ host(x), b, rtol=0, atol=tolerance)


@pytest.mark.parametrize("narrow", [64, *in_full(solving.NARROW_WORK)])
@pytest.mark.parametrize("name", ["arrow", *in_full("scattered", "diagonal", "bidiagonal", "grid", "dense")])
def test_triangles_of_any_shape(name, narrow, gpu, tune):
    tune(solving, NARROW_WORK=narrow)
    values = triangular(name, 97 if name == "dense" else 300, default_float(gpu))
    ours, b = (
        moved(scipy.sparse.csr_array(values), gpu),
        np.random.default_rng(1).normal(size=(len(values), 9)).astype(values.dtype),
    )
    assert_solves(ours, values, b[:, 0])
    assert_solves(ours, values, b[:, 0], lower=False, unit_diagonal=True)
    assert_solves(ours, values, b, lower=False)


@pytest.mark.parametrize(
    ("data", "dense", "format", "index"),
    [
        ("f4", "f4", "csc", "i4"),
        ("c8", "c8", "csr", "i4"),
        ("complex128", "complex128", "csr", "i4"),
        *in_full(("f4", "c8", "csc", "i8")),
    ],
)
def test_solves_in_every_dtype(data, dense, format, index, gpu):
    values = triangular("grid", 70, data)
    b = (np.arange(140).reshape(2, 70).T * (1 - 2j if dense[0] == "c" else 1)).astype(dense)
    assert_solves(moved(scipy.sparse.csr_array(values).asformat(format), gpu, index), values, b)


def test_a_solve_sums_duplicates_and_sees_edits(gpu):
    ones = np.ones(3, default_float(gpu))
    parts = (
        np.array([1, 1, 3, 1, 1, 1, 5], ones.dtype),
        np.array([0, 0, 1, 0, 1, 0, 2], "i4"),
        np.array([0, 2, 5, 7], "i4"),
    )
    ours = moved(scipy.sparse.csr_array(parts), gpu)
    assert_solves(ours, np.array([[2.0, 0, 0], [1, 4, 0], [1, 0, 5]]), ones)
    ours.indices[5] = 1
    assert_solves(ours, np.array([[2.0, 0, 0], [1, 4, 0], [0, 1, 5]]), ones)
    assert spsolve_triangular(ours, nr.ones((3, 0), device=gpu)).shape == (3, 0)
    assert_solves(
        moved(scipy.sparse.csr_array((3, 3), dtype=ones.dtype), gpu),
        np.zeros((3, 3)),
        ones,
        unit_diagonal=True,
    )


@pytest.mark.parametrize("bad", [0, np.nan, np.inf])
def test_the_first_bad_pivot_is_raised_at_the_call(bad, gpu):
    values = triangular("scattered", 300, default_float(gpu))
    values[[40, 41, 250], [40, 41, 250]] = bad
    for lower, first in ((True, 40), (False, 250)):
        with pytest.raises(nr.linalg.SingularMatrixError) as caught:
            spsolve_triangular(moved(scipy.sparse.csr_array(values), gpu), nr.ones(300, device=gpu), lower)
        assert caught.value.pivot == first


@pytest.mark.parametrize("format", ["csr", *in_full("csc")])
def test_a_damaged_triangle_is_raised_at_the_call(format, gpu):
    a = with_lengths([4] * 600, 600, default_float(gpu)).asformat(format)
    for name, at, value in damages(a):
        ours = damaged(a, gpu, name, at, value)
        with pytest.raises(ValueError, match="spsolve_triangular"):
            spsolve_triangular(ours, nr.ones(600, device=gpu), unit_diagonal=True)
