import itertools
import tracemalloc

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import DTYPES, TINY_BLOCKS, gaussian, tuned, wide
from tests.support.strided import scattered, threads


def whole_numbers(rng, shape, dtype):
    """Their products are exact in any order, so results can be compared exactly."""
    return np.round(3 * gaussian(rng, shape, dtype))


def check(a, b):
    np.testing.assert_array_equal(
        np.asarray(nr.matmul(a, b)), (wide(a) @ wide(b)).astype(a.dtype), strict=True
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_edge_of_a_tile(dtype):
    rng = np.random.default_rng(0)
    for rows, columns, depth in itertools.product(range(1, 14), range(1, 131), (1, 7)):
        check(whole_numbers(rng, (rows, depth), dtype), whole_numbers(rng, (depth, columns), dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("blocks", [{}, TINY_BLOCKS], ids=["usual blocks", "tiny blocks"])
def test_any_sizes_and_strides(dtype, blocks):
    rng = np.random.default_rng(1)
    lengths = [0, 1, 1, 2, 5, 16, 33, 64, 97] + ([] if blocks else [257, 530])
    with tuned(**blocks):
        for _ in range(150):
            rows, columns, depth = rng.choice(lengths, 3)
            a, b = whole_numbers(rng, (rows, depth), dtype), whole_numbers(rng, (depth, columns), dtype)
            check(scattered(rng, a), scattered(rng, b))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nothing_outside_an_operand_is_read(dtype):
    rng = np.random.default_rng(2)
    for rows, columns, depth in itertools.product((1, 3, 9, 37), repeat=3):
        for transposed, at_end in itertools.product((False, True), repeat=2):
            a, b = (
                beside_unreadable_pages(whole_numbers(rng, shape[:: -1 if transposed else 1], dtype), at_end)
                for shape in ((rows, depth), (depth, columns))
            )
            check(*((a.T, b.T) if transposed else (a, b)))


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((1, 2, 1, 3, 5), (2, 5, 4)),
        ((2, 1, 3, 5), (1, 5, 4)),
        ((2, 3, 5), (5,)),
        ((4, 1, 2, 5), (3, 5, 6)),
        ((0, 2, 5), (5, 1)),
        ((0,), (0,)),
    ],
)
def test_vectors_and_stacks(a_shape, b_shape):
    rng = np.random.default_rng(3)
    check(*(scattered(rng, whole_numbers(rng, shape, "float64")) for shape in (a_shape, b_shape)))


def test_zero_strides():
    rows = np.broadcast_to(np.arange(40.0), (2, 40, 40))
    check(rows, rows.mT)
    check(rows.mT, rows[0, :, 0])


@pytest.mark.parametrize("transposed", [False, True])
def test_a_long_float32_sum_stays_accurate(transposed):
    a = np.full((2, 1_000_000), 0.1, "float32", order="F" if transposed else "C")
    total = np.asarray(nr.matmul(a, np.ones(1_000_000, "float32")))
    np.testing.assert_allclose(total, 1e6 * float(a[0, 0]), rtol=1e-5)


def test_nan_reaches_only_its_row_and_column():
    a = np.ones((9, 9))
    a[2, 3] = np.nan
    np.testing.assert_array_equal(np.asarray(nr.matmul(a, a)), a @ a)


def test_dtypes_follow_the_contract():
    assert (nr.ones((2, 2), "float32") @ [1, 2]).dtype == "float64"
    total = nr.ones(3000, "float16") @ nr.ones(3000, "float16")
    assert (total.dtype, float(total)) == ("float16", 3000)
    assert nr.matmul([1], [1]).dtype == "int64"


def test_in_place_reads_the_old_values():
    a = alias = nr.asarray([[1.0, 2], [3, 4]])
    a @= a
    assert alias.tolist() == [[7, 10], [15, 22]]
    with pytest.raises(ValueError, match=r"\(2,\).*\(2, 2\)"):
        a @= nr.ones(2)


@pytest.mark.parametrize(("a_shape", "b_shape"), [((2, 3), (2, 3)), ((), (3,)), ((2, 1, 1), (3, 1, 1))])
def test_shapes_that_do_not_fit_are_named(a_shape, b_shape):
    with pytest.raises(ValueError, match="matmul") as caught:
        nr.ones(a_shape) @ nr.ones(b_shape)
    assert f"{a_shape} and {b_shape}" in str(caught.value)


def test_out_may_be_a_numpy_array():
    out = np.zeros(2)
    assert nr.matmul([[1.0, 2.0], [3.0, 4.0]], [1.0, 1.0], out) is out
    assert out.tolist() == [3, 7]


@pytest.mark.parametrize("function", [nr.matmul, nr.dot])
def test_out_needs_no_temporary(function):
    a, out = nr.ones((120, 120)), nr.empty((120, 120))
    function(a, a, out)
    tracemalloc.start()
    function(a, a, out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < out.nbytes // 4
    assert (out == 120).all()


@pytest.mark.parametrize("convert", [np.array, nr.array, lambda x: nr.array(x, device="pretend")])
def test_out_may_have_any_strides_and_overlap_an_operand(convert):
    values = whole_numbers(np.random.default_rng(10), (90, 30), "float32")
    for pick in (
        lambda x: x[60:],
        lambda x: x[60:].T,
        lambda x: x[:30],
        lambda x: x[30:60],
        lambda x: x[45:75],
        lambda x: x[::3],
    ):
        x, wanted = convert(values), values.copy()
        pick(wanted)[...] = values[:30] @ values[30:60]
        out = pick(x)
        assert nr.matmul(x[:30], x[30:60], out) is out
        assert x.tolist() == wanted.tolist()


def test_an_out_that_cannot_be_used_is_named():
    a = nr.ones((2, 2))
    with pytest.raises(ValueError, match=r"matmul: .*read-only"):
        nr.matmul(a, a, nr.broadcast_to(a.copy(), (2, 2)))
    with pytest.raises(ValueError, match=r"matmul: .*\(2, 2\).*\(2, 3\)"):
        nr.matmul(a, a, nr.ones((2, 3)))
    with pytest.raises(TypeError, match=r"matmul: .*float64.*int64"):
        nr.matmul(a, a, nr.ones((2, 2), int))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("blocks", [{}, TINY_BLOCKS], ids=["usual blocks", "tiny blocks"])
def test_a_matrix_times_its_own_transpose(dtype, blocks):
    rng = np.random.default_rng(4)
    with tuned(**blocks):
        for shape in [(0, 70), (1, 70), (9, 33), (40, 101), (2, 5, 67), (2100, 35)]:
            a = scattered(rng, whole_numbers(rng, shape, dtype))
            check(a.mT, a)
        # The same first element, but other matrices.
        square = whole_numbers(rng, (70, 70), dtype)
        check(square, square)
        check(square[:60].T, square[:60, :69])
        check(square[:35].T, square[::2])


def test_the_gram_matrix_is_half_the_work():
    """What is only mirrored is symmetric to the bit, which complex products computed apart are not."""
    a = gaussian(np.random.default_rng(5), (50, 100), "complex128")
    mirrored, apart = np.asarray(nr.matmul(a.T, a)), np.asarray(nr.matmul(a.T, a.copy()))
    assert (mirrored == mirrored.T).all()
    assert not (apart == apart.T).all()


@pytest.mark.parametrize("blocks", [{}, TINY_BLOCKS], ids=["usual blocks", "tiny blocks"])
def test_long_sums_into_a_small_result_have_the_same_bits_on_any_threads(blocks):
    rng = np.random.default_rng(6)
    for rows, columns in [(1, 1), (1, 5), (3, 1), (2, 3), (40, 40)]:
        depth = 300 if blocks else 2_000_003 // (rows * columns) + 5000
        a, b = gaussian(rng, (rows, depth), "float64"), gaussian(rng, (depth, columns), "float64")
        results = []
        for count in (1, 2, 5):
            with tuned(**blocks), threads(count):
                results.append(np.asarray(nr.matmul(a, b)).tobytes())
        assert len(set(results)) == 1
        np.testing.assert_allclose(np.frombuffer(results[0]), (a @ b).ravel(), atol=1e-13 * depth)


def test_a_stack_times_one_matrix():
    rng = np.random.default_rng(7)
    stack = whole_numbers(rng, (3, 4, 21, 19), "float64")
    for a in (stack, stack[:, ::2], stack[..., ::3, :], stack.transpose(1, 0, 2, 3), stack[:, :, :1]):
        for shape in ((19, 23), (19,), (19, 1)):
            check(a, whole_numbers(rng, shape, "float64"))


def test_dtype_may_widen_or_narrow_but_not_change_the_kind():
    a = nr.full((40, 40), 200, "uint8")
    assert nr.matmul(a, a, dtype="int32")[3, 4] == 1_600_000
    assert nr.matmul(a > 0, a > 0, dtype=int)[3, 4] == 40
    total = nr.matmul(nr.ones(3000), nr.ones(3000), dtype="float16")
    assert (total.dtype, total) == ("float16", 3000)
    with pytest.raises(TypeError, match=r"float64.*int32"):
        nr.matmul([1.5], [1.5], dtype="int32")


@pytest.mark.parametrize(
    ("dtype", "b_shape"),
    [("float64", (3, 3)), ("float32", (6, 5)), ("float32", (2,)), ("complex128", (1, 2))],
)
def test_many_short_rows(dtype, b_shape):
    rng = np.random.default_rng(8)
    for rows in [*range(256, 274), 50_001]:
        a = whole_numbers(rng, (rows, b_shape[0]), dtype)
        b = scattered(rng, whole_numbers(rng, b_shape, dtype))
        check(beside_unreadable_pages(a, True), b)
        check(a[::-1], b)
    a[7, 0] = np.inf
    assert np.isfinite(np.asarray(nr.matmul(a, b))).reshape(rows, -1).all(axis=1).sum() == rows - 1


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_small_products_pack_within_their_buffers(dtype):
    """The longest sides that count as small, in strides that must be copied."""
    rng = np.random.default_rng(9)
    for rows, depth, columns in [
        *itertools.permutations((1, 4, 24_000)),
        (300, 300, 1),
        (2, 300, 300),
        (73, 73, 73),
    ]:
        a, b = (
            whole_numbers(rng, (2 * x, 2 * y), dtype)[::2, ::2] for x, y in ((rows, depth), (depth, columns))
        )
        check(a, b)
