"""Sorts on a GPU, against NumPy's stable ones."""

import numpy as np
import pytest

import numr as nr
from numr.gpu import sorting
from tests.support.cases import EVERY
from tests.support.gpu.devices import default_float
from tests.support.gpu.selecting import any_bits, assert_same_bits, awkward, tune  # noqa: F401

SMALL_TILE = 2 * sorting.DIGITS


@pytest.fixture
def small_tiles(tune):  # noqa: F811
    """Lines of over 96 elements take the radix sort, in tiles of `SMALL_TILE`."""
    tiles = dict.fromkeys(sorting.RADIX_TILES, (2, 1))
    tune(sorting, MERGE_RUN=3, MERGE_THREADS=(32,), RADIX_TILES=tiles, FEW_TILES=1)
    return tune


def hard_values(rng, shape, dtype):
    """Return any bits, with many ties. Floats have both zeros, infinities, and NaNs of several kinds."""
    values = any_bits(rng, shape, dtype)
    few = any_bits(rng, 6, dtype)
    if nr.dtype(dtype).kind in "fc":
        special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1.0, -1.0])
        if few.dtype.kind == "c":
            special = np.stack(np.meshgrid(special, special), axis=-1).view(complex).ravel()
        few = np.concatenate([few, special.astype(few.dtype)])
    tied = rng.random(shape) < 0.5
    values[tied] = rng.choice(few, tied.sum())
    return values


def stable_order(values, axis, descending):
    with np.errstate(invalid="ignore"):
        keys = values.astype("float32") if values.dtype.name.startswith(("bfloat", "float8")) else values
    if not descending:
        return np.argsort(keys, axis, stable=True)
    return values.shape[axis] - 1 - np.flip(np.argsort(np.flip(keys, axis), axis, stable=True), axis)


def check(x, values, axis=-1, descending=False):
    order = stable_order(values, axis, descending)
    assert_same_bits(nr.argsort(x, axis, descending=descending), order)
    assert_same_bits(
        nr.sort(x, axis, stable=True, descending=descending), np.take_along_axis(values, order, axis)
    )


@pytest.mark.parametrize(
    ("shape", "dtype"), [*(((5, 41), x) for x in EVERY), ((700,), "int16"), ((700,), "float64")], ids=str
)
def test_every_dtype_sorts_stably_in_the_contracts_order(small_tiles, shape, dtype, gpu):
    values = hard_values(np.random.default_rng(1), shape, dtype)
    for descending in (False, True):
        check(nr.asarray(values, device=gpu), values, descending=descending)


@pytest.mark.full
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        *(((9500,), x) for x in EVERY),
        *((x, y) for x in [(70, 41), (2400,)] for y in ("float64", "int64", "float16")),
    ],
    ids=str,
)
def test_every_dtype_sorts_in_the_real_tiles(shape, dtype, gpu):
    values = hard_values(np.random.default_rng(2), shape, dtype)
    check(nr.asarray(values, device=gpu), values, descending=":" not in gpu)


@pytest.mark.parametrize(
    "shape",
    [
        (300, 1),
        (300, 2),
        (257, 9),
        (130, 10),
        (90, 27),
        (9, 280),
        (3, 2304),
        (2, 2305),
        (9216,),
        pytest.param((9217,), marks=pytest.mark.full),
    ],
)
def test_lines_around_each_size_of_team(shape, gpu):
    values = hard_values(np.random.default_rng(3), shape, "float32")
    check(nr.asarray(values, device=gpu), values)


@pytest.mark.parametrize(
    "shape",
    [(97,), (SMALL_TILE,), (SMALL_TILE + 1,), (3, 3 * SMALL_TILE - 1), (17, 600), (35 * SMALL_TILE + 5,)],
)
def test_lines_around_each_edge_of_a_tile(small_tiles, shape, gpu):
    values = hard_values(np.random.default_rng(4), shape, "int16")
    check(nr.asarray(values, device=gpu), values)


