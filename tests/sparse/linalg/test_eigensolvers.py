import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.linalg import LinAlgError, NotPositiveDefiniteError, SingularMatrixError
from numr.sparse.linalg import ArpackNoConvergence, LinearOperator, NoConvergenceError, eigs, eigsh, splu
from tests.support.iterative import DTYPES, dominant, eps_of, matrix_free, vector, with_spectrum
from tests.support.sparse_systems import grid

RANKS = {
    "LM": lambda w: -abs(w),
    "SM": abs,
    "LA": lambda w: -w.real,
    "SA": lambda w: w.real,
    "LI": lambda w: -w.imag,
    "SI": lambda w: w.imag,
}
RANKS |= {"LR": RANKS["LA"], "SR": RANKS["SA"]}


def dense(a):
    return a.toarray() if sp.issparse(a) else a


def check(a, pairs, expected, m=None, roundings=300, is_hermitian=True):
    w, v = (x.to_numpy() for x in pairs)
    a, m = dense(a), np.eye(len(v)) if m is None else dense(m)
    tolerance = roundings * eps_of(v.dtype)
    size = np.linalg.norm(a, 2) + abs(w).max() * np.linalg.norm(m, 2)
    assert (
        np.linalg.norm(a @ v - m @ v * w, axis=0).max() <= tolerance * size * np.linalg.norm(v, axis=0).max()
    )
    if is_hermitian:
        assert_allclose(w, np.sort(expected), rtol=0, atol=tolerance * size)
        assert_allclose(v.conj().T @ m @ v, np.eye(len(w)), atol=tolerance)
    else:
        rows, columns = scipy.optimize.linear_sum_assignment(abs(w[:, None] - expected))
        assert_allclose(w[rows], expected[columns], rtol=0, atol=30 * tolerance * size)
        assert len(w) == len(expected)
        assert np.linalg.cond(v) < 1e3


def best(values, which, k, transformed=None):
    return values[np.argsort(RANKS[which](values if transformed is None else transformed), kind="stable")[:k]]


def ring(order):
    shift = sp.csr_array(np.roll(np.eye(order), 1, axis=0))
    return sp.csr_array(2 * sp.eye_array(order) - shift - shift.T)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
@pytest.mark.parametrize("form", [nr.sparse.csr_array, dense, matrix_free])
def test_each_part_of_the_spectrum(dtype, which, form):
    a = sp.csr_array(dominant(9, dtype) - 4.3 * sp.eye_array(81, dtype=dtype))
    values = np.linalg.eigvalsh(a.toarray())
    expected = np.r_[values[:2], values[-3:]] if which == "BE" else best(values, which, 5)
    w, v = eigsh(form(a), 5, which=which)
    assert (w.dtype, v.dtype) == (values.dtype, dtype)
    check(a, (w, v), expected)


REPEATED = {
    "ring": ring(150),
    "cube": grid(7, 3),
    "five copies": sp.block_diag([grid(40, 1)] * 5, format="csr"),
    "identity": sp.eye_array(100, format="csr"),
    "zero": sp.csr_array((100, 100)),
    "three values": with_spectrum(np.repeat([-2.0, 1, 2.5], [4, 90, 3])),
    "nearly equal": with_spectrum(
        np.r_[np.linspace(-1, 1, 92), 2 + 1e-10 * np.array([0, 0, 0, 1, 1, 2, 2, 2])]
    ),
    "low rank": with_spectrum(np.r_[np.zeros(95), 3, 3, 3, -3.5, -3.5]),
}


@pytest.mark.parametrize("name", REPEATED)
@pytest.mark.parametrize("which", ["LA", "SA", "LM"])
@pytest.mark.parametrize("k", [1, 2, 7, 12])
def test_every_copy_of_a_repeated_eigenvalue_is_found(name, which, k):
    a = REPEATED[name]
    expected = best(np.linalg.eigvalsh(dense(a)), which, k)
    for v0 in None, np.ones(a.shape[0]):
        check(a, eigsh(a, k, which=which, v0=v0), expected, roundings=1000)


