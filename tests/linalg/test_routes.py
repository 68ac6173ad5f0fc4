"""A stack of small matrices takes a route of its own, and must behave as each matrix does alone."""

import pickle

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from tests.support.matrices import LIMIT, adjoint, gaussian, solve_ratio
from tests.support.solvers import SOLVERS
from tests.support.strided import scattered

each_stack = pytest.mark.parametrize(("count", "order", "dtype"), [(70, 3, "float64"), (9, 7, "complex64")])


@each_stack
def test_solving_with_scipys_factors(count, order, dtype):
    rng = np.random.default_rng(0)
    a, b = gaussian(rng, (count, order, order), dtype), gaussian(rng, (order, 3), dtype)
    factors = [scattered(rng, part) for part in scipy.linalg.lu_factor(a)]
    solved = [(m, nr.linalg.lu_solve(factors, b, trans)) for trans, m in enumerate((a, a.mT, adjoint(a)))]
    a = a @ adjoint(a) + np.eye(order, dtype=dtype)
    solved += [(a, nr.linalg.cho_solve(scipy.linalg.cho_factor(a, lower), b)) for lower in (False, True)]
    for matrices, solutions in solved:
        assert max(solve_ratio(m, x, b) for m, x in zip(matrices, solutions, strict=True)) < LIMIT


@pytest.mark.parametrize("name", ["solve", "inv", "solve_triangular", "lu_solve", "cho_solve"])
def test_the_first_bad_pivot_decides_between_nan_and_an_error(name):
    stack, b = (
        np.stack([np.diag(d) for d in ([1, 1, 1], [np.inf, 1, 1], [1, np.nan, 0], [1, 0, 1])]),
        np.ones(3),
    )
    x = np.asarray(SOLVERS[name](stack[:3], b, check_finite=False))
    np.testing.assert_array_equal(x, [b, b * np.nan, b * np.nan])
    with pytest.raises(nr.linalg.SingularMatrixError, match=r"matrix \[3\].*pivot 1"):
        SOLVERS[name](stack, b, check_finite=False)
    assert np.isnan(np.asarray(SOLVERS[name](stack, b, errors="nan"))[1:]).all()


@pytest.mark.parametrize("errors", ["raise", "nan"])
@pytest.mark.parametrize("swap", [-1, 3, 2**31 - 1])
def test_a_swap_out_of_range_is_always_refused(swap, errors):
    with pytest.raises(ValueError, match="every entry of piv"):
        nr.linalg.lu_solve(([np.eye(3)] * 2, [[0, 1, 2], [0, swap, 2]]), np.ones(3), errors=errors)


@pytest.mark.parametrize("stack", [(), (2,)])
def test_what_is_not_finite(stack):
    sign, size = nr.linalg.slogdet(np.broadcast_to(np.diag([-np.inf, 1]), (*stack, 2, 2)))
    assert ((sign == -1) & (size == np.inf)).all()
    a = np.broadcast_to([[np.nan, 0], [3, 1]], (*stack, 2, 2))
    assert (nr.linalg.lu_factor(a, check_finite=False).piv == 1).all()


@pytest.mark.parametrize("name", ["LinAlgError", "SingularMatrixError", "NotPositiveDefiniteError"])
def test_errors_are_pickled_under_their_public_names(name):
    kept = pickle.dumps(getattr(nr.linalg, name)("why"))
    assert b"numr.linalg" in kept
    assert type(pickle.loads(kept)) is getattr(nr.linalg, name)
