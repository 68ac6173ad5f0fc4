"""What every solver does with a singular matrix, NaN or infinity, on the CPU and in its composed form."""

import pickle

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from tests.support.solvers import SOLVERS

ORDER = 33
each_solver = pytest.mark.parametrize("name", SOLVERS)
each_device = pytest.mark.parametrize(("device", "dtype"), [("cpu", "float64"), ("pretend", "complex64")])


def identities(*batch):
    return np.tile(np.eye(ORDER), (*batch, 1, 1))


def on_host(x):
    return np.asarray(x.to_device("cpu"))


@each_solver
@each_device
def test_the_first_singular_matrix_is_named(name, device, dtype, blocks):
    stack = identities(3, 4)
    stack[1, 2, 22, 22] = stack[1, 2, 30, 30] = stack[2, 0, 3, 3] = 0
    message = rf"{name.split()[0]}: matrix \[1, 2\] of the batch is singular \(pivot 22"
    with pytest.raises(nr.linalg.SingularMatrixError, match=message) as caught:
        SOLVERS[name](nr.asarray(stack, dtype, device=device), nr.ones(ORDER, dtype, device=device))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.batch_index, copy.pivot) == ((1, 2), 22)


@each_solver
@each_device
@pytest.mark.parametrize("pivot", [0, ORDER - 1])
def test_only_the_failed_matrices_become_nan(name, device, dtype, pivot, blocks):
    stack = identities(5)
    stack[1, pivot, pivot], stack[3, 7, 7] = 0, np.nan
    b = nr.ones(ORDER, dtype, device=device)
    x = on_host(SOLVERS[name](nr.asarray(stack, dtype, device=device), b, errors="nan"))
    assert np.isnan(x[1::2]).all()
    assert (x[::2] == 1).all()


@each_solver
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (8, 9), (ORDER - 1, ORDER - 1)])
def test_what_is_not_finite_gives_nan_or_an_error(name, bad, place):
    a, b = nr.eye(ORDER), nr.ones(ORDER)
    a[place] = bad
    assert not np.isfinite(on_host(SOLVERS[name](a, b, check_finite=False))).all()
    with pytest.raises(ValueError, match=r"NaN or infinity.*check_finite=False"):
        SOLVERS[name](a, b, check_finite=True)


@each_solver
def test_an_unknown_policy_is_refused(name):
    with pytest.raises(ValueError, match="'raise' or 'nan', not 'ignore'"):
        SOLVERS[name](nr.eye(2), nr.ones(2), errors="ignore")


@each_solver
@pytest.mark.parametrize(("a_shape", "b_shape"), [((0, 0), (0,)), ((0, 3, 3), (3, 2)), ((3, 3), (3, 0))])
def test_empty_systems_have_empty_solutions(name, a_shape, b_shape):
    a = nr.broadcast_to(nr.eye(a_shape[-1]), a_shape)
    assert SOLVERS[name](a, nr.ones(b_shape)).shape == (*a_shape[:-2], *b_shape)


@each_device
@pytest.mark.parametrize("bad", [-1.0, np.nan])
def test_cholesky_keeps_the_matrices_that_are_definite(device, dtype, bad, blocks):
    stack = 4 * identities(3)
    stack[1, 20, 20] = bad
    stack = nr.asarray(stack, dtype, device=device)
    for factor in (nr.linalg.cholesky(stack, errors="nan"), nr.linalg.cho_factor(stack, errors="nan").c):
        assert np.isnan(on_host(factor)[1]).all()
        assert (on_host(factor)[::2] == 2 * np.eye(ORDER)).all()
    b = nr.ones(ORDER, dtype, device=device)
    x = on_host(nr.linalg.solve(stack, b, assume_a="pos", errors="nan"))
    assert (np.isnan(x[1]).all(), (x[::2] == 0.25).all()) == (True, True)
    with pytest.raises(nr.linalg.NotPositiveDefiniteError, match=r"solve: matrix \[1\].*pivot 20"):
        nr.linalg.solve(stack, b, assume_a="pos")


@pytest.mark.parametrize("factor", [nr.linalg.lu, nr.linalg.lu_factor])
@pytest.mark.parametrize("shape", [(20, 20), (20, 3), (3, 20)])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_lu_finds_any_element_that_is_not_finite(factor, shape, bad, blocks):
    for place in np.ndindex(shape):
        a = np.eye(*shape)
        a[place] = bad
        with pytest.raises(ValueError, match="NaN or infinity"):
            factor(a)


def test_check_finite_reads_every_layout():
    for place in np.ndindex(2, 11, 11):
        room = np.tile(np.eye(11), (2, 1, 1)).repeat(2, -1)
        a = room[..., ::2]
        a[place] = np.inf
        for view in (a, a.copy(), a.copy().mT, a[::-1, ::-1]):
            with pytest.raises(ValueError, match="det: the input holds NaN"):
                nr.linalg.det(view, check_finite=True)
    assert nr.linalg.det(np.eye(11), check_finite=True) == 1
