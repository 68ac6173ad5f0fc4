import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.cpu.gemm.general import features, surveys
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import TINY_BLOCKS, tuned
from tests.support.products import SHAPES, assert_exact, exact, integers, tile_edges
from tests.support.strided import scattered, threads

MIN, MAX = -(2**63), 2**63 - 1


def check(a, b, dtype=None):
    result = dtype or nr.matmul_output_dtype(a.dtype, b.dtype).name
    assert_exact(exact(a) @ exact(b), result, nr.matmul, a, b, dtype=dtype)


@pytest.fixture(params=[None, "quads", "offset_quads"])
def byte_dots(request, monkeypatch):
    """Each processor's way with int8. One that this processor lacks runs on plain arithmetic."""
    monkeypatch.setattr(features, "byte_dots", lambda: request.param)
    forget_prepared_calls()
    yield
    forget_prepared_calls()


def test_the_contracts_examples():
    assert_exact(40000, "int16", nr.matmul, np.int16([200, 200, -200]), np.int16([200, 200, 200]))
    assert_exact(2**127, "int64", nr.matmul, [MIN, MIN], [MIN, MIN])
    assert_exact(2 * 128 * 128, "int32", nr.matmul, np.int8([-128, -128]), np.int8([-128, -128]))


def test_every_edge_of_an_int8_tile(byte_dots):
    rng = np.random.default_rng(0)
    for rows, depth, columns in tile_edges((131,)) + [(9, depth, 67) for depth in range(1, 10)]:
        a, b = integers(rng, (rows, depth), "int8"), integers(rng, (depth, columns), "int8")
        np.testing.assert_array_equal(np.asarray(nr.matmul(a, b)), a.astype("int32") @ b, strict=True)


def test_int8_in_any_layout(byte_dots, blocks):
    rng = np.random.default_rng(1)
    for rows, depth, columns in [*SHAPES, (5, 2100, 20)] * 3:
        check(*(scattered(rng, integers(rng, x, "int8")) for x in ((rows, depth), (depth, columns))))


def test_int8_sums_at_the_brink_of_int32(byte_dots):
    for depth in (131071, 131072, 140000):
        for left, right in ((-128, -128), (-128, 127), (127, 127)):
            a, b = np.full((2, depth), left, "int8"), np.full((depth, 3), right, "int8")
            assert_exact(np.full((2, 3), depth * left * right), "int32", nr.matmul, a, b)
            assert_exact(depth * left * right, "int32", nr.matmul, a[0], b[:, 0])


@pytest.mark.parametrize(
    ("a_dtype", "b_dtype"),
    [("int64", "int64"), ("uint64", "uint64"), ("int32", "uint32"), ("uint8", "int16")],
)
def test_values_of_every_size_give_the_exact_result(a_dtype, b_dtype, blocks):
    rng = np.random.default_rng(2)
    for a_bits, b_bits in [
        (2, 2),
        (7, 15),
        (15, 15),
        (16, 3),
        (26, 26),
        (31, 31),
        (3, 58),
        (45, 17),
        (64, 64),
    ]:
        for rows, depth, columns in SHAPES:
            a, b = (
                integers(rng, (rows, depth), a_dtype, a_bits),
                integers(rng, (depth, columns), b_dtype, b_bits),
            )
            check(scattered(rng, a), scattered(rng, b))


@pytest.mark.parametrize("columns", [1, 9])
def test_vast_terms_that_cancel_leave_the_small_ones(columns, blocks):
    rng = np.random.default_rng(3)
    a, b = integers(rng, (8, 700), "int64").clip(-MAX), integers(rng, (700, columns), "int64")
    few_a, few_b = integers(rng, (8, 5), "int64", 30), integers(rng, (5, columns), "int64", 30)
    assert_exact(
        exact(few_a) @ exact(few_b), "int64", nr.matmul, np.hstack([a, few_a, -a]), np.vstack([b, few_b, b])
    )


