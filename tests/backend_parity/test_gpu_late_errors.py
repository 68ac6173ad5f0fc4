"""An error that a GPU reports late must reach the user, and must spoil nothing else."""

import threading

import numpy as np
import pytest

import numr as nr
from numr.gpu import base

READERS = {
    "slice": lambda x, k: x[:k],
    "slices": lambda x, k: x[None, :k],
    "ellipsis": lambda x, k: x[..., :k],
    "assignment": lambda x, k: x.__setitem__(slice(k), 0),
    "flat": lambda x, k: x.flat[:k],
    "on the cpu": lambda x, k: nr.zeros(6)[:k],
    "range": lambda x, k: nr.histogram(x, 3, (0, k)),
}


@pytest.mark.parametrize("name", READERS)
def test_no_handler_swallows_or_rewords_it(gpu, name):
    x, ends = nr.arange(6.0, device=gpu), nr.asarray([2, 4], device=gpu)
    end = ends[nr.asarray([7], device=gpu)][0]
    with pytest.raises(IndexError, match=r"^index: index 7 is out of bounds"):
        READERS[name](x, end)


def test_it_comes_before_a_wrapping_write(gpu):
    x, first = nr.asarray([2**31 - 1, 0], "int32", device=gpu), nr.asarray([0], device=gpu)
    x[first + 7]
    with pytest.raises(IndexError):
        nr.add.at(x, first, 5)
    assert x.tolist() == [2**31 - 1, 0]


def test_reports_are_settled_before_another_thread_may_wait(gpu, monkeypatch):
    lock, deliver, was_free = nr.Device(gpu)._backend.runtime.lock, base.deliver, []

    def try_lock():
        was_free.append(lock.acquire(blocking=False))
        if was_free[-1]:
            lock.release()

    def watched(reports):
        (other := threading.Thread(target=try_lock)).start()
        other.join()
        deliver(reports)

    monkeypatch.setattr(base, "deliver", watched)
    nr.synchronize(gpu)
    assert was_free == [False]


def test_an_early_sum_that_overflows_leaves_a_contraction_exact(gpu):
    a, b = np.full((2, 3), 2**62), np.array([1, -1])
    assert nr.einsum("ij,i->", nr.asarray(a, device=gpu), nr.asarray(b, device=gpu)).item() == 0
