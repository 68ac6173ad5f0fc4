"""Convolutions on a GPU: every route, tile and layout."""

import itertools

import numpy as np
import pytest

import numr as nr
from numr.contract import compute_dtype
from numr.core.apply import apply
from numr.core.primitives.windows import Convolution, Geometry
from numr.gpu.convolution import correlations, plans, tiles
from numr.gpu.gemm.recipes import of_floats
from numr.gpu.views import View
from numr.nn import conv2d
from numr.scalar import record
from numr.scalar.casts import cast
from numr.scalar.hyperbolic import tanh
from tests.support.gpu import cuda, products
from tests.support.gpu.convolutions import FACES, Layer, by_numpy, check
from tests.support.gpu.devices import settings
from tests.support.gpu.products import fetched, placed, small_numbers

patch = products.patch

GROUPED = Layer((3, 10, 9, 11), (12, 5, 3, 2), (2, 1), (1, 2), (1, 2))
DEPTHWISE = Layer((2, 3, 19, 13), (3, 1, 3, 3), padding=(1, 1))
LAYERS = {
    "pointwise": Layer((3, 9, 5, 7), (7, 9, 1, 1)),
    "strides that leave gaps": Layer((3, 5, 11, 12), (6, 5, 1, 2), (3, 5), (0, 1)),
    "patches": Layer((3, 5, 9, 8), (6, 5, 4, 4), (4, 4)),
    "strides and dilations with a common factor": Layer((3, 5, 14, 13), (6, 5, 3, 3), (4, 2), (3, 0), (6, 2)),
    "strides and dilations without one": Layer((3, 5, 14, 13), (6, 5, 4, 3), (3, 2), (1, 2), (2, 3)),
    "mostly padding": Layer((3, 5, 1, 2), (6, 5, 2, 3), (2, 3), (4, 5)),
    "a line": Layer((3, 6, 1, 70), (10, 3, 1, 5), (1, 3), (0, 2)),
    "a multiplier": Layer((2, 3, 12, 9), (6, 1, 5, 3), (2, 2), (2, 1)),
}
each_face = pytest.mark.parametrize("face", FACES)


@pytest.fixture
def launched(gpu, monkeypatch):
    """The last word of the module of each convolution's kernel that is asked for."""
    runtime, names = nr.Device(gpu)._backend.runtime, set()
    kernel = runtime.kernel

    def noting(module, function, *others):
        if module.startswith("convolution") or function == "join_parts":
            names.add(function.removesuffix("_correlation").replace("matrix", "tiled"))
        return kernel(module, function, *others)

    monkeypatch.setattr(runtime, "kernel", noting)
    return names


def tiles_of(gpu, dtype):
    """The largest come first."""
    recipe = of_floats(compute_dtype(nr.dtype(dtype)), (nr.dtype(dtype),) * 2)
    return list(nr.Device(gpu)._backend.window_tiling.tiles_for(recipe.tiled))


def use_tile(patch, gpu, dtype="float32", tile=None, turns=1000):
    tile = tile or min(tiles_of(gpu, dtype), key=lambda x: x.rows * x.columns)
    patch(type(nr.Device(gpu)._backend.window_tiling), "choose_tile", lambda *_: (tile, turns * tile.depth))
    patch(plans, "FEW_TERMS", 0)


@each_face
def test_few_terms_are_summed_directly(gpu, patch, launched, face):
    patch(plans, "LEAST_TERMS", 1000)
    for layer in (GROUPED, *LAYERS.values()):
        check(gpu, face, layer)
    assert launched == {"direct"}


@each_face
def test_windows_are_gathered_into_tiles(gpu, patch, launched, face):
    use_tile(patch, gpu)
    check(gpu, face, GROUPED)
    assert launched == {"tiled"}


def test_depthwise_windows_slide_and_their_gradient_is_summed_in_parts(gpu, patch, launched):
    patch(plans, "FEW_TERMS", 0)
    check(gpu, "forward", DEPTHWISE)
    check(gpu, "transposed", DEPTHWISE)
    assert launched == {"sliding"}
    patch(plans, "LEAST_TERMS", 4)
    check(gpu, "weights", DEPTHWISE)
    assert launched == {"sliding", "direct", "join_parts"}


@pytest.mark.parametrize(("stride", "taps", "before"), [(16, 16, 0), (8, 16, 4), (7, 10, 3), (1000, 2, 1)])
def test_phases_take_few_launches_and_no_idle_taps(stride, taps, before):
    length, windows = 5003, (5003 + 2 * before - taps) // stride + 1
    views = (
        View(None, None, 0, (1, 1, 1, 1, x), (0, 0, 0, 0, 4), np.dtype("f4")) for x in (taps, windows, length)
    )
    found = correlations.transposed(Geometry((1, stride), (0, before), (0, before), (1, 1)), *views)
    assert len(found) <= 4
    assert sum(count * columns for count, _, columns, _ in (x.sizes for x in found)) == length
    assert sum(np.prod(x.sizes) for x in found) <= (windows + 2) * taps


