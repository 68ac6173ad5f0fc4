"""The driver over several axes: its slabs, its panels, its threads and its memory."""

import tracemalloc

import numpy as np
import pytest

from numr.core.primitives.fourier import Transform
from numr.cpu import memory
from numr.cpu.backend import CpuBackend
from numr.cpu.fft import programs
from numr.ops import asarray
from tests.fft.signals import PRECISIONS, assert_matches_scipy, error, field, ours, scipys
from tests.support.guarded import beside_unreadable_pages
from tests.support.strided import scattered, threads

each_stem = pytest.mark.parametrize("stem", ["fft", "rfft", "irfft"])
each_precision = pytest.mark.parametrize("precision", PRECISIONS)


@each_stem
@each_precision
def test_tiny_slabs(stem, precision, monkeypatch):
    monkeypatch.setattr(programs, "MOST_SLAB_BYTES", 12000)
    monkeypatch.setattr(programs, "GOOD_SLAB_BYTES", 7000)
    rng = np.random.default_rng(3)
    for _ in range(80):
        x = field(stem, rng.integers(2, 22, rng.integers(3, 5)).tolist(), precision, rng.random() < 0.3)
        x = scattered(rng, x) if rng.random() < 0.3 else x
        axes = rng.permutation(x.ndim)[: rng.integers(2, x.ndim + 1)].tolist()
        s = [int(rng.integers(1, 22)) if rng.random() < 0.4 else -1 for _ in axes]
        with threads(int(rng.integers(1, 4))):
            assert_matches_scipy(stem + "n", x, s, sorted(axes) if rng.random() < 0.5 else axes)


@each_stem
@each_precision
@pytest.mark.parametrize(
    "shape", [(256, 512), (300, 431), (40, 50, 66), (3, 30000), (30000, 3), (5, 263, 131)], ids=str
)
def test_large_arrays_have_the_same_bits_on_any_threads(stem, precision, shape):
    for real in {False, stem == "fft"}:
        x = field(stem, shape, precision, real)
        assert_matches_scipy(stem + "n", x)
        with threads(1):
            wanted = ours(stem + "n", x)
        with threads(3):
            assert ours(stem + "n", x).tobytes() == wanted.tobytes()


@each_stem
@each_precision
@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_outside_the_arrays_is_touched_and_all_the_output_is_written(stem, precision, at_end):
    for shape in [(17, 18), (32, 34), (3, 20, 40), (263, 5), (4, 900)]:
        for lengths in (shape, tuple(n + 3 for n in shape), tuple(n - 2 for n in shape)):
            x = field(stem, shape, precision, real=stem == "fft" and len(shape) == 3)
            wanted = scipys(stem + "n", x, lengths, norm="forward" if stem == "irfft" else None)
            transform = Transform(tuple(range(x.ndim)), lengths, stem == "irfft", 1.0)
            launch = CpuBackend().fftn(transform, (asarray(x)._spec,), (asarray(wanted)._spec,))
            target = beside_unreadable_pages(np.full_like(wanted, np.nan), at_end)
            memory.idle_scratch[:] = [beside_unreadable_pages(np.full(1 << 18, 255, np.uint8), at_end)]
            assert launch(beside_unreadable_pages(x, at_end), target) == 0
            assert error(target, wanted) < 6


@pytest.mark.parametrize(("stem", "signals"), [("fft", 0.5), ("rfft", 0.5), ("irfft", 1.5)])
def test_working_memory(stem, signals, monkeypatch):
    monkeypatch.setattr(memory, "SMALLEST_POOLED_BYTES", 1 << 40)  # so that tracemalloc sees it all
    x, peaks = field(stem, (62, 64, 66)), []
    for _ in range(2):  # the first may also load kernels, or grow the interpreter's own tables
        memory.idle_scratch.clear()
        tracemalloc.start()
        with threads(2):
            size = ours(stem + "n", x).nbytes
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert size < min(peaks) < (1 + signals) * size
