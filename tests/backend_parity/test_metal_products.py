"""What is Metal's own in matrix products: its tiles, its reading in place, and its ways with integers."""

import numpy as np
import pytest

import numr as nr
from numr.gpu.gemm import launch
from numr.gpu.gemm.recipes import DEEPEST, of_floats
from numr.metal.gemm import TILES, AppleTiling
from numr.metal.runtime import MetalKernel
from tests.support.gpu import products
from tests.support.gpu.products import check, fetched, placed, small_numbers, use_tile

patch = products.patch

KINDS = {"float32": "f", "bfloat16": "f", "complex64": "c", "int8": "i"}


def tile_cases(dtypes, chosen):
    return [
        pytest.param(dtype, tile, id=f"{dtype}-{tile.rows}x{tile.columns}")
        for dtype in dtypes
        for tile in list(TILES[KINDS[dtype]])[chosen]
    ]


def keep_the_depth_whole(patch, tile=None):
    def choose(tiling, arithmetic, *_):
        return tile or min(tiling.tiles_for(arithmetic)), DEEPEST

    patch(AppleTiling, "choose_tile", choose)


def check_tile(patch, gpu, dtype, tile, beyond, layouts):
    """There is a whole tile, and one at each edge. The depth ends in a part of a turn."""
    use_tile(patch, gpu, tile)
    keep_the_depth_whole(patch, tile)
    depth = 2 * tile.depth + beyond
    check(gpu, dtype, (tile.rows + beyond, depth), (depth, tile.columns + beyond), layouts)


@pytest.mark.parametrize(("dtype", "tile"), tile_cases(["float32", "complex64"], slice(1)))
def test_the_largest_tiles_read_whole_vectors_and_stop_at_the_edges(metal_gpu, patch, dtype, tile):
    check_tile(patch, metal_gpu, dtype, tile, 4, ("rows", "rows"))


@pytest.mark.full
@pytest.mark.parametrize(("dtype", "tile"), tile_cases(KINDS, slice(None)))
def test_each_tile_reads_either_order_at_any_alignment(metal_gpu, patch, dtype, tile):
    check_tile(patch, metal_gpu, dtype, tile, 16 // nr.dtype(dtype).itemsize, ("columns", "columns"))
    check_tile(patch, metal_gpu, dtype, tile, 3, ("shifted", "shifted"))


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_narrow_operands_are_read_in_place_by_matrices_if_there_are_any(metal_gpu, patch, dtype):
    a, b = small_numbers((31, 70), dtype, 1), small_numbers((70, 29), dtype, 2)
    x, y, launched = placed(a, dtype, metal_gpu), placed(b, dtype, metal_gpu), []
    call = MetalKernel.__call__
    patch(MetalKernel, "__call__", lambda *given: (launched.append(given[0].request.function), call(*given)))
    product = x @ y
    has_matrices = nr.Device(metal_gpu)._backend.runtime.has_simdgroup_matrices
    assert launched == ["matrix_product" if has_matrices else "tiled_product"]
    np.testing.assert_array_equal(fetched(product), a @ b)


def test_a_large_product_takes_the_largest_tile_and_only_a_deep_one_is_cut():
    tiling, arithmetic = AppleTiling(True), of_floats(nr.float32, (nr.float32, nr.float32)).tiled
    for side in (1024, 4096):
        assert tiling.choose_tile(arithmetic, 32, (1, side, side, side), 1.0) == (max(TILES["f"]), side)
    assert tiling.choose_tile(arithmetic, 32, (1, 64, 64, 30_000), 1.0)[1] < 1000


def test_bytes_are_carried_before_a_float_could_round(metal_gpu, patch):
    keep_the_depth_whole(patch)
    a = np.full((17, 601), 255, np.uint8)
    product = nr.matmul(placed(a, "uint8", metal_gpu), placed(a.T, "uint8", metal_gpu), dtype="int64")
    assert (fetched(product) == 601 * 255**2).all()


@pytest.mark.parametrize(
    ("sizes", "route"),
    [
        ((255, 257), 0),
        ((0, 2**62), 0),
        ((257, 257), 1),
        ((2**31 - 129, 2**21), 1),
        ((2**31 + 1, 1), 2),
        ((2**28 + 1, 2**27 + 1), 2),
    ],
    ids=str,
)
def test_long_integers_take_the_quickest_route_that_is_exact(metal_gpu, patch, sizes, route):
    patch(launch, "SURVEYED_TERMS", 0)
    keep_the_depth_whole(patch)
    x, y = (
        nr.full(shape, z, "int64", device=metal_gpu)
        for shape, z in zip([(9, 301), (301, 9)], sizes, strict=True)
    )
    backend = nr.Device(metal_gpu)._backend
    gates = backend._survey([backend.spec(z.shape, z.dtype) for z in (x, y)], 3)(x._storage, y._storage)
    assert [bool(backend.download(gate)) for (gate,) in gates] == [at == route for at in range(3)]
    exact = 301 * sizes[0] * sizes[1]
    with products.clamps_are_reported(metal_gpu, exact >= 2**63):
        product = x @ y
    assert (fetched(product) == min(exact, 2**63 - 1)).all()


@pytest.mark.parametrize(("dtype", "a", "b"), [("float32", 2.0**-120, 2.0**-4), ("float16", 2.0**-24, 2.0)])
def test_terms_that_are_normal_in_float32_are_not_flushed(metal_gpu, dtype, a, b):
    product = placed(np.full((31, 70), a), dtype, metal_gpu) @ placed(np.full((70, 29), b), dtype, metal_gpu)
    assert (fetched(product) == 70 * a * b).all()
