"""What must hold on every route of the CPU's transforms, and at every SIMD level."""

import numpy as np
import pytest

from numr.cpu import memory
from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.launch import prepare_fft
from numr.ops import asarray
from tests.fft.signals import NAMES, PRECISIONS, assert_matches_scipy, error, ours, scipys, signal
from tests.support.guarded import beside_unreadable_pages
from tests.support.strided import threads

pytestmark = [pytest.mark.parametrize("precision", PRECISIONS), pytest.mark.parametrize("name", NAMES)]

KINDS = {"fft": COMPLEX, "ifft": COMPLEX, "rfft": FROM_REAL, "irfft": TO_REAL}
#: The last few fold into a grid even with 16 lanes, with overlapping groups or factored twiddles.
LENGTHS = [*range(1, 80), 127, 143, 256, 263, 1013, 1155, 2 * 37 * 41, 45 * 49, 4096, 10007, 35 * 35 * 33]


def layouts(name, precision, length):
    """Yield inputs and axes: one line, rows, and columns."""
    yield signal(name, precision, length), 0
    rows = signal(name, precision, length, (19 if length < 2000 else 2,))
    yield rows, 1
    yield np.ascontiguousarray(rows.T), 0


def test_results_are_right(name, precision):
    for length in LENGTHS:
        for x, axis in layouts(name, precision, length):
            assert_matches_scipy(name, x, length, axis)
            assert_matches_scipy(name, x[::-1], length + 2, axis)


@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_outside_the_arrays_is_touched_and_no_stale_scratch_is_used(name, precision, at_end):
    for length in LENGTHS:
        for x, axis in layouts(name, precision, length):
            wanted = scipys(name, x, length, axis, norm="forward" if name[0] == "i" else None)
            launch = prepare_fft(KINDS[name], length, axis, name[0] == "i", 1.0, asarray(wanted)._spec)
            target = beside_unreadable_pages(np.full_like(wanted, np.nan), at_end)
            memory.idle_scratch[:] = [beside_unreadable_pages(np.full(1 << 18, 255, np.uint8), at_end)]
            assert launch(beside_unreadable_pages(x, at_end), target) == 0
            assert error(target, wanted) < 6


@pytest.mark.parametrize(
    ("length", "lines"),
    [(35 * 35 * 99, ()), (2**17, ()), (46349, ()), (30030, (5,)), (1013, (70,)), (90, (2001,))],
)
def test_the_bits_do_not_depend_on_threads_or_alignment(name, precision, length, lines):
    rows = signal(name, precision, length, lines)
    for x, axis in ((rows, -1), (np.ascontiguousarray(rows.T), 0)):
        with threads(1):
            wanted = ours(name, x, length, axis)
        for count in (2, 5):
            moved = np.empty(x.size + count, x.dtype)[count - 1 : -1].reshape(x.shape)
            moved[...] = x
            with threads(count):
                assert ours(name, moved, length, axis).tobytes() == wanted.tobytes()
