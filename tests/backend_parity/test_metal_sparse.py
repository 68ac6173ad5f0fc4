"""What is Metal's own in sparse work: the sweep for levels, short launches, and solvers without float64."""

import numpy as np
import pytest
import scipy.sparse

import numr as nr
from numr import sparse
from numr.contract import int32, int64, uint32
from numr.core.op import forget_prepared_calls
from numr.gpu.sparse import regrouping
from numr.gpu.sparse.regrouping import Rows, Types
from numr.metal import sparse as metal_sparse
from numr.metal.runtime import MetalKernel
from numr.sparse import linalg

FULL = pytest.mark.full


def on(gpu, a):
    return sparse.csr_array(scipy.sparse.csr_array(a)).to_device(gpu)


def tridiagonal(order):
    return scipy.sparse.diags_array([-1, 1, -1], offsets=[-1, 0, 1], shape=(order, order), dtype="f4")


def scattered(order, per_row):
    return scipy.sparse.random_array((order, order), density=per_row / order, rng=0)


def with_full_rows(order):
    a = scipy.sparse.lil_array(scattered(order, 1))
    a[[0, 511, 512, order - 1]] = 1
    return a


PATTERNS = {
    "a chain": lambda: tridiagonal(1100),
    "one window": lambda: scattered(512, 3),
    "a window and a row": lambda: tridiagonal(513),
    "scattered": lambda: scattered(1300, 4),
    "dense": lambda: np.ones((70, 70)),
    "rows longer than a launch": lambda: with_full_rows(1600),
    "no entries": lambda: np.zeros((600, 600)),
}


def levels_by_definition(a, lower):
    levels = np.zeros(a.shape[0], int)
    for row in range(len(levels))[:: 1 if lower else -1]:
        # The rows that come later still have 0.
        levels[row] = 1 + levels[a.indices[a.indptr[row] : a.indptr[row + 1]]].max(initial=0)
    return levels


@pytest.mark.parametrize("steps", [701, metal_sparse.SWEPT_STEPS])
@pytest.mark.parametrize("name", PATTERNS)
def test_levels_are_the_least_possible(name, steps, metal_gpu, monkeypatch):
    monkeypatch.setattr(metal_sparse, "SWEPT_STEPS", steps)
    a, backend = scipy.sparse.csr_array(PATTERNS[name]()), nr.Device(metal_gpu)._backend
    # A matrix may have room for more entries than its pointers reach.
    padded = np.append(a.indices, [-1] * 800)
    indices, pointers = (backend.upload(x.astype("i4")) for x in (padded, a.indptr))
    rows, types = Rows(indices, indices, pointers), Types(int32, int32, uint32, int32)
    for lower in (True, False):
        levels, counters = backend.cleared(a.shape[:1], uint32), backend.cleared((2,), int64)
        with backend.status() as status:
            backend.find_levels(rows, types, lower, status.slot, levels, counters)
        assert not backend.now(status)
        np.testing.assert_array_equal(backend.download(levels), expected := levels_by_definition(a, lower))
        assert backend.download(counters)[1] == expected.max()


