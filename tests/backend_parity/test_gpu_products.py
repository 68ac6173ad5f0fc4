"""Matrix products of floats on a GPU: every route, tile and layout."""

import numpy as np
import pytest

import numr as nr
from numr.gpu.gemm import plans, tiles
from numr.gpu.gemm.recipes import DEEPEST
from tests.support.gpu import products
from tests.support.gpu.products import check, fetched, placed, small_numbers, tiles_of, use_tile

patch = products.patch

NARROW = "float8_e4m3fn", "float8_e5m2", "bfloat16", "float16"
WIDE = "float32", "float64", "complex64", "complex128"
#: A dtype that takes each of CUDA's tables of tiles.
OF_TABLE = {
    (False, 4): "float32",
    (False, 8): "complex64",
    (True, 1): "int8",
    (True, 2): "float16",
    (True, 4): "float32",
    (True, 8): "float64",
    (True, 16): "complex128",
}


@pytest.mark.parametrize("dtype", NARROW + WIDE)
def test_every_dtype_multiplies_directly_and_by_tiles(gpu, dtype):
    check(gpu, dtype, (5, 7), (7, 3))
    check(gpu, dtype, (31, 70), (70, 29))


@pytest.mark.parametrize(
    "dtypes",
    [
        ("float16", "bfloat16", "float32"),
        ("int32", "float32", "float64"),
        ("float32", "complex64", "complex64"),
    ],
)
def test_operands_of_two_dtypes_are_converted(gpu, dtypes):
    assert nr.matmul_output_dtype(*dtypes[:2]) == dtypes[2]
    check(gpu, dtypes[0], (31, 70), (70, 29), other=dtypes[1])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("layouts", [("columns", "columns"), ("backwards", "gaps"), ("shifted", "shifted")])
def test_any_strides_serve(gpu, dtype, layouts):
    check(gpu, dtype, (32, 72), (72, 32), layouts)


@pytest.mark.parametrize(
    "shapes",
    [
        ((0, 3), (3, 4)),
        ((3, 0), (0, 4)),
        ((0, 2, 3), (3, 4)),
        ((0,), (0,)),
        ((7,), (2, 7, 3)),
        ((2, 3, 7), (7,)),
        ((3000,), (3000,)),
        ((40, 300), (300,)),
        ((300,), (2, 300, 40)),
        ((2, 1, 300), (2, 300, 1)),
        ((3, 10, 70), (70, 30)),
        ((30, 70), (3, 70, 30)),
        ((2, 1, 30, 70), (3, 70, 30)),
        ((2, 3, 10, 70), (2, 1, 70, 30)),
        ((1500, 7, 5), (1500, 5, 11)),
        ((30000, 3), (3, 3)),
        ((20, 3000), (3000, 20)),
        ((4, 3000), (3000, 3)),
        pytest.param(((5, 5 * DEEPEST + 5), (5 * DEEPEST + 5, 4)), marks=pytest.mark.full),
        ((300, 40, 30), (300, 30, 1)),
    ],
    ids=str,
)
def test_vectors_stacks_and_deep_products(gpu, shapes):
    check(gpu, "float32", *shapes)


def test_a_stack_whose_rows_are_uneven_is_not_one_matrix(gpu):
    a, b = small_numbers((3, 12, 70), "float32", 1), small_numbers((70, 30), "float32", 2)
    product = placed(a, "float32", gpu)[:, :10] @ placed(b, "float32", gpu)
    np.testing.assert_array_equal(fetched(product), a[:, :10] @ b)


def test_operands_that_repeat_a_row_or_a_matrix(gpu):
    row, b = small_numbers((70,), "float32", 1), small_numbers((70, 30), "float32", 2)
    x = nr.broadcast_to(placed(row, "float16", gpu), (2, 30, 70))
    y = nr.broadcast_to(placed(b, "float16", gpu)[:, :1], (70, 30))
    np.testing.assert_array_equal(fetched(x @ y), np.full((2, 30, 30), row @ b[:, 0]))


def test_a_stack_that_repeats_one_row_with_gaps(gpu):
    row, b = small_numbers((1, 70), "float32", 1), small_numbers((70, 30), "float32", 2)
    x, y = nr.broadcast_to(placed(row, "float32", gpu, "gaps"), (20, 1, 70)), placed(b, "float32", gpu)
    np.testing.assert_array_equal(fetched(nr.matmul_bias(x, y, y[0])), np.tile(row @ b + b[0], (20, 1, 1)))


@pytest.mark.parametrize("team", plans._TEAMS)
def test_any_number_of_parts_is_joined(gpu, patch, team):
    tile = min(tiles_of(gpu, "float32"), key=lambda x: x.rows * x.columns)
    patch(type(nr.Device(gpu)._backend.tiling), "choose_tile", lambda *_: (tile, tile.depth))
    depth = (team + 1) * 14 * tile.depth // 2 - 1
    check(gpu, "float32", (2, 5, depth), (2, depth, 7))