@pytest.mark.parametrize("name", ["ring", "cube", "five copies"])
@pytest.mark.parametrize("tol", [1e-4, 1e-8])
def test_a_loose_tolerance_still_finds_the_copies(name, tol):
    a = REPEATED[name]
    assert_allclose(eigsh(a, 7, tol=tol)[0], np.linalg.eigvalsh(dense(a))[-7:], rtol=tol)


@pytest.mark.parametrize("solve", [eigsh, eigs])
@pytest.mark.parametrize("order", [1, 2, 3, 5, 29, 30, 31, 32])
def test_small_orders_up_to_all_the_eigenvalues(solve, order):
    values = np.arange(1.0, order + 1)
    a = with_spectrum(values)
    for k in {1, max(order - 1, 1), order}:
        check(a, solve(a, k), values[-k:], is_hermitian=solve is eigsh)
    check(a, solve(a, 1, ncv=min(2, order), maxiter=5000), values[-1:], None, 3000, solve is eigsh)


def mass(order, dtype="float64"):
    return sp.diags_array([0.2, 1.0, 0.2], offsets=[-1, 0, 1], shape=(order, order), format="csr").astype(
        dtype
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", [nr.sparse.csc_array, dense, matrix_free])
@pytest.mark.parametrize("has_m", [False, True])
@pytest.mark.parametrize(("sigma", "which"), [(None, "LA"), (0, "LM"), (2.1, "LM"), (2.1, "LA"), (2.1, "SA")])
def test_generalised_and_shifted_problems(dtype, form, has_m, sigma, which):
    a, m = dominant(7, dtype), mass(49, dtype) if has_m else None
    values = scipy.linalg.eigh(dense(a), None if m is None else dense(m))[0]
    expected = best(values, which, 4, None if sigma is None else 1 / (values - sigma))
    check(a, eigsh(form(a), 4, None if m is None else form(m), sigma, which), expected, m, 1000)


def test_buckling_and_cayley_modes():
    a, m = dominant(7), mass(49)
    values = scipy.linalg.eigh(dense(a), dense(m))[0]
    check(a, eigsh(a, 4, m, 2.1, mode="cayley"), best(values, "LM", 4, (values + 2.1) / (values - 2.1)), m)
    indefinite = sp.diags_array(np.linspace(-1, 2, 49) + 0.01)
    values = 1 / scipy.linalg.eigh(dense(indefinite), dense(a))[0]
    w, v = eigsh(a, 4, indefinite, 1.5, mode="buckling")
    assert_allclose(w, np.sort(best(values, "LM", 4, values / (values - 1.5))))
    assert_allclose(a @ np.asarray(v), indefinite @ np.asarray(v * w), atol=1e-12)


def test_given_inverses_are_used():
    a, m = dominant(7), mass(49)
    values = scipy.linalg.eigh(dense(a), dense(m))[0]
    check(a, eigsh(matrix_free(a), 3, matrix_free(m), Minv=splu(m)), values[-3:], m)
    check(a, eigsh(a, 3, m, -1, OPinv=LinearOperator(a.shape, splu(a + m).solve)), values[:3], m)
    with pytest.raises(NoConvergenceError, match="too inaccurate"):
        eigsh(a, 3, m, -1, OPinv=splu(a + 1.01 * m))


def laplacian(a):
    return sp.csr_array(a - sp.diags_array(a.sum(axis=1)))


@pytest.mark.parametrize("solve", [eigsh, eigs])
@pytest.mark.parametrize("sigma", [0, 1e-15, -1e-13, 1e-10, -1e-6])
@pytest.mark.parametrize("pieces", [1, 3])
@pytest.mark.parametrize("form", [sp.csr_array, dense])
def test_a_shift_at_an_eigenvalue_does_not_spoil_the_others(solve, sigma, pieces, form):
    weights = [sp.diags_array(1 + vector(100, seed=seed) ** 2) for seed in range(pieces)]
    for blocks in [ring(64)] * pieces, [laplacian(x @ grid(10) @ x) for x in weights]:
        a = sp.block_diag(blocks, format="csr")
        expected = np.linalg.eigvalsh(dense(a))[: 3 * pieces]
        check(a, solve(form(a), 3 * pieces, sigma=sigma), expected, None, 3000, solve is eigsh)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("offset", [0, 1e-10])
@pytest.mark.parametrize("k", [1, 2, 9])
def test_a_shift_at_a_repeated_eigenvalue_inside_the_spectrum(dtype, offset, k):
    a = grid(6, 3)
    spectrum = np.linalg.eigvalsh(a.toarray())
    sigma = spectrum[72] + offset
    expected = spectrum[np.argsort(abs(spectrum - sigma))[:k]]
    check(a, eigsh(a.astype(dtype), k, sigma=sigma), expected, roundings=1000)


@pytest.mark.parametrize("solve", [eigsh, eigs])
@pytest.mark.parametrize("place", [0, 1, 12])
def test_a_shift_at_an_eigenvalue_of_a_pencil(solve, place):
    a, m = ring(40), sp.diags_array(2 + np.cos(np.arange(40) * np.pi / 2))
    spectrum = scipy.linalg.eigvalsh(a.toarray(), m.toarray())
    sigma = spectrum[place] if place else 0
    w, v = solve(a, 5, m, sigma)
    assert_allclose(np.sort(abs(w - sigma)), np.sort(abs(spectrum - sigma))[:5], atol=1e-12)
    check(a, (w, v), w.to_numpy(), m, roundings=1000, is_hermitian=solve is eigsh)


@pytest.mark.parametrize("options", [{"sigma": 5}, {"which": "SM"}])
def test_a_shift_at_an_eigenvalue_of_a_matrix_that_is_not_normal(options):
    a = sp.diags_array([np.arange(100.0), np.ones(99)], offsets=[0, 1])
    expected = np.arange(5.0) + (3 if "sigma" in options else 0)
    check(a, eigs(a, 5, **options), expected, roundings=1000, is_hermitian=False)


def test_stepping_aside_keeps_the_values_that_are_nearest_to_the_shift():
    a = sp.diags_array([np.r_[-1.001, 0, 1, np.arange(3.0, 60)], np.ones(59)], offsets=[0, 1])
    check(a, eigs(a, 2, sigma=0), np.array([0.0, 1.0]), roundings=1000, is_hermitian=False)


def test_a_zero_matrix_with_a_shift():
    assert_allclose(eigsh(sp.csr_array((80, 80), dtype="float32"), 5, sigma=0)[0], np.zeros(5), atol=1e-9)


def test_the_least_basis_still_converges():
    a = grid(6, 3)
    check(a, eigsh(a, 5, which="LA", ncv=7), np.linalg.eigvalsh(a.toarray())[-5:])


@pytest.mark.parametrize("solve", [eigsh, eigs])
@pytest.mark.parametrize("rotates", [False, True])
def test_a_singular_mass_matrix(solve, rotates):
    a, masses = dense(dominant(9)), np.where(np.arange(81) % 4, 0, 1.0)
    m = with_spectrum(masses) if rotates else np.diag(masses)
    values = 1 / scipy.linalg.eigh(m, a)[0][::-1][:21]
    for k in 5, 21:
        check(a, solve(a, k, m, 0), values[:k], m, 3000, solve is eigsh)
    for seed in range(4):
        with pytest.raises(NoConvergenceError, match="21 of the 22"):
            solve(a, 22, m, 0, rng=seed)


@pytest.mark.parametrize("solve", [eigsh, eigs])
@pytest.mark.parametrize("scale", [2.0**600, 2.0**-600])
def test_the_scale_does_not_matter(solve, scale):
    a, m = dominant(8), mass(64)
    assert_allclose(solve(a * scale, 3)[0] / scale, solve(a, 3)[0])
    assert_allclose(solve(a * scale, 3, m * scale)[0], solve(a, 3, m)[0])
    assert_allclose(solve(a * scale, 3, m, 0)[0] / scale, solve(a, 3, m, 0)[0])


@pytest.mark.parametrize("solve", [eigsh, eigs])
def test_the_start_is_seeded(solve):
    a = ring(90)
    assert_array_equal(solve(a, 3)[1], solve(a, 3)[1])
    assert_array_equal(solve(a, 3, rng=5)[1], solve(a, 3, rng=5)[1])
    assert not np.allclose(solve(a, 3)[1], solve(a, 3, rng=np.random.default_rng(1))[1])
    assert_array_equal(solve(a, 3)[0], solve(a, 3, return_eigenvectors=False))


@pytest.mark.parametrize("solve", [eigsh, eigs])
def test_the_error_carries_the_pairs_that_converged(solve):
    a = sp.diags_array(np.r_[np.linspace(0, 1, 2000), 5, 9])
    with pytest.raises(ArpackNoConvergence, match=r"2 of the 6 pairs .* maxiter=3") as caught:
        solve(a, maxiter=3)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, LinAlgError | RuntimeError)
    assert_allclose(np.sort(error.eigenvalues), [5, 9])
    assert_allclose(a @ np.asarray(error.eigenvectors), error.eigenvectors * error.eigenvalues, atol=1e-13)
    with pytest.raises(NoConvergenceError, match="0 of the 2") as caught:
        solve(-a, 2, which="LA" if solve is eigsh else "LR", maxiter=1)
    assert caught.value.eigenvectors.shape == (2002, 0)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("which", ["LM", "SM", "LR", "SR", "LI", "SI"])
