import itertools

import numpy as np
import pytest

import numr as nr
from tests.support import matrices
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import DTYPES, LIMIT, gaussian
from tests.support.solvers import band_form
from tests.support.strided import scattered

#: Both sides of the cut-offs between the routes, and between strips and panels.
BANDS = [(0, 0), (1, 1), (1, 0), (0, 2), (2, 3), (3, 13), (3, 14), (0, 70), (9, 0), (8, 5), (95, 4), (96, 30)]


def banded(rng, order, below, above, dtype, diagonal=0):
    a = np.triu(np.tril(gaussian(rng, (order, order), dtype), above), -below)
    return a + diagonal * np.eye(order, dtype=dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("below", "above"), BANDS)
def test_solve_banded_is_backward_stable(dtype, below, above, blocks):
    rng = np.random.default_rng(0)
    # A random band that is far from symmetric is too ill-conditioned to solve.
    diagonals = [0, 30] if below <= 2 * above <= 4 * below else [2, 30]
    for order, columns, diagonal in itertools.product([1, 2, 3, 8, 17, 50, 171], [(), (11,)], diagonals):
        a = banded(rng, order, below, above, dtype, diagonal)
        b = a @ gaussian(rng, (order, *columns), dtype)
        x = nr.linalg.solve_banded(
            (below, above), scattered(rng, band_form(a, below, above)), scattered(rng, b)
        )
        assert (x.shape, x.dtype) == (b.shape, dtype)
        assert matrices.solve_ratio(a, x, b) < LIMIT, (order, columns, diagonal)


@pytest.mark.parametrize("width", [1, 2, 12])
def test_a_zero_diagonal_is_pivoted_at_any_scale(width, blocks):
    a, x = np.eye(48, k=width) + 2 * np.eye(48, k=-width), np.arange(48.0)
    for scale in (1, 2.0**1010, 2.0**-1040):
        ab = band_form(a * scale, width, width)
        assert nr.linalg.solve_banded((width, width), ab, a @ x * scale).tolist() == x.tolist()


def test_a_tridiagonal_ratio_may_overflow_where_the_solution_does_not():
    a = np.array([[2.0**-600, 2.0**600], [0, 1]])
    assert nr.linalg.solve_banded((1, 1), band_form(a, 1, 1), [2.0**-600, 0]).tolist() == [1, 0]


@pytest.mark.parametrize("width", [1, 2, 12])
@pytest.mark.parametrize("b_shape", [(30,), (3, 1, 30, 2)])
def test_stacks_broadcast(width, b_shape, blocks):
    rng = np.random.default_rng(1)
    a, b = np.stack([banded(rng, 30, width, width, "float64", 9) for _ in range(4)]), rng.random(b_shape)
    x = nr.linalg.solve_banded((width, width), band_form(a, width, width), b)
    np.testing.assert_allclose(np.asarray(x), np.linalg.solve(a, b), atol=1e-14, strict=True)


@pytest.mark.parametrize(("below", "above"), BANDS)
@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_is_read_beyond_the_band(below, above, at_end):
    for order in (1, 2, 140):
        ab = beside_unreadable_pages(band_form(np.eye(order), below, above), at_end)
        b = beside_unreadable_pages(np.ones(order), at_end)
        assert nr.linalg.solve_banded((below, above), ab, b).tolist() == [1] * order


@pytest.mark.parametrize(
    ("widths", "b_shape", "error", "message"),
    [
        ((1, 2), 5, ValueError, r"1 and 2.*\(3, 5\)"),
        ((-1, 3), 5, ValueError, "negative"),
        ((1, 1), 4, ValueError, r"\(5,\).*not \(4,\)"),
        ((1.0, 1), 5, TypeError, "integer"),
        (1, 5, TypeError, r"pair \(l, u\)"),
    ],
)
def test_bad_arguments_are_named(widths, b_shape, error, message):
    with pytest.raises(error, match=message):
        nr.linalg.solve_banded(widths, np.ones((3, 5)), np.ones(b_shape))
