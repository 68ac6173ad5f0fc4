import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.sparse.linalg import MultilevelSolver, amg, cg, gmres
from tests.support import elliptic
from tests.support.elliptic import grid_edges, laplacian, stencil

METHODS = ["aggregation", "classical"]
each_method = pytest.mark.parametrize("method", METHODS)


def rng():
    return np.random.default_rng(0)


def consistent(a):
    """Return a right-hand side in the range of `a`, which is rough where `a` is not singular."""
    noise = rng().normal(size=a.shape[0]).astype(a.dtype)
    return a @ noise if abs(a @ np.ones(len(noise))).max() < 1e-9 * abs(a).max() else noise


def iterations(a, hierarchy, solver=cg, rtol=1e-8, b=None):
    b = consistent(a) if b is None else b
    result = solver(a, b, M=hierarchy, rtol=rtol, maxiter=100)
    assert result.converged, result.reason
    assert np.linalg.norm(b - a @ np.asarray(result.x)) <= 1.1 * rtol * np.linalg.norm(b)
    return result.iterations


def dense(a):
    return np.asarray(a.toarray())


def matrix_of(operator, dtype=None):
    return np.asarray(operator @ np.eye(operator.shape[0], dtype=dtype or operator.dtype))


def twisted(a):
    """Return a complex Hermitian matrix that is similar to `a`, and what becomes of the constant."""
    turns = np.exp(2j * np.pi * rng().random(a.shape[0]))
    return sp.csr_array(sp.diags_array(turns) @ a @ sp.diags_array(turns.conj())), turns


@each_method
@pytest.mark.parametrize("side", [30, 100, 316])
def test_poisson_takes_few_iterations_at_any_size(side, method):
    a = stencil(side, 1, 1)
    hierarchy = amg(a, method=method)
    assert iterations(a, hierarchy) <= 10
    assert iterations(a, hierarchy, b=np.ones(side * side)) <= 12
    assert hierarchy.operator_complexity() < (1.4 if method == "aggregation" else 2.3)
    assert hierarchy.levels[-1].A.shape[0] <= 50


def _shuffled():
    order = rng().permutation(3600)
    return stencil(60, 1, 1)[order][:, order]


def _with_hub():
    spokes = [np.full(3600, 3600), np.arange(3600)]
    weights = np.r_[np.ones(grid_edges(60).shape[1]), np.full(3600, 1e-3)]
    return laplacian(3601, np.hstack([grid_edges(60), spokes]), weights)


def _preferential():
    new = np.repeat(np.arange(8000), 3)
    return laplacian(8000, [new, (new * rng().random(len(new)) ** 3).astype(int)])


SYMMETRIC = {
    "line": lambda: stencil(3000, 1),
    "cube": lambda: stencil(18, 1, 1, 1),
    "shuffled": _shuffled,
    "anisotropic": lambda: stencil(60, 1e-3, 1),
    "anisotropic cube": lambda: stencil(16, 1, 1e-3, 1),
    "anisotropic elements": lambda: elliptic.bilinear(60, 1e-3),
    "chequered": lambda: elliptic.chequered(160, 20, 1e5),
    "random coefficients": lambda: elliptic.diffusion(np.exp(3 * rng().normal(size=(60, 60)))),
    "identity rows": lambda: elliptic.with_boundary(60, "symmetric"),
    "penalty": lambda: elliptic.with_boundary(60, "penalty"),
    "shifted": lambda: stencil(60, 1, 1) + 2 * sp.eye_array(3600),
    "huge": lambda: 1e140 * stencil(40, 1, 1),
    "minute": lambda: 1e-140 * stencil(40, 1, 1),
    "singular": lambda: laplacian(3600, grid_edges(60), 0.1),
    "equal components": lambda: sp.block_diag([laplacian(25, grid_edges(5), 0.3)] * 400),
    "ragged components": lambda: elliptic.nearby_points(5000, 5, rng()),
    "star": lambda: laplacian(5000, [np.zeros(5000, int), np.arange(5000)]),
    "hub": _with_hub,
    "expander": lambda: laplacian(8000, rng().integers(8000, size=(2, 40_000))),
    "preferential": _preferential,
}


