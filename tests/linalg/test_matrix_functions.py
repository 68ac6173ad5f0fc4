"""`sqrtm`, `logm`, `signm` and `fractional_matrix_power`."""

import warnings

import mpmath
import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr.linalg import LinAlgError, SingularMatrixError, fractional_matrix_power, logm, signm, sqrtm
from tests.support.matrices import DTYPES, adjoint, gaussian, wide
from tests.support.matrix_functions import assert_as_accurate, by_eigenvalues, error, jordan, rotated


def _power(t):
    return lambda linalg, a, **options: linalg.fractional_matrix_power(
        a, t, **options
    ), lambda z: z ** mpmath.mpf(t)


#: The call, and the same function of one number.
FUNCTIONS = {
    "sqrtm": (lambda linalg, a, **options: linalg.sqrtm(a, **options), mpmath.sqrt),
    "logm": (lambda linalg, a, **options: linalg.logm(a, **options), mpmath.log),
    "power 0.3": _power(0.3),
    "power -2.6": _power(-2.6),
    "signm": (lambda linalg, a, **options: linalg.signm(a, **options), lambda z: mpmath.sign(mpmath.re(z))),
}
WITH_CUTS = [name for name in FUNCTIONS if name != "signm"]


def ours(name, a, **options):
    return np.asarray(FUNCTIONS[name][0](nr.linalg, a, **options))


def scipys(name, a):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return FUNCTIONS[name][0](scipy.linalg, a)


def expected(name, a):
    """SciPy's sign is often thousands of epsilons out, so Newton's iteration stands in for it."""
    if name != "signm":
        return scipys(name, a)
    for _ in range(30):
        a = (a + np.linalg.inv(a)) / 2
    return a


def hard_matrices(name):
    rng = np.random.default_rng(0)
    upper, turn = np.triu(rng.standard_normal((5, 5)), 1), np.array([[-1, 1e-4], [-1e-4, -1]])
    signs = np.array([1, -1, 1, -1, 1]) if name == "signm" else 1
    triangles = {
        "far from normal": 30 * upper + np.diag(signs * np.arange(1.0, 6)),
        "graded": 1e-3 * upper + np.diag(signs * np.geomspace(1e-4, 1e4, 5)),
        "clustered": upper + np.diag(signs * (2 + 1e-7 * np.arange(5))),
        "Jordan": np.diag(signs * np.ones(5)) + jordan(5, 0),
        "near the cut": np.kron(np.eye(2), turn) * [1, 1, 2, 2] + np.eye(4, k=2),
        "complex": 5 * upper + np.diag(np.exp(1j * np.arange(-2.9, 3, 1.3))),
    }
    return {
        **triangles,
        **{f"dense, {label}": rotated(t) for label, t in triangles.items()},
        "huge corner": np.diag(signs * np.linspace(0.3, 0.33, 5)) + 3e4 * (upper != 0),
        "Hilbert": scipy.linalg.hilbert(6) - (name == "signm") * 1e-4 * np.eye(6),
        "Pascal": scipy.linalg.pascal(9) - (name == "signm") * 0.1 * np.eye(9),
        "Ward": [[131, -19, -18], [390, -56, -54], [387, -57, -52]] - (name == "signm") * 5.0 * np.eye(3),
        "near the identity": np.diag(signs * np.ones(5)) + 1e-9 * rotated(upper + np.diag(range(5))),
        "Frank": np.triu(6.0 - np.maximum.outer(range(6), range(6)), -1)
        - (name == "signm") * 0.1 * np.eye(6),
    }


@pytest.mark.parametrize("name", FUNCTIONS)
def test_is_as_accurate_as_scipy(name):
    own, theirs = {}, {}
    for label, a in hard_matrices(name).items():
        exact = by_eigenvalues(FUNCTIONS[name][1], a)
        own[label], theirs[label] = error(ours(name, a), exact), error(scipys(name, a), exact)
    assert_as_accurate(own, theirs, scatter=2)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_rounding_of_a_small_schur_form_is_made_up_for(name, dtype):
    """Both are so ill-conditioned that a backward error of one epsilon would cost about a hundred."""
    shift = (name == "signm") * 5 * np.eye(3)
    phases = np.array([1, 1j, -1]) if "complex" in dtype else np.ones(3)
    ward = np.array([[131, -19, -18], [390, -56, -54], [387, -57, -52]])
    for a in (ward + np.eye(3) - shift, [[901, 30, -600], [30, 2, -19], [-600, -19, 402]] - shift / 4):
        a = (a * phases / phases[:, None]).astype(dtype)
        exact = by_eigenvalues(FUNCTIONS[name][1], a)
        assert error(ours(name, a), exact) < 12
        assert (a != adjoint(a)).any() or (ours(name, a) == adjoint(ours(name, a))).all()