@pytest.mark.full
@each_face
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_every_dtype_takes_every_route_with_a_bias(gpu, patch, face, dtype):
    check(gpu, face, GROUPED, dtype, has_bias=True)
    use_tile(patch, gpu, dtype, turns=1)
    check(gpu, face, GROUPED, dtype, has_bias=True)
    check(gpu, face, DEPTHWISE, dtype, has_bias=True)


@pytest.mark.full
@each_face
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_every_geometry_takes_the_routes_of_large_arrays(gpu, patch, face, dtype):
    use_tile(patch, gpu, dtype)
    for layer in (
        *LAYERS.values(),
        Layer((2, 2, 6, 7), (6, 2, 3, 3)),
        Layer((2, 8, 6, 7), (3, 8, 3, 3), (1, 2)),
    ):
        check(gpu, face, layer, dtype)


@pytest.mark.full
@each_face
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_any_strides_serve(gpu, patch, face, dtype):
    use_tile(patch, gpu, dtype)
    pairs = [("channels last",) * 2, ("columns", "backwards"), ("backwards", "gaps"), ("shifted", "columns")]
    for layer, layouts in itertools.product(
        [Layer((8, 8, 5, 6), (16, 8, 3, 2), (2, 1), (1, 0)), DEPTHWISE], pairs
    ):
        check(gpu, face, layer, dtype, layouts)


@pytest.mark.full
@pytest.mark.parametrize("face", ["forward", "weights"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_each_tile_stops_at_the_edges(gpu, patch, face, dtype):
    for tile in tiles_of(gpu, dtype):
        use_tile(patch, gpu, tile=tile)
        check(gpu, face, Layer((3, 17, 7, 8), (tile.rows + 1, 17, 3, 3), padding=(1, 1)), dtype)


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("turns", [1, 1000])
def test_a_long_epilogue_sees_its_own_extras_in_every_phase(gpu, patch, dtype, turns):
    use_tile(patch, gpu, tile=tiles_of(gpu, dtype)[0], turns=turns)
    layer, (op, roles) = Layer((2, 6, 9, 11), (24, 6, 2, 4), (3, 2), (0, 1)), FACES["transposed"]
    y, w, residual = (small_numbers(x, dtype, at) / 4 for at, x in enumerate((layer.y, layer.w, layer.x)))
    scale, kind = np.arange(11) / 8, nr.dtype(dtype)

    def finish(total, *extras):
        scale, residual = (cast(x, nr.float32) for x in extras)
        return cast(tanh(total * scale + residual), kind)

    options = Convolution(layer.geometry, record(finish, nr.float32, kind, kind))
    result = apply(op, options, *(placed(x, dtype, gpu) for x in (y, w, scale, residual)))
    expected = np.tanh(by_numpy(layer, roles, y, w) * scale + residual)
    np.testing.assert_allclose(fetched(result), expected, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.full
@each_face
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_indices_of_64_bits_serve_too(gpu, patch, face, dtype):
    patch(plans, "SHORT_REACH", 0)
    check(gpu, face, GROUPED, dtype)
    use_tile(patch, gpu, tile=tiles_of(gpu, dtype)[0])
    check(gpu, face, GROUPED, dtype)


@pytest.mark.full
def test_channels_that_are_over_2_to_the_31_elements_apart(gpu, monkeypatch):
    if cuda.STAND_IN:
        monkeypatch.setattr(cuda.STAND_IN, "capacity", 6 << 30)
    near, w = small_numbers((3, 4, 5), "float16", 0), small_numbers((2, 3, 1, 1), "float16", 1)
    far = nr.empty((65, 2**25 + 8), "float16", device=gpu)[::32, :20].reshape(near.shape)
    far[...] = placed(near, "float16", gpu)
    result = fetched(conv2d(far, placed(w, "float16", gpu)))
    np.testing.assert_array_equal(result, np.tensordot(w[..., 0, 0], near, 1))
    del far
    settings(gpu).empty_cache(gpu)


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_infinity_stays_in_the_windows_that_hold_it(gpu, patch, dtype):
    use_tile(patch, gpu, dtype)
    x, expected = np.ones((2, 5, 6, 7)), np.full((2, 6, 4, 5), 45.0)
    x[1, 4, 5, 6] = expected[1, :, 3, 4] = np.inf
    result = conv2d(placed(x, dtype, gpu), placed(np.ones((6, 5, 3, 3)), dtype, gpu))
    np.testing.assert_array_equal(fetched(result), expected)


@pytest.mark.full
def test_tf32_is_used_only_when_allowed(cuda_gpu, patch):
    patch(plans, "FEW_TERMS", 0)
    x = placed(np.full((1, 6, 4, 4), 1 + 3 * 2.0**-12), "float32", cuda_gpu)
    w = nr.eye(6, dtype="float32", device=cuda_gpu)[..., None, None]
    assert (fetched(conv2d(x, w)) == 1 + 3 * 2.0**-12).all()
    patch(nr.Device(cuda_gpu)._backend, "allows_tf32", True)
    assert (fetched(conv2d(x, w)) == 1 + 2.0**-10).all()
    for tile in tiles.TILES[True, 4]:
        use_tile(patch, cuda_gpu, tile=tile)
        check(cuda_gpu, "weights", GROUPED, layouts=("channels last", "rows"))
