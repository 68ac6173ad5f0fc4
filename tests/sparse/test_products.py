import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.sparse import coo_array, csr_array
from tests.support.alarms import stop_ever_later
from tests.support.guarded import beside_unreadable_pages
from tests.support.saturation import assert_clamped_once
from tests.support.strided import threads
from tests.support.untidy import FORMATS, ours, stored_as, untidy, whole_numbers

each_format = pytest.mark.parametrize("format", FORMATS)
RNG = np.random.default_rng(1)


def assert_same(result, expected):
    assert isinstance(result, nr.Array)
    assert_array_equal(np.asarray(result.to_device("cpu")), expected, strict=True)


def at_thread_counts(call):
    results = []
    for count in 1, 2, 5:
        with threads(count):
            results.append(call())
    return results


@each_format
@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (1, 1), (1, 50), (50, 1), (70, 45), (3, 900)])
def test_dense_operands_on_either_side(format, shape):
    a = untidy(format, shape, 9000 if 900 in shape else 700)
    for columns in (), (0,), (1,), (3,), (37,):
        x, y = (whole_numbers(RNG, sides, float) for sides in ((shape[1], *columns), (*columns, shape[0])))
        assert_same(ours(a) @ nr.asarray(x), a.toarray() @ x)
        assert_same(nr.asarray(y) @ ours(a), y @ a.toarray())


@each_format
def test_every_width_of_tile(format):
    a = untidy(format, (40, 30), 300)
    for columns in range(2, 70):
        x = beside_unreadable_pages(whole_numbers(RNG, (30, columns), float), at_end=columns % 2)
        assert_same(ours(a) @ x, a @ x)


def test_every_length_of_row():
    lengths = [*range(40), 127, 128, 129, 136, 137, 4095, 4225, 140_000]
    row = np.repeat(np.arange(len(lengths)), lengths)
    a = stored_as("csr", whole_numbers(RNG, row.shape, float), row, RNG.integers(0, 9, len(row)), (48, 9))
    for x in whole_numbers(RNG, (9,), float), whole_numbers(RNG, (9, 5), float):
        assert_same(ours(a) @ x, a @ x)


@each_format
def test_any_strides(format):
    a, x = untidy(format, (60, 75), 500), whole_numbers(RNG, (150, 80), float)
    repeated = np.broadcast_to(x[0], (75, 80))
    for view in x[::2, 0], x[::-2, :1], x[::2], x[:75, ::-3], x.T[:75], repeated, repeated[:, 3]:
        assert_same(ours(a) @ nr.asarray(view), a @ view)


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("float32", "float32", "float32"),
        ("float64", "complex128", "complex128"),
        ("complex64", "float32", "complex64"),
        ("int8", "int8", "int32"),
        ("bool", "bool", "bool"),
        ("bool", "float32", "float32"),
        ("uint8", "int64", "int64"),
        ("float16", "float16", "float16"),
    ],
)
def test_dtypes(format, left, right, result):
    a = untidy(format, (30, 20), 400, "float32" if left == "float16" else left)
    matrix, wide = ours(a), "complex128" if "complex" in result else "float64"
    matrix.data = matrix.data.astype(left)
    a.data = a.data.astype(wide)
    for x in whole_numbers(RNG, (20,), right), whole_numbers(RNG, (20, 19), right):
        assert_same(matrix @ x, (a @ x.astype(wide)).astype(result))
    if left == right:
        assert_same((matrix @ csr_array(x)).toarray(), (a @ x.astype(wide)).astype(result))


def test_a_real_matrix_is_not_converted_for_a_complex_vector():
    a, x = csr_array([[2.0]]), nr.asarray([complex(np.inf, 1)])
    with nr.tally() as counts:
        assert (a @ x).tolist() == [complex(np.inf, 2)]
    assert dict(counts.kernels) == {("cpu", "sparse_product"): 1}


