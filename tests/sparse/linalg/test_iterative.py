import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.sparse import linalg
from numr.sparse.linalg import LinearOperator, bicgstab, cg, gmres, jacobi, lgmres, minres, qmr, sor
from tests.support.iterative import DTYPES, dominant, eps_of, matrix_free, residual, vector, with_spectrum
from tests.support.sparse_systems import grid

HERMITIAN, KRYLOV = ["cg", "minres"], ["cg", "minres", "bicgstab", "cgs", "qmr", "gmres", "lgmres"]
ALL = [*KRYLOV, "jacobi", "sor"]
each_solver = pytest.mark.parametrize("name", ALL)


def problem(name, dtype="float64", side=9):
    a = dominant(side, dtype, name in HERMITIAN)
    return getattr(linalg, name), a, vector(side**2, dtype)


@each_solver
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", [nr.sparse.csc_array, sp.csr_array.toarray, matrix_free])
@pytest.mark.parametrize("preconditions", [False, True])
def test_every_form_and_dtype_is_solved(name, dtype, form, preconditions):
    solve, a, b = problem(name, dtype)
    rtol, m = 300 * eps_of(dtype), form(sp.csr_array(sp.diags_array(1 / a.diagonal())))
    x, info = result = solve(form(a), b, rtol=rtol, M=m if preconditions else None)
    assert (info, result.converged, result.reason, x.dtype, x.shape) == (0, True, "converged", dtype, b.shape)
    assert residual(a, x, b) <= 1.01 * rtol
    assert result.residual_norm == result.residuals[-1]
    assert result.residual_norm == pytest.approx(residual(a, x, b) * np.linalg.norm(b), abs=rtol / 5)
    assert result.residuals[0] == pytest.approx(np.linalg.norm(b))


@each_solver
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_another_device_does_the_same_and_hands_nothing_over(name, dtype):
    solve, a, b = problem(name, dtype)
    with nr.tally() as counts:
        result = solve(nr.sparse.csr_array(a).to_device("pretend"), b, rtol=1e-4)
    assert (result.x.device, result.converged, counts.handovers.total()) == ("pretend", True, 0)
    assert_allclose(result.x.to_numpy(), solve(a, b, rtol=1e-4).x, atol=1e-5)


@pytest.mark.parametrize("name", ["cg", "minres", "bicgstab", "cgs", "qmr"])
@pytest.mark.parametrize("preconditions", [False, True])
def test_the_iterates_are_scipys(name, preconditions):
    solve, a, b = problem(name)
    m, start = sp.diags_array(np.linspace(1, 3, len(b))), vector(len(b), seed=1)
    wrap = scipy.sparse.linalg.aslinearoperator
    extra = {"M1": wrap(m), "M2": wrap(m.sqrt())} if name == "qmr" else {"M": m}
    options = {"maxiter": 8, "rtol": 1e-14, **(extra if preconditions else {})}
    ours, theirs = [], []
    result = solve(a, b, start, callback=ours.append, **options)
    getattr(scipy.sparse.linalg, name)(a, b, start, callback=lambda x: theirs.append(x.copy()), **options)
    assert_allclose(ours, theirs, atol=1e-10)
    assert (result.info, result.reason, result.iterations) == (8, "maxiter", 8)
    assert_allclose(result.residuals[1:], [np.linalg.norm(b - a @ x) for x in theirs], rtol=1e-8)


