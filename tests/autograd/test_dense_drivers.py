"""The CPU's drivers for gradients through factorisations, against the equations that define them."""

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr import linalg
from tests.support.matrices import TINY_BLOCKS, tuned

pytestmark = pytest.mark.parametrize(
    "dtype",
    ["float64", *(pytest.param(x, marks=pytest.mark.full) for x in ("float32", "complex64", "complex128"))],
)
#: Stacks of small matrices ride in lanes, and the longest of them are unrolled.
SHAPES = [(1,), (13,), (2, 41), (150,), (19, 6), pytest.param((70, 3), marks=pytest.mark.full)]


@pytest.fixture(autouse=True, params=[{}, TINY_BLOCKS], ids=["usual blocks", "tiny blocks"])
def blocks(request):
    with tuned(**request.param):
        yield


def drawn(shape, dtype, seed=0):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imag if dtype.startswith("complex") else real).astype(dtype)


def square(shape, dtype, seed=0):
    return drawn((*shape, shape[-1]), dtype, seed)


def heavy(shape, dtype):
    """Return matrices of condition about 3, whose rows must be exchanged."""
    return (square(shape, dtype) / (6 * shape[-1] ** 0.5) + np.eye(shape[-1], dtype=dtype))[..., ::-1, :]


def adjoint(a):
    return a.mT.conj()


def pulled(function, a, g):
    value, pull = nr.vjp(function, nr.asarray(a))
    return np.asarray(value), np.asarray(pull(g)[0])


def assert_near(found, expected, epsilons=100):
    atol = epsilons * np.finfo(found.dtype).eps * abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=atol, equal_nan=False)


@pytest.mark.parametrize("shape", SHAPES)
def test_cholesky(shape, dtype):
    a, g = heavy(shape, dtype), square(shape, dtype, 1)
    factor, found = pulled(linalg.cholesky, a @ adjoint(a), g)
    assert not np.triu(found, 1).any()
    assert not found.diagonal(0, -2, -1).imag.any()
    excess = np.tril((found + adjoint(found)) @ factor - g)
    assert_near(g + excess - 1j * np.eye(shape[-1], dtype=dtype) * excess.imag, g)


@pytest.mark.parametrize(("longer", "wider"), [(0, 0), (21, 0), (0, 21), (2, 0), (0, 2)])
@pytest.mark.parametrize("shape", SHAPES[:-1])
def test_lu(shape, longer, wider, dtype):
    rows, columns, inner = shape[-1] + longer, shape[-1] + wider, shape[-1]
    a, g = (drawn((*shape[:-1], rows, columns), dtype, seed) for seed in (0, 1))
    a[..., :inner, :inner] += 6 * inner**0.5 * np.eye(inner)[::-1]
    p, lower, upper = map(np.asarray, linalg.lu(a))
    found = p.mT @ pulled(lambda a: linalg.lu_factor(a).lu, a, g)[1]
    scale = abs(g).max() + abs(found).max() * abs(upper).max()
    for excess in (
        np.tril(found @ adjoint(upper) - g[..., :inner], -1),
        np.triu(adjoint(lower) @ found - g[..., :inner, :]),
    ):
        assert abs(excess).max() <= 30 * np.finfo(dtype).eps * scale


@pytest.mark.parametrize(
    ("shape", "used"),
    [
        ((19, 7, 5), "QR"),
        ((19, 5, 5), "Q"),
        *(pytest.param(*x, marks=pytest.mark.full) for x in [((19, 7, 5), "R"), ((70, 3, 3), "QR")]),
    ],
)
def test_a_stack_of_qr_is_as_each_alone(shape, used, dtype):
    def factors(a):
        return nr.concatenate([getattr(linalg.qr(a), name) for name in used], -2)

    a = drawn(shape, dtype) + 6 * np.eye(*shape[1:], dtype=dtype)
    a[0, :, 0] = a[1, :, -1] = 0
    g = drawn(factors(a).shape, dtype, 1)
    found, expected = (
        pulled(factors, a, g)[1],
        np.stack([pulled(factors, *x)[1] for x in zip(a, g, strict=True)]),
    )
    assert np.isnan(found[0]).all()
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected))
    assert_near(np.nan_to_num(found), np.nan_to_num(expected))