@each_method
@pytest.mark.parametrize("name", SYMMETRIC)
def test_hard_matrices_converge_in_linear_memory(name, method):
    a = sp.csr_array(SYMMETRIC[name]())
    hierarchy = amg(a, method=method)
    assert iterations(a, hierarchy) <= 16
    assert hierarchy.operator_complexity() < (2.5 if method == "aggregation" else 4)


@each_method
def test_negating_the_matrix_negates_the_cycle(method):
    a, b = stencil(30, 1, 1), rng().normal(size=900)
    np.testing.assert_array_equal(amg(-a, method=method) @ b, -(amg(a, method=method) @ b))
    assert amg(-a, method=method).solve(b, rtol=1e-10).converged


def test_unknowns_may_have_units_of_their_own():
    units = sp.diags_array(10 ** rng().uniform(-2, 2, 3600))
    a = sp.csr_array(units @ stencil(60, 1, 1) @ units)
    assert iterations(a, amg(a)) <= 12


@each_method
@pytest.mark.parametrize("drift", [0.02, 0.3, 0.9, None])
def test_nonsymmetric_matrices(drift, method):
    a = elliptic.with_boundary(80, "rows") if drift is None else stencil(100, 1, 1, drift=drift)
    assert iterations(a, amg(a, method=method), gmres) <= 16


def test_elasticity_needs_its_rigid_motions():
    a, motions = elliptic.truss(50)
    by_nodes = amg(a, motions, blocksize=2)
    assert by_nodes.operator_complexity() < 1.6
    assert iterations(a, by_nodes) <= 13
    assert iterations(a, amg(a, motions)) <= 16
    assert iterations(a, by_nodes) < iterations(a, amg(a, blocksize=2)) < iterations(a, amg(a))


def test_a_block_matrix_gives_its_blocksize():
    a, motions = elliptic.truss(12)
    assert repr(amg(a.tobsr((2, 2)), motions).levels[1].P) == repr(amg(a, motions, blocksize=2).levels[1].P)
    assert (
        amg(a.tobsr((2, 2))).levels[1].A.shape
        == amg(a, blocksize=2).levels[1].A.shape
        != amg(a).levels[1].A.shape
    )


def test_dependent_candidates_add_no_unknowns():
    a, motions = elliptic.truss(20)
    repeated = amg(
        a, np.hstack([motions, 1e200 * motions[:, :1], motions @ [[1.0], [2.0], [3.0]]]), blocksize=2
    )
    assert repeated.levels[1].A.shape == amg(a, motions, blocksize=2).levels[1].A.shape
    assert iterations(a, repeated) <= 13


def test_a_null_vector_is_interpolated_exactly():
    a = elliptic.nearby_points(300, 30, rng())
    p = dense(amg(a).levels[0].P)
    np.testing.assert_allclose(p @ np.linalg.lstsq(p, np.ones(300))[0], 1, rtol=1e-12)


@each_method
@pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])
def test_other_dtypes(dtype, method):
    a = (stencil(40, 1, 1) * (1 if dtype == "float32" else 1 + 2j)).astype(dtype)
    hierarchy = amg(a, method=method)
    assert hierarchy.dtype == hierarchy.levels[1].A.dtype == (hierarchy @ consistent(a)).dtype == dtype
    result = hierarchy.solve(consistent(a), rtol=1e-10 if dtype == "complex128" else 1e-4)
    assert result.converged
    assert result.iterations <= 20


def test_single_precision_finds_a_null_space():
    a = elliptic.nearby_points(3000, 7, rng()).astype("float32")
    assert iterations(a, amg(a), rtol=1e-5, b=a @ rng().normal(size=3000).astype("float32")) <= 10


def test_a_complex_candidate():
    a, turns = twisted(stencil(40, 1, 1))
    assert iterations(a, amg(a, turns)) <= 10


