"""Sparse solves are differentiated through their equations, and eigenvalues by their vectors."""

import gc
import weakref

import numpy as np
import pytest

import numr as nr
from numr import sparse
from numr.graph import record
from numr.sparse import linalg
from tests.autograd.test_sparse import assert_close, assert_recordable, dense, drawn
from tests.support.derivatives import assert_derivatives

full = pytest.mark.full
KINDS = [float, pytest.param(complex, marks=full)]
ORDER = 6
ROW, COL = np.nonzero(np.random.default_rng(3).random((ORDER, ORDER)) + np.eye(ORDER) > 0.6)
ENTRIES = len(ROW)
TIGHT = {"rtol": 1e-14}


def square(values, format="csr"):
    """Its diagonal dominates."""
    return sparse.coo_array((values + 8.0 * (ROW == COL), (ROW, COL))).asformat(format)


def hermitian(values):
    return (a := square(values)) + a.conj().T


def operands(kind=float, *columns):
    return [drawn(ENTRIES, kind=kind), drawn(ORDER, *columns, kind=kind)]


DIRECT = {
    "spsolve": lambda v, b: linalg.spsolve(square(v), b),
    "spsolve, dense": lambda v, b: linalg.spsolve(square(v).toarray(), b),
    "spsolve, Hermitian": lambda v, b: linalg.spsolve(hermitian(v), b),
    "spsolve, triangle": lambda v, b: linalg.spsolve(sparse.triu(square(v)), b),
    "lower": lambda v, b: linalg.spsolve_triangular(square(v), b),
    "upper": lambda v, b: linalg.spsolve_triangular(square(v, "csc"), b, lower=False),
    "unit": lambda v, b: linalg.spsolve_triangular(square(v, "coo"), b, unit_diagonal=True),
    "splu": lambda v, b: sum(map(linalg.splu(square(v)).solve, [b, 2 * b, 3 * b], "NTH")),
    "refactor": lambda v, b: linalg.splu(square(nr.ones(ENTRIES))).refactor(square(v)).solve(b),
    "cholesky": lambda v, b: linalg.cholesky(hermitian(v)).solve(b),
    "cholesky, lower": lambda v, b: linalg.cholesky(
        hermitian(v) + sparse.triu(square(v), 1), lower=True
    ).solve(b),
    "cholesky, upper": lambda v, b: linalg.cholesky(sparse.triu(hermitian(v)), lower=False).solve(b),
    "qr": lambda v, b: linalg.qr(square(v)).solve(b),
    "qr, tall": lambda v, b: linalg.qr(square(v)[:, :4]).solve(b),
    "qr, wide": lambda v, b: linalg.qr(square(v)[:4]).solve(b[:4]),
}


@full
@pytest.mark.parametrize("given", [(float,), (complex, 2)])
@pytest.mark.parametrize("name", DIRECT)
def test_direct_solves(name, given):
    assert_derivatives(lambda *arrays: [DIRECT[name](*arrays)], operands(*given))
    assert_recordable(DIRECT[name], operands(*given))


@full
def test_a_real_matrix_with_a_complex_or_a_sparse_right_side():
    def solves(values, b):
        return [linalg.spsolve(square(values), b), dense(linalg.spsolve(square(values), sparse.csc_array(b)))]

    assert_derivatives(solves, [drawn(ENTRIES), drawn(ORDER, 2, kind=complex)])


@full
def test_a_large_definite_matrix_takes_cholesky_both_ways():
    def solve(diagonal, b):
        return [linalg.spsolve(sparse.diags_array([diagonal + 3, -1, -1], offsets=[0, 1, -1]), b)]

    assert_derivatives(solve, [drawn(400), drawn(400, seed=1)], order=1)


@full
@pytest.mark.parametrize("name", ["splu", "cholesky", "qr", "spilu", "ichol"])
def test_constant_factors(name):
    values, b = operands(complex)
    factors = getattr(linalg, name)(hermitian(values) if "chol" in name else square(values))
    assert_derivatives(lambda b: [factors.solve(b * b)], [b])


@full
def test_the_adjoint_solve_shares_the_factors_and_lets_them_go(monkeypatch):
    made, make = [], linalg.SuperLU.__init__
    monkeypatch.setattr(linalg.SuperLU, "__init__", lambda *x: made.append(weakref.ref(x[0])) or make(*x))
    values, b = operands()
    gradient = nr.grad(lambda values: linalg.splu(square(values)).solve(b).sum())
    gradient(values)
    gc.collect()
    assert [each() for each in made] == [None]
    graph = record(gradient, values)
    assert graph(values).tolist() != graph(2 * values).tolist()
    assert len(made) == 3


