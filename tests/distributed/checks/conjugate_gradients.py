"""`cg`."""

import numpy as np
import scipy.sparse

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (it registers the device)
from numr.distributed import cg
from numr.sparse import linalg
from tests.support.collectives import raises_everywhere
from tests.support.spread import Metered, assert_same_everywhere, host, own, splits


def grid(rows, columns):
    lines = [
        scipy.sparse.diags_array([-1.0, 2.1, -1.0], offsets=[-1, 0, 1], shape=(n, n)) for n in (columns, rows)
    ]
    return scipy.sparse.csr_array(scipy.sparse.kronsum(*lines))


def scattered(order, dtype="float64"):
    """Any rank may need any other's elements."""
    some = scipy.sparse.random_array((order, order), density=0.06, dtype=dtype, rng=0)
    return scipy.sparse.csr_array(some @ some.T.conj() + scipy.sparse.eye_array(order, dtype=dtype))


def as_one_process(comm, a, b, device="cpu", x0=None, **options):
    expected = linalg.cg(a, b, x0, **options)
    closeness = 1e4 * np.finfo(b.dtype).eps
    for counts in splits(len(b), comm):
        rows = own(counts, comm)
        guess = None if x0 is None else x0[rows]
        found = cg(a[rows], nr.asarray(b[rows], device=device), guess, **options, comm=comm)
        assert (found.info, found.reason, found.x.device) == (expected.info, expected.reason, device)
        assert found.iterations == expected.iterations
        assert_same_everywhere(comm, found.residuals, found.residual_norm)
        wanted = host(expected.x)
        np.testing.assert_allclose(host(found.x), wanted[rows], 0, closeness * abs(wanted).max(), strict=True)
    return found


def check_cg(comm):
    rng = np.random.default_rng(0)
    a, b = grid(7, 5), rng.normal(size=35)
    assert as_one_process(comm, a, b, rtol=1e-7).converged
    assert as_one_process(comm, a, b, x0=b[::-1], rtol=0, atol=1e-3).converged
    assert as_one_process(comm, scattered(50), rng.normal(size=50)).converged
    assert as_one_process(comm, scattered(30, "complex128"), rng.normal(size=30) + 1j).converged
    assert as_one_process(comm, grid(1, 2).toarray(), np.array([1.0, 2])).converged
    assert as_one_process(comm, scipy.sparse.eye_array(5, format="csr"), np.arange(5.0)).converged
    for scale in (0, 1e-200, 1e200):
        assert as_one_process(comm, a, b * scale).converged


def check_cg_claims_no_false_success(comm):
    a, b = grid(7, 5), np.random.default_rng(1).normal(size=35)
    spoilt = a.copy()
    spoilt.data[-1] = np.nan
    assert as_one_process(comm, a, b, maxiter=3).reason == "maxiter"
    assert as_one_process(comm, spoilt, b).reason == "nan"
    assert as_one_process(comm, a, np.append(b[1:], np.inf)).reason == "nan"
    assert as_one_process(comm, a - 3 * scipy.sparse.eye_array(35), b).reason == "indefinite"
    rows = own(splits(35, comm)[0], comm)
    assert cg(a[rows], b[rows], rtol=1e-30, comm=comm).reason == "stagnation"
    singular = scipy.sparse.csr_array(a - scipy.sparse.diags_array(a.sum(axis=1)))
    assert cg(singular[rows], b[rows] + 1, comm=comm).info != 0