def well_conditioned(name, rng, shape, dtype):
    order = shape[-1]
    centres = rng.choice([-3, 3], order) if name == "signm" else 3
    return (
        (gaussian(rng, shape, dtype) / order**0.5 + centres * np.eye(order)).astype(dtype)
        if order
        else np.zeros(shape, dtype)
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_agrees_with_scipy_at_every_size(name, dtype, blocks):
    rng = np.random.default_rng(1)
    for order in (1, 2, 3, 10, 32, 33):
        a = well_conditioned(name, rng, (order, order), dtype)
        for matrix in (a, a[::-1, ::-1].T, np.tril(a), a + adjoint(a)):
            result = ours(name, matrix)
            assert result.dtype == dtype
            assert error(result, expected(name, wide(matrix))) < 30 * (order + 2), order


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_large_matrices_satisfy_their_definitions(dtype):
    a = well_conditioned("", np.random.default_rng(2), (270, 270), dtype)
    root, third, sign = (
        np.asarray(x)
        for x in (
            sqrtm(a),
            fractional_matrix_power(a, 1 / 3),
            signm(a - a.T + np.diag(np.resize([9, -9], 270)).astype(dtype)),
        )
    )
    assert error(root @ root, a) < 270
    assert error(third @ third @ third, a) < 270
    assert error(nr.linalg.expm(logm(a)), a) < 270
    assert error(sign @ sign, np.eye(270)) < 15 * 270 * np.linalg.norm(sign, 2) ** 2


@pytest.mark.parametrize("name", FUNCTIONS)
def test_stacks_and_their_failures(name):
    a = well_conditioned(name, np.random.default_rng(3), (2, 3, 4, 4), "float64")
    wanted = np.array([[ours(name, matrix) for matrix in row] for row in a])
    np.testing.assert_array_equal(ours(name, a), wanted)
    for bad in (np.nan, np.inf):
        a[1, 2, 0, 1], wanted[1, 2] = bad, np.nan
        with pytest.raises(LinAlgError, match=r"matrix \[1, 2\] of the batch holds NaN or infinity"):
            ours(name, a)
        np.testing.assert_array_equal(ours(name, a, errors="nan"), wanted)
    for shape in [(0, 0), (0, 3, 3), (70, 0, 0)]:
        assert ours(name, np.zeros(shape)).shape == ours(name, np.zeros(shape, complex)).shape == shape
    for shape in [(3,), (2, 3), (20, 30)]:
        with pytest.raises(LinAlgError, match="shape"):
            ours(name, np.ones(shape))


@pytest.mark.parametrize("order", [3, 20])
@pytest.mark.parametrize("name", WITH_CUTS)
def test_a_negative_eigenvalue_needs_a_complex_matrix(name, order):
    values = np.diag([-2.0, -2.0, *range(1, order - 1)])
    basis = np.eye(order) + np.random.default_rng(4).standard_normal((order, order)) / order
    symmetric = rotated(values)
    for a, vectors in ((symmetric + symmetric.T) / 2, None), (basis @ values @ np.linalg.inv(basis), basis):
        lone = a + np.diag(np.arange(order) / 1000)
        with pytest.raises(LinAlgError, match=r"negative eigenvalue.*Pass it as complex"):
            ours(name, lone)
        mapped = np.diag([complex(FUNCTIONS[name][1](mpmath.mpf(x))) for x in values.diagonal()])
        exact = rotated(mapped) if vectors is None else vectors @ mapped @ np.linalg.inv(vectors)
        assert error(ours(name, a.astype(complex)), exact) < 100 * order
        phases = np.exp(1j * np.arange(order))
        assert error(ours(name, a * phases / phases[:, None]), exact * phases / phases[:, None]) < 100 * order


@pytest.mark.parametrize("order", [20, 33])
def test_a_larger_ill_conditioned_hermitian_matrix_is_as_accurate_as_in_scipy(order):
    a = scipy.linalg.hilbert(order) + 1e-10 * np.eye(order)
    with mpmath.workdps(40):
        values, vectors = mpmath.eigsy(mpmath.matrix(a.tolist()))
        for name in ("sqrtm", "logm"):
            exact = vectors * mpmath.diag([FUNCTIONS[name][1](x) for x in values]) * vectors.T
            exact = np.array(exact.tolist(), float)
            for result in (ours(name, a), ours(name, np.stack([np.eye(order), a]))[1]):
                assert error(result, exact) < 2 * error(scipys(name, a), exact)


@pytest.mark.parametrize("name", WITH_CUTS)
def test_a_rounded_jordan_block_on_the_cut_is_not_taken_for_a_pair(name):
    for seed in range(10):
        with pytest.raises(LinAlgError, match="Pass it as complex"):
            ours(name, rotated(jordan(2, -1), seed))


@pytest.mark.parametrize("angle", [1e-13, 1e-9, np.pi / 2, 3, np.pi - 1e-15, np.pi, -np.pi])
def test_the_logarithm_of_a_rotation_is_its_generator(angle):
    generator = np.array([[0.0, -1], [1, 0]])
    result = logm(np.cos(angle) * np.eye(2) + np.sin(angle) * generator)
    np.testing.assert_allclose(result, angle * generator, rtol=1e-15, atol=3e-16 * min(angle * 1e9, 1))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("order", "rank"), [(2, 1), (3, 1), (6, 3), (40, 1), (40, 25)])
