"""The CPU's Gram-Schmidt kernel, beside the composed form that other devices run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
from numr.sparse.linalg.iterative.basis import Basis
from numr.sparse.linalg.iterative.space import Space
from tests.support.iterative import DTYPES, eps_of, vector


def orthonormalised(rows, is_composed=False):
    """Return the basis, and the triangle that leads back to the rows."""
    basis, triangle = Basis(Space(nr.asarray(rows[0])), len(rows)), np.zeros((len(rows),) * 2, rows.dtype)
    if is_composed:
        basis._override = None
    for at, row in enumerate(rows):
        basis.vectors[at][...] = row
        figures = basis.orthonormalise(at)
        triangle[at, : at + 1] = [*basis.parts[:at], figures.left]
    return np.asarray(basis.matrix), triangle


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [11, 64, 1025, 40_003])
@pytest.mark.parametrize("likeness", [0, 1000])
def test_both_forms_give_the_same_orthonormal_basis(dtype, length, likeness):
    rows = vector(11 * length, dtype).reshape(11, length) + likeness * vector(length, dtype, 1)
    (basis, triangle), tolerance = orthonormalised(rows), 20 * eps_of(dtype)
    assert_allclose(basis.astype(complex) @ basis.conj().T, np.eye(11), atol=tolerance)
    assert_allclose(triangle @ basis, rows, atol=tolerance * abs(rows).max())
    assert_allclose(triangle, orthonormalised(rows, True)[1], atol=tolerance * abs(triangle).max())


@pytest.mark.parametrize("is_composed", [False, True])
def test_a_dependent_vector_has_nothing_left(is_composed):
    for rows in [[1.0, 0, 0], [0, 2, 0], [3, 4, 0]], [[1.0, 2], [3, 4], [0.1, 0.7]], [[1.0, 2], [0, 0]]:
        assert orthonormalised(np.array(rows), is_composed)[1][-1, -1] == 0


def test_the_bits_do_not_depend_on_the_threads():
    rows, before, results = vector(9 * 100_000).reshape(9, -1) + 5, nr.get_num_threads(), []
    try:
        for count in 1, 3:
            nr.set_num_threads(count)
            results.append(orthonormalised(rows)[0])
    finally:
        nr.set_num_threads(before)
    assert_array_equal(*results)
