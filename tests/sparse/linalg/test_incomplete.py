import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.cpu.sparse.incomplete import launch
from numr.linalg import LinAlgError, NotPositiveDefiniteError, SingularMatrixError
from numr.sparse.linalg import IncompleteLU, LinearOperator, bicgstab, cg, gmres, ichol, qmr, spilu
from tests.support.alarms import alarms
from tests.support.sparse_systems import (
    FAMILIES,
    backward_error,
    badly_scaled,
    grid,
    in_dtype,
    scattered,
    with_random_values,
)

DTYPES = "float64", "complex64"
#: Kershaw's matrix, which is positive definite and has no IC(0).
KERSHAW = np.array([[3.0, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])


@pytest.fixture
def rng():
    return np.random.default_rng(8)


def dense(a):
    return np.asarray(a.toarray())


def product(factors):
    """The matrix that the factors stand for, in double precision."""
    lower = dense(factors.L).astype(np.result_type(factors.dtype.storage, float))
    assert not np.triu(lower, 1).any()
    if isinstance(factors, IncompleteLU):
        upper = dense(factors.U)
        assert (np.diag(lower) == 1).all()
        assert not np.tril(upper, -1).any()
        return (lower @ upper)[np.ix_(np.asarray(factors.perm_r), np.asarray(factors.perm_c))]
    places = np.argsort(np.asarray(factors.perm))
    return (lower @ lower.conj().T)[np.ix_(places, places)]


def assert_close(actual, expected, dtype, epsilons=100):
    assert abs(np.asarray(actual) - expected).max() <= epsilons * np.finfo(dtype).eps * abs(expected).max()


def hermitian(rng, dtype, order=150):
    """Diagonally dominant, with rows of many lengths."""
    a = in_dtype(rng, sp.tril(scattered(rng, order, 6), -1), dtype)
    a = a + a.conj().T
    return sp.csc_array(a + sp.diags_array(abs(a).sum(axis=0) + 0.5), dtype=dtype)


def dominant(rng, dtype, order=150):
    a = in_dtype(rng, scattered(rng, order), dtype)
    return sp.csc_array(a + sp.diags_array(abs(a).sum(axis=0) + 0.5), dtype=dtype)


def arrow(order):
    """Its dense row and column come first."""
    edge = sp.coo_array((np.ones(order - 1), (np.arange(1, order), np.zeros(order - 1, int))), (order, order))
    return sp.csc_array(edge + edge.T + sp.diags_array(np.r_[order, np.full(order - 1, 2.0)]))


def iterations(solver, a, factors):
    b = a @ np.cos(np.arange(a.shape[0]))
    result = solver(nr.sparse.csr_array(a), b, rtol=1e-8, M=factors)
    assert np.linalg.norm(b - a @ np.asarray(result[0])) <= 1.01e-8 * np.linalg.norm(b)
    return result.iterations


EACH_KIND = {
    "ILUT": lambda rng, dtype: spilu(dominant(rng, dtype)[rng.permutation(150)], 1e-3),
    "ILU(0)": lambda rng, dtype: spilu(dominant(rng, dtype), drop_rule="pattern"),
    "IC(0)": lambda rng, dtype: ichol(hermitian(rng, dtype)),
    "ICT": lambda rng, dtype: ichol(hermitian(rng, dtype), 1e-5, ordering="amd"),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_lu_that_drops_nothing_is_exact(rng, family, monkeypatch):
    monkeypatch.setattr(launch, "ROOM_FOR_ENTRY", 0)
    a = FAMILIES[family](rng)
    factors = spilu(a, 0, drop_rule="basic", diag_pivot_thresh=1)
    assert_close(product(factors), a.toarray(), float, a.shape[0])
    assert factors.repaired_pivots == 0


@pytest.mark.parametrize("family", FAMILIES)
def test_the_default_is_a_strong_preconditioner(rng, family):
    a = FAMILIES[family](rng)
    assert iterations(gmres, a, spilu(a)) <= 12


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_every_dtype(rng, dtype):
    a, definite = in_dtype(rng, grid(7, drift=3.0)[rng.permutation(49)], dtype), hermitian(rng, dtype, 49)
    for matrix, factors in (a, spilu(a, 0, np.inf, diag_pivot_thresh=1)), (definite, ichol(definite, 0, 49)):
        assert factors.dtype == factors.L.dtype == dtype
        assert_close(product(factors), matrix.toarray(), dtype)


@pytest.mark.parametrize("permc_spec", ["NATURAL", "COLAMD", "MMD_AT_PLUS_A"])
def test_orders(permc_spec):
    a = grid(9, drift=0.2)
    factors = spilu(a, 0, np.inf, permc_spec=permc_spec)
    assert_close(product(factors), a.toarray(), float)
    assert (factors.perm_c.tolist() == list(range(81))) == (permc_spec == "NATURAL")


def test_a_threshold_of_zero_keeps_any_nonzero_diagonal():
    a = [[1e-6, 1.0], [1.0, 1e-6]]
    assert spilu(a, permc_spec="NATURAL").perm_r.tolist() == [1, 0]
    assert spilu(a, permc_spec="NATURAL", diag_pivot_thresh=0).perm_r.tolist() == [0, 1]
    assert spilu([[0.0, 1], [1, 0]], permc_spec="NATURAL", diag_pivot_thresh=0).perm_r.tolist() == [1, 0]


def test_a_weak_diagonal_is_kept_if_the_pattern_is_symmetric():
    a = grid(40, drift=100.0)
    assert iterations(gmres, a, spilu(a)) <= 4


def test_the_matching_finds_a_hidden_diagonal_by_long_paths(rng):
    """Each column's greatest entry is in the next one's row, until the last of a long chain has no other."""
    order = 1500
    chain = sp.diags_array([np.ones(order), np.full(order - 1, 9.0)], offsets=[0, -1])
    a = sp.block_diag([chain] * 3, format="csr")
    shuffle = rng.permutation(3 * order)
    factors = spilu(a[shuffle], permc_spec="NATURAL")
    assert np.array_equal(factors.perm_r, shuffle)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("permc_spec", [None, "MMD_AT_PLUS_A"])
def test_ilu0_has_the_matrixs_pattern_and_agrees_on_it(rng, dtype, permc_spec):
    for a in dominant(rng, dtype), in_dtype(rng, arrow(200) + sp.eye_array(200, k=-1) / 4, dtype):
        factors, pattern = spilu(a, drop_rule="pattern", permc_spec=permc_spec), a.toarray() != 0
        assert factors.nnz == a.nnz + a.shape[0] == factors.L.nnz + factors.U.nnz
        assert_close(product(factors)[pattern], a.toarray()[pattern], dtype)


def test_ilu0_fills_a_missing_diagonal():
    assert dense(spilu([[2.0, 1], [4, 0]], drop_rule="pattern").U).tolist() == [[2, 1], [0, -2]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_ic0_has_the_matrixs_pattern_and_agrees_on_it(rng, dtype, format):
    a = hermitian(rng, dtype).asformat(format)
    pattern, upper = a.toarray() != 0, sp.triu(a, format=format)
    for factors in ichol(a), ichol(a, ordering=rng.permutation(150)), ichol(upper, lower=False):
        assert (factors.shift, factors.nnz, factors.L.nnz) == (0, upper.nnz, upper.nnz)
        assert_close(product(factors)[pattern], a.toarray()[pattern], dtype)


def test_a_dense_first_row_costs_no_more_than_its_entries():
    """A quadratic elimination would take many minutes. The order also passes the queue's last level."""
    a = arrow(600_000)
    b = np.ones(a.shape[0])
    assert np.isfinite(np.asarray(ichol(a).solve(b))).all()
    assert backward_error(a, spilu(a, 0).solve(b), b) < a.shape[0]


@pytest.mark.parametrize("dtype", DTYPES)
def test_thresholded_cholesky_follows_its_rule(rng, dtype):
    a, tolerance = hermitian(rng, dtype), 0.01
    expected = a.toarray().astype(complex)
    least = tolerance * np.sqrt(np.diag(expected).real)
    for j in range(len(expected)):
        column = expected[:, j] - expected[:, :j] @ expected[j, :j].conj()
        column /= np.sqrt(column[j].real)
        expected[:, j] = column * (np.arange(150) >= j) * (abs(column.real) + abs(column.imag) > least)
    assert_close(dense(ichol(a, tolerance, np.inf).L), expected, dtype)


@pytest.mark.parametrize("fill", [1, 1.7, 4])
def test_the_fill_is_bounded_and_well_spent(fill):
    a = grid(9, 3)
    lu, cholesky = spilu(a, 0, fill), ichol(a, 0, fill)
    assert 0.9 * fill * a.nnz <= lu.nnz - 729 <= fill * a.nnz
    assert 0.9 * fill * sp.tril(a).nnz <= cholesky.nnz <= fill * sp.tril(a).nnz
    assert iterations(gmres, a, lu) <= 25 / fill**0.5
    assert iterations(cg, a, cholesky) <= 20 / fill**0.5


def test_a_smaller_tolerance_keeps_more_and_converges_sooner():
    a = grid(30)
    for solver, factorise in (gmres, spilu), (cg, ichol):
        coarse, fine = factorise(a, 0.05), factorise(a, 1e-3)
        assert coarse.nnz < fine.nnz
        assert iterations(solver, a, None) > iterations(solver, a, coarse) > 2 * iterations(solver, a, fine)


def test_scaling_changes_nothing_that_is_dropped(rng):
    a, scales = grid(12), sp.diags_array(2.0 ** rng.integers(-200, 200, 144))
    assert np.array_equal(dense(ichol(scales @ a @ scales, 0.01).L), scales @ dense(ichol(a, 0.01).L))
    for scale in 2.0**-900, 2.0**900:
        assert_close(product(spilu(scale * a)) / scale, a.toarray(), float, 1e13)
    rough = badly_scaled(rng, grid(15, drift=0.5), 3)
    assert iterations(bicgstab, rough, spilu(rough)) <= 5


@pytest.mark.parametrize("drop_tol", [None, 0.6])
def test_the_shift_grows_until_the_factor_exists(drop_tol):
    a = KERSHAW if drop_tol is None else np.array([[1, 0.7, 0.5], [0.7, 1, 0.9], [0.5, 0.9, 1]])
    assert np.linalg.eigvalsh(a)[0] > 0
    factors = ichol(a, drop_tol)
    assert 0 < factors.shift < 0.6
    assert_close(np.diag(product(factors)), (1 + factors.shift) * np.diag(a), float)
    assert np.array_equal(product(ichol(a, drop_tol, shift=factors.shift)), product(factors))
    assert ichol(a, drop_tol, shift=2).shift == 2
    assert iterations(cg, a, factors) <= 4


def test_a_singular_laplacian_gets_a_usable_preconditioner():
    a = grid(50, 1).tolil()
    a[0, 0] = a[-1, -1] = 1
    lu, cholesky = spilu(a), ichol(a)
    assert (lu.repaired_pivots, cholesky.shift) == (1, 1e-3)
    assert iterations(gmres, a, lu) <= 3
    assert iterations(cg, a, cholesky) <= 12


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", EACH_KIND)
@pytest.mark.parametrize("window_bits", [0, 5, 14])
def test_solving_inverts_the_factors(rng, kind, dtype, window_bits, monkeypatch):
    monkeypatch.setattr(launch, "WINDOW_BITS", window_bits)
    factors = EACH_KIND[kind](rng, dtype)
    inverse = np.linalg.inv(product(factors))
    for shape in (150,), (150, 1), (150, 11):
        b = (rng.normal(size=(2, *shape)).T @ [1, 1j if dtype == "complex64" else 0]).T.astype(dtype)
        assert factors.solve(b).shape == shape
        assert np.array_equal(factors @ b, factors.solve(b))
        assert_close(factors.solve(b[::-1]), inverse @ b[::-1], dtype)
        assert_close(factors.H @ b, inverse.conj().T @ b, dtype)
        if isinstance(factors, IncompleteLU):
            assert_close(factors.solve(b, "T"), inverse.T @ b, dtype)
            assert_close(factors.solve(b, trans="H"), inverse.conj().T @ b, dtype)


@pytest.mark.parametrize(("dtype", "wider"), [("float32", "float64"), ("float64", "complex128")])
def test_vectors_may_be_wider_than_the_factors(rng, dtype, wider):
    factors = spilu(dominant(rng, dtype))
    b = in_dtype(rng, rng.normal(size=(150, 3)), wider).toarray()
    for given in b, b[:, 0]:
        assert factors.solve(given).dtype == wider
        assert_close(factors.solve(given), np.linalg.solve(product(factors), given), dtype)
    x, y = factors @ b[:, 0], factors @ b[:, 1]
    assert_close(factors @ (b[:, 0] + b[:, 1]), np.asarray(x + y), wider)


def test_it_serves_scipys_idiom_and_solvers_that_need_the_adjoint():
    a = grid(20, drift=0.4)
    factors = spilu(a, options={"ILU_DropTol": 1e-2, "ILU_MILU": "SILU"}, drop_rule="basic, area")
    assert factors.nnz == spilu(a, 1e-2).nnz
    assert iterations(gmres, a, LinearOperator(a.shape, factors.solve)) == iterations(gmres, a, factors)
    assert iterations(qmr, a, None) > 3 * qmr(a, np.ones(400), rtol=1e-8, M1=factors).iterations
    assert scipy.sparse.linalg.gmres(a, np.ones(400), M=factors, restart=10, maxiter=2)[1] == 0


@pytest.mark.parametrize(
    "factorise", [spilu, lambda a: spilu(a, drop_rule="pattern"), ichol, lambda a: ichol(a, 0)]
)
def test_tiny_and_empty_shapes(factorise):
    empty = pickle.loads(pickle.dumps(factorise(sp.csc_array((0, 0)))))
    assert (empty.nnz, empty.L.shape, empty.solve(np.ones(0)).shape) == (0, (0, 0), (0,))
    assert factorise([[4]]).solve([2]).tolist() == [0.5]
    assert factorise([[4]]).solve(np.ones((1, 0))).shape == (1, 0)


def test_the_factors_share_no_memory_with_the_matrix_or_their_exports():
    a = nr.sparse.csc_array(grid(5))
    lu, cholesky, b = spilu(a), ichol(a, ordering="amd"), np.arange(25.0)
    before = (lu @ b).tolist(), (cholesky @ b).tolist()
    for array in a.data, a.indices, lu.perm_r, lu.perm_c, lu.U.data, cholesky.perm, cholesky.L.data:
        array[...] = 0
    assert ((lu @ b).tolist(), (cholesky @ b).tolist()) == before


@pytest.mark.parametrize("name", ["spilu", "ichol"])
def test_on_another_device_only_the_factorisation_is_handed_over(rng, name):
    a = (dominant if name == "spilu" else hermitian)(rng, "float32")
    factorise, moved = getattr(nr.sparse.linalg, name), nr.sparse.csr_array(a).to_device("pretend")
    b, expected = rng.normal(size=(150, 2)).astype("float32"), factorise(a)
    with nr.tally() as counts:
        factors, there = factorise(moved), nr.asarray(b, device="pretend")
        results = factors @ there, factors.H @ there[:, 0]
        assert gmres(moved, there[:, 0], M=factors).converged
    assert dict(counts.handovers) == {("pretend", name): 1}
    assert factors.L.device == results[0].device == "pretend"
    assert_close(results[0].to_device("cpu"), np.asarray(expected @ b), "float32")
    assert_close(results[1].to_device("cpu"), np.asarray(expected.H @ b[:, 0]), "float32")


@pytest.mark.parametrize("kind", EACH_KIND)
def test_a_pickle_solves_with_the_same_bits(rng, kind):
    factors, b = EACH_KIND[kind](rng, "float64"), rng.normal(size=150)
    loaded = pickle.loads(pickle.dumps(factors))
    assert repr(loaded) == repr(factors)
    assert np.array_equal(loaded @ b, factors @ b)
    assert np.array_equal(product(loaded), product(factors))


def test_pickles_of_format_1_still_load():
    lu, cholesky = pickle.loads((Path(__file__).parent / "incomplete_format_1.pickle").read_bytes())
    assert (lu.repaired_pivots, cholesky.shift) == (0, 0.5)
    assert_close(lu @ (KERSHAW[::-1] @ [1, 2, 3, 4]), np.array([1, 2, 3, 4]), float, 1000)
    assert_close(product(cholesky), KERSHAW + 1.5 * np.eye(4), float)


@pytest.mark.parametrize("field", ["lower_indptr", "lower_indices", "upper_indices", "rows", "columns"])
def test_a_damaged_pickle_is_refused(field):
    *head, fields = spilu(grid(4)).__getstate__()
    good = fields[field]
    for damaged in good[:-1], np.full_like(good, -1), np.full_like(good, 7):
        with pytest.raises(ValueError, match="damaged"):
            object.__new__(IncompleteLU).__setstate__((*head, fields | {field: damaged}))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: spilu(np.ones((2, 3))), LinAlgError, "spilu: the matrix must be square"),
        (lambda: spilu([[1, np.nan], [0, 1]]), LinAlgError, r"must be finite, but \[0, 1\] is nan"),
        (lambda: spilu([[1, 1], [0, 0]]), SingularMatrixError, "column 1 has no row left"),
        (lambda: spilu(sp.csc_array((3, 3))), RuntimeError, "exactly singular"),
        (lambda: spilu(0 * grid(3)), RuntimeError, "exactly singular"),
        (lambda: spilu([[1, 1], [1, 1]], drop_rule="pattern"), SingularMatrixError, "zero pivot in column 1"),
        (
            lambda: spilu([[1e-300, 1e9], [1e9, 1]], drop_rule="pattern"),
            LinAlgError,
            "overflowed in column 0",
        ),
        (lambda: spilu([[1e-320]]), LinAlgError, "overflowed in column 0"),
        (lambda: spilu([[1]], np.nan), ValueError, "drop_tol must be from 0 to 1"),
        (lambda: spilu([[1]], "0.1"), TypeError, "drop_tol must be a real number"),
        (lambda: spilu([[1]], fill_factor=0.5), ValueError, "fill_factor must be at least 1"),
        (lambda: spilu([[1]], drop_rule="none"), ValueError, "drop_rule must be some of"),
        (lambda: spilu([[1]], 0.1, drop_rule="pattern"), ValueError, "takes no other rule, drop_tol"),
        (lambda: spilu([[1]], options={"Fast": 1}), TypeError, "no option 'Fast'"),
        (lambda: spilu([[1]]).solve([1, 2]), ValueError, r"needs b of shape \(1,\)"),
        (lambda: spilu([[1]]).solve([1], "X"), ValueError, "trans must be"),
        (lambda: IncompleteLU(), TypeError, r"with numr.sparse.linalg.spilu\(\)"),
        (lambda: ichol(np.ones((2, 3))), LinAlgError, "ichol: the matrix must be square"),
        (lambda: ichol([[2, 1], [0, 2]]), LinAlgError, "ichol: the matrix is not symmetric"),
        (lambda: ichol([[2, np.inf], [np.inf, 2]]), LinAlgError, "NaN or infinity"),
        (lambda: ichol([[2, 1], [1, 0]], 0.1), NotPositiveDefiniteError, "diagonal entry of column 1"),
        (lambda: ichol([[1, 99], [99, 1]]), NotPositiveDefiniteError, "fails even with a shift"),
        (lambda: ichol(nr.sparse.linalg.aslinearoperator([[1]])), TypeError, "ichol: needs the entries"),
        (lambda: spilu(ichol([[1]])), TypeError, "spilu: needs the entries"),
        (lambda: ichol([[1]], shift=-1), ValueError, "shift must be"),
        (lambda: ichol([[1]], fill_factor=2), ValueError, "needs a drop_tol"),
        (lambda: ichol([[1]], ordering="best"), ValueError, "ichol: ordering must be"),
    ],
)
def test_errors(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("factorise", [spilu, ichol])
def test_ctrl_c_stops_a_long_elimination(rng, factorise):
    a = with_random_values(rng, sp.csc_array(scattered(rng, 5000, 10)))
    a, looks = nr.sparse.csc_array(a + a.T + 100 * sp.eye_array(5000)), []

    def handler(_, frame):
        looks.append(frame)
        if frame.f_code.co_name == "launch" and looks.count(frame) == 3:  # only a kernel looks so often
            raise KeyboardInterrupt

    factorise(grid(3), 0)
    with alarms(handler, 0.01), pytest.raises(KeyboardInterrupt):
        factorise(a, 0, np.inf)
