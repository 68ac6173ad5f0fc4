"""A short transform that is repeated takes a quicker path, which must change nothing else."""

import numpy as np
import pytest

import numr as nr
from numr.fft.shortcuts import MOST_SHORTCUTS, shortcuts
from tests.fft.signals import NAMES, PRECISIONS, ours, signal


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("length", "lines"), [(2, ()), (64, ()), (60, (5,)), (1009, ()), (1024, ())])
def test_a_repeated_call_has_the_bits_of_a_first_one(name, precision, length, lines):
    shortcuts.clear()
    for seed in range(5):
        x = signal(name, precision, length, lines, seed)
        x = x[..., ::-1] if seed == 3 else x
        np.testing.assert_array_equal(ours(name, x), ours(name, x, norm="backward"), strict=True)
    assert len(shortcuts) == 1


def test_few_are_kept_and_only_of_short_transforms():
    shortcuts.clear()
    for _ in range(3):
        nr.fft.fft(nr.ones(5000))
    assert not shortcuts
    for length in range(1, 2 * MOST_SHORTCUTS):
        for _ in range(3):
            assert nr.fft.fft(nr.ones(length))[0] == pytest.approx(length)
        assert 0 < len(shortcuts) <= MOST_SHORTCUTS


def test_a_tally_counts_every_call():
    x = nr.ones(8, "complex128")
    for _ in range(3):
        nr.fft.fft(x)
    with nr.tally() as counts:
        for _ in range(4):
            nr.fft.fft(x)
    assert counts.kernels.total() == 4