@pytest.mark.parametrize(
    ("length", "dtype"),
    [
        *((x, "float32") for x in (4608, 4609, 2 * 3072, 5 * 3072 + 1)),
        *((x, "int64") for x in (2304, 2305)),
        *(pytest.param(x, "complex64", marks=pytest.mark.full) for x in (2304, 2 * 2048, 5 * 2048 + 1)),
    ],
)
def test_lines_around_metals_own_edges(length, dtype, metal_gpu):
    values = hard_values(np.random.default_rng(8), length, dtype)
    check(nr.asarray(values, device=metal_gpu), values)


@pytest.mark.parametrize("length", [60, 700])
def test_subnormals_keep_their_order_and_their_bits(small_tiles, length, metal_gpu):
    rng = np.random.default_rng(9)
    values = np.ldexp(rng.integers(0, 9, length) * rng.choice([-1.0, 1.0], length), -149).astype("f4")
    check(nr.asarray(values, device=metal_gpu), values)


def test_a_line_of_more_chunks_than_one_thread_sums(small_tiles, monkeypatch, gpu):
    monkeypatch.setattr(nr.Device(gpu)._backend.runtime, "processors", 100)
    values = hard_values(np.random.default_rng(5), 40 * SMALL_TILE, "int16")
    check(nr.asarray(values, device=gpu), values)


@pytest.mark.full
def test_places_of_64_bits(small_tiles, gpu):
    small_tiles(sorting, LONG_LINE=100)
    values = hard_values(np.random.default_rng(6), (2, 1100), "int16")
    check(nr.asarray(values, device=gpu), values)


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_places_of_64_bits_fit_a_threadgroup(tune, dtype, metal_gpu):  # noqa: F811
    tune(sorting, LONG_LINE=100)
    values = hard_values(np.random.default_rng(6), 11_000, dtype)
    check(nr.asarray(values, device=metal_gpu), values)


@pytest.mark.parametrize(
    ("axis", "dtype"), [(0, "complex128"), (0, "complex64"), (1, "int16"), (2, "float32")]
)
def test_any_axis_of_any_view(small_tiles, axis, dtype, gpu):
    rng = np.random.default_rng(axis)
    values = hard_values(rng, (2, 100, 3), dtype)
    check(awkward(rng, values, gpu), values, axis)
    repeated = nr.broadcast_to(nr.asarray(values[:1], device=gpu), values.shape)
    check(repeated, np.broadcast_to(values[:1], values.shape), axis)


@pytest.mark.parametrize("shape", [(0,), (0, 4), (4, 0)])
def test_empty_arrays(shape, gpu):
    check(nr.zeros(shape, device=gpu), np.zeros(shape, default_float(gpu)))


@pytest.mark.parametrize(
    ("dtype", "bits"),
    [("uint32", 0), ("uint32", 11), ("uint32", 32), pytest.param("uint64", 35, marks=pytest.mark.full)],
)
@pytest.mark.parametrize("length", [0, 50, 1200])
def test_only_the_low_bits_of_keys_count(small_tiles, length, dtype, bits, gpu):
    values = any_bits(np.random.default_rng(7), length, dtype)
    backend = nr.Device(gpu)._backend
    keys, positions = map(backend.download, backend.sorted_with_positions(backend.upload(values), bits))
    order = np.argsort(values & (1 << bits) - 1, stable=True)
    np.testing.assert_array_equal(positions, order, strict=True)
    np.testing.assert_array_equal(keys, values[order], strict=True)


def test_the_device_sorts_without_the_host(gpu):
    x = nr.asarray(np.float32([3, 1, 2]), device=gpu)
    with nr.tally() as counts:
        nr.sort(x), nr.argsort(x)
    assert counts.kernels == {(gpu, "sort"): 1, (gpu, "argsort"): 1}
    assert not counts.transfers
