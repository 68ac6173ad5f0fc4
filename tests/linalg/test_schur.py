import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr.linalg import LinAlgError, hessenberg, rsf2csf, schur
from numr.linalg.schur_forms import reorder_schur, schur_eigenvalues
from tests.support.matrices import DTYPES, gaussian, sizes_around, tuned
from tests.support.nonsymmetric import SCHUR_LIMIT, is_schur_form, nonsymmetric_families, similarity_ratios

REGIONS = {
    "lhp": lambda w: w.real < 0,
    "rhp": lambda w: w.real >= 0,
    "iuc": lambda w: abs(w) <= 1,
    "ouc": lambda w: abs(w) > 1,
}


def random(shape, dtype="float64"):
    return gaussian(np.random.default_rng(0), shape, dtype)


def check(a, t, z, label=None):
    assert is_schur_form(t), label
    assert all(x < SCHUR_LIMIT for x in similarity_ratios(a, t, z)), label


def values_of(t):
    return np.asarray(schur_eigenvalues(t))


@pytest.mark.parametrize("dtype", DTYPES)
def test_hard_families(dtype, blocks):
    for order in sizes_around("SCHUR_LEAF", "HESSENBERG_PANEL"):
        for name, a in nonsymmetric_families(np.random.default_rng(order), order, dtype).items():
            h, q = hessenberg(a, calc_q=True)
            assert not np.tril(h, -2).any(), (order, name)
            assert all(x < SCHUR_LIMIT for x in similarity_ratios(a, h, q)), (order, name)
            t, z = schur(a)
            assert (h.dtype, q.dtype, t.dtype, z.dtype) == (a.dtype,) * 4
            check(a, t, z, (order, name))
            if order <= 50:
                check(a, *schur(a, sort="lhp")[:2], (order, name, "sorted"))
                check(a, *schur(a, "complex"), (order, name, "complex"))


@pytest.mark.parametrize("dtype", DTYPES)
def test_small_matrices_of_signs_and_of_wild_sizes(dtype):
    """These stall a plain shift strategy, and reach every underflow in a reflector."""
    rng, information = np.random.default_rng(0), np.finfo(dtype)
    for order in (2, 3, 4, 6):
        shape = (300, order, order)
        signs, noise = rng.integers(-1, 2, shape), gaussian(rng, shape, dtype)
        wild = noise * float(information.tiny) ** rng.random(shape)
        nearly = signs + noise * information.eps ** (2 * rng.random((300, 1, 1)))
        stack = np.concatenate([signs, nearly, wild, wild * signs]).astype(dtype)
        for a, t, z in zip(stack, *map(np.asarray, schur(stack)), strict=True):
            if abs(a).max() > information.tiny / information.eps:
                check(a, t, z, a)


def test_several_chains_of_bulges():
    a = random((1100, 1100), "float32")
    check(a, *schur(a))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_hessenberg_has_the_signs_of_lapack(dtype, blocks):
    for order in (2, 3, 17, 130):
        a = random((order, order), dtype)
        h, q = hessenberg(a, True)
        for ours, theirs in zip((h, q), scipy.linalg.hessenberg(a, True), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-9)
        np.testing.assert_allclose(hessenberg(a), h, atol=1e-12)


def test_a_triangle_is_its_own_form_and_a_shuffled_one_is_exact(blocks):
    upper, shuffle = np.triu(random((9, 9))), np.random.default_rng(1).permutation(9)
    assert [x.tolist() for x in schur(upper)] == [upper.tolist(), np.eye(9).tolist()]
    assert schur(upper[shuffle][:, shuffle])[0].tolist() == upper.tolist()


def test_a_block_stays_standard_when_half_of_it_underflows():
    steps = np.arange(-9.0, 10)
    stack = np.stack(np.meshgrid(steps, steps, steps, 0.0), -1).reshape(-1, 2, 2) * 5e-324
    assert all(map(is_schur_form, np.asarray(schur(stack)[0])))


@pytest.mark.parametrize("output", ["real", "complex"])
@pytest.mark.parametrize("sort", REGIONS)
def test_sorting_by_a_region(sort, output, blocks):
    a = random((150, 150)) / 8
    t, z, count = schur(a, output, sort=sort)
    check(a, t, z)
    assert type(count) is int
    assert count == scipy.linalg.schur(a, output, sort=sort)[2]
    assert REGIONS[sort](values_of(t)).tolist() == [True] * count + [False] * (150 - count)


def test_the_edges_of_the_regions():
    counts = [schur(np.diag([0.0, 1, -1, 2]), sort=sort)[2] for sort in REGIONS]
    assert counts == [1, 3, 3, 1]


