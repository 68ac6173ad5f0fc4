"""`eigh` and `svd` with one matrix in each lane."""

import numpy as np
import pytest

import numr as nr
from numr.cpu.lanes.spectral import launch
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import DTYPES, adjoint, gaussian, general_families, tuned
from tests.support.processes import run
from tests.support.spectra import (
    eigh_ratios,
    from_lower,
    hermitian_families,
    is_good,
    svd_ratios,
    tridiagonal_families,
    values_ratio,
)
from tests.support.strided import scattered, threads

ROUTINES = ["eigh", "eigvalsh", "svd", "svdvals"]


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def empty_outputs(routine, a):
    stack, (rows, columns) = a.shape[:-2], a.shape[-2:]
    least = min(rows, columns)
    values = np.empty((*stack, least), a.real.dtype)
    sides = {"svd": (rows, columns), "reduced svd": (least, least)}
    if routine in sides:
        left, right = sides[routine]
        return [np.empty((*stack, rows, left), a.dtype), values, np.empty((*stack, right, columns), a.dtype)]
    return [values, np.empty(a.shape, a.dtype)] if routine == "eigh" else [values]


def prepared(routine, a, lenient=False):
    choose = launch.eigh_in_lanes if "eig" in routine else launch.svd_in_lanes
    specs = [tuple(nr.asarray(x)._spec for x in arrays) for arrays in ([a], empty_outputs(routine, a))]
    return choose(lenient, *specs)


def solve(routine, a, lenient=False, status=0):
    """Return the outputs of a routine that must go in lanes, and may write nowhere else."""
    outputs = [beside_unreadable_pages(x, at_end=True) for x in empty_outputs(routine, a)]
    before = a.tobytes()
    assert prepared(routine, a, lenient)(a, *outputs) == status
    assert a.tobytes() == before
    return outputs


def bits(outputs, index=...):
    return [x[index].tobytes() for x in outputs]


def rectangular_families(rng, rows, columns, dtype):
    families = general_families(rng, rows, columns, dtype)
    families["ones"] = np.ones((rows, columns), dtype)
    for name, (d, e) in tridiagonal_families(rng, max(rows, columns), np.finfo(dtype).dtype).items():
        families[f"bidiagonal, {name}"] = (np.diag(d) + np.diag(e, 1))[:rows, :columns].astype(dtype)
    return families


def mixed_stack(rng, routine, order, dtype):
    if "eig" in routine:
        return np.stack([*hermitian_families(rng, order, dtype).values()])
    return np.stack([*rectangular_families(rng, order + 1, order, dtype).values()])


@pytest.mark.parametrize("dtype", DTYPES)
def test_eigenpairs_of_hard_matrices(rng, dtype):
    for order in (1, 2, 3, 4, 5, 7, 10, 16, 23, 32):
        families = hermitian_families(rng, order, dtype)
        stack = np.stack([*families.values()])
        for name, a, values, vectors in zip(families, stack, *solve("eigh", stack), strict=True):
            assert is_good(*eigh_ratios(a, values, vectors), values_ratio(a, values)), (order, name)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("routine", ["svd", "reduced svd"])
def test_singular_triples_of_hard_matrices(rng, routine, dtype):
    shapes = [(1, 1), (2, 2), (3, 3), (4, 4), (7, 7), (16, 16), (32, 32), (5, 1), (3, 2), (11, 4), (45, 3)]
    for shape in {*shapes, *(x[::-1] for x in shapes)}:
        families = rectangular_families(rng, *shape, dtype)
        stack = np.stack([*families.values()])
        for name, a, *factors in zip(families, stack, *solve(routine, stack), strict=True):
            assert is_good(*svd_ratios(a, *factors)), (shape, name)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_values_alone_have_the_same_bits(rng, dtype):
    for order in (1, 2, 3, 9):
        a, b = mixed_stack(rng, "eigh", order, dtype), mixed_stack(rng, "svd", order, dtype).swapaxes(1, 2)
        assert bits(solve("eigvalsh", a)) == bits(solve("eigh", a))[:1]
        assert bits(solve("svdvals", b)) == bits(solve("svd", b))[1:2]


def test_the_largest_values_alone(rng):
    stack = mixed_stack(rng, "eigh", 45, "float64")
    assert is_good(*map(values_ratio, stack, *solve("eigvalsh", stack)))
    tall = gaussian(rng, (5, 512, 4), "float64")
    np.testing.assert_allclose(*solve("svdvals", tall), np.linalg.svdvals(tall), rtol=1e-14)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_pattern_of_zeros_and_signs(dtype):
    """Exact zeros and ties are where an iteration stalls."""
    stack = (np.indices([3] * 9).reshape(3, 3, -1).T - 1).astype(dtype)
    limit = 20 * np.finfo(dtype).eps
    u, s, vh = solve("svd", stack)
    w, v = solve("eigh", stack)
    assert abs((u * s[:, None]) @ vh - stack).max() < limit
    assert abs((v * w[:, None]) @ adjoint(v) - from_lower(stack)).max() < limit
    assert max(abs(x @ adjoint(x) - np.eye(3)).max() for x in (u, vh, v)) < limit


@pytest.mark.parametrize("dtype", DTYPES)
def test_scaling_by_a_power_of_two_scales_only_the_values(rng, dtype):
    a, information = rng.integers(-3, 4, (9, 4, 4)).astype(dtype), np.finfo(dtype)
    for scale in (information.smallest_subnormal, information.tiny, 2.0 ** (information.maxexp - 4)):
        for routine, position in (("eigh", 0), ("svd", 1)):
            expected = solve(routine, a)
            expected[position] = expected[position] * scale
            for ours, theirs in zip(solve(routine, a * scale), expected, strict=True):
                np.testing.assert_array_equal(ours, theirs)