def test_a_product_goes_into_a_view(gpu):
    a, b = small_numbers((33, 70), "float32", 1), small_numbers((70, 31), "float32", 2)
    whole, expected = nr.zeros((62, 35), "float32", device=gpu), np.zeros((62, 35))
    nr.matmul(placed(a, "float32", gpu), placed(b, "float32", gpu), out=whole[::2, 1:-1].T)
    expected[::2, 1:-1] = (a @ b).T
    np.testing.assert_array_equal(fetched(whole), expected)


def tile_cases(chosen):
    return [
        pytest.param(dtype, table == (True, 4), tile, id=f"{dtype}-{table[0]}-{tile.rows}x{tile.columns}")
        for table, dtype in OF_TABLE.items()
        for tile in list(tiles.TILES[table])[chosen]
    ]


@pytest.mark.parametrize(("dtype", "tf32", "tile"), tile_cases(slice(1)))
def test_the_largest_tiles_stop_at_the_edges(cuda_gpu, patch, dtype, tf32, tile):
    use_tile(patch, cuda_gpu, tile, tf32)
    depth = tile.depth * (tile.stages + 1) + 1
    check(cuda_gpu, dtype, (tile.rows + 1, depth), (depth, tile.columns - 1))


@pytest.mark.full
@pytest.mark.parametrize(("dtype", "tf32", "tile"), tile_cases(slice(None)))
def test_each_tile_reads_transposes_by_whole_vectors(cuda_gpu, patch, dtype, tf32, tile):
    use_tile(patch, cuda_gpu, tile, tf32)
    depth = tile.depth * (tile.stages + 1) + 16
    check(cuda_gpu, dtype, (tile.rows + 16, depth), (depth, tile.columns + 16), ("columns", "columns"))


def test_bands_of_tiles_cover_the_result(gpu, patch):
    tile = min(tiles_of(gpu, "float32"), key=lambda x: x.rows * x.columns)
    use_tile(patch, gpu, tile)
    check(gpu, "float32", (11 * tile.rows - 3, 9), (9, 2 * tile.columns + 1))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_infinity_and_nan_stay_in_their_row_and_column(gpu, dtype):
    a, b = np.ones((33, 70)), np.ones((70, 31))
    a[32, 69], b[69, 30] = np.inf, np.nan
    product = placed(a, dtype, gpu) @ placed(b, dtype, gpu)
    np.testing.assert_array_equal(fetched(product), (a[:, :, None] * b).sum(axis=1))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_keep_their_digits_and_their_bits_at_any_alignment(gpu, patch, dtype):
    patch(plans, "MANY_TERMS", 0)
    a, b = np.random.default_rng(0).standard_normal((2, 32, 1000)).astype(dtype)
    first, second = (
        fetched(placed(a, dtype, gpu, x) @ placed(b.T, dtype, gpu, x)) for x in ("rows", "shifted")
    )
    np.testing.assert_array_equal(first, second)
    exact = a.astype(np.longdouble) @ b.T.astype(np.longdouble)
    assert (abs(first - exact) <= 4 * np.finfo(dtype).eps * (abs(a) @ abs(b.T))).all()


def test_tf32_is_used_only_when_allowed(cuda_gpu, patch):
    a, identity = np.full((40, 70), 1 + 3 * 2.0**-12), np.eye(70, 40)
    x, y = placed(a, "float32", cuda_gpu), placed(identity, "float32", cuda_gpu)
    assert (fetched(x @ y) == a[0, 0]).all()
    patch(backend := nr.Device(cuda_gpu)._backend, "allows_tf32", True)
    assert (fetched(x @ y) == 1 + 2.0**-10).all()
    c = backend.empty((1, 40, 40), x.dtype)
    backend.multiply(x.dtype, x._storage[None], y._storage[None], c)
    assert (backend.download(c) == a[0, 0]).all()


@pytest.mark.parametrize("sides", [(4, 5, 3), (33, 70, 31), (20, 3000, 20), (40, 300, 1)], ids=str)
def test_an_epilogue_sees_its_own_extras(gpu, sides):
    rows, depth, columns = sides
    shapes = (2, rows, depth), (depth, columns), (columns,), (2, 1, columns)
    a, b, bias, residual = (small_numbers(x, "float32", seed) for seed, x in enumerate(shapes))
    result = nr.matmul_bias_residual(*(placed(x, "float32", gpu) for x in (a, b, bias, residual)))
    np.testing.assert_array_equal(fetched(result), a @ b + bias + residual)


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_long_epilogue_fits_the_largest_tile(gpu, patch, dtype):
    use_tile(patch, gpu, tiles_of(gpu, dtype)[0])
    a, b, bias = (small_numbers(x, dtype, seed) / 4 for seed, x in enumerate([(130, 40), (40, 70), (70,)]))
    result = nr.matmul_bias_activation(*(placed(x, dtype, gpu) for x in (a, b, bias)), "tanh")
    np.testing.assert_allclose(fetched(result), np.tanh(a @ b + bias), rtol=4 * np.finfo(dtype).eps)
