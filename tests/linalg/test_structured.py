import numpy as np
import pytest
import scipy.linalg

import numr as nr
from tests.support.whole import assert_identical, whole_numbers


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("block_diag", []),
        ("block_diag", [(), (3,), (2, 2)]),
        ("block_diag", [(0,), (2, 0), (0, 3), (1, 1)]),
        ("block_diag", [(2, 1, 2, 3), (4, 1, 1)]),
        ("toeplitz", [()]),
        ("toeplitz", [(4,)]),
        ("toeplitz", [(2, 3)]),
        ("toeplitz", [(2,), (5,)]),
        ("toeplitz", [(2, 1, 5), (3, 2)]),
        ("khatri_rao", [(2, 3), (4, 3)]),
        ("khatri_rao", [(0, 3), (4, 3)]),
        ("khatri_rao", [(2, 1, 2, 3), (5, 4, 3)]),
    ],
)
def test_against_scipy(name, shapes):
    operands = [
        whole_numbers(*shape, dtype="float64" if at else "complex128") for at, shape in enumerate(shapes)
    ]
    result = getattr(nr.linalg, name)(*operands)
    assert_identical(result, getattr(scipy.linalg, name)(*operands))
    assert result.flags.writeable


def test_an_empty_toeplitz_matrix():
    assert [nr.linalg.toeplitz(np.ones(m), np.ones(n)).shape for m, n in [(0, 3), (3, 0)]] == [(0, 3), (3, 0)]


@pytest.mark.parametrize(
    ("name", "shapes", "message"),
    [
        ("block_diag", [(2, 1, 1), (3, 1, 1)], "do not broadcast"),
        ("toeplitz", [(2, 4), (3, 4)], "do not broadcast"),
        ("khatri_rao", [(2, 3), (2, 1)], "equally many columns"),
        ("khatri_rao", [(3,), (2, 3)], "needs matrices"),
    ],
)
def test_shapes_that_do_not_fit(name, shapes, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        getattr(nr.linalg, name)(*map(nr.zeros, shapes))