def test_integers_and_wider_vectors():
    hierarchy, b = amg(stencil(20, 1, 1).astype(int)), rng().normal(size=(2, 400))
    assert hierarchy.dtype == "float64"
    np.testing.assert_allclose(hierarchy @ (b[0] + 1j * b[1]), hierarchy @ b[0] + 1j * (hierarchy @ b[1]))
    single = amg(stencil(20, 1, 1).astype("float32"))
    assert iterations(stencil(20, 1, 1), single, rtol=1e-12) <= 13


def textbook(levels, repeats):
    """Return the matrix of a cycle with symmetric Gauss-Seidel, from dense formulas."""
    a = dense(levels[0].A)
    if len(levels) == 1:
        return np.linalg.inv(a)
    p, r, one = dense(levels[0].P), dense(levels[0].R), np.eye(len(a))
    below, coarse = textbook(levels[1:], repeats), dense(levels[1].A)
    np.testing.assert_allclose(coarse, r @ a @ p, atol=1e-13)
    below = 2 * below - below @ coarse @ below if repeats == 2 else below
    smoothed = one - np.linalg.solve(np.triu(a), np.diag(a)[:, None] * np.linalg.solve(np.tril(a), a))
    return (one - smoothed @ (one - p @ below @ r @ a) @ smoothed) @ np.linalg.inv(a)


@pytest.mark.parametrize("cycle", ["V", "W"])
@pytest.mark.parametrize("kind", [*METHODS, "complex"])
def test_the_cycle_is_the_textbooks_and_is_hermitian_positive_definite(kind, cycle):
    a, turns = twisted(stencil(13, 1, 1)) if kind == "complex" else (stencil(13, 1, 1), None)
    hierarchy = amg(a, turns, method=kind if turns is None else "aggregation", cycle=cycle, max_coarse=3)
    assert len(hierarchy.levels) >= 3
    found = matrix_of(hierarchy)
    np.testing.assert_allclose(found, textbook(hierarchy.levels, 1 + (cycle == "W")), atol=1e-12)
    np.testing.assert_allclose(found, found.conj().T, atol=1e-14)
    assert np.linalg.eigvalsh(found)[0] > 0


@pytest.mark.parametrize("cycle", ["V", "W"])
def test_the_adjoint(cycle):
    hierarchy = amg(stencil(12, 1, 1 + 0.3j, drift=1.2), cycle=cycle, max_coarse=8)
    np.testing.assert_allclose(matrix_of(hierarchy.H), matrix_of(hierarchy).conj().T, atol=1e-13)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: stencil(20, 1, 1), {}),
        (lambda: stencil(20, 1, 1, drift=1.5), {"cycle": "W", "max_coarse": 5}),
        (lambda: stencil(20, 1, 1 + 0.3j), {"method": "classical"}),
        (lambda: stencil(30, 1, 1), {"max_levels": 1}),
        (lambda: sp.block_diag([stencil(20, 1, 1), sp.csr_array((2, 2))]), {}),
    ],
)
def test_another_device_cycles_alike_with_no_handover(make, options):
    a = make()
    a = nr.sparse.csr_array(a.astype("complex64" if a.dtype.kind == "c" else "float32"))
    b = nr.asarray(rng().normal(size=a.shape[0]), dtype=a.dtype)
    here, there, sent = amg(a, **options), amg(a.to_device("pretend"), **options), b.to_device("pretend")
    for operator, twin in (here, there), (here.H, there.H):
        twin @ sent
        with nr.tally() as counts:
            found = twin @ sent
        assert not counts.handovers
        assert not counts.transfers
        assert counts.kernels["pretend", "sparse_triangular_solve"]
        expected = np.asarray(operator @ b)
        np.testing.assert_allclose(found.to_device("cpu"), expected, atol=1e-5 * abs(expected).max())
    assert there.levels[-1].A.device == there.solve(sent, maxiter=2).x.device == "pretend"
    with pytest.raises(ValueError, match="hierarchy is on pretend, but the vector is on cpu"):
        there @ b