@pytest.mark.parametrize("kind", ["x", "pr_norm", "legacy"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gmres_calls_back_and_counts_as_scipy_does(kind, dtype):
    _, a, b = problem("gmres", dtype)
    m = sp.diags_array(np.linspace(1, 3, len(b)))
    options = {"restart": 3, "maxiter": 5, "M": m, "callback_type": kind, "rtol": 1e-13}
    ours, theirs = [], []
    _, info = gmres(a, b, callback=ours.append, **options)
    assert scipy.sparse.linalg.gmres(a, b, callback=lambda x: theirs.append(np.copy(x)), **options)[1] == info
    assert_allclose(ours, theirs, atol=1e-10)


def test_gmres_leaves_a_zigzag_but_not_a_steady_course():
    for drift, least, most in (0.0, 0, 0.5), (1.0, 0.95, 1.05):
        a, b, theirs = grid(70, 2, drift), np.ones(4900), []
        scipy.sparse.linalg.gmres(a, b, restart=6, callback=theirs.append, callback_type="pr_norm")
        result = gmres(a, b, restart=6)
        assert result.converged
        assert least < result.iterations / len(theirs) < most


def test_gmres_without_restarts_ends_within_the_order():
    a, b = with_spectrum(np.geomspace(1, 1e-8, 150)), vector(150)
    result = gmres(a, b, rtol=1e-7, restart=1000)
    assert (result.converged, result.iterations <= 150) == (True, True)


@pytest.mark.parametrize("options", [{}, {"store_outer_Av": False}, {"prepend_outer_v": True}])
def test_lgmres_takes_scipys_steps_and_keeps_its_directions(options):
    a, b, ours, theirs = grid(20, 2, 0.05), vector(400), [], []
    x, _ = lgmres(a, b, inner_m=4, outer_k=2, maxiter=5, outer_v=ours, **options)
    expected, _ = scipy.sparse.linalg.lgmres(a, b, inner_m=4, outer_k=2, maxiter=5, outer_v=theirs, **options)
    assert_allclose(x, expected, atol=1e-9)
    assert_allclose([v for v, _ in ours], [v for v, _ in theirs], atol=1e-9)
    exact = scipy.sparse.linalg.spsolve(a, b)
    repeated = lgmres(a, b, outer_v=[(b, None), (b, a @ b), (exact, None)], prepend_outer_v=True)
    assert (repeated.converged, repeated.iterations) == (True, 2)


@pytest.mark.parametrize("omega", [0.8, 1.0, 1.3])
def test_jacobi_and_sor_take_the_textbook_steps(omega):
    _, a, b = problem("sor", side=4)
    dense, by_jacobi, by_sor = a.toarray(), np.zeros(16), np.zeros(16)
    for _ in range(3):
        by_jacobi += omega * (b - dense @ by_jacobi) / dense.diagonal()
        for row in range(16):
            by_sor[row] += omega * (b[row] - dense[row] @ by_sor) / dense[row, row]
    assert_allclose(jacobi(a, b, omega=omega, maxiter=3).x, by_jacobi)
    assert_allclose(sor(a, b, omega=omega, maxiter=3).x, by_sor)


def test_minres_takes_a_shift_and_an_indefinite_matrix():
    _, a, b = problem("minres", "complex128")
    x, info = minres(a, b, shift=3.3, rtol=1e-11, check=True)
    assert info == 0
    assert residual(a - 3.3 * sp.eye_array(81), x, b) <= 1e-11


@each_solver
def test_trivial_systems(name):
    solve, b = getattr(linalg, name), np.arange(1.0, 6)
    for right, x0, iterations in (
        (0 * b, None, 0),
        (0 * b, b, 0),
        (b, b / 2, 0),
        (b, None, 1),
        (b[:, None], b, 1),
    ):
        result = solve(2 * np.eye(5), right, x0)
        assert (result.info, result.iterations) == (0, iterations)
        assert_allclose(result.x, right.ravel() / 2)
    assert solve(np.zeros((0, 0)), np.zeros(0)).converged
    assert_allclose(solve([[4]], [2]).x, [0.5])
    assert_allclose(solve(-np.eye(5), b, "Mb", M=-np.eye(5), maxiter=0).x, -b)
    assert solve(np.eye(5), b, maxiter=0)[1:] == (1,)
    assert solve(np.eye(5), b, atol=10).iterations == 0


@each_solver
@pytest.mark.parametrize(("dtype", "exponent"), [("float64", 480), ("float32", 55)])
def test_the_scale_does_not_matter(name, dtype, exponent):
    solve, a, b = problem(name, dtype)
    plain = solve(a, b, rtol=1e-4)
    for of_a, of_b in (0, 2), (0, -2), (1, 0), (-1, 0), (1, 2), (-1, -2):
        scaled = solve(a * 2.0 ** (of_a * exponent), b * 2.0 ** (of_b * exponent), rtol=1e-4)
        assert (scaled.reason, scaled.iterations) == ("converged", plain.iterations)
        assert_allclose(scaled.x * 2.0 ** ((of_a - of_b) * exponent), plain.x, atol=1e-4)


@each_solver
def test_nothing_given_is_changed(name):
    solve, a, b = problem(name)
    given = nr.sparse.csr_array(a), nr.array(b), nr.ones(162)[::2]
    assert solve(*given).converged
    for ours, original in zip((given[0].toarray(), *given[1:]), (a.toarray(), b, 1), strict=True):
        assert_array_equal(ours, original)


@each_solver
def test_a_tolerance_below_rounding_is_stagnation(name):
    solve, a, b = problem(name)
    result = solve(a, b, rtol=1e-30, maxiter=100_000)
    assert (result.reason, result.info) == ("stagnation", result.iterations)
    assert residual(a, result.x, b) < 1e-15
    assert result.iterations < 3 * solve(a, b, rtol=1e-14).iterations + 100


@each_solver
def test_a_huge_first_guess_is_outlived(name):
    solve, a, b = problem(name)
    assert residual(a, solve(a, b, 1e25 * b, rtol=1e-10).x, b) <= 1e-10


@each_solver
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", ["A", "b", "x0", "M"])
def test_nan_ends_at_once(name, bad, place):
    solve, a, b = problem(name)
    operands = {"A": a, "b": b, "x0": b.copy(), "M": sp.eye_array(81, format="csr")}
    (operands[place] if place in ("b", "x0") else operands[place].data)[5] = bad
    result = solve(**operands)
    assert (result.reason, result.info < 0, result.iterations) == ("nan", True, 0)
    assert nr.isfinite(result.x).all()


@each_solver
def test_a_passing_nan_keeps_the_best_iterate(name):
    solve, a, b = problem(name)
    calls = iter(range(1000))
    faulty = LinearOperator(
        a.shape, lambda x: a @ x * (np.nan if next(calls) == 12 else 1), a.T.dot, dtype=float
    )
    result = solve(faulty, b, rtol=1e-13, M=sp.diags_array(1 / a.diagonal()))
    assert result.reason == "nan"
    assert residual(a, result.x, b) < 0.3
    assert result.residual_norm == pytest.approx(residual(a, result.x, b) * np.linalg.norm(b))


@each_solver
@pytest.mark.parametrize("side", [2, 12])
def test_an_inconsistent_system_is_never_called_solved(name, side):
    a = grid(side)
    a, b = sp.csr_array(a - sp.diags_array(a.sum(axis=1))), vector(side**2) + 1
    result = getattr(linalg, name)(a, b)
    assert (result.converged, result.info != 0) == (False, True)
    assert result.iterations <= 10 * side**2 + 200
    assert result.residual_norm == pytest.approx(residual(a, result.x, b) * np.linalg.norm(b), rel=1e-2)
    if name in ("minres", "gmres", "lgmres"):
        assert result.residual_norm == pytest.approx(abs(b.mean()) * side, rel=1e-4)


def test_cg_refuses_an_indefinite_matrix_but_takes_a_negative_one():
    b = vector(60)
    for a, m in (with_spectrum(np.linspace(-1, 9, 60)), None), (np.eye(60), np.diag(np.linspace(-1, 2, 60))):
        result = cg(a, b, M=m)
        assert (result.reason, result.info < 0, result.iterations < 10) == ("indefinite", True, True)
        assert result.residual_norm == pytest.approx(min(result.residuals))
    assert cg(np.diag([1.0, -1]), [1, 1]).reason == "indefinite"
    assert minres(np.eye(60), b, M=np.diag(np.linspace(-1, 2, 60))).reason == "indefinite"
    for solve in cg, minres:
        assert solve(-dominant(9), vector(81), M=-sp.eye_array(81)).converged


@pytest.mark.parametrize("name", KRYLOV)
def test_a_zero_matrix_ends_at_once(name):
    result = getattr(linalg, name)(np.zeros((3, 3)), np.ones(3))
    assert (result.reason in ("breakdown", "stagnation"), result.iterations) == (True, 0)
    assert_array_equal(result.x, 0)


@pytest.mark.parametrize("name", ["bicgstab", "cgs", "qmr"])
def test_only_a_breakdown_at_the_start_is_final(name):
    solve = getattr(linalg, name)
    assert solve([[0.0, 1], [-1, 0]], [1.0, 0])[1:] == (-10,)
    # The first residual is orthogonal to the next.
    assert solve([[2.0, 0, 1], [1, 2, 0], [0, 1, 2]], [1.0, 0, 0], rtol=1e-12).converged


def test_gmres_stagnates_on_a_cyclic_shift():
    shift, first = np.roll(np.eye(30), 1, axis=0), np.eye(30)[0]
    stalled = gmres(shift, first)
    assert (stalled.reason, stalled.iterations) == ("stagnation", 20)
    assert gmres(shift, first, restart=30).converged


@pytest.mark.parametrize("solve", [gmres, lgmres, minres, bicgstab, qmr])
def test_a_preconditioner_that_hides_the_residual_does_not_deceive(solve):
    a, b = grid(40, 1), np.cos(np.arange(40) ** 2)
    result = solve(a, b, rtol=1e-8, M=np.diag(np.where(np.arange(40) < 3, 1, 1e-12)))
    assert result.converged == (residual(a, result.x, b) <= 1e-8)


def test_divergence_is_named_and_the_best_iterate_kept():
    result = jacobi([[1.0, 3], [3, 1]], [1.0, 2])
    assert (result.reason, result.iterations < 40) == ("divergence", True)
    assert_array_equal(result.x, 0)


@pytest.mark.parametrize("solve", [cg, gmres, qmr])
def test_what_may_serve_as_a_preconditioner(solve):
    _, a, b = problem("cg")
    single = a.astype("float32")
    factors = linalg.splu(a), linalg.cholesky(a), scipy.sparse.linalg.splu(a.tocsc()), linalg.splu(single)
    assert [solve(a, b, M=m).iterations for m in factors] == [1] * 4
    assert solve(single, b.astype("float32"), M=linalg.ichol(a)).x.dtype == nr.float32
    assert solve(a, b + 1j, M=linalg.ichol(a)).converged
    if solve is not qmr:
        assert solve(a, b, M=factors[0].solve).iterations == 1


@each_solver
def test_no_vector_is_allocated_by_an_iteration(name, monkeypatch):
    solve, a, b = getattr(linalg, name), nr.sparse.csr_array(grid(120)), nr.asarray(vector(14_400))
    limit = {"gmres": 30, "lgmres": 12}.get(name, 100)
    solve(a, b, maxiter=limit, rtol=0)
    late, peaks = iter(range(10_000)), []

    def note(self, residual, goal):
        self.residuals.append(residual)
        if next(late) > 0.8 * steps:
            current, peak = tracemalloc.get_traced_memory()
            peaks.append(peak - current)
        tracemalloc.reset_peak()

    steps = solve(a, b, maxiter=limit, rtol=0).iterations
    monkeypatch.setattr(linalg.iterative.progress.History, "note", note)
    tracemalloc.start()
    try:
        solve(a, b, maxiter=limit, rtol=0)
    finally:
        tracemalloc.stop()
    assert 0 < max(peaks) < b.nbytes / 2


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres"])
def test_the_bits_do_not_depend_on_the_threads(name):
    a, b, before = grid(300), vector(90_000), nr.get_num_threads()
    try:
        results = []
        for count in 1, 3:
            nr.set_num_threads(count)
            results.append(getattr(linalg, name)(a, b, maxiter=2 if name == "gmres" else 40).x)
    finally:
        nr.set_num_threads(before)
    assert_array_equal(*results)


@pytest.mark.parametrize("name", [*ALL, "lsqr"])
def test_the_progress_bar_shows_the_residual(name, capsys):
    solve, a, b = problem(name)
    solve(a, b)
    assert capsys.readouterr() == ("", "")
    result = solve(a, b, progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert last.startswith(f"{name}: 100%" if name != "lsqr" else "lsqr: ")
    assert f"iteration {result.iterations}, residual {result.residual_norm:.2e}" in last


def test_results_of_format_1_still_open():
    solved, fitted = pickle.loads((Path(__file__).parent / "iterative_format_1.pickle").read_bytes())
    assert (solved.x.tolist(), solved.info, solved.reason, solved.residuals.tolist()) == (
        [2],
        0,
        "converged",
        [4, 0],
    )
    assert (fitted.x.tolist(), fitted.istop, fitted.converged, len(fitted)) == ([2], 1, True, 10)
    restore, (_, *fields) = solved.__reduce__()
    with pytest.raises(ValueError, match="later numr"):
        restore(2, *fields)


EYE, ONES = np.eye(3), np.ones(3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: cg(np.ones((3, 2)), ONES), nr.linalg.LinAlgError, "must be square"),
        (lambda: cg(EYE, np.ones((3, 2))), ValueError, "b must have the shape"),
        (lambda: cg(EYE, ONES, np.ones(2)), ValueError, "x0 must have the shape"),
        (lambda: cg(EYE, ONES, "b"), ValueError, "'Mb'"),
        (lambda: cg(EYE, ONES, M=np.eye(2)), ValueError, "M must have the shape"),
        (lambda: cg(EYE, ONES, rtol=-1), ValueError, "rtol must be"),
        (lambda: cg(EYE, ONES, atol=np.nan), ValueError, "atol must be"),
        (lambda: cg(EYE, ONES, atol="legacy"), TypeError, "atol must be"),
        (lambda: cg(EYE, ONES, maxiter=-1), ValueError, "maxiter must be"),
        (lambda: cg(EYE, ONES, maxiter=2.5), TypeError, "maxiter"),
        (lambda: cg(EYE, ONES, callback=[]), TypeError, "callback must be"),
        (lambda: cg(nr.eye(3), nr.ones(3, device="pretend")), ValueError, "two devices"),
        (lambda: gmres(EYE, ONES, restart=0), ValueError, "restart must be"),
        (lambda: gmres(EYE, ONES, callback_type="y"), ValueError, "callback_type must be"),
        (lambda: lgmres(EYE, ONES, outer_v=[ONES]), TypeError, "list of pairs"),
        (lambda: qmr(EYE, ONES, M=EYE, M2=EYE), TypeError, "not both"),
        (lambda: minres(np.tri(3), ONES, check=True), nr.linalg.LinAlgError, "A is not symmetric"),
        (lambda: jacobi(1 - EYE, ONES), nr.linalg.LinAlgError, "zero in row 0"),
        (lambda: jacobi(EYE, ONES, omega=0), ValueError, "omega must be"),
        (lambda: sor(EYE, ONES, omega=2), ValueError, "between 0 and 2"),
        (lambda: sor(LinearOperator((10**5,) * 2, abs), np.ones(10**5)), ValueError, "pass the matrix"),
    ],
)
def test_misuse_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_damaged_matrix_is_refused_before_and_during_the_solve():
    a = nr.sparse.csr_array(grid(5))

    def damage(_):
        a.indices[3] = 10**6

    for _ in range(2):
        with pytest.raises(ValueError, match="1000000"):
            cg(a, np.ones(25), callback=damage)
