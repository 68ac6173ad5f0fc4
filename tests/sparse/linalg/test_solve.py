"""`spsolve`: its choice of a method, its refinement, and SciPy's conventions."""

import numpy as np
import pytest
import scipy.sparse as sp

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.cpu.sparse.lu import strategy
from numr.sparse.linalg import solve, spsolve
from tests.support.matrices import gaussian
from tests.support.sparse_systems import FAMILIES, backward_error, badly_scaled, grid, in_dtype, weak_diagonal


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def eliminations(monkeypatch):
    """Whether each LU that `spsolve` has made was a strict one."""
    made, factor = [], solve.factor
    monkeypatch.setattr(solve, "factor", lambda *given: made.append(given[-1]) or factor(*given))
    return made


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("family", FAMILIES)
def test_hard_families(rng, family, dtype):
    a = in_dtype(rng, FAMILIES[family](rng), dtype)
    for shape in (a.shape[:1], (a.shape[0], 3)):
        b = gaussian(rng, shape, dtype)
        x = spsolve(a, b)
        assert (x.shape, x.dtype) == (shape, dtype)
        assert backward_error(a, x, b) < 3


def test_each_equation_of_a_badly_scaled_system_is_met(rng):
    a = badly_scaled(rng, weak_diagonal(rng, 20), 8)
    b = a @ rng.normal(size=400)
    x = np.asarray(spsolve(a, b))
    assert (abs(a @ x - b) < 1e-15 * (abs(a) @ abs(x) + abs(b))).all()


def test_the_method_suits_the_matrix(rng, eliminations):
    twisted = sp.triu(grid(9), 1) * 0.6j
    hermitian = twisted + twisted.T.conj() + 4 * sp.eye_array(81)
    easy = grid(9), hermitian, sp.tril(grid(9)), sp.triu(hermitian), sp.diags_array(np.arange(1.0, 82))
    hard = (
        grid(9) - 3.3 * sp.eye_array(81),
        -grid(9),
        grid(9, drift=1e-6),
        twisted + twisted.T + 4 * sp.eye_array(81),
    )
    for matrices, expected in ((easy, []), (hard, [False] * 4)):
        for a in matrices:
            b = rng.normal(size=81)
            assert backward_error(a, spsolve(a, b), b) < 3
        assert eliminations == expected
    spsolve(grid(9), b, permc_spec="COLAMD", use_umfpack=False)
    assert len(eliminations) == 5


def test_a_large_backward_error_brings_stricter_pivots(rng, eliminations, monkeypatch):
    for name, value in (("_PREFERRED_SHARE", 0.0), ("_LEAST_SHARE", 0.0), ("_MOST_GROWTH", {8: np.inf})):
        monkeypatch.setattr(strategy, name, value)
    a, b = weak_diagonal(rng, 12), rng.normal(size=144)
    a.setdiag(1e-17)
    assert backward_error(a, spsolve(a, b), b) < 3
    assert eliminations == [False, True]


@pytest.mark.parametrize(
    ("of_a", "of_b", "expected"),
    [
        ("f4", "f8", "f8"),
        ("f8", "f4", "f8"),
        ("i4", "i8", "f8"),
        ("f4", "c16", "c16"),
        ("c8", "f4", "c8"),
        ("f2", "f2", "f4"),
    ],
)
def test_the_precision_is_that_of_both_operands(rng, of_a, of_b, expected):
    for a in (grid(8, drift=1.0), grid(8), sp.tril(grid(8))):
        b = (10 * gaussian(rng, 64, of_b if of_b == "c16" else "f8")).astype(of_b)
        x = spsolve(a.toarray().astype(of_a), b)
        assert x.dtype == expected
        assert backward_error(a, x, b) < 3


def test_one_column_gives_a_vector():
    a = [[0.0, 2.0], [4.0, 1.0]]
    for b in ([[4], [6]], sp.csc_array([[4], [6]]), nr.sparse.coo_array([4, 6])):
        assert spsolve(a, b).tolist() == [1, 2]
    assert spsolve(a, np.zeros((2, 0))).shape == spsolve(a, sp.csc_array((2, 0))).shape == (2, 0)
    assert spsolve(np.zeros((0, 0)), np.zeros(0)).shape == (0,)


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_sparse_right_side_gives_a_sparse_solution(rng, format, monkeypatch):
    monkeypatch.setattr(solve, "_PIECE_ELEMENTS", 1)
    for a in (FAMILIES["blocks"](rng), sp.triu(grid(7))):
        b = sp.random_array((a.shape[0], 37), density=0.005, rng=rng)
        x, expected = spsolve(a.asformat(format), b), np.linalg.solve(a.toarray(), b.toarray())
        assert (x.format, x.indices.dtype) == (format, "int32")
        assert x.nnz == np.count_nonzero(np.asarray(x.toarray())) < expected.size / 2
        np.testing.assert_allclose(x.toarray(), expected, atol=1e-10)


def test_an_inverse_is_never_dense(monkeypatch):
    a = sp.kron(sp.eye_array(1000), [[1.0, 2.0], [4.0, 4.0]], format="csc")
    sizes, solve_piece = [], solve._Solver.solve
    monkeypatch.setattr(solve._Solver, "solve", lambda self, b: sizes.append(b.size) or solve_piece(self, b))
    assert spsolve(a, sp.eye_array(2000)).nnz == 4000
    assert max(sizes) < 2000 * 2000 / 4


def test_nan_in_one_right_side_stays_there(rng):
    a, b = FAMILIES["indefinite"](rng), rng.normal(size=(576, 3))
    b[7, 1] = np.nan
    x = np.asarray(spsolve(a, b))
    assert np.isnan(x[:, 1]).any()
    assert backward_error(a, x[:, ::2], b[:, ::2]) < 3


def test_a_solution_that_overflows_is_reported():
    with pytest.warns(RuntimeWarning, match="overflowed"):
        spsolve([[1e-200, 1e-200], [1e-200, 2e-200]], [1e200, 3e200])


def test_errors():
    for a in (grid(9), sp.tril(grid(9)), sp.eye_array(81)):
        keep = sp.diags_array(1.0 * (np.arange(81) != 40))
        with pytest.raises(nr.linalg.SingularMatrixError, match=r"spsolve: .* column 40 "):
            spsolve(keep @ a @ keep, np.ones(81))
    with pytest.raises(ValueError, match="spsolve: the matrix must be finite"):
        spsolve([[1, 0], [np.inf, 1]], [1, 1])
    for b in ([1, 2, 3], 1.0, np.ones((2, 2, 2)), sp.eye_array(3)):
        with pytest.raises(ValueError, match="spsolve: needs b of shape"):
            spsolve(np.eye(2), b)


def test_the_solution_is_on_the_operands_device():
    a = nr.sparse.csr_array(nr.asarray([[0, 2], [4, 1]], "float32", device="pretend"))
    x, inverse = spsolve(a, [4, 6]), spsolve(a, a)
    assert x.device == inverse.device == "pretend"
    assert x.to_device("cpu").tolist() == [1, 2]
    assert inverse.toarray().to_device("cpu").tolist() == [[1, 0], [0, 1]]