@pytest.mark.parametrize("shape", SHAPES)
def test_determinants(shape, dtype):
    a, g = heavy(shape, dtype), drawn(shape[:-1], dtype, 1)
    back = adjoint(np.linalg.inv(a.astype(complex)))
    size, found = pulled(lambda a: linalg.slogdet(a).logabsdet, a, g.real)
    assert_near(found, g.real[..., None, None] * back)
    assert_near(size + 1, np.linalg.slogdet(a.astype(complex))[1] + 1, 1000)
    value, found = pulled(linalg.det, a, g)
    assert_near(value, np.linalg.det(a.astype(complex)))
    assert_near(found, (g * value.conj())[..., None, None] * back)


@pytest.mark.parametrize("stack", [(), (19,)])
def test_cofactors_of_singular_matrices(stack, dtype):
    def cofactors(a):
        return np.cross(a[..., [1, 2, 0], :], a[..., [2, 0, 1], :])

    singular = [np.zeros((3, 3)), np.ones((3, 3)), np.eye(3, k=1), np.diag([2, 0, 3]), np.diag([2, 3, 0])]
    for each in (*singular, np.arange(9).reshape(3, 3), [[0, 1, 2], [0, 3, 4], [0, 5, 7]]):
        a, ones = heavy((*stack, 3), dtype), np.ones(stack, dtype)
        a[(0,) * len(stack)] = each
        assert_near(pulled(linalg.det, a, ones)[1], cofactors(a).conj())
    found = pulled(lambda a: linalg.slogdet(a).logabsdet, a, ones.real)[1].reshape(-1, 9)
    assert np.isnan(found[0]).all()
    assert np.isfinite(found[1:]).all()


@pytest.mark.parametrize("stack", [(), (19,)])
def test_cofactors_in_range_of_a_determinant_that_is_not(stack, dtype):
    for size in (np.finfo(dtype).max ** 0.4, np.finfo(dtype).tiny ** 0.4):
        a = heavy((*stack, 3), dtype)
        expected = np.linalg.det(a).conj()[..., None, None] * adjoint(np.linalg.inv(a))
        assert_near(pulled(linalg.det, a * size, np.ones(stack, dtype))[1] / size**2, expected)


@pytest.mark.parametrize("columns", [1, 45])
@pytest.mark.parametrize("shape", SHAPES[:4])
def test_triangular_solves(shape, columns, dtype):
    a, (b, g) = heavy(shape, dtype)[..., ::-1, :], drawn((2, *shape, columns), dtype, 1)
    for lower, unit in np.ndindex(2, 2):
        x, pull = nr.vjp(lambda a, b, at=(lower, unit): linalg.solve_triangular(a, b, 0, *at), a, b)
        found, g_b = map(np.asarray, pull(g))
        whole = -g_b @ adjoint(np.asarray(x))
        assert_near(found, np.tril(whole, -unit) if lower else np.triu(whole, unit))


@pytest.mark.parametrize("size", [0, 0.003, 0.03, 0.3, 6])
@pytest.mark.parametrize("shape", [(1,), (2, 9), (37,), (19, 5)])
def test_expm(shape, size, dtype):
    a, g = square(shape, dtype) * (size / shape[-1] ** 0.5), square(shape, dtype, 1)
    found = pulled(linalg.expm, a, g)[1]
    for at in np.ndindex(shape[:-1]):
        assert_near(found[at], scipy.linalg.expm_frechet(adjoint(a[at]).astype(complex), g[at])[1])


@pytest.mark.parametrize("count", [1, 5])
def test_expm_beyond_the_drivers_range(count, dtype):
    rate, g = np.finfo(dtype).max ** 0.25, np.ones((count, 2, 2), dtype)
    a = g * np.diag([-rate, -1]).astype(dtype)
    expected = np.exp(-1) / np.array([[np.inf, rate], [rate, 1]])
    np.testing.assert_allclose(pulled(linalg.expm, a, g)[1][0], expected, 100 * np.finfo(dtype).eps)
    for spoilt in range(2):
        operands = [np.zeros_like(g), g.copy()]
        operands[spoilt][0, 0, 0] = np.inf
        found = pulled(linalg.expm, *operands)[1]
        assert np.isnan(found[0]).all()
        np.testing.assert_allclose(found[1:], g[1:], 4 * np.finfo(dtype).eps)