def test_solve_alone():
    a, b, seen = stencil(50, 1, 1), rng().normal(size=2500), []
    hierarchy = amg(a)
    x, info = result = hierarchy.solve(b, rtol=1e-10, callback=seen.append)
    assert (info, result.reason, len(seen)) == (0, "converged", result.iterations)
    assert np.linalg.norm(b - a @ np.asarray(x)) <= 1e-10 * np.linalg.norm(b)
    assert hierarchy.aspreconditioner("W").solve(b, rtol=1e-10).iterations < result.iterations <= 22
    assert hierarchy.solve(b, x, rtol=1e-9).iterations == 0
    assert hierarchy.solve(b, maxiter=2).reason == "maxiter"
    assert hierarchy.aspreconditioner() is hierarchy


@each_method
def test_an_indefinite_matrix_fails_openly(method):
    a = stencil(40, 1, 1) - 2.7 * sp.eye_array(1600)
    result = amg(a, method=method).solve(np.ones(1600))
    assert not result.converged
    assert np.isfinite(result.x).all()


@pytest.mark.parametrize(
    "a",
    [
        np.empty((0, 0)),
        [[4.0]],
        [[2.0, -1.0], [-1.0, 2.0]],
        [[1.0, 1.0, 1.0], [1.0, 1.0, 2.0], [1.0, 2.0, 1.0]],
        [[1e-9, 2.0], [3.0, 1e-9]],
        np.diag(np.arange(1.0, 400.0)),
    ],
)
def test_tiny_and_diagonal_matrices_are_solved_exactly(a):
    hierarchy = amg(a)
    assert len(hierarchy.levels) == 1
    np.testing.assert_allclose(matrix_of(hierarchy) @ a, np.eye(len(a)), atol=1e-13)


@each_method
def test_a_level_that_will_not_coarsen_is_not_made_dense(method):
    for a in sp.eye_array(200_000), abs(stencil(300, 1, 1)) + sp.eye_array(90_000):
        hierarchy = amg(a, method=method)
        assert repr(hierarchy).endswith("only smoothed") or hierarchy.levels[-1].A.shape[0] <= 300
        assert iterations(sp.csr_array(a), hierarchy) <= 12


def test_the_limits_on_levels():
    a = stencil(60, 1, 1)
    *_, above, last = amg(a, max_coarse=100).levels
    assert above.A.shape[0] > 100 >= last.A.shape[0]
    assert len(amg(a, max_coarse=100).levels) < len(amg(a, max_coarse=0).levels)
    two = amg(a, max_levels=2)
    assert (
        [level.P is None for level in two.levels]
        == [level.R is None for level in two.levels]
        == [False, True]
    )
    assert two.grid_complexity() == 1 + two.levels[1].A.shape[0] / 3600
    assert two.operator_complexity() == 1 + two.levels[1].A.nnz / a.nnz
    assert iterations(a, amg(a)) < iterations(a, two)


def test_theta_decides_which_links_count():
    a = stencil(60, 1e-3, 1)
    assert iterations(a, amg(a, theta=0)) > 3 * iterations(a, amg(a, theta=0.5))


@pytest.mark.parametrize("side", [5, 20])
def test_editing_what_went_in_or_came_out_changes_nothing(side):
    given = stencil(side, 1, 1)
    a, b = nr.sparse.csr_array(given, copy=True), rng().normal(size=side**2)
    hierarchy = amg(a)
    before = hierarchy @ b
    for matrix in a, *(getattr(hierarchy.levels[0], name) for name in "APR"):
        if matrix is not None:
            matrix.indices[:], matrix.data[:] = 10**9, np.nan
    np.testing.assert_array_equal(hierarchy @ b, before)
    np.testing.assert_array_equal(dense(hierarchy.levels[0].A), given.toarray())
    assert hierarchy.solve(b).converged


