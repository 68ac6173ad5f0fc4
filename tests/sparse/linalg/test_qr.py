"""Sparse QR, judged by backward errors."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import numr as nr
from numr.cpu.gemm.sizes import SIGNAL_WORK
from numr.cpu.sparse.qr import launch
from numr.linalg import SingularMatrixError
from numr.sparse.linalg import SparseQR, qr
from tests.support.alarms import stop_ever_later
from tests.support.guarded import beside_unreadable_pages
from tests.support.strided import threads

DTYPES = ["float32", "float64", "complex64", "complex128"]


@pytest.fixture(params=["light", "blocked"])
def route(request, monkeypatch):
    monkeypatch.setattr(launch, "LEAST_TASK", 1)
    if request.param == "blocked":
        monkeypatch.setattr(launch, "LIGHT_BYTES", 0)
        monkeypatch.setattr(launch, "PANEL", 3)


def values(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape)))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def scattered(rows, columns, dtype="float64", per_row=2.0):
    """Return a dense matrix of full rank that is mostly zeros, and whose rows and columns are shuffled."""
    rng = np.random.default_rng(rows + columns)
    a = values((rows, columns), dtype) * (rng.random((rows, columns)) * min(rows, columns) < per_row)
    return rng.permutation(rng.permutation(a + 5 * np.eye(rows, columns, dtype=dtype)), axis=1)


def differences(side):
    """Return the gradient on a grid, above a little of the identity."""
    step, eye = sp.diags_array([1.0, -1.0], offsets=[0, 1], shape=(side - 1, side)), sp.eye_array(side)
    return sp.vstack([sp.kron(step, eye), sp.kron(eye, step), sp.eye_array(side**2) / 8], format="csc")


def norm(x):
    return np.linalg.norm(np.asarray(x).astype(complex))


def check_factors(a, factors):
    tall = a if a.shape[0] >= a.shape[1] else a.conj().T
    bound, r = 15 * np.finfo(a.dtype).eps, np.asarray(factors.R.toarray())
    assert r.dtype == a.dtype
    assert not np.tril(r, -1).any()
    assert norm(np.asarray(factors.apply_q(r)) - tall[:, factors.perm.tolist()]) <= bound * norm(a)
    q = np.asarray(factors.apply_q(np.eye(len(tall), dtype=a.dtype)))
    assert norm(q.conj().T @ q - np.eye(len(q))) <= bound * len(q)
    assert norm(np.asarray(factors.apply_qh(q)) - np.eye(len(q))) <= bound * len(q)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (1, 4), (5, 3), (33, 33), (150, 90), (70, 130), (200, 9)])
def test_factors_and_solutions(route, dtype, shape):
    a = scattered(*shape, dtype)
    factors = qr(sp.csr_array(a))
    assert (factors.shape, factors.dtype) == (shape, dtype)
    check_factors(a, factors)
    for count in [(), (2,), (3,), (37,)]:
        b = values((shape[0], *count), dtype, 1)
        x, expected = factors.solve(b), np.linalg.lstsq(a.astype(complex), b)[0]
        assert (x.shape, x.dtype) == (expected.shape, dtype)
        assert norm(np.asarray(x) - expected) <= 15 * np.finfo(dtype).eps * np.linalg.cond(a) * norm(expected)


@pytest.mark.parametrize("at_end", [False, True])
def test_any_pattern_is_factored_or_refused_within_its_memory(route, monkeypatch, at_end):
    def dirty(length, dtype):
        filled = np.full(length * dtype.itemsize, 0xFF, np.uint8).view(dtype)
        return beside_unreadable_pages(filled, at_end) if length else filled

    def exactly(module, name, *parameters):
        def call(*arguments):
            entry = launch.load_entry("numr.cpu.sparse.qr." + module, name, *parameters)
            status = entry(np.empty(0, np.uint8), *arguments)
            return entry(dirty(-status, np.dtype(np.uint8)), *arguments) if status < 0 else status

        return call

    monkeypatch.setattr(launch, "vector", dirty)
    monkeypatch.setattr(launch, "_launch", exactly)
    rng, refused = np.random.default_rng(int(at_end)), 0
    for seed in range(60):
        shape = rng.integers(1, 50, 2)
        a = values(shape, "float64", seed) * (rng.random(shape) < rng.choice([0.05, 0.1, 0.2, 1]))
        if np.linalg.matrix_rank(a) == min(shape):
            check_factors(a, qr(a))
        else:
            refused += 1
            with pytest.raises(SingularMatrixError):
                qr(a)
    assert 5 < refused < 40


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3)])
def test_empty_matrices(shape):
    factors = pickle.loads(pickle.dumps(qr(sp.csr_array(shape))))
    assert factors.solve(np.ones(shape[0])).tolist() == [0] * shape[1]
    assert factors.R.shape == (0, 0)
    assert factors.apply_qh(np.arange(1.0, 1 + max(shape))).tolist() == [1, 2, 3][: max(shape)]


def test_an_ill_conditioned_problem_is_backward_stable(route):
    """The condition is 1e11, where anything that squares it gets no digit."""
    a = scattered(120, 60)
    a[:, 5] = a[:, 17] - 2 * a[:, 40] + 1e-10 * a[:, 5]
    x = values(60, "float64")
    found = np.asarray(qr(a).solve(a @ x))
    assert norm(a @ (found - x)) <= 15 * 2**-52 * norm(a) * norm(x)
    assert norm(found - x) <= 2**-52 * np.linalg.cond(a) * norm(x)
    b = a.T @ values(120, "float64")
    shortest = np.asarray(qr(a.T).solve(b))
    assert norm(a.T @ shortest - b) <= 15 * 2**-52 * norm(a) * norm(shortest)


@pytest.mark.parametrize(("dtype", "exponent"), [("float32", 110), ("complex128", 1000)])
def test_the_scales_of_columns_change_no_bit(dtype, exponent):
    a, b = scattered(60, 40, dtype), values(60, dtype)
    scales = (2.0 ** np.resize([exponent, 0, -exponent], 40)).astype(a.real.dtype)
    assert np.array_equal(np.asarray(qr(a * scales).solve(b)) * scales, qr(a).solve(b))


def test_entries_whose_squares_underflow(route):
    a = scattered(40, 30, "float32") + np.float32(1e-30) * values((40, 30), "float32")
    check_factors(a, qr(a))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("is_wide", [False, True])
def test_dependent_columns_are_named(route, dtype, is_wide):
    def culprit(a, words):
        with pytest.raises(SingularMatrixError, match=words) as caught:
            qr(a.T if is_wide else a)
        assert f"{'row' if is_wide else 'column'} {caught.value.pivot} " in str(caught.value)
        return caught.value.pivot

    empty, crowded, combined = (scattered(80, 50, dtype) for _ in range(3))
    empty[:, 11] = 0
    assert culprit(empty, "whatever values") == 11
    crowded[:, [3, 30]] = 0
    crowded[8, [3, 30]] = 1, 2
    assert culprit(crowded, "full rank") in (3, 30)
    combined[:, 20] = combined[:, 7] / 3 + combined[:, 41] * 0.7
    assert culprit(combined, "rcond") in (7, 20, 41)
    zeros = sp.csc_array(scattered(80, 50, dtype))
    zeros.data[zeros.indptr[9] : zeros.indptr[10]] = 0
    assert culprit(zeros, "rcond") == 9


@pytest.mark.parametrize("size", [70, 3000])
def test_a_loss_of_rank_that_no_pivot_shows(size):
    """In one direction all pivots are 1, though the inverse grows as 2**size, and so may overflow."""
    for offset in (1, -1):
        with pytest.raises(SingularMatrixError):
            qr(sp.diags_array([1.0, -2.0], offsets=[0, offset], shape=(size, size)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_gradient_alone_has_constants_for_a_null_space(dtype):
    with pytest.raises(SingularMatrixError):
        qr(differences(60).tocsr()[:-3600].astype(dtype))


def test_rcond():
    a = np.array([[1.0, 1.0], [0.0, 1e-20], [0.0, 0.0]])
    with pytest.raises(SingularMatrixError):
        qr(a)
    assert qr(a, rcond=0).refactor(2 * a).solve([2.0, 0.0, 5.0]).tolist() == pytest.approx([1, 0])
    with pytest.raises(SingularMatrixError, match=r"rcond=1\.0e-02"):
        qr([[1.0, 1.0], [0.0, 1e-3]], rcond=0.01)
    for bad in (-1, 1, np.nan):
        with pytest.raises(ValueError, match="rcond must"):
            qr(a, rcond=bad)


def test_bad_operands_are_refused():
    for bad in (np.nan, np.inf):
        with pytest.raises(ValueError, match="column 1 of the matrix holds NaN or infinity"):
            qr([[1.0, 0.0], [0.0, bad], [1.0, 1.0]])
    with pytest.raises(ValueError, match="needs a matrix"):
        qr([1.0, 2.0])
    factors = qr(scattered(5, 3))
    for method, words in [("solve", r"\(5,\)"), ("apply_q", "3 or 5 rows"), ("apply_qh", "of 5 rows")]:
        with pytest.raises(ValueError, match=words):
            getattr(factors, method)(np.ones(4))


def test_a_dense_row_that_cannot_be_afforded_is_explained():
    size = 10**6
    with pytest.raises(MemoryError, match="long rows"):
        qr(sp.vstack([sp.eye_array(size, format="csr"), sp.csr_array(np.ones((1, size)))]))


def test_other_dtypes_and_layouts():
    factors = qr(sp.coo_array(([1, 1, 2, 4], ([0, 0, 1, 2], [0, 0, 1, 1]))))
    assert factors.dtype == nr.float64
    assert np.allclose(factors.solve(np.array([[2j, 2, 4], [4, 0, 0]]).T), [[1j, 2], [1, 0]])


def test_refactor_leaves_the_first_factors_valid():
    a = sp.csc_array(scattered(50, 30))
    first, dense = qr(a), a.toarray()
    a.data = values(a.nnz, "complex64")
    check_factors(a.toarray(), first.refactor(a.tocoo()))
    a.indices[:] = a.indices[::-1].copy()
    check_factors(dense, first)
    with pytest.raises(ValueError, match="same stored entries"):
        first.refactor(a)
    with pytest.raises(ValueError, match="shape"):
        first.refactor(dense.T)


def test_bits_do_not_depend_on_threads():
    a = differences(90)
    b, results = values((a.shape[0], 40), "float64"), []
    for count in (1, 2, 3):
        with threads(count):
            results.append(np.asarray(qr(a).solve(b)))
    assert norm(a.T @ (a @ results[0] - b)) <= 1e-13 * norm(b)
    assert all(np.array_equal(x, results[0]) for x in results)


def test_ctrl_c_stops_it_at_any_stage(monkeypatch):
    a, tuning = differences(70), launch.TUNING.copy()
    factors, b = qr(a), values((a.shape[0], 200), "float64")
    expected = np.asarray(factors.solve(b))
    tuning[SIGNAL_WORK] = 100_000
    monkeypatch.setattr(launch, "TUNING", tuning)
    stops, again = stop_ever_later(lambda: factors.refactor(a))
    solve_stops, x = stop_ever_later(lambda: again.solve(b))
    assert min(stops, solve_stops) > 0
    assert np.array_equal(x, expected)


@pytest.mark.parametrize("shape", [(60, 40), (40, 60)])
def test_pickles(shape):
    a, b = scattered(*shape, "complex64"), values(shape[0], "complex64")
    factors = qr(a)
    loaded = pickle.loads(pickle.dumps(factors))
    assert np.array_equal(loaded.solve(b), factors.solve(b))
    assert np.array_equal(loaded.refactor(a).solve(b), factors.solve(b))


def loaded_from(state):
    factors = SparseQR.__new__(SparseQR)
    factors.__setstate__(state)
    return factors


def test_a_damaged_pickle_is_refused():
    *head, fields = qr(scattered(30, 20)).__getstate__()
    for name, good in fields.items():
        damaged = [None, -2, -2.0] if np.ndim(good) == 0 else [None, good[:-1], good.astype("int8")]
        if np.ndim(good) == 1 and good.dtype.kind == "i":
            damaged += [good + 1000, good - 1, 0 * good]
        for bad in damaged:
            with pytest.raises(ValueError, match="damaged"):
                loaded_from((*head, fields | {name: bad}))


def test_format_1_stays_readable():
    """Loading plans the fronts again, so a change in how they are planned needs a new format."""
    a = differences(6).toarray()
    stored = pickle.loads((Path(__file__).parent / "qr_format_1.pickle").read_bytes())
    check_factors(a, stored)
    check_factors(a, stored.refactor(a))