def check_cg_with_local_preconditioners(comm):
    scales = scipy.sparse.diags_array(np.logspace(0, 2, 60))
    a, b = scipy.sparse.csr_array(scales @ grid(10, 6) @ scales), np.ones(60)
    for counts in splits(60, comm):
        rows, iterates = own(counts, comm), []
        inverse = 1 / a.diagonal()[rows]
        found = cg(a[rows], b[rows], "Mb", M=lambda x, d=inverse: d * x, callback=iterates.append, comm=comm)
        expected = linalg.cg(a, b, "Mb", M=lambda x: x / a.diagonal())
        assert found.iterations == expected.iterations == len(iterates)
        np.testing.assert_allclose(host(iterates[-1]), host(expected.x)[rows], 1e-10)
        block = np.linalg.inv(a[rows, rows].toarray()) if counts[comm.rank] else None
        better = cg(a[rows], b[rows], M=block, comm=comm)
        assert better.iterations < found.iterations
        assert np.linalg.norm(b - a @ host(comm.all_gather(better.x))) <= 1e-5 * np.linalg.norm(b)


def check_cg_sends_only_halos(comm):
    a, metered = grid(100, 8), Metered(comm)
    rows = own(splits(800, comm)[0], comm)
    result = cg(a[rows], np.ones(800)[rows], maxiter=20, comm=metered)
    assert max(metered.sizes()) <= 8 * 8
    assert len(metered.sizes("all_reduce")) <= 2 * result.iterations + 10


def check_cg_on_a_device(comm):
    assert as_one_process(
        comm, scattered(30, "float32"), np.ones(30, "float32"), "pretend", rtol=1e-3
    ).converged


def check_cg_mistakes(comm):
    is_odd, whole = comm.rank == comm.size - 1, grid(6, 4)
    rows = own(splits(24, comm)[0], comm)
    a, b, calls = whole[rows], np.arange(24.0)[rows], []

    def failing(x):
        calls.append(x)
        if is_odd and len(calls) % 3 == 0:
            raise KeyError("the third call")
        return x

    damaged = nr.sparse.csr_array(a, copy=True)
    damaged.indices[-1] += 99 * is_odd
    for kind, words, call in [
        (KeyError, "the third call", lambda: cg(a, b, M=failing, comm=comm)),
        (KeyError, "the third call", lambda: cg(a, b, callback=failing, comm=comm)),
        (ValueError, "b must have the shape", lambda: cg(a, b[is_odd:], comm=comm)),
        (ValueError, "M must have the shape", lambda: cg(a, b, M=np.eye(len(b) + is_odd), comm=comm)),
        (ValueError, "rtol must be", lambda: cg(a, b, rtol=-1 if is_odd else 1, comm=comm)),
        (ValueError, "ind", lambda: cg(damaged, b, comm=comm)),
        (nr.linalg.LinAlgError, "23 rows in all, of 24", lambda: cg(a[int(is_odd) :], b[is_odd:], comm=comm)),
        (
            TypeError,
            "needs the entries",
            lambda: cg(linalg.aslinearoperator(a) if is_odd else a, b, comm=comm),
        ),
    ]:
        raises_everywhere(comm, kind, words, call)
    for what, call in [
        ("the number of columns", lambda: cg(a[:, int(is_odd) :], b, comm=comm)),
        ("the dtype", lambda: cg(a, b * (1j if is_odd else 1), comm=comm)),
        ("rtol and atol", lambda: cg(a, b, atol=is_odd, comm=comm)),
        ("maxiter", lambda: cg(a, b, maxiter=5 + is_odd, comm=comm)),
        ("whether there is an x0", lambda: cg(a, b, b if is_odd else None, comm=comm)),
    ][: 5 * (comm.size > 1)]:
        raises_everywhere(comm, ValueError, f"disagree on {what}", call)


def sweep_cg(comm):
    a, b = grid(200, 150), np.random.default_rng(2).normal(size=30_000)
    assert as_one_process(comm, a, b, rtol=1e-10).converged
    rows = own(splits(30_000, comm)[0], comm)
    block = nr.sparse.csr_array(a[rows, rows])
    for inverse in (linalg.splu(block.tocsc()), linalg.ichol(block)):
        found = cg(nr.sparse.coo_array(a[rows]), b[rows], M=inverse, rtol=1e-9, comm=comm)
        assert np.linalg.norm(b - a @ host(comm.all_gather(found.x))) <= 1e-9 * np.linalg.norm(b)
