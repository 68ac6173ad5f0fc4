"""`solve_sylvester` and `solve_continuous_lyapunov`."""

import numpy as np
import pytest

from numr.linalg import LinAlgError, SingularMatrixError, solve_continuous_lyapunov, solve_sylvester
from tests.support.matrices import DTYPES, adjoint, extreme_scales, gaussian, norm, wide
from tests.support.matrix_functions import jordan, rotated


def backward_error(a, b, q, x):
    epsilon, (a, b, q, x) = np.finfo(q.dtype).eps, map(wide, (a, b, q, x))
    return norm(a @ x + x @ b - q) / (norm(a) + norm(b)) / norm(x) / epsilon / max(x.shape)


@pytest.mark.parametrize("dtype", DTYPES)
def test_backward_error(dtype, blocks):
    rng = np.random.default_rng(0)
    for rows, columns in [(1, 1), (2, 2), (3, 1), (1, 5), (10, 7), (16, 17), (33, 50), (90, 2)]:
        a, b, q, square = (
            gaussian(rng, x, dtype) for x in [(rows,) * 2, (columns,) * 2, (rows, columns), (rows,) * 2]
        )
        x = solve_sylvester(a, b.T, q[::-1])
        assert x.dtype == dtype
        assert backward_error(a, b.T, q[::-1], x) < 15
        assert backward_error(a, adjoint(a), square, solve_continuous_lyapunov(a, square)) < 15


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_jordan_blocks_and_extreme_scales(dtype):
    a, b = rotated(jordan(6, 1)).astype(dtype), rotated(jordan(4, -0.5)).astype(dtype)
    q = gaussian(np.random.default_rng(1), (6, 4), dtype) / 1e5
    for scale in (1, *extreme_scales(dtype).values()):
        assert backward_error(a, b, q, solve_sylvester(a * scale, b * scale, q * scale)) < 15


def test_stacks_broadcast_and_dtypes_promote():
    rng = np.random.default_rng(2)
    a, b, q = (
        gaussian(rng, (2, 1, 4, 4), "float32"),
        gaussian(rng, (3, 3), "complex64"),
        rng.integers(9, size=(5, 4, 3)),
    )
    x = np.asarray(solve_sylvester(a, b, q))
    assert (x.shape, x.dtype) == ((2, 5, 4, 3), "complex128")
    np.testing.assert_allclose(a @ x + x @ b, np.broadcast_to(q, x.shape), atol=1e-12)
    assert solve_sylvester(np.eye(0), np.eye(2), np.ones((0, 2))).shape == (0, 2)
    assert solve_continuous_lyapunov(np.eye(2), np.ones((0, 2, 2))).shape == (0, 2, 2)


def test_bad_input():
    a, ones = gaussian(np.random.default_rng(3), (20, 20), "float64"), np.ones((20, 20))
    with pytest.raises(SingularMatrixError, match=r"equation \[1\] of the batch has no unique") as caught:
        solve_sylvester(a, np.stack([a, -a]), ones)
    assert caught.value.batch_index == (1,)
    for singular in (a - a.T, 0 * a):
        with pytest.raises(SingularMatrixError, match="lyapunov: the equation has no unique solution"):
            solve_continuous_lyapunov(singular, ones)
    for operands in [(a * np.nan, a, ones), (a, a * np.inf, ones), (a, a, ones * np.nan)]:
        with pytest.raises(LinAlgError, match=r"solve_sylvester: .* NaN or infinity"):
            solve_sylvester(*operands)
    with pytest.raises(LinAlgError, match="overflows"):
        solve_sylvester(a * 1e-200, a * 1e-200, ones * 1e200)
    with pytest.raises(ValueError, match=r"q must have matrices of shape \(20, 3\)"):
        solve_sylvester(a, np.eye(3), ones)
    with pytest.raises(LinAlgError, match="must be square"):
        solve_continuous_lyapunov(a[:3], ones)
