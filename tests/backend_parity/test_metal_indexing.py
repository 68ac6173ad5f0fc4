"""Selecting with what Metal has less of: buffers, threadgroup memory, bits in an atomic, and subnormals."""

import numpy as np
import pytest

import numr as nr
from numr.core.primitives.indexing import MOST_INDEX_ARRAYS
from numr.gpu import compacting
from numr.metal.buffers import OFFSET_BITS
from numr.metal.indexing import MetalIndexing
from tests.support.gpu.selecting import any_bits, assert_same_bits, tune  # noqa: F401

WIDE = "int64", pytest.param("uint64", marks=pytest.mark.full)
#: So many values for each of a few elements are first joined in threadgroup memory, and so few are not.
REPEATS = pytest.mark.parametrize("repeats", [3, 700], ids=["global", "shared"])


def in_separate_buffers(arrays, device):
    rooms = {}
    while len(rooms) < len(arrays):
        room = nr.empty(1 << 20, "uint8", device=device)
        rooms.setdefault(room._storage.address >> OFFSET_BITS, []).append(room)
    views = [room.view(x.dtype)[: x.size] for x, (room, *_) in zip(arrays, rooms.values(), strict=True)]
    for view, x in zip(views, arrays, strict=True):
        view[:] = x
    return tuple(views)


@pytest.mark.parametrize(
    "count", [MOST_INDEX_ARRAYS, *(pytest.param(x, marks=pytest.mark.full) for x in (27, 28))]
)
def test_the_most_index_arrays_each_in_a_buffer_of_its_own(count, metal_gpu):
    rng = np.random.default_rng(1)
    shape = [2 if axis % 4 == 0 or axis >= count - 5 else 1 for axis in range(count)]
    values, new = any_bits(rng, shape, "int32"), any_bits(rng, 50, "int32")
    places = np.unravel_index(rng.choice(values.size, 50, replace=False), shape)
    index = tuple((x - shape[axis] * (axis % 2)).astype(f"i{2 << axis % 3}") for axis, x in enumerate(places))
    flat, *given = in_separate_buffers([values.ravel(), *index], metal_gpu)
    x, given = flat.reshape(shape), tuple(given)
    assert_same_bits(x[given], values[index])
    x[given] = values[index] = new
    assert_same_bits(x, values)

    given[-1][7] = 9
    x[given] = new[::-1]
    with pytest.raises(IndexError, match="index 9 is out of bounds for an axis with size 2"):
        nr.synchronize(metal_gpu)
    assert_same_bits(x, values)


@REPEATS
@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("name", ["minimum", pytest.param("maximum", marks=pytest.mark.full)])
def test_extremes_of_64_bits_are_settled_word_by_word(name, dtype, repeats, metal_gpu):
    rng = np.random.default_rng(2)
    edges = np.array([0, 1, 2**31 - 1, 2**31, 2**32 - 1], "uint64")

    def near_edges(count):
        lower = np.where(rng.random(count) < 0.01, rng.choice(edges, count), any_bits(rng, count, "uint32"))
        return (rng.choice(edges, count) << 32 | lower).view(dtype)

    values, index, new = near_edges(64), rng.integers(0, 60, 60 * repeats), near_edges(60 * repeats)
    x = nr.asarray(values, device=metal_gpu)
    getattr(nr, name).at(x, index, new)
    getattr(np, name).at(values, index, new)
    assert_same_bits(x, values)


@REPEATS
@pytest.mark.parametrize("dtype", WIDE)
def test_sums_of_64_bits_carry_without_a_second_try(dtype, repeats, metal_gpu):
    rng = np.random.default_rng(3)
    terms = [1, 2**32 - 1, 2**31, 2**32, 2**45 + 5]
    terms += [-x for x in terms] if dtype == "int64" else []
    values, new = (rng.choice(np.array(terms, dtype), count) for count in (9, 9 * repeats))
    x, index = nr.asarray(values, device=metal_gpu), rng.integers(0, 9, len(new))
    with nr.tally() as counts:
        nr.add.at(x, index, new)
    np.add.at(values, index, new)
    assert_same_bits(x, values)
    assert counts.kernels == {(metal_gpu, "scatter_integers"): 1}


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("is_term_greatest", [False, True])
def test_a_carry_alone_may_overflow(is_term_greatest, dtype, metal_gpu):
    greatest = np.iinfo(dtype).max
    start, term = (1, greatest) if is_term_greatest else (greatest, 1)
    x = nr.asarray(np.array([start], dtype), device=metal_gpu)
    with pytest.warns(nr.SaturationWarning):
        nr.add.at(x, [0], np.array([term], dtype))
    assert x.tolist() == [greatest]


@pytest.mark.full
@pytest.mark.parametrize("beyond", [0, 1])
def test_totals_that_fill_threadgroup_memory(beyond, metal_gpu):
    rng, length = np.random.default_rng(4), MetalIndexing.shared_totals + beyond
    index, new = rng.permutation(np.arange(5 * length) % length), rng.integers(-(2**40), 2**40, 5 * length)
    x = nr.zeros(length, "int64", device=metal_gpu)
    nr.add.at(x, index, new)
    np.add.at(expected := np.zeros(length, "int64"), index, new)
    assert_same_bits(x, expected)


@pytest.mark.parametrize("bins", [x + beyond for x in MetalIndexing.shared_bins for beyond in (0, 1)])
def test_bins_that_fill_threadgroup_memory(bins, metal_gpu):
    edges = np.linspace(-1, 1, bins + 1, dtype="float32")
    values = np.concatenate([edges, np.random.default_rng(5).uniform(-1, 1, 3000)], dtype="float32")
    found, _ = nr.histogram(nr.asarray(values, device=metal_gpu), edges)
    assert_same_bits(found, np.histogram(values, edges)[0])


@pytest.mark.parametrize(
    "edges", [[-1, 0, 1], [0, 1], [-3e38, 0, 3e38], [1.2e-38, 1.3e-38, 1.4e-38]], ids=str
)
def test_a_histogram_tells_subnormals_from_zero(edges, metal_gpu):
    edges = np.float32(edges)
    values = np.float32([-1e-40, -0.0, 0, 1e-40, 1.25e-38, 1.35e-38, 2e38, np.nan, -np.nan])
    found, _ = nr.histogram(nr.asarray(values, device=metal_gpu), edges)
    assert_same_bits(found, np.histogram(values, edges)[0])


def test_a_block_compacts_several_tiles_of_a_mask(tune, metal_gpu):  # noqa: F811
    tune(compacting, _WAVES=1)
    tune(nr.Device(metal_gpu)._backend.runtime, processors=2)
    rng = np.random.default_rng(6)
    values, mask = any_bits(rng, 4096 * 5 + 21, "int16"), rng.random(4096 * 5 + 21) < 0.6
    mask[4096:8192] = False
    assert_same_bits(nr.asarray(values, device=metal_gpu)[mask], values[mask])
    assert_same_bits(nr.flatnonzero(nr.asarray(mask, device=metal_gpu)), np.flatnonzero(mask))
