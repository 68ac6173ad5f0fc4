"""The memory that `svd`, `eigh` and `eig` take besides their results, beside that of LAPACK."""

import sys
import tracemalloc

import numpy as np
import pytest
from scipy.linalg.lapack import dgesdd_lwork

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.cpu import memory
from numr.linalg import eigh, eigh_tridiagonal, eigvalsh, svd, svdvals
from tests.support.matrices import tuned
from tests.support.strided import threads


@pytest.fixture
def extra_elements(monkeypatch):
    """Return a function that measures a call, less the packing buffers that even the smallest takes."""

    def measure(call):
        call()
        memory.idle_scratch.clear()
        tracemalloc.start()
        try:
            result = call()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        return (peak - sum(part.nbytes for part in (result if isinstance(result, tuple) else [result]))) // 8

    monkeypatch.setattr(memory, "SMALLEST_POOLED_BYTES", sys.maxsize)  # the pool's blocks cannot be traced
    forget_prepared_calls()
    with threads(1):
        packing = measure(lambda: svdvals(np.eye(2)))
        yield lambda call: measure(call) - packing
    forget_prepared_calls()


def random(*shape):
    return nr.asarray(np.random.default_rng(0).standard_normal(shape))


@pytest.mark.parametrize("shape", [(600, 600), (1500, 300), (300, 4000), (4000, 40), (50_000, 3)])
def test_singular_values_and_vectors(shape, extra_elements):
    """Besides LAPACK's work array, NumPy's call takes a copy of the matrix and of the vectors."""
    a = random(*shape)
    work = [dgesdd_lwork(*shape, compute_uv=x, full_matrices=False)[0] + 4 * min(shape) for x in (0, 1)]
    assert extra_elements(lambda: svdvals(a)) <= a.size + work[0]
    assert extra_elements(lambda: svd(a, False)) <= a.size + work[1] + sum(shape) * min(shape)


@pytest.mark.parametrize("kibibytes", [128, 512, 1024])
def test_a_larger_cache_takes_no_more_than_a_copy(kibibytes, extra_elements):
    a = random(4000, 40)
    with tuned(TALL_BYTES=kibibytes << 10):
        assert extra_elements(lambda: svdvals(a)) <= a.size


def test_eigenvalues_and_vectors(extra_elements):
    """LAPACK takes these squares, and a few dozen vectors where blocks of reflectors here take more."""
    order = 600
    a, fifth = random(order, order), (0, order // 5 - 1)
    for call, squares in [
        (lambda: eigh(a), 2),
        (lambda: eigvalsh(a), 1),
        (lambda: eigh(a, subset_by_index=(0, 5)), 1),
        (lambda: eigh(a, subset_by_index=fifth), 1),
        (lambda: eigh_tridiagonal(a[0], a[1, 1:]), 1),
        (lambda: eigh_tridiagonal(a[0], a[1, 1:], select="i", select_range=fifth), 0),
    ]:
        assert extra_elements(call) <= squares * a.size + 200 * order


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_general_eigenproblems(dtype, extra_elements):
    """LAPACK takes a copy of the matrix for `eig`, and about half as many vectors."""
    order, parts = 600, 2 if dtype == "complex128" else 1
    a = random(order, order).astype(dtype)
    for call, squares in [
        (lambda: nr.linalg.hessenberg(a, True), 0),
        (lambda: nr.linalg.schur(a), 0),
        (lambda: nr.linalg.eigvals(a), 1),
        (lambda: nr.linalg.eig(a), 1),
        (lambda: nr.linalg.eig(a, left=True), 1),
    ]:
        assert extra_elements(call) <= parts * (squares * a.size + 250 * order)


@pytest.mark.parametrize(("name", "squares"), [("qz", 0), ("eigvals", 2), ("eig", 3)])
def test_pencils(name, squares, extra_elements):
    """LAPACK works in copies of both matrices, and in the vectors. Here a complex result counts twice."""
    a, b = random(2, 600, 600)
    assert extra_elements(lambda: getattr(nr.linalg, name)(a, b)) <= squares * a.size + 800 * len(a)