@pytest.mark.parametrize("order", [1500, pytest.param(100_000, marks=FULL)])
def test_a_long_chain_takes_few_launches_and_all_are_short(order, metal_gpu, monkeypatch):
    a, b = on(metal_gpu, tridiagonal(order)), nr.ones(order, device=metal_gpu)
    launches, launch = [], MetalKernel.__call__

    def noted(kernel, *words):
        launches.append(kernel.request.function)
        launch(kernel, *words)

    monkeypatch.setattr(MetalKernel, "__call__", noted)
    np.testing.assert_array_equal(linalg.spsolve_triangular(a, b).to_numpy(), np.arange(order) + 1)
    assert launches.count("find_levels") == -(-(order + a.nnz) // metal_sparse.SWEPT_STEPS)
    assert launches.count("solve_levels") == -(-order // metal_sparse.MetalSparse.most_levels)


def test_a_triangle_whose_status_would_not_fit_is_refused(metal_gpu, monkeypatch):
    monkeypatch.setattr(metal_sparse, "MOST_SOLVED_ROWS", 4)
    with pytest.raises(ValueError, match="at most 4 rows, not 5"):
        linalg.spsolve_triangular(on(metal_gpu, tridiagonal(5)), nr.ones(5, device=metal_gpu))


@FULL
def test_a_solve_with_wide_levels_and_indices(metal_gpu, monkeypatch):
    monkeypatch.setattr(regrouping, "WIDE_COUNT", 0)
    forget_prepared_calls()
    x = linalg.spsolve_triangular(
        on(metal_gpu, tridiagonal(600)), nr.ones(600, device=metal_gpu), lower=False
    )
    forget_prepared_calls()
    np.testing.assert_array_equal(x.to_numpy(), np.arange(600, 0, -1))


@pytest.mark.parametrize("scale", [2.0**-120, 2.0**120])
@pytest.mark.parametrize("pivot", [np.float32(2), np.complex64(1 + 1j)])
def test_pivots_near_the_ends_of_the_range(pivot, scale, metal_gpu):
    a, x = np.array([[pivot, 0], [1, pivot]], pivot.dtype) * scale, np.array([3, -2], pivot.dtype)
    found = linalg.spsolve_triangular(on(metal_gpu, a), nr.asarray(a @ x, device=metal_gpu))
    np.testing.assert_allclose(found.to_numpy(), x, rtol=2 * np.finfo("f4").eps)


@pytest.mark.parametrize("dtype", ["c8", "i4", "i8"])
def test_the_smaller_tiles_of_wide_sums(dtype, metal_gpu):
    lengths = [447, 448, 449, 0, 63, 64, 65, 895, 896, 897, 2100, *[0] * 1100, *[1] * 600]
    rng, count = np.random.default_rng(0), sum(lengths)
    parts = rng.integers(-3, 4, count).astype(dtype), rng.integers(0, 50, count), np.cumsum([0, *lengths])
    a = scipy.sparse.csr_array((parts[0], *(x.astype("i4") for x in parts[1:])), (len(lengths), 50))
    x = (rng.integers(-3, 4, 50) * (1 + 2j if dtype == "c8" else 1)).astype(dtype)
    np.testing.assert_array_equal((on(metal_gpu, a) @ nr.asarray(x, device=metal_gpu)).to_numpy(), a @ x)


def definite(dtype):
    upper = scipy.sparse.diags_array([-1.0, -0.5], offsets=[1, 6], shape=(36, 36)) * (
        1j if dtype == "c8" else 1
    )
    return (upper + upper.conj().T + scipy.sparse.diags_array(np.linspace(4, 8, 36))).astype(dtype)


SOLVERS = {
    **{
        name: lambda a, b, name=name: getattr(linalg, name)(a, b, rtol=1e-5).x
        for name in ("cg", "cgs", "bicgstab", "gmres", "lgmres", "minres", "qmr", "jacobi", "sor")
    },
    "lsqr": lambda a, b: linalg.lsqr(a, b, atol=1e-7, btol=1e-7).x,
    "spsolve": linalg.spsolve,
    "splu": lambda a, b: linalg.splu(a).solve(b),
    "cholesky": lambda a, b: linalg.cholesky(a).solve(b),
    "qr": lambda a, b: linalg.qr(a).solve(b),
}


@FULL
@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize("name", SOLVERS)
def test_solvers_need_no_float64(name, dtype, metal_gpu):
    a, b = definite(dtype), np.random.default_rng(0).normal(size=36).astype(dtype)
    x = SOLVERS[name](on(metal_gpu, a), nr.asarray(b, device=metal_gpu))
    assert (x.device, x.dtype) == (metal_gpu, b.dtype)
    assert np.linalg.norm(a.astype("c16") @ x.to_numpy() - b) <= 1e-5 * np.linalg.norm(b)


SPECTRA = {
    "eigs": lambda a: linalg.eigs(a, 2)[0],
    "svds": lambda a: linalg.svds(a, 2)[1],
    "lobpcg": lambda a: linalg.lobpcg(a, nr.eye(36, 2, -34, dtype=a.dtype, device=a.device), maxiter=60)[0],
}


@FULL
@pytest.mark.parametrize("name", SPECTRA)
def test_spectra_need_no_float64(name, metal_gpu):
    a = definite("f4")
    values = SPECTRA[name](on(metal_gpu, a))
    assert values.device == metal_gpu
    expected = np.linalg.eigvalsh(a.toarray().astype("f8"))[-2:]
    np.testing.assert_allclose(np.sort(values.to_numpy()), expected, rtol=64 * np.finfo("f4").eps)