@pytest.mark.parametrize("kind", KINDS)
def test_an_iterative_solve(kind):
    def solve(values, b):
        return linalg.bicgstab(square(values, "coo"), b, **TIGHT).x

    assert_derivatives(lambda *arrays: [solve(*arrays)], operands(kind), step=1e-5)
    assert_recordable(solve, operands(kind))


def jacobi_of(a):
    return sparse.diags_array(1 / a.diagonal())


def closure(values, make=square):
    """It has no `rmatvec`."""
    return linalg.LinearOperator((ORDER, ORDER), lambda x: make(values) @ x + values[0].real * x)


def bare(a):
    return lambda x: x / a.diagonal()


ITERATIVE = {
    **{
        name: lambda v, b, name=name: getattr(linalg, name)(square(v), b, **TIGHT)
        for name in ("gmres", "lgmres", "cgs", "qmr", "jacobi", "sor")
    },
    "cg": lambda v, b: linalg.cg(hermitian(v), b, **TIGHT),
    "minres": lambda v, b: linalg.minres(hermitian(v), b, shift=2.0, **TIGHT),
    "dense": lambda v, b: linalg.gmres(square(v).toarray(), b, **TIGHT),
    "guess": lambda v, b: linalg.gmres(square(v), b, b / 9, M=jacobi_of(square(v)), **TIGHT),
    "bare M": lambda v, b: linalg.gmres(square(v), b, "Mb", M=bare(square(v)), **TIGHT),
    "factors as M": lambda v, b: linalg.gmres(square(v), b, M=linalg.splu(square(v / 2)), **TIGHT),
    "two sides": lambda v, b: linalg.qmr(square(v), b, M1=jacobi_of(square(v)), M=square(v), **TIGHT),
    "closure": lambda v, b: linalg.gmres(closure(v), b, **TIGHT),
    "closure alone": lambda v, b: linalg.cg(closure(v, hermitian), nr.ones(ORDER), **TIGHT),
    "closure, probed": lambda v, b: linalg.jacobi(closure(v), nr.ones(ORDER), **TIGHT),
    "algebra": lambda v, b: linalg.gmres(b[0] * linalg.aslinearoperator(square(v)).H, b, **TIGHT),
}
EXACT = {"atol": 1e-15, "btol": 1e-15, "iter_lim": 100}
LEAST_SQUARES = {
    "tall": lambda v, b: linalg.lsqr(square(v)[:, :4], b, **EXACT),
    "wide": lambda v, b: linalg.lsqr(square(v)[:4], b[:4], x0=b, **EXACT),
    "deficient": lambda v, b: linalg.lsqr(square(v)[:, [0, 1, 1, 2]], b, **EXACT),
    "damped": lambda v, b: linalg.lsqr(square(v)[:4], b[:4], 2.0, x0=b, **EXACT),
    "traced damping": lambda v, b: linalg.lsqr(
        linalg.aslinearoperator(square(v)) ** 2, b, 3 * v[1].real, **EXACT
    ),
}


@full
@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("name", [*ITERATIVE, *LEAST_SQUARES])
def test_iterative_solves(name, kind):
    def solve(values, b):
        return (ITERATIVE | LEAST_SQUARES)[name](values, b).x

    assert_derivatives(lambda *arrays: [solve(*arrays)], operands(kind), step=1e-5)
    assert_recordable(solve, operands(kind))


def test_a_traced_solve_tells_its_story_and_calls_back_as_a_plain_one():
    (values, b), calls = operands(), []

    def total(values):
        result = linalg.bicgstab(square(values), b, callback=calls.append)
        return result.x.sum(), [result.info, result.reason, result.iterations, len(calls)]

    story, count = nr.grad(total, has_aux=True)(values)[1], len(calls)
    calls.clear()
    assert story == total(values)[1]
    assert count == len(calls) > 0


def test_an_absolute_tolerance_does_not_swallow_a_small_gradient():
    values, b = operands()

    def gradient(scale, **tolerances):
        return nr.grad(lambda b: scale * linalg.bicgstab(square(values), b, **tolerances).x.sum())(b) / scale

    assert_close(gradient(1e-20, rtol=0, atol=1e-10), gradient(1, **TIGHT), 1e-8)


def test_no_failure_to_converge_is_silent():
    values, x = operands()
    a = square(values)

    def total(b, x0=None):
        return linalg.bicgstab(a, b, x0, maxiter=1, rtol=1e-12).x.sum()

    with pytest.raises(nr.linalg.LinAlgError, match="the solve for its derivative did not converge"):
        nr.grad(total)(a @ x, x)
    with pytest.raises(nr.linalg.LinAlgError, match="ended with 'maxiter', so its result does not"):
        nr.grad(total)(x)
    with pytest.raises(nr.linalg.LinAlgError, match="the recorded solve did not converge"):
        record(total, x)(x)