@each_format
@pytest.mark.parametrize("dtype", [nr.int32, nr.int64, nr.uint64])
def test_integers_are_exact_and_clamped_once(format, dtype):
    least, most = int(np.iinfo(dtype.name).min), int(np.iinfo(dtype.name).max)
    rows = (
        [[most, most, -most, -most, 5], [least] * 5, [most] * 5] if least else [[0, 0, 0, 0, 5], [most] * 5]
    )
    for x in [most] * 4 + [1], [least] * 5, [1] * 5:
        for chosen in rows[:1], rows:
            a, vector = csr_array(nr.asarray(chosen, dtype)).asformat(format), nr.asarray(x, dtype)
            exact = [sum(p * q for p, q in zip(row, x, strict=True)) for row in chosen]
            assert_clamped_once(exact, dtype, nr.matmul, a, vector)
            assert_clamped_once(exact, dtype, lambda a, b: (a @ b).toarray(), a, coo_array(vector))


def test_duplicates_are_not_clamped_on_the_way():
    a = coo_array((nr.asarray([30000, 30000, -30000], "int16"), ([0, 0, 0], [0, 0, 1])))
    assert (a @ csr_array(nr.ones((2, 1), "int16"))).data.tolist() == [30000]


@each_format
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_rows_keep_their_accuracy(format, dtype):
    count = 1 << 20
    a = csr_array(nr.full((1, count), 0.1, dtype)).asformat(format)
    tenth, most = np.array(0.1, dtype), 40 if format == "csr" or dtype == "float32" else 400
    for x in nr.ones(count, dtype), nr.ones((count, 2), dtype):
        assert abs(np.asarray(a @ x) / (tenth * count) - 1).max() < most * np.finfo(dtype).eps


@each_format
def test_the_same_bits_at_any_thread_count(format):
    banded = scipy.sparse.diags_array([1.0] * 5, offsets=[-90, -1, 0, 1, 90], shape=(30000, 30000))
    for a in (
        banded.asformat(format),
        untidy(format, (20000, 20000), 90000),
        untidy(format, (50, 9000), 90000),
    ):
        a.data = RNG.standard_normal(a.nnz)
        for x in RNG.standard_normal(a.shape[1]), RNG.standard_normal((17, a.shape[1])).T:
            results = at_thread_counts(lambda a=a, x=x: ours(a) @ x)
            assert len({result.tobytes() for result in results}) == 1
            np.testing.assert_allclose(results[0], a @ x, atol=1e-11)
    a = ours(banded.asformat(format))
    a.data = RNG.standard_normal(a.nnz)
    squares = at_thread_counts(lambda: a @ a)
    assert len({(x.data.tobytes(), x.indices.tobytes(), x.indptr.tobytes()) for x in squares}) == 1


@each_format
@pytest.mark.parametrize("index", ["int32", "int64"])
def test_edited_indices_and_pointers_are_refused(format, index):
    line = scipy.sparse.diags_array([1.0] * 20, offsets=range(20), shape=(4000, 4000)).tocoo()
    a = stored_as(format, line.data, *line.coords, line.shape, index)
    matrix, sound, x = ours(a), ours(a.copy()), nr.ones((4000, 3))

    def check():
        for other in x[:, 0], x, *([sound] if index == "int32" else []):
            with pytest.raises(ValueError, match=r"matmul: (indptr|indices|row|col)"):
                matrix @ other
        with pytest.raises(ValueError, match=r"matmul: (indptr|indices|row|col)"):
            sound @ matrix

    for vector in a.coords if format == "coo" else (a.indices, a.indptr):
        for at in 0, len(vector) // 2, -1:
            for bad in -1, np.iinfo(index).min, np.iinfo(index).max, 4000 if len(vector) > 4001 else 1:
                kept, vector[at] = vector[at], bad
                at_thread_counts(check)
                vector[at] = kept
    matrix.data = matrix.data[:-1]
    with pytest.raises(ValueError, match="data"):
        matrix @ x


