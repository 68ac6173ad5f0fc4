import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.sparse import csr_array
from numr.sparse.linalg import spsolve_triangular
from tests.support.untidy import FORMATS, ours, stored_as, untidy, whole_numbers

RNG = np.random.default_rng(0)


def system(format, order, dtype="float64"):
    """Return a full, untidy matrix, both of whose triangles are well conditioned."""
    a, twice = untidy("coo", (order, order), 12 * order, dtype), np.tile(np.arange(order), 2)
    data = np.concatenate([a.data / 256, np.full(2 * order, 1 + 0.5j if "complex" in dtype else 1, dtype)])
    return stored_as(format, data, np.r_[a.row, twice], np.r_[a.col, twice], a.shape)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("unit", [True, False])
def test_one_triangle_is_solved(format, lower, unit):
    for order in 1, 2, 150:
        a, wide = system(format, order), whole_numbers(RNG, (order, 150), float)
        for b in wide[:, 0], wide[:, :0], wide[:, :1], wide[::-1, :7], wide[:, ::4], np.asfortranarray(wide):
            expected = scipy.linalg.solve_triangular(a.toarray(), b, lower=lower, unit_diagonal=unit)
            assert_allclose(
                spsolve_triangular(ours(a), b, lower, unit_diagonal=unit), expected, atol=1e-13, strict=True
            )


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize(("left", "right"), [("complex64", "float32"), ("float32", "complex64")])
def test_complex_systems_on_the_pretend_device(format, left, right):
    a, b = system(format, 40, left), whole_numbers(RNG, (40, 11), right)
    x = spsolve_triangular(ours(a).to_device("pretend"), b)
    assert (x.device, x.dtype) == ("pretend", "complex64")
    assert_allclose(np.tril(a.toarray()) @ np.asarray(x.to_device("cpu")), b, atol=1e-5)


def test_integers_empty_systems_and_overwriting():
    a, b = csr_array([[2, 0], [1, 4]]), nr.asarray([1.0, 1.0])
    assert spsolve_triangular(a, b, overwrite_A=True, overwrite_b=True).tolist() == [0.5, 0.125]
    assert (b.tolist(), a.data.tolist()) == ([1, 1], [2, 1, 4])
    assert spsolve_triangular(csr_array((0, 0)), nr.ones(0)).shape == (0,)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("pivot", [0.0, np.nan, np.inf])
def test_a_bad_diagonal_is_named(format, pivot):
    a = csr_array(np.diag([1.0, 1.0, pivot, 1.0])).asformat(format)
    for b in nr.ones(4), nr.ones((4, 99)):
        with pytest.raises(nr.linalg.SingularMatrixError, match="column 2") as caught:
            spsolve_triangular(a, b)
        assert caught.value.pivot == 2
        assert spsolve_triangular(a, b, unit_diagonal=True).tolist() == b.tolist()


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("lower", [True, False])
def test_edited_arrays_are_refused(format, lower):
    for part in "indices", "indptr":
        for at, bad in (0, -1), (5, 2**31 - 1), (5, -(2**31)), (-1, 10**6):
            a = system(format, 9)
            matrix, getattr(a, part)[at] = ours(a), bad
            with pytest.raises(ValueError, match=f"spsolve_triangular: {part}"):
                spsolve_triangular(matrix, nr.ones(9), lower)


def test_shapes_that_do_not_fit():
    with pytest.raises(nr.linalg.LinAlgError, match="square"):
        spsolve_triangular(csr_array((2, 3)), nr.ones(2))
    with pytest.raises(ValueError, match=r"needs b of shape \(2,\)"):
        spsolve_triangular(csr_array((2, 2)), nr.ones(3))