def test_rounding_does_not_spoil_a_singular_covariance(order, rank, dtype):
    rng, epsilon = np.random.default_rng(5), np.finfo(dtype).eps
    for _ in range(8):
        x, y = gaussian(rng, (order, rank), dtype), gaussian(rng, (order, 2 * order), dtype)
        nearly = (x * rng.uniform(1, 2, rank).astype(dtype)) @ adjoint(x)
        exactly = nearly + adjoint(nearly)
        for a in (exactly, nearly, nearly @ (y @ adjoint(y)), np.ones_like(nearly)):
            root, fourth = np.asarray(sqrtm(a)), np.asarray(fractional_matrix_power(a, 0.25))
            assert error(root @ root, a) < 50 * order
            assert error(np.linalg.matrix_power(fourth, 4), a) < 100 * order
            values = np.sort(np.linalg.eigvals(wide(a)).real)[-np.linalg.matrix_rank(a) :]
            np.testing.assert_allclose(np.trace(root), np.sqrt(values).sum(), rtol=order * epsilon**0.5)
        np.testing.assert_array_equal(sqrtm(exactly), adjoint(np.asarray(sqrtm(exactly))))


@pytest.mark.parametrize("dtype", DTYPES)
def test_ill_conditioned_zeros_of_a_product_of_covariances(dtype):
    """The ranges of the two are far apart in a few of these, and rounding then moves the zeros far."""
    for order, rank in [(3, 2), (10, 5), (40, 20)]:
        x, y = gaussian(np.random.default_rng(8), (2, 4000 // order, order, rank), dtype)
        a = (x @ adjoint(x)) @ (y @ adjoint(y))
        a[-1] = np.nan
        roots = np.asarray(sqrtm(a, errors="nan"))
        assert np.isnan(roots[-1]).all()
        for root in (roots[:-1], np.array([sqrtm(matrix) for matrix in a[:-1]])):
            residuals, sizes = (np.linalg.norm(m, axis=(1, 2)) for m in (root @ root - a[:-1], root))
            assert (residuals / sizes**2).max() < 40 * np.finfo(dtype).eps
        with pytest.raises(LinAlgError, match=rf"matrix \[{len(a) - 1}\] of the batch holds NaN"):
            sqrtm(a)


def test_a_spectrum_that_runs_down_into_rounding_keeps_all_above_it():
    values = np.array([-1e-8, *np.geomspace(1e-7, 1, 99)])
    basis = np.eye(100) + np.random.default_rng(9).standard_normal((100, 100)) / 100
    root = sqrtm((basis * values @ np.linalg.inv(basis)).astype("float32"))
    np.testing.assert_allclose(np.trace(root), np.sqrt(values[1:]).sum(), rtol=1e-4)


def test_a_small_eigenvalue_that_is_not_rounding_is_kept():
    assert error(signm([[1e-20, 1], [0, -1]]), [[1, 2], [0, -1]]) < 2
    for root in (np.array([[0, 0, 0], [0, 1e-10, 1], [0, 0, 1]]), np.diag([5e-10 - 1j, 1e4])):
        assert error(sqrtm(root @ root), root) < 2
    a = rotated(np.diag(np.resize([1.0, -1], 100) * np.geomspace(1e-5, 1, 100))).astype("float32")
    for matrix in (a + 1e-7 * np.eye(100, k=1, dtype="float32"), a + a.T):
        assert abs(np.trace(signm(matrix))) < 1e-2
    values = np.diag([-2e-6, 1 + 1j])
    assert error(sqrtm(rotated(values).astype("complex64")), rotated(values**0.5)) < 500


@pytest.mark.parametrize("t", [0.5, 0.1, 2.5])
def test_zeros_that_lie_apart_get_the_principal_power(t):
    a = np.array([[0, 2, 3], [0, 4, 6], [0, 0, 0.0]])  # 4 times a projector
    assert error(fractional_matrix_power(a, t), 4.0**t * a / 4) < 8
    np.testing.assert_array_equal(fractional_matrix_power(np.zeros((3, 3)), t), np.zeros((3, 3)))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_matrices_that_have_no_such_function(dtype):
    for a in (np.diag([2, 0]), [[1, 2], [0, 0]], np.zeros((9, 9))):
        for name in ("logm", "power -2.6"):
            with pytest.raises(SingularMatrixError, match="singular to working precision"):
                ours(name, np.asarray(a, dtype))
    for a in (jordan(2, 0), scipy.linalg.block_diag(jordan(3, 0), 5)):
        with pytest.raises(LinAlgError, match="sqrtm: the matrix has a zero eigenvalue in a Jordan block"):
            sqrtm(a.astype(dtype))
    with pytest.raises(LinAlgError, match="imaginary axis"):
        signm(np.array([[0, 1], [-1, 0]], dtype))
    with pytest.raises(LinAlgError, match="overflows"):
        fractional_matrix_power(np.array([[1e200, 1], [0, 1]], dtype), 2.5)
    with pytest.raises(LinAlgError, match="overflows"):
        logm((np.eye(4) + 1e200 * np.eye(4, k=1)).astype(dtype))
    np.testing.assert_array_equal(signm(np.diag([-3, 0, 2]).astype(dtype)), np.diag([-1, 0, 1]))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_scale_does_not_matter(dtype):
    a = well_conditioned("", np.random.default_rng(6), (6, 6), dtype)
    shifted, octaves = a - 3 * np.eye(6, dtype=dtype), np.finfo(dtype).maxexp - 8
    for scale in (2.0**octaves, 2.0**-octaves):
        assert error(sqrtm(a * scale) / scale**0.5, np.asarray(sqrtm(a))) < 40
        assert error(logm(a * scale), np.asarray(logm(a)) + np.log(scale) * np.eye(6)) < 40
        assert error(ours("power 0.3", a * scale) / scale**0.3, ours("power 0.3", a)) < 40
        assert error(signm(shifted * scale), np.asarray(signm(shifted))) < 400


@pytest.mark.parametrize("name", WITH_CUTS)
def test_a_triangle_is_accurate_in_every_element(name):
    for a in ([[1e-20, 1], [0, 1]], [[2, 1e100], [0, 2 + 1e-12]], [[1, 1e30, 1], [0, 2, 1e30], [0, 0, 3]]):
        np.testing.assert_allclose(
            ours(name, a), np.triu(by_eigenvalues(FUNCTIONS[name][1], a)), rtol=1e-14, atol=1e-35
        )


def test_exponents():
    a = np.array([[-2.0, 1], [1, 3]])
    np.testing.assert_array_equal(fractional_matrix_power(a, 2.0), a @ a)
    np.testing.assert_array_equal(fractional_matrix_power([[1, 2], [3, 4]], 0), np.eye(2))
    np.testing.assert_allclose(fractional_matrix_power(a, nr.asarray(-1)), np.linalg.inv(a))
    assert fractional_matrix_power(np.eye(2, dtype="float32"), np.float64(0.1)).dtype == "float32"
    chain = np.array([[0.9, 0.1], [0.3, 0.7]])
    np.testing.assert_allclose(fractional_matrix_power(chain, 1e3 + 0.5), [[0.75, 0.25]] * 2, rtol=1e-12)
    for t in (1j, np.complex64(1), "2", [0.5], np.ones(1), None):
        with pytest.raises(TypeError, match="t must be one real number"):
            fractional_matrix_power(chain, t)
    with pytest.raises(ValueError, match="t must be finite"):
        fractional_matrix_power(chain, np.nan)


def test_disp_false_gives_a_residual_too():
    a = well_conditioned("", np.random.default_rng(7), (5, 5), "float64")
    for function, most in ((sqrtm, 1e-27), (logm, 1e-14), (signm, 1e-13)):
        x, residual = function(a, disp=False)
        np.testing.assert_array_equal(x, function(a))
        assert 0 < residual < most
