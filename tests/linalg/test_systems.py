import itertools

import numpy as np
import pytest

import numr as nr
from tests.support import matrices
from tests.support.matrices import DTYPES, LIMIT, adjoint, gaussian, sizes_around
from tests.support.strided import scattered

SINGULAR_FAMILIES = {"zero", "rank-deficient", "zero columns", "kahan"}
STRUCTURES = [
    *(None, "gen", "general", "banded", "diagonal", "tridiagonal", "upper triangular", "lower triangular"),
    *("sym", "symmetric", "her", "hermitian", "pos", "positive definite"),
]


@pytest.mark.parametrize("dtype", DTYPES)
def test_solve_is_backward_stable(dtype, blocks):
    rng = np.random.default_rng(0)
    for order in sizes_around("LU_LEAF", "LU_PANEL"):
        families = matrices.general_families(rng, order, order, dtype)
        for (name, a), columns in itertools.product(families.items(), [(), (3,), (140,)]):
            if name not in SINGULAR_FAMILIES:
                b = a @ gaussian(rng, (order, *columns), dtype)
                x = nr.linalg.solve(scattered(rng, a), scattered(rng, b))
                assert (x.shape, x.dtype) == (b.shape, dtype)
                assert matrices.solve_ratio(a, x, b) < LIMIT, (name, order, columns)


@pytest.mark.parametrize("dtype", DTYPES)
def test_solve_triangular_is_backward_stable_and_reads_one_triangle(dtype, blocks):
    rng = np.random.default_rng(1)
    sizes = sizes_around("TRIANGLE_LEAF", "VECTOR_LEAF")
    widths = itertools.cycle([(), (5,), (12,), (131,), (19,)])
    for order, lower, unit, trans in itertools.product(sizes, (0, 1), (0, 1), "NTC"):
        columns = next(widths)
        a = gaussian(rng, (order, order), dtype) / max(order, 1) + np.diag(
            gaussian(rng, order, dtype) / 4 + 2
        )
        is_read = np.tri(order, k=-unit, dtype=bool)
        is_read = is_read if lower else is_read.T
        b = gaussian(rng, (order, *columns), dtype)
        given = scattered(rng, np.where(is_read, a, np.nan))
        x = nr.linalg.solve_triangular(given, scattered(rng, b), trans, lower, unit)
        meant = a * is_read + unit * np.eye(order, dtype=dtype)
        meant = {"N": meant, "T": meant.T, "C": adjoint(meant)}[trans]
        assert matrices.solve_ratio(meant, x, b) < LIMIT, (order, columns, lower, unit, trans)


@pytest.mark.parametrize("columns", [(), (9,)])
def test_a_subnormal_diagonal_does_not_overflow(columns):
    x = nr.linalg.solve_triangular(np.eye(8) * 5e-324, np.full((8, *columns), 3 * 5e-324))
    assert (np.asarray(x) == 3).all()


@pytest.mark.parametrize(
    ("a_batch", "b_shape"), [((2, 3), (4,)), ((2, 1), (3, 4, 2)), ((), (5, 4, 1)), ((0,), (4, 2))]
)
def test_stacks_broadcast_as_numpys_do(a_batch, b_shape, blocks):
    rng = np.random.default_rng(2)
    a, b = np.triu(rng.random((*a_batch, 4, 4))) + np.eye(4), rng.random(b_shape)
    for solve in (nr.linalg.solve, nr.linalg.solve_triangular):
        np.testing.assert_allclose(np.asarray(solve(a, b)), np.linalg.solve(a, b), atol=1e-14, strict=True)


def test_mixed_dtypes_promote():
    assert nr.linalg.solve(np.eye(2, dtype="f4"), [1, 2]).dtype == "float64"
    assert nr.linalg.solve(np.eye(2, dtype="f4"), np.array([1j, 2], "c8")).tolist() == [1j, 2]


def test_inputs_are_left_alone():
    a, b = np.array([[0.0, 2], [3, 1]]), np.array([2.0, 4])
    nr.linalg.solve(a, b)
    nr.linalg.solve_triangular(a + 1, b, overwrite_b=True)
    assert (a.tolist(), b.tolist()) == ([[0, 2], [3, 1]], [2, 4])


def test_a_singular_matrix_is_also_numpys_error():
    with pytest.raises(np.linalg.LinAlgError, match=r"the matrix is singular \(pivot 1"):
        nr.linalg.solve([[49.0, 1], [49, 1]], [1.0, 2])


@pytest.mark.parametrize("solve", [nr.linalg.solve, nr.linalg.solve_triangular])
@pytest.mark.parametrize(
    ("a_shape", "b_shape", "message"),
    [
        ((3, 3), (4,), r"\(3, 3\).*\(4,\)"),
        ((3, 3), (), r"\(3, 3\).*not \(\)"),
        ((3, 3), (2, 3), r"\(3, 3\).*\(2, 3\)"),
        ((3, 2), (3,), r"square.*\(3, 2\)"),
        ((2, 3, 3), (4, 3, 1), r"\(2, 3, 3\) and \(4, 3, 1\)"),
    ],
)
def test_shapes_that_do_not_fit_are_named(solve, a_shape, b_shape, message):
    with pytest.raises(ValueError, match=message):
        solve(np.ones(a_shape), np.ones(b_shape))


def structured(rng, structure, lower):
    """Return a matrix with that structure, and which of its elements should be read."""
    a, everywhere = gaussian(rng, (7, 7), "complex64") + 9 * np.eye(7, dtype="f4"), np.ones((7, 7), bool)
    triangle = np.tril(everywhere) if lower else np.triu(everywhere)
    if str(structure)[:3] in ("sym", "her", "pos"):
        return a + (a.T if structure[:3] == "sym" else adjoint(a)), triangle
    is_read = {
        "diagonal": np.eye(7, dtype=bool),
        "tridiagonal": np.triu(np.tril(everywhere, 1), -1),
        "upper triangular": np.triu(everywhere),
        "lower triangular": np.tril(everywhere),
    }.get(structure, everywhere)
    return a * is_read, is_read


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("lower", [False, True])
def test_assume_a_reads_only_its_part(structure, lower):
    rng = np.random.default_rng(3)
    (a, is_read), b = structured(rng, structure, lower), gaussian(rng, (7, 2), "complex64")
    given, options = np.where(is_read, a, np.nan), {"assume_a": structure, "lower": lower}
    assert matrices.solve_ratio(a, nr.linalg.solve(given, b, **options), b) < LIMIT
    assert matrices.solve_ratio(a.T, nr.linalg.solve(given, b, transposed=True, **options), b) < LIMIT
    assert matrices.solve_ratio(a, nr.linalg.inv(given, **options), np.eye(7)) < LIMIT
    assert nr.linalg.solve(np.zeros((0, 0)), np.zeros(0), **options).shape == (0,)


def test_an_unknown_structure_is_refused():
    with pytest.raises(ValueError, match=r"'pos'.*not 'spd'"):
        nr.linalg.solve(np.eye(2), np.ones(2), assume_a="spd")


@pytest.mark.parametrize("columns", [(), (9,)])
def test_a_quotient_that_can_be_exact_is(columns):
    divisors = np.arange(1.0, 200)
    b = np.multiply.outer(7 * divisors, np.ones(columns))
    assert (np.asarray(nr.linalg.solve(np.diag(divisors), b)) == 7).all()
    for divisor in divisors:
        assert nr.linalg.det([[divisor, 1], [divisor, 1]]) == 0