@pytest.mark.parametrize("device", ["cpu", "pretend"])
@pytest.mark.parametrize("left", FORMATS)
@pytest.mark.parametrize("right", FORMATS)
def test_two_sparse_matrices(left, right, device):
    for rows, depth, columns in (40, 30, 50), (0, 3, 4), (3, 0, 4), (3, 4, 0), (1, 200, 1):
        a, b = (
            untidy(left, (rows, depth), 200, "float32"),
            untidy(right, (depth, columns), 150, "float32", seed=2),
        )
        product, expected = ours(a).to_device(device) @ ours(b).to_device(device), a.toarray() @ b.toarray()
        assert (product.format, product.nnz) == (
            "csc" if left == "csc" else "csr",
            np.count_nonzero(expected),
        )
        assert_same(product.toarray(), expected)


@each_format
def test_the_pretend_device_multiplies_without_transfers(format):
    a, x = untidy(format, (9, 7), 30, "float32"), whole_numbers(RNG, (7, 2), "float32")
    matrix, dense = ours(a).to_device("pretend"), nr.asarray(x, device="pretend")
    with nr.tally() as counts:
        product = matrix @ dense
    assert counts.transfers.total() == counts.handovers.total() == 0
    assert_same(product, a @ x)
    with pytest.raises(ValueError, match="two devices"):
        matrix @ nr.asarray(x)


def test_a_vast_number_of_columns_takes_no_memory():
    b = csr_array(([2.0, 3.0, 4.0], [2**50, 5, 2**50], [0, 2, 3]), shape=(2, 2**51))
    product = csr_array([[1.0, 10.0]]) @ b
    assert dict(zip(product.indices.tolist(), product.data.tolist(), strict=True)) == {5: 3, 2**50: 42}


def test_sparse_vectors():
    a, u, v = untidy("csr", (6, 8), 20), np.array([0.0, 2, 0, 0, 1, 0]), np.arange(8.0) % 3
    for kind in csr_array, coo_array:
        assert_same((kind(u) @ ours(a)).toarray(), u @ a)
        assert_same((ours(a) @ kind(v)).toarray(), a @ v)
        assert_same(kind(u) @ a.toarray(), u @ a)
        assert_same(a.toarray() @ kind(v), a @ v)
        assert kind(v) @ v == v @ kind(v) == kind(v) @ kind(v) == v @ v


def test_other_libraries_operands_and_the_functions():
    a, x = untidy("csr", (5, 5), 12), np.arange(5.0)
    for product in ours(a) @ x.tolist(), ours(a).dot(x), nr.matmul(ours(a), x), nr.dot(ours(a), x):
        assert_same(product, a @ x)
    for product in x @ ours(a), x.tolist() @ ours(a), nr.dot(x, ours(a)):
        assert_same(product, x @ a)
    for product in ours(a) @ a, ours(a) @ scipy.sparse.lil_matrix(a), nr.matmul(a, ours(a)):
        assert_same(product.toarray(), (a @ a).toarray())
    with pytest.raises(TypeError, match="to_scipy"):  # SciPy asks for a dense array
        a @ ours(a)
    out = nr.empty(5)
    assert nr.matmul(ours(a), x, out=out) is out
    assert_same(out, a @ x)
    small = csr_array(nr.full((1, 2), 200, "uint8"))
    assert_same(nr.matmul(small, nr.ones(2, "uint8"), dtype="int32"), np.array([400], "int32"))
    with pytest.raises(TypeError, match="result is sparse"):
        nr.matmul(ours(a), ours(a), out=nr.empty((5, 5)))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (nr.ones(4), "3 columns against 4 rows"),
        (2.0, r"use \*"),
        (nr.ones((3, 3, 3)), "vectors and matrices"),
    ],
)
def test_shapes_that_do_not_fit(other, words):
    with pytest.raises(ValueError, match=words):
        csr_array((2, 3)) @ other


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_long_product_can_be_interrupted(format):
    a, x = ours(untidy(format, (1000, 1000), 1_000_000)), nr.ones((1000, 1600))
    with threads(1):
        stops, result = stop_ever_later(lambda: a @ x)
    assert stops > 0
    assert_same(result[:, -1], np.asarray(a @ x[:, 0]))