@full
def test_a_constant_operator_needs_its_adjoint_unless_it_is_hermitian():
    values, b = operands()
    a = hermitian(values)
    foreign = linalg.LinearOperator(a.shape, lambda x: a.to_scipy() @ x.to_numpy(), dtype=float)
    found = nr.grad(lambda b: linalg.cg(foreign, b, M=linalg.ichol(a), **TIGHT).x.sum())(b)
    assert_close(found, linalg.spsolve(a, nr.ones(ORDER)))
    with pytest.raises(NotImplementedError, match="pass rmatvec"):
        nr.grad(lambda b: linalg.gmres(foreign, b).x.sum())(b)


@full
def test_solves_and_their_gradients_compile():
    def total(a, b):
        return (linalg.spsolve(a, a.T @ b) * linalg.gmres(a, b, **TIGHT).x).sum()

    values, b = operands()
    gradient = nr.grad(total)
    compiled = nr.compile(gradient)
    for a in (square(values), square(2 * values), square(values).T.tocsr()):
        assert_close(compiled(a, b), gradient(a, b), 1e-10)


def metric(b):
    return sparse.diags_array(b.real + 1)


SPECTRA = {
    "eigsh": lambda v, b: linalg.eigsh(hermitian(v), 2)[0],
    "shifted": lambda v, b: linalg.eigsh(hermitian(v), 2, metric(b), 1.0, return_eigenvectors=False),
    "buckling": lambda v, b: linalg.eigsh(hermitian(v), 2, metric(b), 1.0, mode="buckling")[0],
    "metric alone": lambda v, b: linalg.eigsh(hermitian(nr.ones(ENTRIES)), 2, metric(b))[0],
    "closure": lambda v, b: linalg.eigsh(closure(v, hermitian), 2, which="SA")[0],
    "svds": lambda v, b: linalg.svds(square(v)[:4], 2)[1],
    "svds, dense": lambda v, b: linalg.svds(square(v).toarray()[:, :4], 2, return_singular_vectors=False),
    "norm": lambda v, b: linalg.norm(square(v), 2),
}


@full
@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("name", SPECTRA)
def test_eigenvalues_and_singular_values(name, kind):
    assert_derivatives(lambda *arrays: [SPECTRA[name](*arrays)], operands(kind), step=1e-5, order=1)
    assert_recordable(SPECTRA[name], operands(kind))


REFUSED = {
    "eigenvectors": lambda a: linalg.eigsh(a, 2)[1],
    "second order": lambda a: nr.grad(lambda a: linalg.eigsh(a, 2)[0].sum())(a).data,
    "singular vectors": lambda a: linalg.svds(a, 2)[0],
    "eigs": lambda a: linalg.eigs(a, 2)[0].real,
    "lobpcg": lambda a: linalg.lobpcg(a, drawn(ORDER, 1))[0],
    "factor": lambda a: linalg.splu(a).U,
    "logdet": lambda a: linalg.cholesky(a).logdet(),
    "Q": lambda a: linalg.qr(nr.stop_gradient(a)).apply_q(a.diagonal()),
    "spilu": lambda a: linalg.spilu(a).solve(nr.ones(ORDER)),
    "ichol": lambda a: linalg.ichol(a).solve(nr.ones(ORDER)),
    "amg": lambda a: linalg.amg(a) @ nr.ones(ORDER),
    "cycles": lambda a: linalg.amg(nr.stop_gradient(a)).solve(a.diagonal()).x,
}


@full
@pytest.mark.parametrize("name", REFUSED)
def test_what_has_no_derivative_says_so(name):
    with pytest.raises((NotImplementedError, TypeError), match="stop_gradient"):
        nr.grad(lambda a: REFUSED[name](a).sum())(hermitian(drawn(ENTRIES)))


@full
@pytest.mark.parametrize("solve", [linalg.spsolve, linalg.spsolve_triangular, lambda *x: linalg.gmres(*x).x])
def test_a_solve_on_a_gpu(gpu, solve):
    values, b = (x.astype(nr.float32) for x in operands())
    a, gradient = square(values).astype(nr.float32), nr.grad(lambda a, b: solve(a, b).sum(), (0, 1))
    for ours, expected in zip(gradient(a.to_device(gpu), b.to_device(gpu)), gradient(a, b), strict=True):
        assert ours.device == gpu
        assert_close(ours.to_device("cpu"), expected, 1e-3)