def test_diagonal_matrices_are_only_sorted(rng):
    for order in range(1, 20):
        diagonals = rng.standard_normal((20, order)) * 10.0 ** rng.integers(-150, 150, (20, order))
        stack = diagonals[:, None] * np.eye(order)
        w, v = solve("eigh", stack)
        np.testing.assert_array_equal(w, np.sort(diagonals))
        np.testing.assert_array_equal(v, np.eye(order)[np.argsort(diagonals)].swapaxes(1, 2))
        np.testing.assert_array_equal(solve("svd", stack)[1], -np.sort(-abs(diagonals)))


def test_small_values_of_graded_tridiagonals_keep_their_digits(rng):
    """The product of the values is the determinant, which the grading only scales."""
    noise, sizes = 0.1 * rng.standard_normal((30, 4, 4)), np.array([1, 1e-10, 1e-20, 1e-30])
    core = from_lower(np.triu(noise, -1)) + np.eye(4)
    (w,) = solve("eigvalsh", core * sizes * sizes[:, None])
    np.testing.assert_allclose(w.prod(axis=1), np.linalg.det(core) * 1e-120, rtol=1e-14)
    (s,) = solve("svdvals", core * sizes * sizes[:, None])
    np.testing.assert_allclose(s.prod(axis=1), np.linalg.det(core) * 1e-120, rtol=1e-14)


def test_only_the_lower_triangle_and_the_real_diagonal_are_read(rng):
    a = from_lower(gaussian(rng, (20, 5, 5), "complex128"))
    spoiled = np.where(np.tri(5), a + 1e300j * np.eye(5), np.nan)
    assert bits(solve("eigh", spoiled)) == bits(solve("eigh", a))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("routine", ["eigh", "svd"])
def test_bits_depend_on_no_neighbour_lane_layout_or_thread(rng, routine, dtype):
    for order in (2, 3, 6):
        stack = mixed_stack(rng, routine, order, dtype)
        stack = np.concatenate([stack, -stack, rng.integers(-1, 2, stack.shape).astype(dtype)])
        expected = solve(routine, stack)
        for index, matrix in enumerate(stack):
            assert bits(solve(routine, np.stack([matrix] * 2)), 0) == bits(expected, index)
        picks = rng.integers(len(stack), size=(3, 67))
        for count in (1, 3):
            with threads(count), tuned(THREAD_WORK=20, SIGNAL_WORK=200_000):
                assert bits(solve(routine, scattered(rng, stack[picks]))) == bits(expected, picks)


@pytest.mark.parametrize("poison", [np.nan, -np.inf, complex(0, np.inf)])
@pytest.mark.parametrize("routine", ROUTINES)
def test_a_matrix_that_is_not_finite_fails_alone(rng, routine, poison):
    a = gaussian(rng, (150, 3, 3), "complex64" if isinstance(poison, complex) else "float64")
    expected, is_bad = solve(routine, a), np.isin(np.arange(150), [37, 38, 149])
    a[is_bad, 2, 1] = poison
    solve(routine, a, status=1 + 2 * 37)
    outputs = solve(routine, a, lenient=True)
    assert all(np.isnan(x[is_bad]).all() for x in outputs)
    assert bits(outputs, ~is_bad) == bits(expected, ~is_bad)
    with pytest.raises(nr.linalg.LinAlgError, match=r"\[3, 7\].*NaN or infinity"):
        getattr(nr.linalg, routine)(a.reshape(15, 10, 3, 3))


@pytest.mark.parametrize("routine", ROUTINES)
def test_running_out_of_sweeps_is_reported(rng, routine, monkeypatch):
    monkeypatch.setattr(launch, "MOST_SWEEPS", 1)
    a = np.tile(np.eye(5), (40, 1, 1))
    a[21] = gaussian(rng, (5, 5), "float64")
    solve(routine, a, status=2 + 2 * 21)
    for output in solve(routine, a, lenient=True):
        assert np.isnan(output[21]).all()
        assert not np.isnan(np.delete(output, 21, axis=0)).any()


@pytest.mark.parametrize(
    ("routine", "inside", "outside"),
    [
        ("eigh", (2, 1, 1), (1, 1)),
        ("eigh", (2, 3, 3), (1, 3, 3)),
        ("eigh", (2, 3, 3), (0, 3, 3)),
        ("eigh", (3, 9, 9), (3, 10, 10)),
        ("eigh", (40, 32, 32), (40, 33, 33)),
        ("eigvalsh", (40, 45, 45), (40, 46, 46)),
        ("svd", (9, 45, 2), (9, 46, 2)),
        ("svd", (9, 3, 1), (9, 3, 0)),
        ("reduced svd", (9, 2, 1024), (9, 2, 1025)),
    ],
)
def test_which_shapes_go_in_lanes(routine, inside, outside):
    assert prepared(routine, np.empty(inside)) is not None
    assert prepared(routine, np.empty(outside)) is None


@pytest.mark.parametrize(("level", "dtype"), [("avx2", "float32"), ("neon", "float64")])
def test_narrower_vectors(level, dtype):
    chosen = f"hard and {dtype}"
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen, NUMR_SIMD=level)
    assert finished.returncode == 0, finished.stdout + finished.stderr