def test_the_finest_level_is_the_given_matrix_exactly():
    a = stencil(20, 0.3, 0.7, drift=3.1)
    a.data *= rng().uniform(0.9, 1.1, a.nnz)
    a.data.flags.writeable = False
    np.testing.assert_array_equal(dense(amg(a).levels[0].A), a.toarray())


def test_any_format_and_duplicates():
    a, b = stencil(20, 1, 1, drift=0.1), rng().normal(size=400)
    entries = a.tocoo()
    halves = sp.coo_array((np.tile(entries.data / 2, 2), np.tile(entries.coords, 2).astype("int64")))
    for given in a.tocsc(), halves, a.toarray(), nr.sparse.linalg.aslinearoperator(a):
        np.testing.assert_array_equal(amg(given) @ b, amg(a) @ b)


def test_threads_may_share_a_hierarchy():
    hierarchy, sides = amg(stencil(100, 1, 1), cycle="W"), rng().normal(size=(16, 10_000))
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(hierarchy.matvec, sides)), [hierarchy @ b for b in sides])


def test_pickles():
    a, motions = elliptic.truss(12)
    hierarchy, b = amg(a, motions, blocksize=2, max_coarse=5).aspreconditioner("W"), np.ones(a.shape[0])
    for twin in pickle.loads(pickle.dumps(hierarchy)), copy.deepcopy(hierarchy):
        np.testing.assert_array_equal(twin @ b, hierarchy @ b)
    assert b"multigrid" not in pickle.dumps(hierarchy)
    options = {"method": "aggregation", "cycle": "W", "theta": None, "blocksize": 2}
    first_format = object.__new__(MultilevelSolver)
    first_format.__setstate__((1, a, motions, {**options, "max_levels": 25, "max_coarse": 5}))
    np.testing.assert_array_equal(first_format @ b, hierarchy @ b)
    with pytest.raises(ValueError, match="format 2, by a later numr"):
        object.__new__(MultilevelSolver).__setstate__((2, None))


@pytest.mark.parametrize(
    ("a", "message"),
    [
        (np.ones((2, 3)), r"must be square, but the shape is \(2, 3\)"),
        (np.ones(3), "must be square"),
        ([[1.0, 2.0], [2.0, 0.0]], r"\[1, 1\] is zero"),
        ([[1.0, 2.0], [0.0, 0.0]], r"\[1, 1\] is zero"),
        ([[1.0, 0.0], [np.nan, 1.0]], r"must be finite, but \[1, 0\] is nan"),
        ([[1.0, 0.0], [0.0, np.inf]], r"must be finite, but \[1, 1\] is inf"),
        ([[1e-300, 1e300], [0.0, 1.0]], "row 0 overflows"),
    ],
)
def test_bad_matrices(a, message):
    with pytest.raises(nr.linalg.LinAlgError, match=message):
        amg(a)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be"),
        ({"cycle": "F"}, "cycle must be"),
        ({"theta": 1}, "theta must be"),
        ({"theta": np.nan}, "theta must be"),
        ({"blocksize": 3}, "not a multiple of the blocksize"),
        ({"blocksize": 0}, "blocksize must be at least 1"),
        ({"max_levels": 0}, "max_levels must be at least 1"),
        ({"max_coarse": -1}, "max_coarse must be at least 0"),
        ({"B": np.ones((1, 4))}, r"needs B of shape \(4,\) or \(4, k\)"),
        ({"B": np.ones((4, 0))}, "needs B of shape"),
        ({"B": np.zeros(4)}, "column 0 of B is all zeros"),
        ({"B": [[1, np.nan]] * 4}, "column 1 of B is not finite"),
        ({"B": np.ones(4), "method": "classical"}, "are for method='aggregation'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        amg(np.eye(4), **options)


def test_bad_kinds():
    with pytest.raises(TypeError, match="needs the entries of a matrix"):
        amg(amg(np.eye(2)))
    with pytest.raises(TypeError, match="max_levels must be an integer"):
        amg(np.eye(2), max_levels=2.5)
    with pytest.raises(TypeError, match="make a MultilevelSolver with"):
        MultilevelSolver([])