def test_a_general_matrix(dtype, which):
    a = vector(6400, dtype).reshape(80, 80)
    if which == "SI" and a.dtype.kind == "f":  # it needs its real eigenvalues to lie outside the others
        a += np.diag(np.r_[np.arange(20, 50, 5), np.zeros(74)]).astype(dtype)
    values = np.linalg.eigvals(a.astype(complex))
    w, v = eigs(a, 5, which=which)
    assert (w.dtype, v.dtype) == (np.result_type(dtype, "complex64"),) * 2
    folded = values.real + 1j * abs(values.imag) if a.dtype.kind == "f" else values
    ours = np.asarray(w.real + 1j * abs(w.imag) if a.dtype.kind == "f" else w)
    assert_allclose(RANKS[which](ours), np.sort(RANKS[which](folded))[:5], atol=3000 * eps_of(dtype))
    check(a, (w, v), values[abs(np.asarray(w)[:, None] - values).argmin(axis=1)], is_hermitian=False)


@pytest.mark.parametrize("form", [nr.sparse.csr_array, dense, matrix_free])
@pytest.mark.parametrize("sigma", [None, 0, 3.1, 3 + 0.5j])
@pytest.mark.parametrize("has_m", [False, True])
def test_general_generalised_and_shifted_problems(form, sigma, has_m):
    a, m = (
        sp.csr_array(dominant(6) + sp.triu(grid(6), 1) - sp.tril(grid(6), -1) * 1.5),
        mass(36) if has_m else None,
    )
    values = scipy.linalg.eigvals(dense(a), None if m is None else dense(m))
    w, v = eigs(form(a), 4, None if m is None else form(m), sigma)
    nearness = abs if sigma is None else lambda x: 1 / abs(x - sigma)
    assert_allclose(nearness(w), np.sort(nearness(values))[:-5:-1])
    check(a, (w, v), values[abs(np.asarray(w)[:, None] - values).argmin(axis=1)], m, 3000, False)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_every_copy_is_found_in_a_general_matrix(dtype):
    block = vector(2500, dtype).reshape(50, 50)
    values = np.linalg.eigvals(block)
    top = values[abs(values) >= np.sort(abs(values))[-2] - 1e-9]
    a = sp.block_diag([block] * 3, format="csr")
    check(a, eigs(a, 3 * len(top), v0=np.ones(150)), np.repeat(top, 3), None, 1000, False)