def test_sorting_by_a_function():
    a = scipy.linalg.block_diag(-1.0, [[0.1, -3], [3, 0.1]], 2.0)

    def leading(sort, output="real"):
        t, z, count = schur(a, output, sort=sort)
        check(a, t, z)
        return values_of(t)[:count].round(9).tolist()

    assert leading(lambda real, imag: imag < 0) == [0.1 + 3j, 0.1 - 3j]  # a pair stays whole
    assert leading(lambda x: x.imag < -1, "complex") == [0.1 - 3j]
    assert leading(lambda x: abs(x) > 2.5) == [0.1 + 3j, 0.1 - 3j]
    assert leading(lambda x: x > 1) == [2]
    assert leading(lambda x: False) == []


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_reordering_by_keys_is_stable(dtype, blocks):
    a = random((90, 90), dtype)
    t, z = schur(a)
    before = values_of(t)
    keys = (1000 * before.real).astype(int) % 7 - 3
    sorted_t, sorted_z = reorder_schur("test", t, z, nr.asarray(keys))
    check(a, sorted_t, sorted_z)
    np.testing.assert_allclose(values_of(sorted_t), before[np.argsort(keys, kind="stable")], atol=1e-11)
    np.testing.assert_allclose(reorder_schur("test", t, z[:3], nr.asarray(keys))[1], sorted_z[:3], atol=1e-13)


def test_equal_blocks_can_be_swapped():
    t = np.kron(np.eye(3), [[1, -4.0], [1, 1]]) + np.triu(random((6, 6)), 2)
    check(t, *reorder_schur("test", nr.asarray(t), nr.eye(6), nr.asarray([2, 2, 1, 1, 0, 0])))


def test_a_swap_that_fails_its_test_is_an_error():
    t = nr.asarray([[1, -4, np.nan], [1, 1, 1], [0, 0, 2]])
    with pytest.raises(LinAlgError, match="eigs: two eigenvalues of the matrix are too close"):
        reorder_schur("eigs", t, nr.eye(3), nr.asarray([False, False, True]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rsf2csf_agrees_with_scipy(dtype):
    a = random((2, 21, 21), dtype)
    real = scipy.linalg.schur(a)
    for ours, theirs in zip(rsf2csf(*real), scipy.linalg.rsf2csf(*real), strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, atol=100 * np.finfo(dtype).eps)


def test_rsf2csf_takes_blocks_that_are_not_standard_and_rounding_below_them():
    t = np.array([[1.0, 2, 3, 4], [3, 4, 5, 6], [1e-17, 1e-17, 1, -9], [0, 0, 2, 3]])
    check(t, *rsf2csf(t, np.eye(4)))


def test_a_stack_gives_what_its_matrices_give():
    a = random((2, 3, 7, 7))
    t, z, counts = schur(a, sort="rhp")
    for index in np.ndindex(2, 3):
        assert [x[index].tolist() for x in (t, z, counts)] == [
            np.asarray(x).tolist() for x in schur(a[index], sort="rhp")
        ]
    for shape in [(0, 3, 3), (2, 0, 0)]:
        for sort in ("lhp", lambda x: True):
            assert [x.shape for x in schur(np.zeros(shape), "c", sort=sort)] == [shape, shape, shape[:1]]


@pytest.mark.parametrize("routine", [schur, hessenberg])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_and_infinity_are_named(routine, bad, blocks):
    a = random((3, 9, 9))
    a[1, 8, 0] = bad
    with pytest.raises(LinAlgError, match=rf"{routine.__name__}: matrix \[1\] of the batch holds NaN"):
        routine(a, check_finite=False)


def test_the_iteration_is_capped(blocks):
    with tuned(SCHUR_SWEEPS=2), pytest.raises(LinAlgError, match="Schur form of the matrix did not converge"):
        schur(np.roll(np.eye(20), 1, axis=0))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: schur(np.ones((2, 3))), LinAlgError, "schur: the matrix must be square"),
        (lambda: hessenberg(np.ones(3)), LinAlgError, "hessenberg: needs a matrix"),
        (lambda: schur(np.eye(2), "imaginary"), ValueError, "output must be"),
        (lambda: schur(np.eye(2), sort="left"), ValueError, "sort must be"),
        (lambda: schur(np.eye(2), sort=[True, False]), ValueError, "sort must be"),
        (lambda: rsf2csf(np.eye(2), np.eye(3)), ValueError, "a column for each"),
        (lambda: rsf2csf(np.eye(2), np.ones((3, 2))), LinAlgError, "must be square"),
        (lambda: rsf2csf(np.triu(np.ones((3, 3)), -1), np.eye(3)), LinAlgError, "no Schur form"),
        (lambda: rsf2csf(np.eye(3, k=-2), np.eye(3)), LinAlgError, "no Schur form"),
        (lambda: rsf2csf(np.eye(2), np.full((2, 2), np.nan)), LinAlgError, "holds NaN"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()
