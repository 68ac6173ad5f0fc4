import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

from numr.cpu.backend import CpuBackend

overlap = CpuBackend().overlap
MEMORY = np.zeros((4, 6), complex)
BASES = [
    MEMORY,
    MEMORY.T,
    MEMORY.real,
    MEMORY.imag,
    MEMORY.view("u1"),
    MEMORY.view("f8")[:, 1:-1].view(complex),
]


@st.composite
def views(draw):
    base = draw(st.sampled_from(BASES))
    index = draw(basic_indices(base.shape, allow_ellipsis=False))
    return base[(*(index if isinstance(index, tuple) else (index,)), ...)]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(views(), views())
def test_no_shared_memory_is_missed(a, b):
    answer = overlap(a, b)
    assert answer != "none" or not np.shares_memory(a, b)
    if answer == "same":
        assert (a.shape, a.itemsize, a.ctypes.data) == (b.shape, b.itemsize, b.ctypes.data)
        assert a.squeeze().strides == b.squeeze().strides


def test_interleaved_views_need_no_copy():
    assert overlap(MEMORY[:, 0], MEMORY[:, 1]) == overlap(MEMORY.real, MEMORY.imag) == "none"
    assert overlap(MEMORY[1:], MEMORY[1:]) == "same"
    assert overlap(MEMORY[1:], MEMORY[:-1]) == overlap(MEMORY[:, :4], MEMORY[:, :4].T) == "partial"