def test_long_sums_of_extreme_values():
    for dtype, value in (("int64", MIN), ("uint64", 2**64 - 1)):
        a = np.full((2, 100_000), value, dtype)
        assert_exact(np.full((2, 2), 100_000 * value**2, object), dtype, nr.matmul, a, a.T.copy())
        assert_exact(100_000 * value**2, dtype, nr.matmul, a[0], a[1])


def test_results_on_either_side_of_a_limit():
    b = np.ones((40, 20), "int64")
    for total in (MAX - 1, MAX, MAX + 1, MIN, MIN - 1):
        a = np.zeros((20, 40), "int64")
        a[7, :2] = total // 2, total - total // 2
        check(a, b)
        check(a, b[:, 0])


def test_a_negative_sum_clamps_to_zero_in_an_unsigned_dtype():
    check(np.full((9, 9), -1, "int8"), np.ones((9, 9), "int8"), "uint32")


def test_the_gram_matrix(blocks):
    rng = np.random.default_rng(4)
    for bits in (5, 20, 31):
        a = integers(rng, (2, 30, 83), "int64", bits)
        check(a.mT, a)


def test_stacks_broadcast_and_may_be_empty():
    rng = np.random.default_rng(5)
    for shapes in [
        ((3, 1, 2, 5), (4, 5, 3)),
        ((2, 1, 9, 20), (3, 20, 8)),
        ((4, 0), (0, 30)),
        ((0, 3), (3, 9)),
    ]:
        check(*(integers(rng, shape, "int64", 10) for shape in shapes))


def test_a_clamp_in_one_matrix_does_not_stop_the_stack():
    a = np.ones((9, 12, 12), "int64")
    a[1] = 2**40
    with tuned(**TINY_BLOCKS), threads(3):
        check(a, a.copy())


def test_nothing_outside_an_operand_is_read(byte_dots):
    rng = np.random.default_rng(6)
    for at_end in (False, True):
        for depth in (9, 10, 11, 12):
            check(
                *(
                    beside_unreadable_pages(integers(rng, x, "int8"), at_end)
                    for x in ((7, depth), (depth, 35))
                )
            )


def test_every_edge_of_a_bool_tile():
    a, b = (np.random.default_rng(8).random(x) < 0.1 for x in ((13, 70), (70, 270)))
    wanted = a @ b
    for rows, _, columns in tile_edges((70,), 270):
        assert np.array_equal(nr.matmul(a[:rows], b[:, :columns]), wanted[:rows, :columns])


@pytest.mark.parametrize("shape", [*SHAPES, (9, 600, 300), (4, 0, 4)])
def test_bool_is_or_of_ands(shape, blocks):
    rng, (rows, depth, columns) = np.random.default_rng(7), shape
    a, b = (rng.random(x) ** 2 * (depth + 1) < 0.7 for x in ((rows, depth), (depth, columns)))
    np.testing.assert_array_equal(
        np.asarray(nr.matmul(scattered(rng, a), scattered(rng, b))), a @ b, strict=True
    )


def test_the_operator_warns_each_time():
    a = nr.full((3, 3), 2**40)
    for _ in range(3):
        assert_exact(np.full((3, 3), 3 << 80, object), "int64", a.__matmul__, a)


def test_small_matrices_at_the_end_of_their_quick_range():
    for value in (2**28 - 1, 2**28, -(2**28), -(2**28) - 1, 2**32 + 1):
        check(np.full((2, 32), value), np.full((32, 9), value))


def test_many_short_rows():
    rng = np.random.default_rng(9)
    for bits in (9, 31):
        check(integers(rng, (3, 301, 6), "int64", bits), scattered(rng, integers(rng, (6, 5), "int64", bits)))


def test_the_bound_of_a_broadcast_operand_is_found_without_repeating_it():
    vast = nr.broadcast_to(nr.asarray([3, -7]), (10**15, 2))
    assert surveys.greatest_magnitude(vast._spec)(vast._storage) == 7


def test_an_integer_out_is_clamped_to_and_never_wraps():
    a = nr.full((2, 2), 100, "int8")
    assert_exact(np.full((2, 2), 20000), "int8", nr.matmul, a, a, out=nr.empty((2, 2), "int8"))
    assert_exact(np.full((2, 2), 20000), "int8", a.__imatmul__, a)