def test_a_markov_chain_with_several_closed_classes():
    chains = [np.random.default_rng(seed).dirichlet(np.ones(40), 40) for seed in range(4)]
    assert_allclose(eigs(sp.block_diag(chains).T, 5)[0][:4], np.ones(4))


def test_eigs_takes_any_m():
    a, m = dense(dominant(6)), np.eye(36) + 0.1 * vector(36 * 36).reshape(36, 36)
    sizes = np.sort(abs(scipy.linalg.eigvals(a, m)))
    assert_allclose(abs(eigs(a, 3, m)[0]), sizes[:-4:-1])
    assert_allclose(abs(eigs(a, 3, m, which="SM")[0]), sizes[:3])


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_another_device(dtype):
    a, m = dominant(9, dtype), mass(81, dtype)
    far_a, far_m = (nr.sparse.csr_array(x).to_device("pretend") for x in (a, m))
    with nr.tally() as counts:
        w, v = eigsh(far_a, 3)
    assert (w.device, v.device, counts.handovers.total()) == ("pretend", "pretend", 0)
    check(a, (w, v), np.linalg.eigvalsh(dense(a))[-3:])
    lowest = scipy.linalg.eigh(dense(a), dense(m))[0][:3]
    check(a, eigsh(far_a, 3, far_m, 0), lowest, m)
    check(a, eigs(far_a, 3, far_m, 0), lowest, m, is_hermitian=False)


