"""`tsqr` and `lstsq`."""

import itertools

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (it registers the device)
from numr.distributed import lstsq, tsqr
from tests.support.collectives import raises_everywhere
from tests.support.matrices import DTYPES, LIMIT, gaussian, qr_ratios, with_spectrum
from tests.support.spread import Metered, assert_same_everywhere, host, own, splits

_SHAPES = [(41, 5), (6, 5), (5, 5), (3, 7), (9, 1), (4, 0), (0, 3)]


def factors(comm, a, device="cpu"):
    for counts in splits(len(a), comm):
        rows = nr.asarray(a[own(counts, comm)], device=device)
        q, r = tsqr(rows, comm=comm)
        assert (q.shape, r.shape) == ((len(rows), min(a.shape)), (min(a.shape), a.shape[1]))
        assert (q.dtype, r.dtype, q.device, r.device) == (a.dtype, a.dtype, device, device)
        assert_same_everywhere(comm, r)
        r = host(r)
        assert max(qr_ratios(a, host(comm.all_gather(q)), r)) < LIMIT
        assert (np.triu(r) == r).all()
        assert (r.diagonal() == abs(r.diagonal())).all()
        yield r, host(tsqr(rows, "r", comm=comm))


def unique_factors(comm, dtype, shapes, device="cpu"):
    for shape in shapes:
        a = gaussian(np.random.default_rng(0), shape, dtype)
        expected = np.linalg.qr(a, "r")
        expected *= np.sign(expected.diagonal().real)[:, None]
        for r in itertools.chain(*factors(comm, a, device)):
            assert abs(r - expected).max(initial=0) <= 100 * np.finfo(dtype).eps * abs(expected).max(
                initial=0
            )


def solutions(comm, a, b, device="cpu", rcond=None):
    expected = [host(x) for x in nr.linalg.lstsq(a, b, rcond)]
    for counts in splits(len(a), comm):
        rows = [nr.asarray(x[own(counts, comm)], device=device) for x in (a, b)]
        found = lstsq(*rows, rcond, comm=comm)
        assert_same_everywhere(comm, *found)
        assert {x.device.name for x in found} == {device}
        for x, wanted in zip(found, expected, strict=True):
            error = 200 * np.finfo(a.dtype).eps * abs(wanted).max(initial=0)
            np.testing.assert_allclose(host(x), wanted, rtol=0, atol=error, strict=True)
    return int(found[2])


def all_solutions(comm, dtype, shapes, device="cpu"):
    rng = np.random.default_rng(1)
    for shape, sides in itertools.product(shapes, [(), (8,)]):
        solutions(comm, gaussian(rng, shape, dtype), gaussian(rng, (shape[0], *sides), dtype), device)
    deficient = with_spectrum(rng, 40, 4, np.array([3, 1, 0.01, 0]), dtype)
    assert solutions(comm, deficient, gaussian(rng, (40,), dtype), device, rcond=0.1) == 2


def check_tsqr(comm):
    unique_factors(comm, "float64", _SHAPES)
    unique_factors(comm, "complex128", [(23, 4), (2, 3)])


def check_tsqr_is_orthogonal_whatever_the_condition(comm):
    rng = np.random.default_rng(2)
    graded = with_spectrum(rng, 50, 6, np.logspace(0, -18, 6), "float64")
    for a in (graded, np.zeros((9, 3)), np.ones((9, 3)), graded * 1e300, rng.normal(size=(9, 3)) * 1e-300):
        list(factors(comm, a))


def check_lstsq(comm):
    all_solutions(comm, "float64", _SHAPES)
    all_solutions(comm, "complex128", [(23, 4)])
    whole = np.arange(24).reshape(12, 2)[own(splits(12, comm)[0], comm)]
    assert lstsq(whole, whole @ [2, 3], comm=comm)[0].round(9).tolist() == [2, 3]


def check_lstsq_judges_the_rank_by_all_the_rows(comm):
    rng = np.random.default_rng(3)
    a = with_spectrum(rng, 3000, 3, np.array([1, 0.5, 2500 * np.finfo(float).eps]), "float64")
    assert solutions(comm, a, a @ [1.0, 2, 3]) == 2
    assert solutions(comm, np.zeros((9, 2)), np.ones(9)) == 0


def check_only_triangles_travel(comm):
    a, metered = nr.asarray(np.random.default_rng(comm.rank).normal(size=(5000, 6))), Metered(comm)
    tsqr(a, comm=metered)
    assert lstsq(a, a @ nr.arange(6.0), comm=metered)[0].round(9).tolist() == list(range(6))
    assert max(metered.sizes()) <= 6 * 7 * 8
    assert len(metered.sizes("send")) <= 4


def check_tall_on_a_device(comm):
    unique_factors(comm, "float32", [(11, 3)], "pretend")
    all_solutions(comm, "float32", [(11, 3)], "pretend")


def check_tall_mistakes(comm):
    is_odd, error = comm.rank == comm.size - 1, nr.linalg.LinAlgError
    a, b = np.random.default_rng(comm.rank).normal(size=(6, 3)), np.ones(6)
    for rows, place, value in itertools.product((2, 6), (0, -1), (np.nan, np.inf)):
        bad = a[:rows].copy()
        bad[place, place] = value if is_odd else 1
        for call in (
            lambda bad=bad: tsqr(bad, comm=comm),
            lambda bad=bad: lstsq(bad, b[: len(bad)], comm=comm),
            lambda bad=bad: lstsq(a[: len(bad)], bad, comm=comm),
        ):
            raises_everywhere(comm, error, "NaN or infinity", call)
    for kind, words, call in [
        (error, "rows of one matrix", lambda: tsqr([] if is_odd else a, comm=comm)),
        (error, r"needs b of shape \(6,\)", lambda: lstsq(a, b[is_odd:], comm=comm)),
        (ValueError, "the mode must be", lambda: tsqr(a, "full" if is_odd else "r", comm=comm)),
        (ValueError, "rcond must be", lambda: lstsq(a, b, "small" if is_odd else 0.1, comm=comm)),
        (TypeError, "cannot be traced", lambda: nr.grad(lambda x: tsqr(x, "r", comm=comm).sum())(a)),
    ]:
        raises_everywhere(comm, kind, words, call)
    with pytest.raises(TypeError, match="comm must be one of numr's"):
        tsqr(a, comm=0)
    if comm.size == 1:
        return
    for what, call in [
        ("the number of columns", lambda: tsqr(a[:, is_odd:], comm=comm)),
        ("the dtype", lambda: tsqr(a * (1j if is_odd else 1), comm=comm)),
        ("the mode", lambda: tsqr(a, "r" if is_odd else "reduced", comm=comm)),
        ("the shape of a row of b", lambda: lstsq(a, b[:, None] if is_odd else b, comm=comm)),
        ("rcond", lambda: lstsq(a, b, 0.1 if is_odd else None, comm=comm)),
    ]:
        raises_everywhere(comm, ValueError, f"disagree on {what}", call)
    huge = np.full((1, 1), 1.5e308)  # its norm overflows only where the ranks' rows meet
    raises_everywhere(comm, error, "overflows", lambda: tsqr(huge, comm=comm))
    raises_everywhere(comm, error, "overflows", lambda: lstsq(huge, [1.0], comm=comm))


def sweep_tall(comm):
    for dtype in DTYPES:
        unique_factors(comm, dtype, [*_SHAPES, (30_001, 9), (700, 130)])
        all_solutions(comm, dtype, [*_SHAPES, (30_001, 9), (700, 130)])
