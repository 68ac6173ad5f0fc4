"""The gather, scatter and mask kernels: tiles, threads, item sizes, levels, and the edges of memory."""

import threading
from contextlib import suppress

import numpy as np
import pytest

import numr as nr
from numr.store.loader import load_entry
from tests.support.guarded import beside_unreadable_pages
from tests.support.processes import run
from tests.support.strided import scattered, threads

#: One dtype of each item size.
SIZES = ["uint8", "int16", "float32", "float64", "complex128"]


def random_items(rng, shape, dtype):
    return rng.integers(1, 250, shape).astype(dtype) * np.array(1 + 2j if dtype == "complex128" else 1, dtype)


def same(ours, expected):
    np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)


@pytest.mark.parametrize("dtype", SIZES)
def test_masks_of_any_density_stay_inside_their_memory(dtype):
    rng = np.random.default_rng(0)
    for length, share in [(n, p) for n in (1, 9, 63, 64, 65, 200, 1024, 16_500) for p in (0, 0.03, 0.5, 1)]:
        values = random_items(rng, length, dtype)
        # Any byte but 0 is true.
        flags = (rng.integers(1, 256, length) * (rng.random(length) < share)).astype("uint8")
        for at_end in (False, True):
            x, mask = (nr.asarray(beside_unreadable_pages(a, at_end)) for a in (values, flags.view(bool)))
            same(x[mask], values[flags != 0])
            same(nr.flatnonzero(mask), np.flatnonzero(flags))
            new = beside_unreadable_pages(-values[flags != 0], at_end)
            x[mask] = new
            same(x, np.where(flags != 0, -values, values))
            x[mask] = 0
            same(x, np.where(flags != 0, 0, values))


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_packing_fills_exactly_the_room_that_was_counted(dtype):
    """The mask changes between the count and the packing, as another thread could make it."""
    count = load_entry("numr.cpu.index.masks", "count")
    size = np.dtype(dtype).itemsize
    compress, expand = (load_entry("numr.cpu.index.masks", name, size) for name in ("compress", "expand"))
    values, starts = np.ones(40_000, dtype), np.empty(65, "int64")
    for later in (True, False):
        out = beside_unreadable_pages(np.full(count(starts, np.arange(40_000) % 3 == 0), 9, dtype), True)
        compress(starts, np.full(40_000, later), values, out)
        assert set(out.tolist()) == {int(later)}
        out[:], target = 9, np.zeros_like(values)
        expand(starts, np.full(40_000, later), target, out)
        assert (np.count_nonzero(target), set(out.tolist())) == (later * len(out), {9})


@pytest.mark.parametrize("dtype", SIZES)
def test_elements_and_slices_stay_inside_their_memory(dtype):
    rng = np.random.default_rng(0)
    for width in (1, 2, 3, 4, 7, 8, 17, 33, 64, 65, 130, 2100):
        values, rows = random_items(rng, (5, width), dtype), np.array([0, 4, -1, 2, -5] * 3)
        for at_end in (False, True):
            new, expected = random_items(rng, (15, width), dtype), values.copy()
            x, i, v = (nr.asarray(beside_unreadable_pages(a, at_end)) for a in (values, rows, new))
            same(x[i], values[rows])
            x[i], expected[rows] = v, new
            same(x, expected)
            x[i[:2]], expected[rows[:2]] = 7, 7
            same(x, expected)


@pytest.mark.parametrize("dtype", ["int64", "int32", "uint8"])
def test_indices_are_not_read_beyond_their_end(dtype):
    values = np.arange(40_000.0)
    x = nr.array(values)
    for length in (1, 7, 8, 33, 37, 1024, 1061):
        index = (np.arange(length) % 200).astype(dtype)
        i = nr.asarray(beside_unreadable_pages(index, True))
        same(x[i], values[index])
        same(x.reshape(200, 200)[i, i], values[index.astype(int) * 201])
        x[i] = values[index]
    same(x, values)


@pytest.mark.parametrize("count", [1, 3])
def test_large_selections_in_any_layout_and_on_threads(count):
    rng = np.random.default_rng(count)
    whole = slice(None)
    with threads(count):
        for shape in [(300, 400), (30_000, 5), (3, 50_000), (7, 130, 150)] * 2:
            values = scattered(rng, rng.random(shape))
            x, numbers = nr.asarray(values), np.arange(values.size).reshape(shape)
            first, last = (rng.integers(-n, n, n) for n in (shape[0], shape[-1]))
            mesh = (first[:, None].astype("int32"), ..., last)
            mask = scattered(rng, rng.random(shape) < 0.6)
            same(nr.argwhere(mask), np.argwhere(mask))
            for index in [first, (..., last), (whole, last[:2] % 2), mesh, mask, mask[..., 0]]:
                same(x[index], values[index])
                new, expected = rng.random(numbers[index].shape), values.flatten()
                expected[numbers[index].ravel()] = new.ravel()
                x[index] = new
                same(x, expected.reshape(shape))
            expected = np.where(mask, -1, values)
            x[mask] = -1
            same(x, expected)


def test_the_first_bad_index_of_many_tiles_is_found_before_any_write():
    x, index = nr.zeros(10), np.zeros((50, 3000), int)
    index[41, 2048], index[47, 6] = -11, 10
    for layout in (index, index[:, ::2], index[:, :2999].astype("int16")):
        with threads(3), pytest.raises(IndexError, match="index -11 "):
            x[layout]
        with pytest.raises(IndexError, match="index -11 "):
            x[layout] = 1
    assert not np.asarray(x).any()


def test_indices_that_another_thread_changes_never_lead_outside():
    x = nr.asarray(beside_unreadable_pages(np.ones(512), True))
    index, done = np.zeros(100_000, int), threading.Event()

    def change():
        while not done.is_set():
            index[50_000:] = 600
            index[50_000:] = 511

    changer = threading.Thread(target=change)
    changer.start()
    try:
        for _ in range(40):
            with suppress(IndexError):
                x[index] = 1
            with suppress(IndexError):
                assert np.asarray(x[index]).all()
    finally:
        done.set()
        changer.join()


def test_packing_by_tables_of_permutations_is_right():
    chosen = "any_density and (uint8 or float64)"
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen, NUMR_SIMD="avx2")
    assert finished.returncode == 0, finished.stdout + finished.stderr