A = dominant(6)


@pytest.mark.parametrize("solve", [eigsh, eigs])
@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"A": A[:5]}, LinAlgError, "must be square"),
        ({"A": A * np.nan}, LinAlgError, "A holds NaN"),
        ({"k": 0}, ValueError, "k must be"),
        ({"k": 37}, ValueError, "k must be from 1 to 36"),
        ({"k": 2.5}, TypeError, "k"),
        ({"ncv": 6}, ValueError, "ncv must be at least 7"),
        ({"maxiter": 0}, ValueError, "maxiter must be"),
        ({"which": "XX"}, ValueError, "which must be one of"),
        ({"sigma": np.nan}, ValueError, "sigma must be"),
        ({"v0": np.zeros(36)}, ValueError, "v0 must be"),
        ({"v0": np.ones(3)}, ValueError, "v0 must have"),
        ({"M": np.eye(3)}, ValueError, "M must have"),
        ({"M": np.diag(np.arange(36.0))}, SingularMatrixError, "only with sigma"),
        ({"M": np.zeros((36, 36))}, SingularMatrixError, "M is zero"),
        ({"A": np.diag([0.0, 1]), "k": 1, "M": np.diag([0.0, 1]), "sigma": 3}, SingularMatrixError, "share"),
        ({"Minv": A}, ValueError, "Minv is used only"),
        ({"OPinv": A}, ValueError, "OPinv is used only"),
    ],
)
def test_misuse_is_named(solve, arguments, error, words):
    with pytest.raises(error, match=words):
        solve(**{"A": A, **arguments})


def test_eigsh_refuses_what_is_not_hermitian():
    with pytest.raises(LinAlgError, match="A is not symmetric"):
        eigsh(grid(9, 2, 0.01))
    with pytest.raises(LinAlgError, match="A is not Hermitian"):
        eigsh(A * 1j)
    with pytest.raises(LinAlgError, match="M is not symmetric"):
        eigsh(A, M=np.tri(36))
    for m, sigma in (np.diag(np.linspace(-1, 2, 36)), None), (-np.eye(36), 1):
        with pytest.raises(NotPositiveDefiniteError, match="M is not positive"):
            eigsh(A, M=m, sigma=sigma)
    with pytest.raises(ValueError, match="needs a sigma"):
        eigsh(A, mode="cayley")
