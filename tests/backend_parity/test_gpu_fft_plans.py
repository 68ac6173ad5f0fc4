"""The tables and tiles of Fourier transforms on a GPU."""

import itertools
import math

import mpmath
import numpy as np
import pytest

import numr as nr
from numr.cuda import capture, empty_cache, memory_statistics
from numr.gpu.fft import layouts, tables, tiles
from numr.gpu.fft.launch import Transforming
from numr.gpu.fft.passes import Pass, Side
from numr.gpu.fft.roots import root
from numr.metal.fft import MetalTransforming
from numr.metal.parameters.fft_transform import transform_tiles
from numr.metal.sources import MOST_SHARED_BYTES
from tests.support.gpu.devices import settings

DTYPES = [nr.complex64, nr.complex128]
ON_CUDA, ON_METAL = Transforming.fourier_limits, MetalTransforming.fourier_limits


def exact_root(power, order):
    with mpmath.workprec(120):
        return complex(mpmath.expjpi(mpmath.mpf(-2 * (power % order)) / order))


def table_on(gpu, table, dtype):
    backend = nr.Device(gpu)._backend
    return backend.download(*backend.fourier_tables.fetch([table], dtype))


def assert_last_bit(found, exact):
    """Most are correctly rounded, and none is further than a bit, or than fixed point's last two."""
    found, exact = (x.view(found.real.dtype) for x in (found, np.array(exact, found.dtype)))
    assert np.all(abs(found - exact) <= np.maximum(np.spacing(abs(exact)), 2.0**-60))
    assert np.mean(found == exact) > 0.97


def test_a_butterflys_constants():
    pairs = [(power, order) for order in range(1, 33) for power in range(order)]
    assert_last_bit(np.array([root(*x) for x in pairs]), [exact_root(*x) for x in pairs])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [1, 8, 1000, 2**31 + 11, 10**15 + 37])
def test_roots_have_their_last_bit(gpu, dtype, order):
    rows = range(order // 7, order, order // 13 + 1)
    found = table_on(gpu, tables.Roots(order, rows, 30), dtype)
    assert_last_bit(found, [exact_root(row * column, order) for row in rows for column in range(30)])


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_far_end_of_a_chirp(gpu, dtype):
    length = 70_001
    found = table_on(gpu, tables.Chirp(length), dtype)[::331].copy()
    assert_last_bit(found, [exact_root(j * j, 2 * length) for j in range(0, length, 331)])


@pytest.mark.parametrize(("itemsize", "limits"), [(8, ON_CUDA), (16, ON_CUDA), (8, ON_METAL)])
@pytest.mark.parametrize("is_across", [False, True])
def test_every_length_has_passes_that_tiles_hold(itemsize, limits, is_across):
    for length in [*range(1, 1 << 14, 7), 31**3, 31**8, 3**20, 2**33, 2**31 - 1]:
        if tiles.is_smooth(length):
            passes = tiles.passes_for(length, itemsize, is_across, limits)
            assert math.prod(passes) == length
        else:
            passes = tiles.convolution_passes(length, itemsize, is_across, limits)
            assert 2 * length - 1 <= math.prod(passes) < 4 * length
            assert passes[-1].bit_count() == 1
        for each in passes:
            assert tiles.tile_for(each, itemsize, is_across or len(passes) > 1, limits).length == each


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("length", "crossings"),
    [
        *((1 << x, (each, each)) for x in range(6, 13) for each in (False, True)),
        *((1 << x, (True, False)) for x in range(8, 13)),
    ],
)
def test_powers_of_two_meet_no_bank_conflict(cuda_gpu, length, crossings, dtype):
    from numr.cuda.kernels.fft import exchanges

    tile = tiles.tile_for(length, dtype.itemsize, any(crossings), ON_CUDA)
    itemsize = exchanges.exchanged_dtype(tile, dtype).itemsize
    banks = 128 // itemsize
    for stage in range(len(tile.radices) - 1):
        seating = crossings[0], crossings[stage == len(tile.radices) - 2]
        layout = layouts.best_layout(tile, itemsize, stage, seating)
        for place, is_across in zip((layout.written, layout.place), seating, strict=True):
            places = place(*layouts.seat_of(np.arange(tile.threads), tile, is_across))
            assert np.all(np.sort(places.reshape(-1, banks) % banks) == np.arange(banks))


def test_every_tile_fits_an_apple_gpu():
    """Layouts take long to choose, so they are worked out for the fullest tiles, whole and in halves."""
    lengths = filter(tiles.is_smooth, range(1, ON_METAL.tile_bytes // 8 + 1))
    found = {tiles.tile_for(x, 8, each, ON_METAL) for x in lengths for each in (False, True)} - {None}
    for tile in found:
        assert tile.held <= 32
        assert tile.threads <= (512 if tile.held <= 16 else 256)
    crowded = sorted(found, key=lambda x: x.lines * (x.length + 32))[-12:]
    whole = sorted((x for x in found if x.lines * x.length <= 2048), key=lambda x: x.lines * (x.length + 16))
    for tile, reading, writing in itertools.product([*crowded, *whole[-12:]], *[(False, True)] * 2):
        sides = (
            Side(form, x, True, True, False, False) for form, x in (("pairs", reading), ("folded", writing))
        )
        *_, word, slots = transform_tiles(Pass(nr.complex64, tile, *sides, 3, False, False, False, 1))
        assert slots * word.itemsize + 4 * tile.lines <= MOST_SHARED_BYTES


def impulse(gpu, length):
    a = np.zeros((3, length), "complex64")
    a[:, 1] = 1
    return nr.asarray(a, device=gpu), np.fft.fft(a)


def test_tables_are_bounded_but_the_latest_stay(gpu, monkeypatch):
    def kept():
        nr.synchronize(gpu)
        return settings(gpu).memory_statistics(gpu).in_use - before

    monkeypatch.setattr(tables, "MOST_BYTES", 1)
    x, _ = impulse(gpu, 64)
    settings(gpu).empty_cache(gpu)
    before, sizes = settings(gpu).memory_statistics(gpu).in_use, set()
    for length in (37, 41, 43, 47):
        nr.fft.fft(x, length)
        sizes.add(kept())
    assert len(sizes) == 1
    assert kept() > 0
    settings(gpu).empty_cache(gpu)
    assert kept() == 0


@pytest.mark.parametrize("is_planned", [False, True])
def test_a_recording_keeps_its_tables(cuda_gpu, is_planned):
    def step(x):
        result = nr.fft.fft(x)
        nr.Device(cuda_gpu)._backend.fourier_tables.clear()
        return result

    x, expected = impulse(cuda_gpu, 37)
    empty_cache(cuda_gpu)
    if is_planned:
        nr.fft.fft(x)
    replay = capture(step, x)
    litter = [nr.zeros(size, "complex64", device=cuda_gpu) for size in (37, 128) * 20]
    np.testing.assert_allclose(replay(2 * x).to_numpy(), 2 * expected, atol=2e-6)
    assert not any(each.to_numpy().any() for each in litter)


def test_tables_made_in_a_recording_serve_no_other_call(cuda_gpu):
    x, expected = impulse(cuda_gpu, 37)
    empty_cache(cuda_gpu)
    capture(nr.fft.fft, x)
    before = memory_statistics(cuda_gpu).in_use
    np.testing.assert_allclose(nr.fft.fft(x).to_numpy(), expected, atol=1e-6)
    assert memory_statistics(cuda_gpu).in_use > before
